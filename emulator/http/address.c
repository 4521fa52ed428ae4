/* Reads ADDR:PORT, listens there, and judges Host headers. */
#include "emulator/http/address.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <uv.h>

#define LOOPBACK_V4 "127.0.0.1"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool find_endpoint(const char *host, uint16_t port, union endpoint *endpoint)
{
    return !strchr(host, '%') &&
           (uv_ip4_addr(host, port, &endpoint->v4) == 0 || uv_ip6_addr(host, port, &endpoint->v6) == 0);
}

static bool is_loopback(const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET)
        return ntohl(endpoint->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return memcmp(&endpoint->v6.sin6_addr, &in6addr_loopback, sizeof in6addr_loopback) == 0;
}

/* Splits HOST[:PORT]. A port that is left out is -1. */
static bool split(const char *text, char host[HTTP_HOST_BYTES], int32_t *port)
{
    bool bracketed = text[0] == '[';
    size_t length = strcspn(text + bracketed, bracketed ? "]" : ":");
    const char *rest = text + bracketed + length;
    if (length >= HTTP_HOST_BYTES || (bracketed && *rest++ != ']'))
        return false;
    (void)snprintf(host, HTTP_HOST_BYTES, "%.*s", (int32_t)length, text + bracketed);
    *port = -1;
    if (!*rest)
        return true;
    if (*rest++ != ':' || !*rest || rest[strspn(rest, "0123456789")] || strtoul(rest, NULL, 10) > UINT16_MAX)
        return false;
    *port = (int32_t)strtoul(rest, NULL, 10);
    return true;
}

bool http_address_parse(const char *text, struct http_address *address, struct error *error)
{
    char host[HTTP_HOST_BYTES];
    int32_t port;
    union endpoint endpoint;
    if (!split(text, host, &port) || port < 0)
        return error_set(
            error, ERROR_INPUT,
            "\"%.80s\" is not ADDR:PORT with a port from 0 to 65535, such as 127.0.0.1:8080 or [::1]:0",
            text);
    if (!find_endpoint(!*host || strcasecmp(host, "localhost") == 0 ? LOOPBACK_V4 : host, 0, &endpoint))
        return error_set(error, ERROR_INPUT, "\"%.80s\" is neither an IP address nor localhost", host);
    uv_ip_name(&endpoint.any, address->host, sizeof address->host);
    address->port = (uint16_t)port;
    return true;
}

bool http_address_is_loopback(const struct http_address *address)
{
    union endpoint endpoint;
    return find_endpoint(address->host, 0, &endpoint) && is_loopback(&endpoint);
}

void http_address_url(const struct http_address *address, char url[HTTP_URL_BYTES])
{
    const char *host = address->host;
    if (strcmp(host, "0.0.0.0") == 0)
        host = LOOPBACK_V4;
    else if (strcmp(host, "::") == 0)
        host = "::1";
    (void)snprintf(url, HTTP_URL_BYTES, strchr(host, ':') ? "http://[%s]:%d" : "http://%s:%d", host,
                   address->port);
}

int http_address_listen(struct http_address *address, struct error *error)
{
    union endpoint endpoint = {0};
    socklen_t size_bytes = sizeof endpoint;
    (void)find_endpoint(address->host, address->port, &endpoint);
    int listener = socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, &endpoint.any, size_bytes) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, &endpoint.any, &size_bytes) == 0) {
        address->port =
            ntohs(endpoint.any.sa_family == AF_INET ? endpoint.v4.sin_port : endpoint.v6.sin6_port);
        return listener;
    }
    error_format(error, ERROR_INPUT,
                 "cannot listen on %s port %d: %s; give --listen another, or port 0 for any", address->host,
                 address->port, strerror(errno));
    if (listener >= 0)
        close(listener);
    return -1;
}

int http_address_listen_again(struct http_address *address, uint16_t last_port, struct error *error)
{
    if (address->port == 0) {
        address->port = last_port;
        struct error taken;
        int listener = http_address_listen(address, &taken);
        if (listener >= 0)
            return listener;
        address->port = 0;
    }
    return http_address_listen(address, error);
}

/* Any port will do, since a tunnel or a container may change it. */
bool http_address_accepts_host(const struct http_address *address, const char *header)
{
    char host[HTTP_HOST_BYTES];
    char own_name[HTTP_HOST_BYTES] = {0};
    int32_t port;
    union endpoint endpoint;
    if (!split(header, host, &port))
        return false;
    bool numeric = find_endpoint(host, 0, &endpoint);
    if (numeric ? is_loopback(&endpoint) : strcasecmp(host, "localhost") == 0)
        return true;
    if (http_address_is_loopback(address))
        return false;
    return numeric || (gethostname(own_name, sizeof own_name - 1) == 0 && strcasecmp(host, own_name) == 0);
}
