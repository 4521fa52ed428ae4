/* Moves bytes between sockets and connections, and bounds what all clients together can hold. */
#include "emulator/grpc/server.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <openssl/err.h>

#include "emulator/grpc/call.h"
#include "emulator/grpc/connection.h"
#include "emulator/grpc/tls.h"
#include "emulator/http/peers.h"

enum {
    MOST_HELD_BYTES = 64 << 20,
    READ_BYTES = 16 << 10, /* the largest TLS record, so that OpenSSL keeps nothing back from a poll */
    READS_PER_TURN = 8,
    TICK_MS = 500,
};

/* What a transfer gives in place of a count. */
enum {
    WOULD_BLOCK = 0,
    ENDED = -1,
};

struct client {
    struct grpc_server *server;
    int socket;
    uv_poll_t poll;
    struct peer *peer;
    uint64_t accepted_ms;
    bool has_spoken;
    SSL *tls; /* NULL in plain text */
    struct grpc_connection *connection;
    struct text out;
    size_t sent_bytes; /* of `out` */
    size_t held_bytes; /* its share of the server's */
    TAILQ_ENTRY(client) link;
};

struct grpc_server {
    struct grpc_service service;
    char *identity;
    SSL_CTX *tls; /* made for the first client that wants it */
    int listener;
    uv_poll_t poll;
    uv_timer_t tick;
    struct peers peers;
    TAILQ_HEAD(, client) clients;
    size_t held_bytes;
};

static void free_owner(uv_handle_t *handle)
{
    free(handle->data);
}

static void drop(struct client *client)
{
    struct grpc_server *server = client->server;
    assert(server->held_bytes >= client->held_bytes);
    server->held_bytes -= client->held_bytes;
    TAILQ_REMOVE(&server->clients, client, link);
    uv_close((uv_handle_t *)&client->poll, free_owner);
    grpc_connection_destroy(client->connection);
    SSL_free(client->tls);
    text_free(&client->out);
    peer_remove(client->peer);
    close(client->socket);
}

static ssize_t outcome(const struct client *client, ssize_t count)
{
    if (count > 0)
        return count;
    if (!client->tls)
        return count < 0 && (errno == EAGAIN || errno == EINTR) ? WOULD_BLOCK : ENDED;
    const int32_t cause = SSL_get_error(client->tls, (int32_t)count);
    ERR_clear_error();
    return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? WOULD_BLOCK : ENDED;
}

static bool start_tls(struct client *client)
{
    struct grpc_server *server = client->server;
    if (!server->tls)
        server->tls = tls_server_context(server->identity);
    client->tls = server->tls ? SSL_new(server->tls) : NULL;
    if (!client->tls || !SSL_set_fd(client->tls, client->socket))
        return false;
    SSL_set_accept_state(client->tls);
    return true;
}

static ssize_t read_some(struct client *client, uint8_t bytes[READ_BYTES])
{
    if (!client->has_spoken) {
        const ssize_t count = outcome(client, recv(client->socket, bytes, 1, MSG_PEEK));
        if (count <= 0)
            return count;
        client->has_spoken = true;
        if (bytes[0] == SSL3_RT_HANDSHAKE && client->server->identity && !start_tls(client))
            return ENDED;
    }
    return outcome(client, client->tls ? SSL_read(client->tls, bytes, READ_BYTES)
                                       : recv(client->socket, bytes, READ_BYTES, 0));
}

static bool receive(struct client *client, uint64_t now_ms)
{
    uint8_t bytes[READ_BYTES];
    for (uint32_t i = 0; i < READS_PER_TURN; i++) {
        const ssize_t count = read_some(client, bytes);
        if (count <= 0)
            return count == WOULD_BLOCK;
        grpc_connection_receive(client->connection, bytes, (size_t)count, now_ms);
    }
    return true;
}

/* Leaves `out` empty unless the socket is full. */
static bool flush(struct client *client)
{
    struct text *out = &client->out;
    for (;;) {
        if (client->sent_bytes == out->length) {
            text_free(out);
            client->sent_bytes = 0;
            grpc_connection_send(client->connection, out);
        }
        if (out->length == 0 || out->failed)
            return !out->failed;
        const char *rest = out->bytes + client->sent_bytes;
        const size_t length = out->length - client->sent_bytes;
        const ssize_t count = outcome(client, client->tls ? SSL_write(client->tls, rest, (int32_t)length)
                                                          : send(client->socket, rest, length, MSG_NOSIGNAL));
        if (count <= 0)
            return count == WOULD_BLOCK;
        client->sent_bytes += (size_t)count;
    }
}

/*
 * False when the client is to be dropped. One that does not read is not read from. Time is judged only after
 * reading, so that a stall of ours is not held against it.
 */
