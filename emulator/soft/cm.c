/* The connection manager's clients, their ids, and which request is allowed when. */
#include "emulator/soft/cm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/core/conduit.h"
#include "emulator/soft/cm_state.h"
#include "emulator/soft/relay.h"

enum {
    MAX_CLIENT_IDS = 16384,
    /* Requests are not read from a client with this much unread. Events that others cause are bounded by its
     * number of ids. */
    MAX_BACKLOG_BYTES = 256 * 1024,
    PSN_COUNT = 1 << 24,
    ANY_STATE = (CM_ENDED << 1) - 1,
};

struct cm_id *cm_id_create(struct cm_client *client, uint32_t port_space)
{
    if (client->id_count == MAX_CLIENT_IDS || client->last_handle == UINT32_MAX)
        return NULL;
    struct cm_id *id = malloc(sizeof *id);
    if (!id)
        return NULL;
    *id = (struct cm_id){.client = client,
                         .handle = ++client->last_handle,
                         .port_space = port_space,
                         .state = CM_IDLE,
                         .route.local.first_psn = random_below(&client->cm->random, PSN_COUNT)};
    client->id_count++;
    LIST_INSERT_HEAD(&client->ids, id, link);
    return id;
}

static void destroy_id(struct cm_id *id)
{
    cm_abandon(id);
    id->client->id_count--;
    LIST_REMOVE(id, link);
    free(id);
}

static struct cm_id *find_id(const struct cm_client *client, uint32_t handle)
{
    struct cm_id *id = LIST_FIRST(&client->ids);

    while (id && id->handle != handle)
        id = LIST_NEXT(id, link);
    return id;
}

static void settle_hold(void *context)
{
    const struct cm_client *client = context;

    conduit_hold(client->conduit, conduit_backlog_bytes(client->conduit) > MAX_BACKLOG_BYTES);
}

static void send_message(struct cm_client *client, const struct cm_message *message)
{
    conduit_send(client->conduit, message, sizeof *message, NULL, 0);
    settle_hold(client);
}

void cm_send_event(const struct cm_id *id, struct cm_message *event)
{
    event->kind = CM_EVENT;
    event->id = id->handle;
    event->route = id->route;
    send_message(id->client, event);
}

void cm_report(const struct cm_id *id, enum rdma_cm_event_type type, int32_t status)
{
    cm_send_event(id, &(struct cm_message){.value = type, .status = status});
}

static int share_port(struct cm_id *id, const struct cm_message *request)
{
    if (!request->value && id->state != CM_IDLE)
        return EINVAL;
    id->shares_port = request->value != 0;
    return 0;
}

static const struct {
    cm_handler *handle;
    uint32_t states;
} requests[CM_REQUEST_KINDS] = {
    [CM_SHARE_PORT] = {share_port, ANY_STATE & ~CM_LISTENING},
    [CM_BIND] = {cm_bind, CM_IDLE},
    [CM_LISTEN] = {cm_listen, CM_IDLE | CM_BOUND | CM_LISTENING},
    [CM_RESOLVE_ADDRESS] = {cm_resolve_address, CM_IDLE | CM_BOUND},
    [CM_RESOLVE_ROUTE] = {cm_resolve_route, CM_ADDRESS_RESOLVED},
    [CM_CONNECT] = {cm_connect, CM_ROUTE_RESOLVED},
    [CM_ACCEPT] = {cm_accept, CM_REQUEST_RECEIVED},
    [CM_REJECT] = {cm_reject, CM_REQUEST_RECEIVED | CM_RESPONSE_RECEIVED},
    [CM_ESTABLISH] = {cm_establish, CM_RESPONSE_RECEIVED},
    [CM_NOTIFY] = {cm_notify, CM_RESPONSE_SENT | CM_CONNECTED},
    [CM_DISCONNECT] = {cm_disconnect, CM_REQUEST_SENT | CM_REQUEST_RECEIVED | CM_RESPONSE_SENT |
                                          CM_RESPONSE_RECEIVED | CM_CONNECTED | CM_ENDED},
};

