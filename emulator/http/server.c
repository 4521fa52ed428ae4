/* Gathers each request from libmicrohttpd, checks it and hands it to the site. */
#include "emulator/http/server.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <microhttpd.h>

#include "emulator/http/peers.h"

enum {
    MOST_BODY_BYTES = 1 << 20,
    MOST_HELD_BYTES = 32 << 20, /* by all unfinished bodies together */
    MOST_HEAD_BYTES = 32 << 10,
    EXPIRY_CHECK_MS = 1000,
    STATUS_TOO_LARGE = 413, /* libmicrohttpd's name for it differs between versions */
};

struct http_server {
    const struct http_site *site;
    struct http_address address;
    struct MHD_Daemon *daemon;
    struct peers peers;
    uv_poll_t poll;
    uv_timer_t timer;
    uint64_t expired_ms;
    uint64_t held_bytes;
};

/* One request, from its first line until its answer has been sent. */
struct exchange {
    json_t *headers; /* NULL until they have all come */
    uint32_t host_count;
    bool malformed, too_large, crowded_out;
    struct text body;
    char target[];
};

static struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, struct http_response *response)
{
    static char no_memory[] = "{\"errors\":[{\"code\":\"internal_error\",\"message\":\"Out of memory.\"}]}";
    bool failed = response->body.failed;
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(failed ? strlen(no_memory) : response->body.length,
                                        failed ? no_memory : response->body.bytes, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = MHD_NO;
    if (reply) {
        const char *name;
        json_t *value;
        json_object_foreach (response->headers, name, value)
            MHD_add_response_header(reply, name, json_string_value(value));
        result =
            MHD_queue_response(connection, failed ? MHD_HTTP_INTERNAL_SERVER_ERROR : response->status, reply);
        MHD_destroy_response(reply);
    }
    http_response_free(response);
    peer_enter(peer_of(connection), PEER_ANSWERED);
    return result;
}

static enum MHD_Result add_header(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    struct exchange *exchange = context;
    exchange->host_count += strcasecmp(name, MHD_HTTP_HEADER_HOST) == 0;
    exchange->malformed |= json_object_set_new(exchange->headers, name, json_string(value)) != 0;
    return MHD_YES;
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static void read_head(struct MHD_Connection *connection, struct exchange *exchange)
{
    const char *length = header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const char *encoding = header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    exchange->too_large = length && strtoull(length, NULL, 10) > MOST_BODY_BYTES;
    exchange->malformed = encoding && (length || strcasecmp(encoding, "chunked") != 0);
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, exchange);
}

/* Fills the response and returns true if the request may go no further. */
static bool refuse(const struct http_server *server, struct MHD_Connection *connection,
                   const struct exchange *exchange, struct http_response *response)
{
    const struct http_site *site = server->site;
    const char *target = exchange->target;
    if (exchange->malformed || exchange->host_count != 1)
        http_refuse(
            site, target, MHD_HTTP_BAD_REQUEST, "bad_request",
            "The request needs headers in UTF-8, one Host, and a body that has a length or is chunked.",
            response);
    else if (!site->takes_any_host &&
             !http_address_accepts_host(&server->address, header_of(connection, MHD_HTTP_HEADER_HOST)))
        http_refuse(site, target, MHD_HTTP_FORBIDDEN, "host_not_allowed",
                    "The Host header does not name this server. Call it by its IP address, or as localhost.",
                    response);
    else if (exchange->too_large)
        http_refuse(site, target, STATUS_TOO_LARGE, "request_too_large", "The body is larger than 1 MiB.",
                    response);
    else if (exchange->crowded_out)
        http_refuse(site, target, MHD_HTTP_SERVICE_UNAVAILABLE, "service_unavailable",
                    "Unfinished uploads hold all the 32 MiB that is kept for them. Try again.", response);
    else
        return false;
    return true;
}

static void answer(const struct http_server *server, struct MHD_Connection *connection, const char *method,
                   const struct exchange *exchange, struct http_response *response)
{
    char origin[HTTP_URL_BYTES];
    (void)snprintf(origin, sizeof origin, "%s://%s", server->site->tls_identity ? "https" : "http",
                   header_of(connection, MHD_HTTP_HEADER_HOST));
    struct http_message message = {.method = method,
                                   .target = exchange->target,
                                   .headers = exchange->headers,
                                   .body = exchange->body.bytes,
                                   .body_length = exchange->body.length,
                                   .origin = origin};
    if (exchange->body.failed)
        response->body.failed = true;
    else
        http_call(server->site, &message, response);
}

static void drop_body(struct http_server *server, struct exchange *exchange)
{
    assert(server->held_bytes >= exchange->body.capacity);
    server->held_bytes -= exchange->body.capacity;
    text_free(&exchange->body);
}

/* A body that is no larger than a head is always kept, so that uploads do not shut ordinary calls out. */
static void add_piece(struct http_server *server, struct exchange *exchange, const char *piece, size_t bytes)
{
    if (exchange->too_large || exchange->crowded_out)
        return;
    server->held_bytes -= exchange->body.capacity;
    text_append(&exchange->body, piece, bytes);
    server->held_bytes += exchange->body.capacity;
    exchange->too_large = exchange->body.length > MOST_BODY_BYTES;
    exchange->crowded_out = server->held_bytes > MOST_HELD_BYTES && exchange->body.length > MOST_HEAD_BYTES;
    if (exchange->too_large || exchange->crowded_out)
        drop_body(server, exchange);
}

/* Called when the headers have come, then for each piece of the body, then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_bytes, void **state)
{
    (void)path;
    (void)version;
    struct http_server *server = context;
    struct exchange *exchange = *state;
    struct http_response response = {0};
    if (!exchange)
        return MHD_NO;
    if (!exchange->headers) {
        exchange->headers = json_object();
        read_head(connection, exchange);
        if (!refuse(server, connection, exchange, &response))
            return MHD_YES;
    } else if (*piece_bytes > 0) {
        add_piece(server, exchange, piece, *piece_bytes);
        *piece_bytes = 0;
        return MHD_YES;
    } else if (!refuse(server, connection, exchange, &response)) {
        answer(server, connection, method, exchange, &response);
    }
    return send_response(connection, &response);
}

static void *on_request_line(void *context, const char *target, struct MHD_Connection *connection)
{
    (void)context;
    peer_enter(peer_of(connection), PEER_ASKING);
    size_t length = target ? strlen(target) : 0;
    struct exchange *exchange = calloc(1, sizeof *exchange + length + 1);
    if (exchange && target)
        memcpy(exchange->target, target, length + 1);
    return exchange;
}

static void on_request_ended(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_RequestTerminationCode reason)
{
    (void)connection;
    (void)reason;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    json_decref(exchange->headers);
    drop_body(context, exchange);
    free(exchange);
    *state = NULL;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **peer,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *peer = peer_add(&server->peers,
                         MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        peer_remove(*peer);
}

/*
 * Deadlines are judged only once all that has arrived is read, so a stall of ours is not held against
 * clients. The timer is never 0, which some versions of libuv would run again without polling.
 */
static void on_timer(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    MHD_UNSIGNED_LONG_LONG wait_ms;
    MHD_run(server->daemon);
    if (uv_now(timer->loop) >= server->expired_ms + EXPIRY_CHECK_MS) {
        server->expired_ms = uv_now(timer->loop);
        peers_expire(&server->peers);
    }
    if (MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES)
        uv_timer_start(timer, on_timer, wait_ms < EXPIRY_CHECK_MS ? wait_ms + 1 : EXPIRY_CHECK_MS, 0);
    else if (server->peers.count > 0)
        uv_timer_start(timer, on_timer, EXPIRY_CHECK_MS, 0);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct http_server *server = poll->data;
    on_timer(&server->timer);
}

/* The daemon's own limit leaves room for connections that have been cut but not yet closed. "Turbo" leaves
 * shutting a socket down to peers.c. */
static struct MHD_Daemon *start_daemon(struct http_server *server, int listener)
{
    void *identity = (void *)server->site->tls_identity;
    struct MHD_OptionItem tls[] = {{identity ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, identity},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, identity},
                                   {MHD_OPTION_END, 0, NULL}};
    const uint32_t flags = MHD_USE_EPOLL | MHD_USE_TURBO | (identity ? MHD_USE_TLS : 0);
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
                            MHD_OPTION_LISTEN_SOCKET, listener,
                            MHD_OPTION_CONNECTION_LIMIT, 2U * PEERS_MOST,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEAD_BYTES,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
                            MHD_OPTION_NOTIFY_COMPLETED, on_request_ended, server,
                            MHD_OPTION_ARRAY, tls,
                            MHD_OPTION_END);
    /* clang-format on */
}