static bool exchange(struct client *client)
{
    uv_loop_t *loop = client->poll.loop;
    uv_update_time(loop);
    const uint64_t now_ms = uv_now(loop);
    ERR_clear_error();
    if (client->out.length == 0 && !receive(client, now_ms))
        return false;
    if (client->tls && !SSL_is_init_finished(client->tls))
        return now_ms < client->accepted_ms + GRPC_REQUEST_MS;
    if (grpc_connection_advance(client->connection, now_ms))
        peer_enter(client->peer, PEER_ANSWERED);
    return flush(client) && (client->out.length > 0 || !grpc_connection_is_over(client->connection));
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void attend(struct client *client)
{
    if (!exchange(client)) {
        drop(client);
        return;
    }
    client->server->held_bytes -= client->held_bytes;
    client->held_bytes = grpc_connection_held_bytes(client->connection) + client->out.capacity;
    client->server->held_bytes += client->held_bytes;
    const bool is_full = client->out.length > 0 || (client->tls && SSL_want_write(client->tls));
    uv_poll_start(&client->poll, is_full ? UV_WRITABLE : UV_READABLE, on_ready);
}

/* Whoever holds most gives way, so that ordinary calls are always served. */
static void shed_memory(struct grpc_server *server)
{
    while (server->held_bytes > MOST_HELD_BYTES) {
        struct client *largest = TAILQ_FIRST(&server->clients);
        struct client *client;
        TAILQ_FOREACH(client, &server->clients, link)
        if (client->held_bytes > largest->held_bytes)
            largest = client;
        drop(largest);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct client *client = poll->data;
    struct grpc_server *server = client->server;
    if (status < 0)
        drop(client);
    else
        attend(client);
    shed_memory(server);
}

static void add_client(struct grpc_server *server, int socket)
{
    uv_loop_t *loop = server->poll.loop;
    struct client *client = calloc(1, sizeof *client);
    uv_update_time(loop);
    struct grpc_connection *connection = grpc_connection_create(&server->service, uv_now(loop));
    if (!client || !connection || uv_poll_init(loop, &client->poll, socket) < 0) {
        if (connection)
            grpc_connection_destroy(connection);
        free(client);
        close(socket);
        return;
    }
    (void)setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    client->server = server;
    client->socket = socket;
    client->connection = connection;
    client->accepted_ms = uv_now(loop);
    client->poll.data = client;
    /* A peer that is asking would be refused in the words of HTTP/1. */
    client->peer = peer_add(&server->peers, socket);
    peer_enter(client->peer, PEER_ANSWERED);
    TAILQ_INSERT_TAIL(&server->clients, client, link);
    uv_poll_start(&client->poll, UV_READABLE, on_ready);
}

static void on_connection(uv_poll_t *poll, int status, int events);

static void on_tick(uv_timer_t *tick)
{
    struct grpc_server *server = tick->data;
    for (struct client *client = TAILQ_FIRST(&server->clients), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        attend(client);
    }
    shed_memory(server);
    peers_expire(&server->peers);
    uv_poll_start(&server->poll, UV_READABLE, on_connection);
    if (server->peers.count == 0)
        uv_timer_stop(tick);
}

/* With no descriptor to spare, it waits for the next tick. */
static void on_connection(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct grpc_server *server = poll->data;
    const int socket = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0)
        add_client(server, socket);
    else if (errno != EAGAIN && errno != ECONNABORTED)
        uv_poll_stop(poll);
    if (!uv_is_active((uv_handle_t *)&server->tick))
        uv_timer_start(&server->tick, on_tick, TICK_MS, TICK_MS);
}

struct grpc_server *grpc_server_start(uv_loop_t *loop, int listener, const struct grpc_service *service,
                                      const char *identity, struct error *error)
{
    struct grpc_server *server = calloc(1, sizeof *server);
    char *copy = identity ? strdup(identity) : NULL;
    const int32_t status =
        server && (copy || !identity) ? uv_poll_init(loop, &server->poll, listener) : UV_ENOMEM;
    if (status != 0) {
        error_format(error, ERROR_MACHINE, "cannot start the gRPC server: %s", uv_strerror(status));
        free(copy);
        free(server);
        close(listener);
        return NULL;
    }
    server->service = *service;
    server->identity = copy;
    server->listener = listener;
    TAILQ_INIT(&server->clients);
    peers_init(&server->peers, loop);
    uv_timer_init(loop, &server->tick);
    server->poll.data = server->tick.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_connection);
    return server;
}

static void close_tick(uv_handle_t *poll)
{
    struct grpc_server *server = poll->data;
    uv_close((uv_handle_t *)&server->tick, free_owner);
}

void grpc_server_stop(struct grpc_server *server)
{
    peers_cut_all(&server->peers);
    while (!TAILQ_EMPTY(&server->clients))
        drop(TAILQ_FIRST(&server->clients));
    assert(server->held_bytes == 0);
    uv_timer_stop(&server->tick);
    uv_close((uv_handle_t *)&server->poll, close_tick);
    close(server->listener);
    SSL_CTX_free(server->tls);
    free(server->identity);
}
