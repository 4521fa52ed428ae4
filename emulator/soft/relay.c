/* The relay's queue pairs, and what it does with each frame from a client. */
#include "emulator/soft/relay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/mad/mad.h"

enum {
    /* A QPN holds the slot in its low bits and the slot's generation above, so a stale QPN matches no queue
     * pair. */
    SLOT_BITS = 18,
    SLOT_USES = 63,
    FIRST_QPN = 0x100, /* the lowest numbers are the management plane's */
    /* A client that is so far behind hears of changes to its port only once it has caught up. */
    FAR_BEHIND_FRAMES = WIRE_WINDOW_FRAMES / 4,
};

struct relay_qp *relay_find_qp(const struct relay *relay, uint32_t qpn)
{
    uint32_t slot = (qpn - FIRST_QPN) % (1U << SLOT_BITS);
    struct relay_qp *qp = slot < relay->slot_pool.count ? relay->slots[slot].qp : NULL;
    return qp && qp->qpn == qpn ? qp : NULL;
}

/* Its number, or 0. */
static uint32_t create_qp(struct relay_client *client)
{
    struct relay *relay = client->relay;
    const struct interface *interface = networks_attachment(relay->networks, client->node, client->device);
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
                            .device = client->device,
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

void relay_destroy_qps(struct relay_client *client)
{
    for (struct relay_qp *qp = LIST_FIRST(&client->qps), *next; qp; qp = next) {
        next = LIST_NEXT(qp, link);
        destroy_qp(qp);
    }
}

void relay_check_port(struct relay_client *client)
{
    struct wire_device device;
    client->description_stale = client->charged_frames >= FAR_BEHIND_FRAMES;
    if (!client->rings || client->description_stale ||
        !relay_describe_device(client->relay, client->node, client->device, &device) ||
        memcmp(&device, &client->description, sizeof device) == 0)
        return;
    client->description = device;
    for (uint32_t offset = 0; offset < sizeof device; offset += WIRE_HEADER_BYTES) {
        struct wire_frame piece = {.kind = WIRE_PORT_CHANGED,
                                   .body_bytes = MIN((uint32_t)sizeof device - offset, WIRE_HEADER_BYTES),
                                   .block = offset};
        relay_tell(client, &piece, (const uint8_t *)&device + offset);
    }
}

static void on_changed(void *context)
{
    const struct relay *relay = context;
    for (struct relay_client *client = LIST_FIRST(&relay->clients); client; client = LIST_NEXT(client, link))
        relay_check_port(client);
}

static bool is_sound_message(const struct wire_frame *frame)
{
    return frame->payload_bytes <= WIRE_MAX_PAYLOAD_BYTES && wire_payload_end(frame) <= WIRE_ARENA_BYTES &&
           frame->traffic < WIRE_TRAFFIC_KINDS && frame->sl < SERVICE_LEVELS &&
           frame->timeout <= WIRE_MAX_TIMEOUT && frame->retries <= WIRE_MAX_RETRIES &&
           !(frame->flags & ~(WIRE_OLDEST | WIRE_CONNECTED));
}

bool relay_serve(struct relay_client *client, const struct wire_slot *slot)
{
    const struct wire_frame *frame = &slot->frame;
    if (frame->kind == WIRE_CREATE_QP) {
        relay_tell(client, &(struct wire_frame){.kind = WIRE_CREATE_QP, .qpn = create_qp(client)}, NULL);
        return true;
    }
    struct relay_qp *qp = relay_find_qp(client->relay, frame->qpn);
    if (!qp || qp->client != client)
        return false;
    if (frame->kind == WIRE_DESTROY_QP) {
        destroy_qp(qp);
        return true;
    }
    if (frame->kind != WIRE_MESSAGE || !is_sound_message(frame))
        return false;
    struct relay_message *message = relay_create_message(client, slot);
    model_clock_received(client->relay->clock, client->pid);
    return message && relay_carry(qp, message);
}

static void accept_client(void *state, const struct service_client *accepted)
{
    relay_accept(state, accepted);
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
    uv_idle_init(relay->pacer->loop, &relay->turn);
    relay->turn.data = relay;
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
        relay_close(client);
        relay_destroy_qps(client);
    }
    relay_drop_orphans(relay, node);
}

static void stop(void *state)
{
    struct relay *relay = state;
    vacate(relay, NO_INDEX);
    uv_close((uv_handle_t *)&relay->turn, NULL);
    changes_unsubscribe(&relay->subscription);
}

static void destroy(void *state)
{
    struct relay *relay = state;
    pool_free(&relay->slot_pool);
    free(relay->slots);
    pool_free(&relay->arena_pool);
    free(relay->arenas);
    free(relay);
}

const struct service relay_service = {.name = WIRE_SERVICE,
                                      .create = create,
                                      .accept = accept_client,
                                      .vacate = vacate,
                                      .stop = stop,
                                      .destroy = destroy};
