#include "cli/perf/channel.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/perf/deadline.h"

#define RETRY_PAUSE_NS (200 * PERF_NS_PER_MS)
/* So that one address that drops packets does not use up the time of a host's others. */
#define ATTEMPT_NS (5 * PERF_NS_PER_S)

enum {
    MESSAGE_WORDS = sizeof(struct perf_message) / sizeof(uint64_t),
    FAILURE_BYTES = 512, /* of text, after a message of that type */
    BACKLOG = 8,
    SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC,
};

static void set_option(int32_t socket, int32_t level, int32_t name, int32_t value)
{
    (void)setsockopt(socket, level, name, &value, sizeof value);
}

/* Returns the socket, or -1 with errno set. */
static int32_t listen_on(const struct sockaddr *address, socklen_t length)
{
    const int32_t listener = socket(address->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);

    if (listener < 0)
        return -1;
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->sa_family == AF_INET6)
        set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(listener, address, length) == 0 && listen(listener, BACKLOG) == 0)
        return listener;

    const int32_t cause = errno;

    (void)close(listener);
    errno = cause;
    return -1;
}

int32_t perf_channel_listen(uint16_t port, struct error *error)
{
    const struct sockaddr_in6 both = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    const struct sockaddr_in ipv4_only = {.sin_family = AF_INET, .sin_port = htons(port)};
    int32_t listener = listen_on((const struct sockaddr *)&both, sizeof both);

    if (listener < 0 && errno != EADDRINUSE)
        listener = listen_on((const struct sockaddr *)&ipv4_only, sizeof ipv4_only);
    if (listener < 0)
        error_format(error, ERROR_FAILED, "cannot listen on TCP port %u: %s; choose another with --port",
                     port, strerror(errno));
    return listener;
}

static void name_peer(struct perf_channel *channel, const struct sockaddr *address, socklen_t length)
{
    static const char mapped[] = "::ffff:";
    char name[sizeof channel->peer_name] = "unknown";

    (void)getnameinfo(address, length, name, sizeof name, NULL, 0, NI_NUMERICHOST);
    (void)snprintf(channel->peer_name, sizeof channel->peer_name, "%s",
                   strncmp(name, mapped, strlen(mapped)) == 0 ? name + strlen(mapped) : name);
}

bool perf_channel_accept(struct perf_channel *channel, int32_t listener, uint64_t deadline_ns)
{
    while (perf_now_ns() < deadline_ns && perf_poll_one(listener, POLLIN, deadline_ns)) {
        struct sockaddr_storage address;
        socklen_t length = sizeof address;

        channel->socket = accept4(listener, (struct sockaddr *)&address, &length, SOCKET_FLAGS);
        if (channel->socket >= 0) {
            set_option(channel->socket, IPPROTO_TCP, TCP_NODELAY, 1);
            name_peer(channel, (const struct sockaddr *)&address, length);
            channel->peer_role = "client";
            return true;
        }
    }
    return false;
}

