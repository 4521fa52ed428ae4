/* The relay's connections and queue pairs. */
#include "emulator/soft/relay.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/mad/mad.h"

enum {
    /* A QPN holds the slot in its low bits and the slot's generation above, so a stale QPN matches no queue
     * pair. */
    SLOT_BITS = 18,
    SLOT_USES = 63,
    FIRST_QPN = 0x100, /* the lowest numbers are the management plane's */
};

static_assert(offsetof(struct relay_message, body) ==
                  offsetof(struct relay_message, frame) + sizeof(struct wire_frame),
              "a frame and its body are written as one");

struct relay_qp *relay_find_qp(const struct relay *relay, uint32_t qpn)
{
    uint32_t slot = (qpn - FIRST_QPN) % (1U << SLOT_BITS);
    struct relay_qp *qp = slot < relay->slot_pool.count ? relay->slots[slot].qp : NULL;
    return qp && qp->qpn == qpn ? qp : NULL;
}

/* Its number, or 0. */
static uint32_t create_qp(struct relay_client *client, uint32_t device)
{
    struct relay *relay = client->relay;
    const struct interface *interface = networks_attachment(relay->networks, client->node, device);
    if (!interface || pool_in_use(&relay->slot_pool) == 1U << SLOT_BITS)
        return 0;
    struct relay_qp *qp = malloc(sizeof *qp);
    uint32_t slot = qp ? POOL_TAKE(&relay->slot_pool, relay->slots) : NO_INDEX;
    if (slot == NO_INDEX) {
        free(qp);
        return 0;
    }
    uint32_t use = relay->slots[slot].uses++ % SLOT_USES;
    *qp = (struct relay_qp){.client = client,
                            .qpn = FIRST_QPN + (use << SLOT_BITS | slot),
                            .device = device,
                            .nic = interface->nic};
    relay->slots[slot].qp = qp;
    LIST_INSERT_HEAD(&client->qps, qp, link);
    client->made_qps = true;
    return qp->qpn;
}

static void destroy_qp(struct relay_qp *qp)
{
    struct relay *relay = qp->client->relay;
    uint32_t slot = (qp->qpn - FIRST_QPN) % (1U << SLOT_BITS);
    relay_disconnect(qp);
    relay->slots[slot].qp = NULL;
    pool_give(&relay->slot_pool, slot);
    LIST_REMOVE(qp, link);
    free(qp);
}

static void destroy_qps(struct relay_client *client)
{
    for (struct relay_qp *qp = LIST_FIRST(&client->qps), *next; qp; qp = next) {
        next = LIST_NEXT(qp, link);
        destroy_qp(qp);
    }
}

static void free_if_done(struct relay_client *client)
{
    if (!client->closed || client->charged_bytes > 0)
        return;
    free(client->devices);
    free(client);
}

/* Queue pairs are destroyed here, in a later turn of the loop, so that any callback may close a client. */
static void on_closed(uv_handle_t *handle)
{
    struct relay_client *client = handle->data;
    destroy_qps(client);
    if (client->incoming)
        relay_discard(client->incoming);
    if (client->made_qps)
        model_clock_disconnected(client->relay->clock, client->pid);
    LIST_REMOVE(client, link);
    client->closed = true;
    free_if_done(client);
}

static void close_client(struct relay_client *client)
{
    if (!client->closing)
        uv_close((uv_handle_t *)&client->pipe, on_closed);
    client->closing = true;
}

static size_t cost_bytes(const struct wire_frame *frame)
{
    return sizeof(struct relay_message) + frame->body_bytes;
}

static struct relay_message *create_message(struct relay_client *payer, const struct wire_frame *frame)
{
    struct relay_message *message = malloc(cost_bytes(frame));
    if (!message) {
        close_client(payer);
        return NULL;
    }
    *message = (struct relay_message){.payer = payer, .frame = *frame};
    payer->charged_bytes += cost_bytes(frame);
    return message;
}

static void offer_room(uv_handle_t *handle, size_t suggested_bytes, uv_buf_t *room);
static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *room);