static int create_id(struct cm_client *client, uint32_t port_space, struct cm_message *reply)
{
    if (port_space != RDMA_PS_TCP && port_space != RDMA_PS_IB && !cm_is_datagram(port_space))
        return EINVAL;
    const struct cm_id *id = cm_id_create(client, port_space);
    if (!id)
        return ENOMEM;
    reply->id = id->handle;
    return 0;
}

static int serve(struct cm_client *client, const struct cm_message *request, struct cm_message *reply)
{
    if (request->kind == CM_CREATE)
        return create_id(client, request->value, reply);
    struct cm_id *id = find_id(client, request->id);
    if (!id)
        return ENOENT;
    if (request->kind == CM_DESTROY) {
        destroy_id(id);
        return 0;
    }
    if (!(requests[request->kind].states & id->state))
        return EINVAL;
    const int failure = requests[request->kind].handle(id, request);
    reply->route = id->route;
    return failure;
}

static void drop_client(void *context)
{
    struct cm_client *client = context;

    for (struct cm_id *id = LIST_FIRST(&client->ids), *next; id; id = next) {
        next = LIST_NEXT(id, link);
        destroy_id(id);
    }
    conduit_close(client->conduit);
    LIST_REMOVE(client, link);
    free(client);
}

static void on_request(void *context, uint8_t *bytes, uint32_t length)
{
    struct cm_client *client = context;
    struct cm_message request = {.kind = CM_REQUEST_KINDS};

    if (length == sizeof request)
        memcpy(&request, bytes, length);
    if (request.kind >= CM_REQUEST_KINDS) {
        drop_client(client);
        return;
    }
    pacer_catch_up(client->cm->pacer);
    struct cm_message reply = {.kind = CM_REPLY, .id = request.id};
    reply.status = serve(client, &request, &reply);
    send_message(client, &reply);
}

static void accept_client(void *state, const struct service_client *accepted)
{
    static const struct conduit_listener listener = {
        .received = on_request, .sent = settle_hold, .ended = drop_client};
    struct cm *cm = state;
    struct cm_client *client = calloc(1, sizeof *client);
    struct error error;

    if (!client) {
        close(accepted->socket);
        return;
    }
    client->cm = cm;
    client->node = accepted->node;
    client->conduit =
        conduit_open(cm->pacer->loop, accepted->socket, sizeof(struct cm_message), &listener, client, &error);
    if (client->conduit)
        LIST_INSERT_HEAD(&cm->clients, client, link);
    else
        free(client);
}

/* NO_INDEX stands for every node. */
static void vacate(void *state, uint32_t node)
{
    const struct cm *cm = state;

    for (struct cm_client *client = LIST_FIRST(&cm->clients), *next; client; client = next) {
        next = LIST_NEXT(client, link);
        if (node == NO_INDEX || client->node == node)
            drop_client(client);
    }
}

bool cm_listening_ports(const void *state, uint32_t node, struct index_list *ports)
{
    const struct cm *cm = state;

    for (struct cm_client *client = LIST_FIRST(&cm->clients); client; client = LIST_NEXT(client, link))
        for (const struct cm_id *id = LIST_FIRST(&client->ids); id; id = LIST_NEXT(id, link))
            if (client->node == node && id->state == CM_LISTENING &&
                !index_list_add(ports, id->route.local.port))
                return false;
    return true;
}

static void stop(void *state)
{
    vacate(state, NO_INDEX);
}

static void *create(const struct services *services, struct error *error)
{
    const struct simulation *simulation = services->pacer->simulation;
    struct cm *cm = malloc(sizeof *cm);

    if (cm)
        *cm = (struct cm){.pacer = services->pacer,
                          .fabric = simulation->fabric,
                          .networks = simulation->networks,
                          .tenancy = services->tenancy,
                          .relay = service_state(services, &relay_service)};
    else
        (void)error_out_of_memory(error);
    return cm;
}

const struct service cm_service = {
    .name = CM_SERVICE,
    .create = create,
    .accept = accept_client,
    .vacate = vacate,
    .stop = stop,
    .destroy = free,
};
