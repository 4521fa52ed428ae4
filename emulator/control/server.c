/* Accepts control connections and hands each request to its handler. */
#include "emulator/control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/core/conduit.h"

struct connection {
    struct control_call call; /* first, so that a call can be cast to its connection */
    struct control_server *server;
    struct conduit *conduit;
    const struct control_handler *handler; /* of a call that began */
    char *request_bytes;
    json_t *request;
    const char **strings;
    LIST_ENTRY(connection) link;
};

struct control_server {
    struct control_target target;
    const struct state *state;
    const struct control_handler *const *handlers;
    int socket;
    uv_poll_t poll;
    LIST_HEAD(, connection) connections;
};

const char *control_argument(const struct control_call *call, const char *name)
{
    const char *value = json_string_value(json_object_get(call->arguments, name));
    return value ? value : "";
}

void control_send(struct control_call *call, enum control_kind kind, const void *bytes, size_t length)
{
    conduit_send(((struct connection *)call)->conduit, &(uint8_t){(uint8_t)kind}, 1, bytes, length);
}

bool control_prepare_programs(struct control_call *call)
{
    const struct datapath *datapath = call->target.nodes->datapath;
    if (!datapath->is_prepared || datapath->is_prepared(call->target.nodes->state))
        return true;
    control_send(call, CONTROL_PREPARE, datapath->name, strlen(datapath->name));
    return false;
}

size_t control_backlog_bytes(const struct control_call *call)
{
    return conduit_backlog_bytes(((const struct connection *)call)->conduit);
}

void control_fail(struct control_call *call, const struct error *error)
{
    const uint8_t head[] = {CONTROL_ERROR, (uint8_t)error->kind};
    conduit_send(((struct connection *)call)->conduit, head, sizeof head, error->message,
                 strlen(error->message));
}

void control_finish(struct control_call *call, json_t *result)
{
    char *text = result ? json_dumps(result, JSON_COMPACT) : NULL;
    json_decref(result);
    if (text) {
        control_send(call, CONTROL_RESULT, text, strlen(text));
        free(text);
        return;
    }
    struct error error;
    (void)error_out_of_memory(&error);
    control_fail(call, &error);
}

/* Points the call at the strings that follow the request's JSON. */
static bool split_strings(struct connection *connection, uint32_t length, struct error *error)
{
    const char *bytes = connection->request_bytes;
    size_t count = 0;
    for (uint32_t i = 0; i < length; i++)
        count += bytes[i] == '\0';
    const char **strings = connection->strings = calloc(count + 1, sizeof *strings);
    if (!strings)
        return error_out_of_memory(error);
    const char *string = bytes;
    for (size_t i = 0; i < count; i++) {
        string += strlen(string) + 1;
        if (i > 0 && !*string && !connection->call.words)
            connection->call.words = &strings[i + 1];
        else
            strings[i] = string;
    }
    connection->call.origin = (struct program_origin){.directory = strings[0], .environment = &strings[1]};
    return connection->call.words || error_set(error, ERROR_INPUT, "the request is incomplete");
}

static bool read_request(struct connection *connection, const uint8_t *bytes, uint32_t length,
                         const char **name, struct error *error)
{
    connection->request_bytes = calloc(1, length + 1);
    if (!connection->request_bytes)
        return error_out_of_memory(error);
    memcpy(connection->request_bytes, bytes, length);
    connection->request = json_loads(connection->request_bytes, JSON_ALLOW_NUL, NULL);
    const char *version;
    if (json_unpack(connection->request, "{s:s, s:s, s:o}", "request", name, "version", &version, "arguments",
                    &connection->call.arguments) != 0)
        return error_set(error, ERROR_INPUT, "the request is malformed");
    if (strcmp(version, CONTROL_VERSION) != 0)
        return error_set(error, ERROR_INPUT,
                         "the testbed runs Railyard " CONTROL_VERSION
                         ", not %s; restart it with `railyard down` and `railyard up`",
                         version);
    return split_strings(connection, length, error);
}

