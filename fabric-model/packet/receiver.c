#include "fabric-model/packet/receiver.h"

#include <stdlib.h>

#include "fabric-model/engine/nic.h"
#include "fabric-model/packet/link.h"

enum {
    FIRST_EARLY_SLOTS = 64
};

static void reply(struct packet_engine *engine, const struct packet *to, enum packet_kind kind,
                  uint32_t value)
{
    const uint32_t index = to->owner;
    struct packet_flow *flow = &engine->flows[index];
    const uint32_t packet = packet_create(engine, kind, index, flow->spec.sl);

    if (packet == NO_INDEX)
        return;
    engine->packets[packet].sequence = value;
    engine->packets[packet].payload_bytes = to->bytes;
    engine->packets[packet].bytes = (uint16_t)(engine->header_bytes + AETH_BYTES);
    flow->references++;
    link_inject(engine, flow->spec.to_nic, packet);
}

static void notify_if_marked(struct packet_engine *engine, const struct packet *packet)
{
    struct packet_flow *flow = &engine->flows[packet->owner];

    if (packet->flags & PACKET_MARKED) {
        nic_counters(engine, flow->spec.to_nic)->cnps_sent++;
        reply(engine, packet, PACKET_CNP, congestion_marked_ps(flow->arrived_ps, engine_clock(engine)));
    }
    flow->arrived_ps = engine->now_ps;
}

static struct early_packet *early_slot(const struct packet_flow *flow, uint64_t sequence)
{
    return &flow->early[sequence & (flow->early_slots - 1)];
}

/* The slot of a packet that is not yet due, after making room for it. NULL when memory runs out. */
static struct early_packet *reach_slot(struct packet_engine *engine, struct packet_flow *flow,
                                       uint64_t sequence)
{
    uint32_t slots = flow->early_slots ? flow->early_slots : FIRST_EARLY_SLOTS;

    while (sequence - flow->expected_sequence >= slots)
        slots *= 2;
    if (slots > flow->early_slots) {
        struct early_packet *early = calloc(slots, sizeof *early);

        if (!early) {
            engine->base.timeline->out_of_memory = true;
            return NULL;
        }
        for (uint64_t i = flow->expected_sequence; i < flow->expected_sequence + flow->early_slots; i++)
            early[i & (slots - 1)] = *early_slot(flow, i);
        free(flow->early);
        flow->early = early;
        flow->early_slots = slots;
    }
    return early_slot(flow, sequence);
}

void receiver_miss(struct packet_engine *engine, const struct packet *packet)
{
    struct packet_flow *flow = &engine->flows[packet->owner];
    const uint64_t sequence = sequence_widen(packet->sequence, flow->expected_sequence);

    if (!engine->adaptive || sequence < flow->expected_sequence)
        return;

    struct early_packet *slot = reach_slot(engine, flow, sequence);

    if (slot && slot->state == EARLY_AWAITED)
        slot->state = EARLY_LOST;
}

void receiver_note_outage(struct packet_engine *engine, const struct packet *lost)
{
    struct packet_flow *flow = &engine->flows[lost->owner];

    if (engine->adaptive && flow->nak_sent && (lost->kind == PACKET_NAK || lost->kind == PACKET_DATA) &&
        lost->sequence == (uint32_t)flow->expected_sequence)
        flow->nak_in_vain = true;
}

void receivers_follow_fabric(struct packet_engine *engine)
{
    for (uint32_t i = 0; i < engine->flow_pool.count; i++)
        if (engine->flows[i].nak_in_vain)
            engine->flows[i].nak_sent = engine->flows[i].nak_in_vain = false;
}

/* Under adaptive routing a gap is usual, and the packet is kept. Otherwise a gap is a loss. */
static void take_early(struct packet_engine *engine, const struct packet *packet, uint64_t sequence)
{
    struct packet_flow *flow = &engine->flows[packet->owner];

    if (engine->adaptive) {
        struct early_packet *slot = reach_slot(engine, flow, sequence);

        if (!slot)
            return;
        *slot = (struct early_packet){packet->payload_bytes, packet->flags, EARLY_ARRIVED};
        if (early_slot(flow, flow->expected_sequence)->state != EARLY_LOST)
            return;
    }
    if (!flow->nak_sent) {
        nic_counters(engine, flow->spec.to_nic)->naks_sent++;
        reply(engine, packet, PACKET_NAK, (uint32_t)flow->expected_sequence);
    }
    flow->nak_sent = true;
}

/* Takes the expected packet and the early ones that follow it. True if any asks to be acknowledged. */
static bool take_in_order(struct packet_engine *engine, const struct packet *packet)
{
    struct packet_flow *flow = &engine->flows[packet->owner];
    struct early_packet next = {packet->payload_bytes, packet->flags, EARLY_ARRIVED};
    bool wants_ack = false;

    flow->nak_sent = flow->nak_in_vain = false;
    while (next.state == EARLY_ARRIVED) {
        wants_ack |= next.flags & PACKET_WANTS_ACK;
        flow->delivered_bytes += next.payload_bytes;
        if (next.flags & PACKET_ENDS_BURST) {
            flow->references++;
            schedule(engine, engine->now_ps + engine_nic(&engine->base)->receive_latency_ps, EVENT_DELIVERED,
                     packet->owner);
        }
        flow->expected_sequence++;
        if (!flow->early)
            break;
        early_slot(flow, flow->expected_sequence - 1)->state = EARLY_AWAITED;
        next = *early_slot(flow, flow->expected_sequence);
    }
    return wants_ack;
}

void receiver_take(struct packet_engine *engine, const struct packet *packet)
{
    const struct packet_flow *flow = &engine->flows[packet->owner];
    const uint64_t sequence = sequence_widen(packet->sequence, flow->expected_sequence);

    if (engine->controls_congestion)
        notify_if_marked(engine, packet);
    if (sequence < flow->expected_sequence)
        nic_counters(engine, flow->spec.to_nic)->duplicates++;
    if (sequence > flow->expected_sequence)
        take_early(engine, packet, sequence);
    else if (sequence < flow->expected_sequence || take_in_order(engine, packet))
        reply(engine, packet, PACKET_ACK, (uint32_t)flow->expected_sequence);
}
