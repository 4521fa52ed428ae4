#include "fabric-model/packet/frame_pacer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/packet/link.h"

enum {
    PACERS_PER_NIC = 256 /* queue pairs beyond these share a pacer */
};

uint32_t frame_pacer_find(struct packet_engine *engine, const struct frame *frame)
{
    if (!engine->newest_pacers)
        engine->newest_pacers = calloc(engine->base.fabric->nic_count, sizeof *engine->newest_pacers);
    if (!engine->newest_pacers)
        return NO_INDEX;

    uint32_t *newest = &engine->newest_pacers[frame->from_nic];
    uint32_t count = 0;
    uint32_t idle = NO_INDEX;

    for (uint32_t index = *newest - 1; index != NO_INDEX; index = engine->pacers[index].older, count++) {
        if (engine->pacers[index].entropy == frame->entropy)
            return index;
        if (!engine->pacers[index].busy)
            idle = index;
    }
    if (count == PACERS_PER_NIC) {
        const uint32_t index = idle == NO_INDEX ? *newest - 1 : idle;

        if (idle != NO_INDEX)
            engine->pacers[index].entropy = frame->entropy;
        return index;
    }
    if (!ARRAY_RESERVE(engine->pacers, engine->pacer_capacity, engine->pacer_count + 1))
        return NO_INDEX;
    engine->pacers[engine->pacer_count] = (struct frame_pacer){
        .nic = frame->from_nic, .entropy = frame->entropy, .older = *newest - 1, .first_packet = NO_INDEX};
    *newest = ++engine->pacer_count;
    return *newest - 1;
}

/* Like a flow, a pacer has one frame at a time in its NIC. */
void frame_pacer_ready(struct packet_engine *engine, uint32_t index)
{
    struct frame_pacer *pacer = &engine->pacers[index];
    const uint32_t first = pacer->first_packet;

    pacer->busy = first != NO_INDEX;
    if (!pacer->busy)
        return;

    struct packet *packet = &engine->packets[first];

    pacer->first_packet = packet->next;
    packet->next = NO_INDEX;
    packet->sequence = pacer->sequence++;
    if (limiter_engaged(&pacer->limiter))
        limiter_charge(&pacer->limiter, engine_clock(engine), nic_line_bps(engine, pacer->nic),
                       packet->bytes);
    link_inject(engine, pacer->nic, first);
}

void frame_pacer_departed(struct packet_engine *engine, uint32_t index)
{
    schedule(engine, MAX(engine->now_ps, engine->pacers[index].limiter.next_ps), EVENT_PACER_READY, index);
}

void frame_pacer_submit(struct packet_engine *engine, uint32_t packet)
{
    const struct carried_frame *carried = &engine->frames[engine->packets[packet].owner];

    if (carried->pacer == NO_INDEX) {
        link_inject(engine, carried->frame.from_nic, packet);
        return;
    }

    struct frame_pacer *pacer = &engine->pacers[carried->pacer];
    const bool was_empty = pacer->first_packet == NO_INDEX;

    *(was_empty ? &pacer->first_packet : &engine->packets[pacer->last_packet].next) = packet;
    pacer->last_packet = packet;
    if (!pacer->busy)
        frame_pacer_ready(engine, carried->pacer);
}

void frame_pacer_arrived(struct packet_engine *engine, const struct packet *packet)
{
    const struct carried_frame *carried = &engine->frames[packet->owner];

    if (carried->pacer == NO_INDEX)
        return;

    struct frame_pacer *pacer = &engine->pacers[carried->pacer];

    if (packet->flags & PACKET_MARKED) {
        nic_counters(engine, carried->frame.to_nic)->cnps_sent++;
        nic_counters(engine, pacer->nic)->cnps_handled++;
        limiter_notify(&pacer->limiter, engine_clock(engine), nic_line_bps(engine, pacer->nic), packet->bytes,
                       congestion_marked_ps(pacer->arrived_ps, engine_clock(engine)));
    }
    pacer->arrived_ps = engine->now_ps;
}