static void apply_window(struct relay_client *client)
{
    bool full = client->charged_bytes >= WIRE_WINDOW_BYTES && !client->incoming;
    if (client->closing || full == client->held)
        return;
    client->held = full;
    model_clock_hold_back(client->relay->clock, client->pid, full);
    if (full)
        uv_read_stop((uv_stream_t *)&client->pipe);
    else
        uv_read_start((uv_stream_t *)&client->pipe, offer_room, on_read);
}

void relay_discard(struct relay_message *message)
{
    struct relay_client *payer = message->payer;
    assert(payer->charged_bytes >= cost_bytes(&message->frame));
    payer->charged_bytes -= cost_bytes(&message->frame);
    free(message);
    if (payer->devices_stale && !payer->closing && payer->charged_bytes < WIRE_WINDOW_BYTES)
        changes_publish(&payer->relay->pacer->changes);
    apply_window(payer);
    free_if_done(payer);
}

/* A failure closes nothing: what the program wrote before it ended is still to be read. */
static void on_written(uv_write_t *write, int status)
{
    (void)status;
    relay_discard(write->data);
}

void relay_hand_over(struct relay_client *client, struct relay_message *message)
{
    const struct wire_frame *frame = &message->frame;
    uv_buf_t bytes = {.base = (char *)&message->frame, .len = sizeof *frame + frame->body_bytes};
    message->write.data = message;
    if (client->closing || uv_write(&message->write, (uv_stream_t *)&client->pipe, &bytes, 1, on_written) < 0)
        relay_discard(message);
    else if (wire_is_clocked(frame->kind))
        model_clock_handed(client->relay->clock, client->pid);
}

void relay_tell(struct relay_client *client, const struct wire_frame *frame, const void *body)
{
    struct relay_message *message = create_message(client, frame);
    if (!message)
        return;
    if (body)
        memcpy(message->body, body, frame->body_bytes);
    relay_hand_over(client, message);
}

static void check_ports(struct relay_client *client)
{
    client->devices_stale = false;
    for (uint32_t number = 0; number < client->device_count; number++) {
        if (client->charged_bytes >= WIRE_WINDOW_BYTES) {
            client->devices_stale = true;
            return;
        }
        struct wire_device device;
        if (!relay_describe_device(client->relay, client->node, number, &device) ||
            memcmp(&device, &client->devices[number], sizeof device) == 0)
            continue;
        client->devices[number] = device;
        relay_tell(
            client,
            &(struct wire_frame){.kind = WIRE_PORT_CHANGED, .body_bytes = sizeof device, .device = number},
            &device);
    }
}

static void on_changed(void *context)
{
    const struct relay *relay = context;
    for (struct relay_client *client = LIST_FIRST(&relay->clients); client; client = LIST_NEXT(client, link))
        check_ports(client);
}

static bool list_devices(struct relay_client *client)
{
    uint32_t count = 0;
    while (networks_attachment(client->relay->networks, client->node, count))
        count++;
    struct wire_device *devices = calloc(count + 1, sizeof *devices);
    if (!devices)
        return false;
    for (uint32_t number = 0; number < count; number++)
        relay_describe_device(client->relay, client->node, number, &devices[number]);
    check_ports(client);
    free(client->devices);
    client->devices = devices;
    client->device_count = count;
    relay_tell(client,
               &(struct wire_frame){.kind = WIRE_DEVICES, .body_bytes = count * (uint32_t)sizeof *devices},
               devices);
    return true;
}

static struct relay_qp *own_qp(const struct relay_client *client, uint32_t qpn)
{
    struct relay_qp *qp = relay_find_qp(client->relay, qpn);
    return qp && qp->client == client ? qp : NULL;
}

/* False when the request breaks the rules, or memory runs out. */
static bool serve_request(struct relay_client *client, const struct wire_frame *request)
{
    if (request->body_bytes > 0)
        return false;
    if (request->kind == WIRE_DEVICES)
        return list_devices(client);
    if (request->kind == WIRE_CREATE_QP) {
        struct wire_frame answer = {
            .kind = WIRE_CREATE_QP, .device = request->device, .qpn = create_qp(client, request->device)};
        relay_tell(client, &answer, NULL);
        return true;
    }
    struct relay_qp *qp = request->kind == WIRE_DESTROY_QP ? own_qp(client, request->qpn) : NULL;
    if (!qp)
        return false;
    destroy_qp(qp);
    return true;
}