/* Returns 0 or an errno value. */
static int32_t try_address(struct perf_channel *channel, const struct addrinfo *address, uint64_t deadline_ns)
{
    const uint64_t attempt_end_ns = perf_now_ns() + ATTEMPT_NS;
    int32_t cause = 0;
    socklen_t length = sizeof cause;

    channel->socket = socket(address->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (channel->socket < 0)
        return errno;
    set_option(channel->socket, IPPROTO_TCP, TCP_NODELAY, 1);
    if (connect(channel->socket, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        cause = errno;
    else if (!perf_poll_one(channel->socket, POLLOUT, MIN(attempt_end_ns, deadline_ns)))
        cause = ETIMEDOUT;
    else
        (void)getsockopt(channel->socket, SOL_SOCKET, SO_ERROR, &cause, &length);
    if (cause)
        perf_channel_close(channel);
    return cause;
}

static int32_t try_until(struct perf_channel *channel, const struct addrinfo *addresses, uint64_t deadline_ns)
{
    for (;;) {
        int32_t cause = EADDRNOTAVAIL;

        for (const struct addrinfo *address = addresses; address && cause; address = address->ai_next)
            cause = try_address(channel, address, deadline_ns);

        const uint64_t retry_ns = perf_now_ns() + RETRY_PAUSE_NS;

        if (!cause || retry_ns >= deadline_ns)
            return cause;
        (void)perf_poll(NULL, 0, retry_ns);
    }
}

bool perf_channel_connect(struct perf_channel *channel, const char *host, uint16_t port, uint64_t wait_ns,
                          struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    char service[sizeof "65535"];

    (void)snprintf(service, sizeof service, "%u", port);

    const int32_t unresolved = getaddrinfo(host, service, &hints, &addresses);

    if (unresolved)
        return error_set(error, ERROR_INPUT, "cannot find host \"%s\": %s", host, gai_strerror(unresolved));

    const int32_t cause = try_until(channel, addresses, perf_now_ns() + wait_ns);

    freeaddrinfo(addresses);
    if (cause)
        return error_set(error, ERROR_FAILED,
                         "no server answered on %s port %u within %s: %s; start `railyard perf` there", host,
                         port, perf_time_name(wait_ns).text, strerror(cause));
    (void)snprintf(channel->peer_name, sizeof channel->peer_name, "%s", host);
    channel->peer_role = "server";
    return true;
}

void perf_channel_close(struct perf_channel *channel)
{
    if (channel->socket >= 0)
        (void)close(channel->socket);
    channel->socket = -1;
}

/* Sends the bytes for POLLOUT, and receives them for POLLIN. */
static bool transfer(struct perf_channel *channel, int16_t direction, void *bytes, size_t length,
                     struct error *error)
{
    const uint64_t deadline_ns = perf_now_ns() + channel->timeout_ns;

    for (size_t done = 0; done < length;) {
        uint8_t *rest = (uint8_t *)bytes + done;
        const ssize_t moved = direction == POLLIN ? recv(channel->socket, rest, length - done, 0)
                                                  : send(channel->socket, rest, length - done, MSG_NOSIGNAL);

        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EAGAIN)
            return error_set(error, ERROR_FAILED, "the %s went away: %s", channel->peer_role,
                             moved == 0 ? "it closed the TCP connection" : strerror(errno));
        else if (!perf_poll_one(channel->socket, direction, deadline_ns))
            return error_set(error, ERROR_FAILED, "the %s was silent for %s", channel->peer_role,
                             perf_time_name(channel->timeout_ns).text);
    }
    return true;
}

bool perf_channel_send(struct perf_channel *channel, const struct perf_message *message, struct error *error)
{
    uint64_t words[1 + MESSAGE_WORDS] = {PERF_PROTOCOL};

    memcpy(words + 1, message, sizeof *message);
    for (size_t i = 0; i < 1 + MESSAGE_WORDS; i++)
        words[i] = htobe64(words[i]);
    return transfer(channel, POLLOUT, words, sizeof words, error);
}

void perf_channel_send_failure(struct perf_channel *channel, const struct error *failure)
{
    char text[FAILURE_BYTES] = {0};
    struct error ignored;

    memcpy(text, failure->message, strnlen(failure->message, sizeof text));
    if (channel->socket >= 0 &&
        perf_channel_send(channel, &(struct perf_message){.type = PERF_FAILURE}, &ignored))
        (void)transfer(channel, POLLOUT, text, sizeof text, &ignored);
}

static bool receive_failure(struct perf_channel *channel, struct error *error)
{
    char text[FAILURE_BYTES + 1] = {0};

    if (!transfer(channel, POLLIN, text, FAILURE_BYTES, error))
        return false;
    for (char *at = text; *at; at++)
        if (!isprint((uint8_t)*at))
            *at = '?';
    return error_set(error, ERROR_FAILED, "the %s failed: %s", channel->peer_role, text);
}

bool perf_channel_receive(struct perf_channel *channel, struct perf_message *message, struct error *error)
{
    uint64_t words[MESSAGE_WORDS];
    uint64_t protocol;

    if (!transfer(channel, POLLIN, &protocol, sizeof protocol, error))
        return false;
    if (be64toh(protocol) != PERF_PROTOCOL)
        return error_set(error, ERROR_FAILED, "the %s is not `railyard perf` of this version",
                         channel->peer_role);
    if (!transfer(channel, POLLIN, words, sizeof words, error))
        return false;
    for (size_t i = 0; i < MESSAGE_WORDS; i++)
        words[i] = be64toh(words[i]);
    memcpy(message, words, sizeof *message);
    return message->type != PERF_FAILURE || receive_failure(channel, error);
}

bool perf_channel_expect(struct perf_channel *channel, enum perf_message_type type,
                         struct perf_message *message, struct error *error)
{
    return perf_channel_receive(channel, message, error) &&
           (message->type == type ||
            error_set(error, ERROR_FAILED, "the %s spoke out of turn", channel->peer_role));
}
