#include "fabric-model/packet/link_setup.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/engine/buffer.h"
#include "fabric-model/engine/link_rate.h"
#include "fabric-model/packet/link.h"

_Static_assert(sizeof(struct link) == CACHE_LINE_BYTES, "a hop touches one cache line of its link");

static void size_buffers(struct packet_engine *engine, struct lane *lane)
{
    const struct fabric *fabric = engine->base.fabric;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const uint32_t window_bytes = buffer_window_bytes(fabric, port);

        lane->loads[port].queue.window_bytes = window_bytes;
        lane->channels[port].limit_bytes =
            engine->flow_control == FLOW_CONTROL_NONE ? UINT32_MAX : window_bytes;
    }
}

bool links_open_lane(struct packet_engine *engine, uint8_t sl)
{
    const struct fabric *fabric = engine->base.fabric;
    struct lane *lane = &engine->lanes[fabric->settings.lane_of_sl[sl]];

    engine->used_levels |= (uint16_t)(1U << sl);
    if (lane->channels)
        return true;
    if (!lane->queue_tails)
        lane->queue_tails = calloc(engine->queue_count, sizeof *lane->queue_tails);
    if (!lane->loads)
        lane->loads = calloc(fabric->port_count, sizeof *lane->loads);
    if (lane->queue_tails && lane->loads)
        lane->channels = calloc(fabric->port_count, sizeof *lane->channels);
    if (!lane->channels)
        return false;
    size_buffers(engine, lane);
    return true;
}

/* Sets up the links that lead into one device. */
static void follow_device(struct packet_engine *engine, const struct device *device)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct port *ports = &fabric->ports[device->first_port];
    uint64_t fastest_bps = 0;

    for (uint32_t i = 0; i < device->port_count; i++)
        if (ports[i].active && ports[i].rate_bps > fastest_bps)
            fastest_bps = ports[i].rate_bps;
    for (uint32_t i = 0; i < device->port_count; i++) {
        if (ports[i].peer == NO_INDEX)
            continue;

        struct link *link = &engine->links[ports[i].peer];
        const double usable_bps = link_usable_bps(fabric, ports[i].peer);

        link->far_device = ports[i].device;
        link->far_input = (uint8_t)i;
        link->down = !ports[i].active;
        link->lossy = ports[i].loss > 0;
        link->to_adapter = device->kind == DEVICE_ADAPTER;
        link->host_bound = link->to_adapter && usable_bps < (double)ports[i].rate_bps;
        link->stores_first = link->to_adapter || ports[i].rate_bps < fastest_bps;
        link->flight_ps = ports[i].latency_ps + (link->to_adapter ? 0 : fabric->settings.switch_latency_ps);
        link->ps_per_64kib =
            (uint64_t)(8.0 * 65536 * (double)PS_PER_S * (double)engine->base.rate_divisor / usable_bps);
        link_wake(engine, ports[i].peer);
    }
}

void links_follow_fabric(struct packet_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;

    for (uint32_t i = 0; i < fabric->device_count; i++)
        follow_device(engine, &fabric->devices[i]);
    for (uint32_t i = 0; i < MAX_LANES; i++)
        if (engine->lanes[i].channels)
            size_buffers(engine, &engine->lanes[i]);
    for (uint32_t sl = 0; sl < SERVICE_LEVELS; sl++)
        if (engine->used_levels & 1U << sl && !links_open_lane(engine, (uint8_t)sl))
            engine->base.timeline->out_of_memory = true;
}

static uint32_t queued_bytes(const struct packet_engine *engine, const struct channel *channel)
{
    uint32_t bytes = 0;

    for (uint32_t turn = channel->first_turn;; turn = engine->packets[turn].next_turn) {
        for (uint32_t i = turn; i != NO_INDEX; i = engine->packets[i].next)
            bytes += engine->packets[i].came_by == NO_INDEX ? 0 : engine->packets[i].bytes;
        if (turn == channel->last_turn)
            return bytes;
    }
}