static bool is_sound_message(const struct wire_frame *frame)
{
    return frame->body_bytes <= WIRE_MAX_BODY_BYTES && frame->payload_bytes <= frame->body_bytes &&
           frame->traffic < WIRE_TRAFFIC_KINDS && frame->sl < SERVICE_LEVELS;
}

static bool take_head(struct relay_client *client)
{
    if (client->head.kind != WIRE_MESSAGE)
        return serve_request(client, &client->head);
    if (is_sound_message(&client->head) && own_qp(client, client->head.qpn))
        client->incoming = create_message(client, &client->head);
    return client->incoming != NULL;
}

static bool take_message(struct relay_client *client)
{
    struct relay_message *message = client->incoming;
    pacer_catch_up(client->relay->pacer);
    if (client->closing)
        return false;
    client->incoming = NULL;
    model_clock_received(client->relay->clock, client->pid);
    return relay_carry(own_qp(client, message->frame.qpn), message);
}

/* Exactly the rest of the head or body, which is thereby read into its place. */
static void offer_room(uv_handle_t *handle, size_t suggested_bytes, uv_buf_t *room)
{
    struct relay_client *client = handle->data;
    (void)suggested_bytes;
    char *start = client->incoming ? (char *)client->incoming->body : (char *)&client->head;
    size_t length = client->incoming ? client->head.body_bytes : sizeof client->head;
    *room = (uv_buf_t){.base = start + client->read_bytes, .len = length - client->read_bytes};
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *room)
{
    struct relay_client *client = stream->data;
    if (length >= 0 && (size_t)length < room->len) {
        client->read_bytes += (size_t)length;
        return;
    }
    client->read_bytes = 0;
    bool has_body = client->incoming != NULL;
    bool sound = length >= 0 && (has_body || take_head(client));
    if (sound && client->incoming && (has_body || client->head.body_bytes == 0))
        sound = take_message(client);
    if (sound)
        apply_window(client);
    else
        close_client(client);
}

static void accept_client(void *state, const struct service_client *accepted)
{
    struct relay *relay = state;
    struct relay_client *client = malloc(sizeof *client);
    if (!client) {
        close(accepted->socket);
        return;
    }
    *client = (struct relay_client){.relay = relay, .node = accepted->node, .pid = accepted->pid};
    LIST_INSERT_HEAD(&relay->clients, client, link);
    uv_pipe_init(relay->pacer->loop, &client->pipe, 0);
    client->pipe.data = client;
    if (uv_pipe_open(&client->pipe, accepted->socket) < 0) {
        close(accepted->socket);
        close_client(client);
        return;
    }
    uv_read_start((uv_stream_t *)&client->pipe, offer_room, on_read);
}

static void *create(const struct services *services, struct error *error)
{
    struct relay *relay = malloc(sizeof *relay);
    if (!relay) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    const struct simulation *simulation = services->pacer->simulation;
    *relay = (struct relay){.pacer = services->pacer,
                            .fabric = simulation->fabric,
                            .networks = simulation->networks,
                            .subnet = service_state(services, &mad_service),
                            .clock = service_state(services, &model_clock_service),
                            .subscription = {.changed = on_changed, .context = relay}};
    changes_subscribe(&relay->pacer->changes, &relay->subscription);
    return relay;
}

/* NO_INDEX stands for every node. */
static void vacate(void *state, uint32_t node)
{
    struct relay *relay = state;
    struct relay_client *client;
    LIST_FOREACH(client, &relay->clients, link)
    {
        if (node != NO_INDEX && client->node != node)
            continue;
        close_client(client);
        destroy_qps(client);
    }
    relay_drop_orphans(relay, node);
}

static void stop(void *state)
{
    struct relay *relay = state;
    vacate(relay, NO_INDEX);
    changes_unsubscribe(&relay->subscription);
}

static void destroy(void *state)
{
    struct relay *relay = state;
    pool_free(&relay->slot_pool);
    free(relay->slots);
    free(relay);
}

const struct service relay_service = {.name = WIRE_SERVICE,
                                      .create = create,
                                      .accept = accept_client,
                                      .vacate = vacate,
                                      .stop = stop,
                                      .destroy = destroy};
