#include "emulator/soft/nccl.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/nccl/hub.h"
#include "emulator/soft/model_clock.h"
#include "emulator/soft/shared_memory.h"

enum {
    TICK_MS = 1000
};

struct connection {
    struct nccl_client client; /* first, for the hub's callbacks to find the rest */
    struct nccl_server *server;
    LIST_ENTRY(connection) link;
    uv_poll_t poll;
    int socket, events;
    pid_t pid;
    bool is_deaf; /* it takes no more replies */

    struct nccl_request request;
    struct nccl_part *parts;
    size_t read_bytes; /* of the request and its parts */

    struct nccl_reply *replies; /* that the socket has not taken */
    uint32_t reply_count, reply_capacity;
    size_t written_bytes; /* of the first */
};

struct nccl_server {
    struct nccl_hub hub; /* first: tests reach it through the service's state */
    struct pacer *pacer;
    struct model_clock *clock;
    LIST_HEAD(, connection) connections;
    uv_timer_t tick;
};

static void on_ready(uv_poll_t *poll, int status, int events);

static bool may_read(const struct connection *connection)
{
    return connection->client.pending + connection->reply_count < NCCL_MOST_PENDING;
}

static void watch(struct connection *connection)
{
    const int events = UV_DISCONNECT | (may_read(connection) ? UV_READABLE : 0) |
                       (connection->reply_count ? UV_WRITABLE : 0);

    if ((events ^ connection->events) & UV_READABLE)
        model_clock_hold_back(connection->server->clock, connection->pid, !may_read(connection));
    if (events != connection->events)
        uv_poll_start(&connection->poll, events, on_ready);
    connection->events = events;
}

/* The end of its input then drops it, from the loop. */
static void cut_off(struct connection *connection)
{
    connection->is_deaf = true;
    connection->reply_count = 0;
    shutdown(connection->socket, SHUT_RDWR);
}

static void flush(struct connection *connection, int memory)
{
    const ssize_t count = shared_memory_write(
        connection->socket, memory, (const uint8_t *)connection->replies + connection->written_bytes,
        connection->reply_count * sizeof *connection->replies - connection->written_bytes);

    if (count < 0) {
        if (errno != EAGAIN || memory >= 0)
            cut_off(connection);
        return;
    }
    connection->written_bytes += (size_t)count;

    const uint32_t whole = (uint32_t)(connection->written_bytes / sizeof *connection->replies);

    connection->written_bytes %= sizeof *connection->replies;
    connection->reply_count -= whole;
    memmove(connection->replies, connection->replies + whole,
            connection->reply_count * sizeof *connection->replies);
}

static void send_reply(struct nccl_client *client, const struct nccl_reply *reply, int memory)
{
    struct connection *connection = (struct connection *)client;

    if (connection->is_deaf)
        return;
    if (ARRAY_RESERVE(connection->replies, connection->reply_capacity, connection->reply_count + 1)) {
        connection->replies[connection->reply_count++] = *reply;
        model_clock_handed(connection->server->clock, connection->pid);
        flush(connection, memory);
    } else {
        cut_off(connection);
    }
    watch(connection);
}

static void set_wanted(struct nccl_client *client, bool is_wanted)
{
    const struct connection *connection = (struct connection *)client;

    model_clock_want(connection->server->clock, connection->pid, is_wanted);
}

static bool launched(struct nccl_client *from, struct nccl_client *to)
{
    const struct connection *sender = (struct connection *)from;

    return model_clock_launched(sender->server->clock, sender->pid, ((struct connection *)to)->pid);
}

static void landed(void *context)
{
    model_clock_landed(((struct nccl_server *)context)->clock);
}

static int create_memory(uint64_t bytes)
{
    return shared_memory_create("railyard-nccl", bytes);
}

static const struct nccl_listener listener = {send_reply, set_wanted, launched, landed, create_memory};

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;

    close(connection->socket);
    free(connection->parts);
    free(connection->replies);
    free(connection);
}

/* After an orderly end, both sides have counted every request and reply. */
static void drop(struct connection *connection, const char *how, bool is_orderly)
{
    if (!is_orderly || connection->is_deaf || connection->reply_count > 0)
        model_clock_disconnected(connection->server->clock, connection->pid);
    connection->is_deaf = true;
    nccl_hub_leave(&connection->client, how);
    model_clock_count_rank(connection->server->clock, connection->pid, false);
    LIST_REMOVE(connection, link);
    uv_close((uv_handle_t *)&connection->poll, on_closed);
}

enum reading {
    READ_WHOLE,
    READ_LATER,
    READ_END,
    READ_BROKEN,
    READ_MALFORMED,
};

