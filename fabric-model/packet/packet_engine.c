#include "fabric-model/packet/packet_engine.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/packet/audit.h"
#include "fabric-model/packet/endpoint.h"
#include "fabric-model/packet/frame_pacer.h"
#include "fabric-model/packet/link.h"
#include "fabric-model/packet/link_setup.h"
#include "fabric-model/packet/prefetch.h"
#include "fabric-model/packet/receiver.h"
#include "fabric-model/packet/transport.h"
#include "fabric-model/routing/policy.h"

/* The engine behind an operation, with its clock set to the model's. */
static struct packet_engine *enter(struct engine *base)
{
    struct packet_engine *engine = (struct packet_engine *)base;

    engine->now_ps = base->timeline->now_ps;
    return engine;
}

static void packet_destroy(struct engine *base)
{
    struct packet_engine *engine = enter(base);

    endpoint_drop_frames(engine);
    links_destroy(engine);
    for (uint32_t flow = 0; flow < engine->flow_pool.count; flow++)
        free(engine->flows[flow].early);
    wheel_free(&engine->wheel);
    pool_free(&engine->packet_pool);
    pool_free(&engine->flow_pool);
    pool_free(&engine->burst_pool);
    pool_free(&engine->frame_pool);
    free(engine->packets);
    free(engine->flows);
    free(engine->hops);
    free(engine->bursts);
    free(engine->frames);
    free(engine->pacers);
    free(engine->newest_pacers);
    free(engine);
}

static void follow_settings(struct packet_engine *engine, const struct fabric_settings *settings)
{
    engine->header_bytes = wire_header_bytes(settings->link_layer);
    engine->gap_bytes = wire_gap_bytes(settings->link_layer);
    if (settings->link_layer == LINK_LAYER_ROCE)
        engine->flow_control = settings->lossy ? FLOW_CONTROL_NONE : FLOW_CONTROL_PFC;
    engine->adaptive = routing_policies[settings->routing].follows_load;
    engine->controls_congestion = settings->congestion_control;
    engine->watches_queues =
        engine->adaptive || engine->controls_congestion || engine->flow_control == FLOW_CONTROL_NONE;
}

static struct engine *packet_create_engine(const struct engine *base)
{
    struct packet_engine *engine = calloc(1, sizeof *engine);

    if (!engine)
        return NULL;
    engine->base = *base;
    follow_settings(engine, &base->fabric->settings);
    if (!links_extend(engine, 0)) {
        packet_destroy(&engine->base);
        return NULL;
    }
    return &engine->base;
}

static uint32_t packet_open(struct engine *base, const struct flow_spec *spec)
{
    return transport_open(enter(base), spec);
}

static void packet_post(struct engine *base, uint32_t flow, const struct burst *burst)
{
    transport_post(enter(base), flow, burst);
}

static void packet_close(struct engine *base, uint32_t flow)
{
    transport_close(enter(base), flow);
}

static uint64_t packet_delivered_bytes(struct engine *base, uint32_t flow)
{
    return enter(base)->flows[flow].delivered_bytes;
}

static uint64_t packet_next_ps(const struct engine *base)
{
    const struct packet_engine *engine = (const struct packet_engine *)base;

    return engine->wheel.out_of_memory ? base->timeline->now_ps : wheel_next_ps(&engine->wheel);
}

static void dispatch(struct packet_engine *engine, const struct event *event)
{
    engine->now_ps = event->at_ps;
    switch (event_kind_of(event)) {
    case EVENT_AT_SWITCH:
        link_forward(engine, event->index, event_second_index(event));
        break;
    case EVENT_AT_NIC:
        endpoint_arrived(engine, event->index);
        break;
    case EVENT_LINK_FREE:
        link_free(engine, event->index);
        break;
    case EVENT_FRAME_SENT:
        frame_pacer_submit(engine, event->index);
        break;
    case EVENT_PACER_READY:
        frame_pacer_ready(engine, event->index);
        break;
    case EVENT_ACKNOWLEDGED:
        transport_acknowledged(engine, event->index);
        break;
    case EVENT_FLOW_READY:
        transport_ready(engine, event->index);
        break;
    case EVENT_DELIVERED:
        transport_delivered(engine, event->index);
        break;
    }
}