static bool serve(struct connection *connection, const char *name, struct error *error)
{
    const struct control_handler *const *handler = connection->server->handlers;
    while (*handler && strcmp((*handler)->name, name) != 0)
        handler++;
    if (!*handler)
        return error_set(error, ERROR_INPUT, "the testbed knows no request \"%s\"", name);
    pacer_catch_up(connection->call.target.nodes->pacer);
    if ((*handler)->answer) {
        json_t *result = (*handler)->answer(&connection->call, error);
        if (result)
            control_finish(&connection->call, result);
        return result != NULL;
    }
    if (!(*handler)->begin(&connection->call, error))
        return false;
    connection->handler = *handler;
    return true;
}

static void on_received(void *context, uint8_t *bytes, uint32_t length)
{
    struct connection *connection = context;
    if (length == 0)
        return;
    if (bytes[0] == CONTROL_REQUEST && !connection->request_bytes) {
        const char *name;
        struct error error;
        if (!read_request(connection, bytes + 1, length - 1, &name, &error) ||
            !serve(connection, name, &error))
            control_fail(&connection->call, &error);
    } else if (connection->handler && connection->handler->received) {
        connection->handler->received(&connection->call, bytes[0], bytes + 1, length - 1);
    }
}

static void on_sent(void *context)
{
    struct connection *connection = context;
    if (connection->handler && connection->handler->sent)
        connection->handler->sent(&connection->call);
}

static void close_connection(void *context)
{
    struct connection *connection = context;
    if (connection->handler && connection->handler->end)
        connection->handler->end(&connection->call);
    conduit_close(connection->conduit);
    LIST_REMOVE(connection, link);
    json_decref(connection->request);
    free(connection->request_bytes);
    free(connection->strings);
    free(connection);
}

static const struct conduit_listener listener = {
    .received = on_received,
    .sent = on_sent,
    .ended = close_connection,
};

/* A connection that cannot be served is closed, which its client reports. */
static void on_connection(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct control_server *server = poll->data;
    int socket = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0)
        return;
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) {
        close(socket);
        return;
    }
    *connection = (struct connection){.call = {.target = server->target}, .server = server};
    struct error error;
    connection->conduit =
        conduit_open(poll->loop, socket, CONTROL_MAX_MESSAGE_BYTES, &listener, connection, &error);
    if (connection->conduit)
        LIST_INSERT_HEAD(&server->connections, connection, link);
    else
        free(connection);
}

/* No one can connect before listen(), so the mode is in force from the first connection. */
static bool listen_privately(int socket, const struct state *state)
{
    struct sockaddr_un address = state_socket_address(state);
    (void)unlinkat(state->folder, STATE_SOCKET_FILE, 0);
    return bind(socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
           fchmodat(state->folder, STATE_SOCKET_FILE, S_IRUSR | S_IWUSR, 0) == 0 &&
           listen(socket, SOMAXCONN) == 0;
}

struct control_server *control_server_start(const struct control_target *target, const struct state *state,
                                            const struct control_handler *const *handlers,
                                            struct error *error)
{
    struct control_server *server = malloc(sizeof *server);
    if (!server) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *server = (struct control_server){.target = *target,
                                      .state = state,
                                      .handlers = handlers,
                                      .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (server->socket < 0 || !listen_privately(server->socket, state) ||
        uv_poll_init(target->nodes->pacer->loop, &server->poll, server->socket) < 0) {
        error_format(error, ERROR_MACHINE, "cannot listen on %s/" STATE_SOCKET_FILE ": %s", state->path,
                     strerror(errno));
        if (server->socket >= 0)
            close(server->socket);
        free(server);
        return NULL;
    }
    server->poll.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_connection);
    return server;
}

static void on_server_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void control_server_stop(struct control_server *server)
{
    const struct error stopped = {ERROR_FAILED, "the testbed was stopped"};
    for (struct connection *connection = LIST_FIRST(&server->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        control_fail(&connection->call, &stopped);
        close_connection(connection);
    }
    (void)unlinkat(server->state->folder, STATE_SOCKET_FILE, 0);
    uv_close((uv_handle_t *)&server->poll, on_server_closed);
    close(server->socket);
}