struct http_server *http_server_start(uv_loop_t *loop, int listener, const struct http_address *address,
                                      const struct http_site *site, struct error *error)
{
    struct http_server *server = malloc(sizeof *server);
    if (!server) {
        (void)error_out_of_memory(error);
        close(listener);
        return NULL;
    }
    *server = (struct http_server){.site = site, .address = *address};
    peers_init(&server->peers, loop);
    server->daemon = start_daemon(server, listener);
    if (!server->daemon ||
        uv_poll_init(loop, &server->poll,
                     MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd) < 0) {
        error_format(error, ERROR_MACHINE, "cannot start the HTTP server");
        MHD_stop_daemon(server->daemon);
        free(server);
        return NULL;
    }
    uv_timer_init(loop, &server->timer);
    server->poll.data = server->timer.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_ready);
    return server;
}

static void free_server(uv_handle_t *timer)
{
    free(timer->data);
}

static void close_timer(uv_handle_t *poll)
{
    struct http_server *server = poll->data;
    uv_close((uv_handle_t *)&server->timer, free_server);
}

void http_server_stop(struct http_server *server)
{
    uv_timer_stop(&server->timer);
    uv_close((uv_handle_t *)&server->poll, close_timer);
    peers_cut_all(&server->peers);
    MHD_stop_daemon(server->daemon);
}