/*
 * Packets of old and new routes can wait for each other in a ring. A real switch breaks it by discarding what
 * has outlived its head-of-queue lifetime.
 */
static void break_deadlock(struct packet_engine *engine)
{
    if (pool_in_use(&engine->packet_pool) == 0 || engine->paused_count > 0 ||
        wheel_next_ps(&engine->wheel) != TIME_NEVER)
        return;
    for (uint32_t port = 0; port < engine->base.fabric->port_count; port++)
        if (engine->base.fabric->ports[port].nic == NO_INDEX)
            link_flush(engine, port);
}

static uint32_t packet_step(struct engine *base)
{
    struct packet_engine *engine = enter(base);
    uint32_t count = 0;

    if (!engine->wheel.out_of_memory) {
        struct event_chunk *chunk = wheel_take(&engine->wheel, engine->now_ps);

        for (; chunk; chunk = wheel_recycle(&engine->wheel, chunk)) {
            const struct event *end = chunk->events + chunk->count;

            prefetch_after(engine, chunk);
            for (const struct event *event = chunk->events; event < end; event++)
                dispatch(engine, event);
            count += chunk->count;
        }
        if (engine->routes_epoch > 0)
            break_deadlock(engine);
    }
    base->timeline->out_of_memory |= engine->wheel.out_of_memory;
    return count;
}

static void packet_fabric_changed(struct engine *base)
{
    struct packet_engine *engine = enter(base);
    const bool watched_queues = engine->watches_queues;

    follow_settings(engine, &base->fabric->settings);
    if (engine->watches_queues && !watched_queues)
        links_measure_queues(engine);
    links_follow_fabric(engine);
    receivers_follow_fabric(engine);
}

static bool packet_fabric_grew(struct engine *base, const struct fabric *before)
{
    struct packet_engine *engine = enter(base);

    return links_extend(engine, before->port_count) &&
           (!engine->newest_pacers ||
            ARRAY_EXTEND(engine->newest_pacers, before->nic_count, base->fabric->nic_count));
}

static void packet_routes_changed(struct engine *base)
{
    struct packet_engine *engine = enter(base);

    engine->routes_epoch = (uint16_t)(engine->routes_epoch % UINT16_MAX + 1);
    if (engine->hops)
        memset(engine->hops, 0xff, engine->flow_pool.count * sizeof *engine->hops);
}

static void packet_update_counters(struct engine *base)
{
    struct packet_engine *engine = enter(base);

    links_update_counters(engine);
    if (!base->timeline->out_of_memory)
        audit_packets(engine);
}

static bool packet_peek(const struct engine *base, struct port_reading *readings)
{
    links_peek((const struct packet_engine *)base, readings);
    return true;
}

static void packet_listen(struct engine *base, const struct frame_listener *listener)
{
    enter(base)->listener = *listener;
}

static bool packet_send_frame(struct engine *base, const struct frame *frame)
{
    return endpoint_send_frame(enter(base), frame);
}

static void packet_pause_nic(struct engine *base, uint32_t nic, bool paused)
{
    struct packet_engine *engine = enter(base);
    const uint32_t port = base->fabric->ports[base->fabric->nics[nic].port].peer;

    if (port == NO_INDEX || engine->links[port].paused == paused)
        return;
    engine->links[port].paused = paused;
    engine->paused_count = paused ? engine->paused_count + 1 : engine->paused_count - 1;
    link_wake(engine, port);
}

const struct engine_ops packet_engine_ops = {
    .name = "packet",
    .create = packet_create_engine,
    .destroy = packet_destroy,
    .open = packet_open,
    .post = packet_post,
    .close = packet_close,
    .delivered_bytes = packet_delivered_bytes,
    .next_ps = packet_next_ps,
    .step = packet_step,
    .fabric_changed = packet_fabric_changed,
    .fabric_grew = packet_fabric_grew,
    .routes_changed = packet_routes_changed,
    .update_counters = packet_update_counters,
    .peek = packet_peek,
    .listen = packet_listen,
    .send_frame = packet_send_frame,
    .pause_nic = packet_pause_nic,
};
