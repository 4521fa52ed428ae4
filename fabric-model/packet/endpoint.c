#include "fabric-model/packet/endpoint.h"

#include "fabric-model/packet/frame_pacer.h"
#include "fabric-model/packet/link_setup.h"
#include "fabric-model/packet/transport.h"

uint32_t endpoint_destination(const struct packet_engine *engine, const struct packet *packet)
{
    if (packet->kind == PACKET_FRAME)
        return engine->frames[packet->owner].frame.to_nic;

    const struct flow_spec *spec = &engine->flows[packet->owner].spec;

    return packet->kind == PACKET_DATA ? spec->to_nic : spec->from_nic;
}

uint32_t endpoint_entropy(const struct packet_engine *engine, const struct packet *packet)
{
    return packet->kind == PACKET_FRAME ? engine->frames[packet->owner].frame.entropy
                                        : engine->flows[packet->owner].spec.entropy;
}

double endpoint_target_bps(const struct packet_engine *engine, const struct packet *packet)
{
    if (packet->kind == PACKET_FRAME) {
        const struct carried_frame *carried = &engine->frames[packet->owner];

        if (carried->pacer == NO_INDEX) /* it left before congestion control was turned on */
            return nic_line_bps(engine, carried->frame.to_nic);

        const struct frame_pacer *pacer = &engine->pacers[carried->pacer];

        return limiter_target_bps(&pacer->limiter, nic_line_bps(engine, pacer->nic));
    }

    const struct packet_flow *flow = &engine->flows[packet->owner];

    return limiter_target_bps(&flow->limiter, nic_line_bps(engine, flow->spec.from_nic));
}

void endpoint_departed(struct packet_engine *engine, enum packet_kind kind, uint32_t owner)
{
    if (kind == PACKET_DATA) {
        transport_departed(engine, owner);
    } else if (kind == PACKET_FRAME) {
        engine->frames[owner].frame.from_nic = NO_INDEX;
        if (engine->frames[owner].pacer != NO_INDEX)
            frame_pacer_departed(engine, engine->frames[owner].pacer);
        engine->listener.departed(engine->listener.context, engine->frames[owner].frame.payload);
    }
}

static void *release_frame(struct packet_engine *engine, uint32_t frame)
{
    engine->frames[frame].frame.to_nic = NO_INDEX;
    pool_give(&engine->frame_pool, frame);
    return engine->frames[frame].frame.payload;
}

void endpoint_dropped(struct packet_engine *engine, uint32_t packet)
{
    const struct packet dropped = engine->packets[packet];

    if (dropped.came_by != NO_INDEX)
        engine->dropped_bytes += dropped.bytes;
    pool_give(&engine->packet_pool, packet);
    if (dropped.kind == PACKET_FRAME)
        engine->listener.dropped(engine->listener.context, release_frame(engine, dropped.owner));
    else
        transport_lost(engine, &dropped);
}

void endpoint_arrived(struct packet_engine *engine, uint32_t packet)
{
    const struct packet arrived = engine->packets[packet];
    const struct port *ports = engine->base.fabric->ports;

    /* Only adapters cabled back to back meet a packet that no switch has routed. */
    if (arrived.hop == 0 &&
        ports[ports[arrived.came_by].peer].nic != endpoint_destination(engine, &arrived)) {
        endpoint_dropped(engine, packet);
        return;
    }
    engine->arrived_bytes += arrived.bytes;
    if (arrived.kind == PACKET_FRAME) {
        pool_give(&engine->packet_pool, packet);
        frame_pacer_arrived(engine, &arrived);
        engine->listener.arrived(engine->listener.context, release_frame(engine, arrived.owner),
                                 arrived.flags & PACKET_MARKED);
    } else {
        transport_arrived(engine, packet);
    }
}

bool endpoint_send_frame(struct packet_engine *engine, const struct frame *frame)
{
    if (frame->bytes > UINT16_MAX - ETHERNET_FCS_BYTES || !links_open_lane(engine, frame->sl))
        return false;

    /* Pacers outlast congestion control, or new frames would overtake those that wait in them. */
    const bool paced = engine->controls_congestion || engine->pacer_count > 0;
    const uint32_t pacer = paced ? frame_pacer_find(engine, frame) : NO_INDEX;

    if (paced && pacer == NO_INDEX)
        return false;

    const uint32_t slot = POOL_TAKE(&engine->frame_pool, engine->frames);

    if (slot == NO_INDEX)
        return false;
    engine->frames[slot] = (struct carried_frame){*frame, pacer};

    const uint32_t packet = packet_create(engine, PACKET_FRAME, slot, frame->sl);

    if (packet == NO_INDEX) {
        release_frame(engine, slot);
        return false;
    }
    engine->packets[packet].bytes = (uint16_t)(frame->bytes + ETHERNET_FCS_BYTES);
    schedule(engine, engine->now_ps, EVENT_FRAME_SENT, packet);
    return true;
}

void endpoint_drop_frames(struct packet_engine *engine)
{
    for (uint32_t frame = 0; frame < engine->frame_pool.count; frame++) {
        if (engine->frames[frame].frame.to_nic == NO_INDEX)
            continue;
        if (engine->frames[frame].frame.from_nic != NO_INDEX)
            endpoint_departed(engine, PACKET_FRAME, frame);
        engine->listener.dropped(engine->listener.context, release_frame(engine, frame));
    }
}