static enum reading read_request(struct connection *connection)
{
    const size_t head_bytes = sizeof connection->request;

    for (;;) {
        const size_t done = connection->read_bytes;
        const uint32_t parts = done < head_bytes ? 0 : connection->request.part_count;
        const size_t all_bytes = head_bytes + parts * sizeof *connection->parts;

        if (done == all_bytes)
            return READ_WHOLE;
        if (parts > 0 && !connection->parts &&
            (parts > NCCL_MOST_PARTS || !(connection->parts = calloc(parts, sizeof *connection->parts))))
            return READ_MALFORMED;

        uint8_t *room = parts ? (uint8_t *)connection->parts + (done - head_bytes)
                              : (uint8_t *)&connection->request + done;
        const ssize_t count = recv(connection->socket, room, all_bytes - done, MSG_DONTWAIT);

        if (count == 0)
            return done == 0 ? READ_END : READ_BROKEN;
        if (count < 0)
            return errno == EAGAIN || errno == EINTR ? READ_LATER : READ_BROKEN;
        connection->read_bytes += (size_t)count;
    }
}

/* One request a turn of the loop, so that no client keeps it from the others. */
static enum reading serve(struct connection *connection)
{
    enum reading reading = read_request(connection);

    if (reading != READ_WHOLE)
        return reading;
    model_clock_received(connection->server->clock, connection->pid);
    if (!nccl_hub_request(&connection->client, &connection->request, connection->parts))
        reading = READ_MALFORMED;
    free(connection->parts);
    connection->parts = NULL;
    connection->read_bytes = 0;
    return reading;
}

static void on_tick(uv_timer_t *timer)
{
    struct nccl_server *server = timer->data;

    pacer_catch_up(server->pacer);
    nccl_hub_tick(&server->hub);
    if (LIST_EMPTY(&server->hub.comms))
        uv_timer_stop(timer);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = poll->data;
    struct nccl_server *server = connection->server;
    enum reading reading = status < 0 || events & UV_DISCONNECT ? READ_BROKEN : READ_LATER;

    pacer_catch_up(server->pacer);
    if (connection->reply_count > 0)
        flush(connection, -1);
    if (status >= 0 && may_read(connection))
        reading = serve(connection);
    if (reading == READ_MALFORMED)
        drop(connection, "sent a malformed request", false);
    else if (reading == READ_END || reading == READ_BROKEN)
        drop(connection, "has exited or left", reading == READ_END);
    else
        watch(connection);
    if (!LIST_EMPTY(&server->hub.comms) && !uv_is_active((uv_handle_t *)&server->tick))
        uv_timer_start(&server->tick, on_tick, TICK_MS, TICK_MS);
}

static void accept_client(void *state, const struct service_client *accepted)
{
    struct nccl_server *server = state;
    struct connection *connection = malloc(sizeof *connection);

    if (connection)
        *connection = (struct connection){.client = {.hub = &server->hub, .node = accepted->node},
                                          .server = server,
                                          .socket = accepted->socket,
                                          .events = UV_READABLE,
                                          .pid = accepted->pid};
    if (!connection || uv_poll_init(server->pacer->loop, &connection->poll, accepted->socket) < 0) {
        free(connection);
        close(accepted->socket);
        return;
    }
    connection->poll.data = connection;
    LIST_INSERT_HEAD(&server->connections, connection, link);
    model_clock_count_rank(server->clock, connection->pid, true);
    watch(connection);
}

static void *create(const struct services *services, struct error *error)
{
    struct nccl_server *server = malloc(sizeof *server);

    if (!server) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *server = (struct nccl_server){
        .hub = {.simulation = services->pacer->simulation, .listener = &listener, .context = server},
        .pacer = services->pacer,
        .clock = service_state(services, &model_clock_service)};
    uv_timer_init(server->pacer->loop, &server->tick);
    server->tick.data = server;
    return server;
}

/* NO_INDEX stands for every node. */
static void vacate(void *state, uint32_t node)
{
    struct nccl_server *server = state;

    for (struct connection *connection = LIST_FIRST(&server->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, link);
        if (node == NO_INDEX || connection->client.node == node)
            drop(connection, "lost its node", false);
    }
}

static void stop(void *state)
{
    struct nccl_server *server = state;

    vacate(server, NO_INDEX);
    nccl_hub_free(&server->hub);
    uv_close((uv_handle_t *)&server->tick, NULL);
}

const struct service nccl_service = {.name = NCCL_SERVICE,
                                     .create = create,
                                     .accept = accept_client,
                                     .vacate = vacate,
                                     .stop = stop,
                                     .destroy = free};