void links_measure_queues(struct packet_engine *engine)
{
    for (uint32_t i = 0; i < MAX_LANES; i++) {
        struct lane *lane = &engine->lanes[i];

        for (uint32_t port = 0; lane->channels && port < engine->base.fabric->port_count; port++)
            lane->loads[port].queue.queued_bytes =
                engine->links[port].waiting_lanes & 1U << i ? queued_bytes(engine, &lane->channels[port]) : 0;
    }
}

static bool extend_lane(const struct packet_engine *engine, struct lane *lane, uint32_t old_count,
                        uint32_t old_queue_count)
{
    const uint32_t port_count = engine->base.fabric->port_count;

    return !lane->channels || (ARRAY_EXTEND(lane->channels, old_count, port_count) &&
                               ARRAY_EXTEND(lane->loads, old_count, port_count) &&
                               ARRAY_EXTEND(lane->queue_tails, old_queue_count, engine->queue_count));
}

bool links_extend(struct packet_engine *engine, uint32_t old_count)
{
    const struct fabric *fabric = engine->base.fabric;
    const uint32_t old_queue_count = engine->queue_count;
    struct link *links = aligned_alloc(CACHE_LINE_BYTES, (fabric->port_count + (size_t)1) * sizeof *links);

    if (!links)
        return false;
    if (old_count)
        memcpy(links, engine->links, old_count * sizeof *links);
    free(engine->links);
    engine->links = links;
    for (uint32_t port = old_count; port < fabric->port_count; port++) {
        links[port] =
            (struct link){.blocked_since_ps = TIME_NEVER, .first_queue = engine->queue_count, .down = true};
        engine->queue_count += fabric->devices[fabric->ports[port].device].port_count;
    }
    for (uint32_t i = 0; i < MAX_LANES; i++)
        if (!extend_lane(engine, &engine->lanes[i], old_count, old_queue_count))
            return false;
    for (uint32_t port = 0; port < old_count; port++) {
        if (fabric->ports[port].peer == NO_INDEX) {
            links[port].down = true;
            link_wake(engine, port);
        }
    }
    links_follow_fabric(engine);
    return true;
}

void links_destroy(struct packet_engine *engine)
{
    for (uint32_t i = 0; i < MAX_LANES; i++) {
        free(engine->lanes[i].channels);
        free(engine->lanes[i].loads);
        free(engine->lanes[i].queue_tails);
    }
    free(engine->links);
}

void links_update_counters(struct packet_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;
    struct port_counters *counters = engine->base.counters;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        struct link *link = &engine->links[port];

        if (link->blocked_since_ps != TIME_NEVER) {
            link_count_wait(engine, port);
            link->blocked_since_ps = engine->now_ps;
        }
        counters[port].xmit_wait += link->waited_ticks;
        link->waited_ticks = 0;
        if (link->sent_packets == 0)
            continue;
        if (fabric->devices[fabric->ports[port].device].kind == DEVICE_ADAPTER)
            engine->sent_bytes += link->sent_bytes;
        counters[port].xmit_bytes += link->sent_bytes;
        counters[port].xmit_packets += link->sent_packets;
        counters[fabric->ports[port].peer].rcv_bytes += link->sent_bytes;
        counters[fabric->ports[port].peer].rcv_packets += link->sent_packets;
        link->sent_bytes = link->sent_packets = 0;
    }
}

void links_peek(const struct packet_engine *engine, struct port_reading *readings)
{
    const uint64_t now_ps = engine->base.timeline->now_ps;

    for (uint32_t port = 0; port < engine->base.fabric->port_count; port++) {
        const struct link *link = &engine->links[port];

        readings[port].sent_bytes += (double)link->sent_bytes;
        /* A packet is counted as it starts, so the part that has yet to leave is taken off. */
        if (link->busy_until_ps > now_ps && link->ps_per_64kib > 0)
            readings[port].sent_bytes -=
                (double)(link->busy_until_ps - now_ps) * 65536 / (double)link->ps_per_64kib;
        readings[port].waited_ps += (double)link->waited_ticks * (double)XMIT_WAIT_TICK_PS;
        if (link->blocked_since_ps < now_ps)
            readings[port].waited_ps += (double)(now_ps - link->blocked_since_ps);
    }
}
