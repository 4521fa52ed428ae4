#include "fabric-model/packet/link.h"

#include <assert.h>
#include <sys/param.h>

#include "fabric-model/engine/buffer.h"
#include "fabric-model/engine/link_rate.h"
#include "fabric-model/packet/arbiter.h"
#include "fabric-model/packet/endpoint.h"
#include "fabric-model/packet/forwarding.h"
#include "fabric-model/packet/transport.h"

/* Assumed: the last part of a lossy queue, in which a packet may be dropped at random. */
#define RANDOM_DROP_SHARE (1.0 / 32)

static void serve(struct packet_engine *engine, uint32_t port);

/* The link has packets waiting. */
static inline void wake_when_free(struct packet_engine *engine, uint32_t port)
{
    struct link *link = &engine->links[port];

    if (link->wake_pending)
        return;
    link->wake_pending = true;
    schedule_pair(engine, MAX(link->busy_until_ps, engine->now_ps), EVENT_LINK_FREE, port,
                  engine->lanes[__builtin_ctz(link->waiting_lanes)].channels[port].first_turn);
}

void link_wake(struct packet_engine *engine, uint32_t port)
{
    if (engine->links[port].waiting_lanes)
        wake_when_free(engine, port);
}

static uint64_t ticks_between(uint64_t from_ps, uint64_t to_ps)
{
    return to_ps / XMIT_WAIT_TICK_PS - from_ps / XMIT_WAIT_TICK_PS;
}

void link_count_wait(struct packet_engine *engine, uint32_t port)
{
    struct link *link = &engine->links[port];

    if (link->blocked_since_ps < engine->now_ps) {
        const uint64_t ticks = link->waited_ticks + ticks_between(link->blocked_since_ps, engine->now_ps);

        link->waited_ticks = (uint32_t)ticks;
        if (ticks > UINT32_MAX)
            engine->base.counters[port].xmit_wait += ticks - link->waited_ticks;
    }
    link->blocked_since_ps = TIME_NEVER;
}

/* Frees the room that a packet took at a switch's input, or tells its source that it has left. */
static inline void leave_buffer(struct packet_engine *engine, const struct packet *packet)
{
    if (packet->came_by == NO_INDEX) {
        endpoint_departed(engine, packet->kind, packet->owner);
        return;
    }

    struct channel *channel = &engine->lanes[packet->lane].channels[packet->came_by];
    const bool was_open = channel_is_open(channel);

    assert(channel->used_bytes >= packet->bytes);
    channel->used_bytes -= packet->bytes;
    if (was_open || !channel_is_open(channel))
        return;
    if (engine->flow_control == FLOW_CONTROL_PFC)
        channel->limit_bytes = engine->lanes[packet->lane].loads[packet->came_by].queue.window_bytes;
    if (engine->links[packet->came_by].blocked_since_ps != TIME_NEVER)
        serve(engine, packet->came_by);
}

/* Takes room at the far end. With PFC, a buffer that fills up pauses the lane until it has drained to xon. */
static inline void enter_buffer(struct packet_engine *engine, uint32_t port, const struct packet *packet)
{
    struct channel *channel = &engine->lanes[packet->lane].channels[port];

    assert(channel_is_open(channel));
    channel->used_bytes += packet->bytes;
    if (engine->flow_control != FLOW_CONTROL_PFC || channel_is_open(channel))
        return;
    channel->limit_bytes = buffer_xon_bytes(channel->limit_bytes);
    engine->base.counters[port].rcv_pauses++;
    engine->base.counters[engine->base.fabric->ports[port].peer].xmit_pauses++;
}

static uint64_t sending_ps(const struct packet_engine *engine, const struct link *link,
                           const struct packet *packet)
{
    return ((packet->bytes + engine->gap_bytes) * link->ps_per_64kib) >> 16;
}

static void discard(struct packet_engine *engine, uint32_t index, uint64_t *counter)
{
    const struct packet packet = engine->packets[index];

    (*counter)++;
    leave_buffer(engine, &packet);
    endpoint_dropped(engine, index);
}

static void discard_for_lost_path(struct packet_engine *engine, uint32_t index, uint64_t *counter)
{
    const struct packet *packet = &engine->packets[index];

    if (packet->kind != PACKET_FRAME)
        transport_lost_path(engine, packet);
    discard(engine, index, counter);
}

/* Inlined, because the call costs a tenth of a hop. */
static inline __attribute__((always_inline)) void transmit(struct packet_engine *engine, uint32_t port,
                                                           uint32_t index)
{
    struct link *link = &engine->links[port];
    struct packet *packet = &engine->packets[index];
    const struct packet before = *packet;
    const uint64_t start_ps = MAX(engine->now_ps, link->busy_until_ps);

    link->busy_until_ps = start_ps + sending_ps(engine, link, packet);
    link->sent_bytes += packet->bytes;
    link->sent_packets++;
    packet->came_by = port;
    packet->input = link->far_input;

    const bool corrupt = link->lossy && random_unit(engine->base.random) <
                                            fabric_packet_loss(engine->base.fabric, port, packet->bytes);

    if (!corrupt) {
        const uint64_t arrival_ps = (link->stores_first ? link->busy_until_ps : start_ps) + link->flight_ps;

        if (link->to_adapter) {
            schedule(engine, arrival_ps, EVENT_AT_NIC, index);
        } else {
            enter_buffer(engine, port, packet);
            schedule_pair(engine, arrival_ps, EVENT_AT_SWITCH, index, forwarding_remembered(engine, packet));
        }
    }
    if (link->waiting_lanes)
        wake_when_free(engine, port);
    if (before.kind == PACKET_FRAME && engine->listener.crossed)
        engine->listener.crossed(engine->listener.context, engine->frames[before.owner].frame.payload, port);
    leave_buffer(engine, &before);
    if (corrupt) {
        struct port_counters *far = &engine->base.counters[engine->base.fabric->ports[port].peer];

        far->rcv_errors++;
        far->symbol_errors++;
        endpoint_dropped(engine, index);
    }
}

static inline void add_turn(struct packet_engine *engine, uint32_t port, uint32_t lane, uint32_t index)
{
    struct link *link = &engine->links[port];
    struct channel *channel = &engine->lanes[lane].channels[port];

    if (link->waiting_lanes & 1U << lane)
        engine->packets[channel->last_turn].next_turn = index;
    else
        channel->first_turn = index;
    channel->last_turn = index;
    link->waiting_lanes |= (uint16_t)(1U << lane);
}

static void jump_queue(struct packet_engine *engine, uint32_t port, uint32_t index)
{
    struct packet *packet = &engine->packets[index];
    struct channel *channel = &engine->lanes[packet->lane].channels[port];

    if (engine->links[port].waiting_lanes & 1U << packet->lane) {
        packet->next_turn = channel->first_turn;
        channel->first_turn = index;
    } else {
        add_turn(engine, port, packet->lane, index);
    }
}

static uint32_t *queue_tail(struct packet_engine *engine, uint32_t port, const struct packet *packet)
{
    return &engine->lanes[packet->lane].queue_tails[engine->links[port].first_queue + packet->input];
}

/* Takes the packet whose turn it is; the one behind it goes to the back of the round. Inputs share bytes, so
 * an acknowledgement uses up no turn. */
static inline uint32_t take_turn(struct packet_engine *engine, uint32_t port, uint32_t lane)
{
    struct channel *channel = &engine->lanes[lane].channels[port];
    const uint32_t index = channel->first_turn;
    struct packet *packet = &engine->packets[index];

    if (engine->watches_queues && packet->came_by != NO_INDEX)
        engine->lanes[lane].loads[port].queue.queued_bytes -= packet->bytes;
    if (index == channel->last_turn)
        engine->links[port].waiting_lanes &= (uint16_t) ~(1U << lane);
    else
        channel->first_turn = packet->next_turn;
    if (packet->next != NO_INDEX) {
        if (packet->kind == PACKET_ACK)
            jump_queue(engine, port, packet->next);
        else
            add_turn(engine, port, lane, packet->next);
        __builtin_prefetch(&engine->packets[packet->next]);
        packet->next = NO_INDEX;
    } else if (packet->in_input_queue) {
        *queue_tail(engine, port, packet) = 0;
    }
    packet->in_input_queue = false;
    return index;
}

/* An adapter sends into a dead link at line rate, so a gap there costs what it costs on any other link. */
void link_flush(struct packet_engine *engine, uint32_t port)
{
    struct link *link = &engine->links[port];

    link_count_wait(engine, port);
    while (link->waiting_lanes) {
        const uint32_t index = take_turn(engine, port, (uint32_t)__builtin_ctz(link->waiting_lanes));
        const struct packet *packet = &engine->packets[index];
        const bool takes_time = packet->kind == PACKET_DATA && packet->came_by == NO_INDEX;

        if (takes_time)
            link->busy_until_ps = engine->now_ps + sending_ps(engine, link, packet);
        discard_for_lost_path(engine, index, &engine->base.counters[port].xmit_discards);
        if (takes_time) {
            link_wake(engine, port);
            return;
        }
    }
}

static uint32_t choose_lane(struct packet_engine *engine, uint32_t port)
{
    const uint32_t lanes = engine->links[port].waiting_lanes;
    const uint32_t first = (uint32_t)__builtin_ctz(lanes);

    if (lanes & (lanes - 1))
        return arbiter_choose(engine, port);
    return channel_is_open(&engine->lanes[first].channels[port]) ? first : NO_INDEX;
}

/* An InfiniBand port that is short of credits is a victim of congestion further on, and does not mark. */
static void mark_if_congested(struct packet_engine *engine, uint32_t port, struct packet *packet)
{
    const struct channel *channel = &engine->lanes[packet->lane].channels[port];
    struct channel_load *load = &engine->lanes[packet->lane].loads[port];

    if (packet->came_by == NO_INDEX || (packet->kind != PACKET_DATA && packet->kind != PACKET_FRAME))
        return;
    if (engine->flow_control == FLOW_CONTROL_CREDITS &&
        channel->used_bytes + 2U * packet->bytes >= channel->limit_bytes)
        return;
    if (congestion_marks(&load->queue, endpoint_target_bps(engine, packet),
                         congestion_draw(endpoint_entropy(engine, packet), packet->sequence))) {
        packet->flags |= PACKET_MARKED;
        engine->base.counters[port].marked_packets++;
    }
}

/* Of the time that a queued packet takes to reach a slow host, the cable needs only a part. */
static void count_host_wait(struct packet_engine *engine, uint32_t port, const struct packet *packet)
{
    const struct fabric *fabric = engine->base.fabric;
    const double share = 1 - link_usable_bps(fabric, port) / (double)fabric->ports[port].rate_bps;
    const uint64_t wait_ps = (uint64_t)(share * (double)sending_ps(engine, &engine->links[port], packet));

    engine->base.counters[port].xmit_wait += ticks_between(engine->now_ps, engine->now_ps + wait_ps);
}

/* The link is idle and has packets waiting. */
static void serve(struct packet_engine *engine, uint32_t port)
{
    struct link *link = &engine->links[port];

    if (link->down) {
        link_flush(engine, port);
        return;
    }

    const uint32_t lane = link->paused ? NO_INDEX : choose_lane(engine, port);

    if (lane == NO_INDEX) {
        if (link->blocked_since_ps == TIME_NEVER)
            link->blocked_since_ps = engine->now_ps;
        return;
    }
    if (link->blocked_since_ps != TIME_NEVER)
        link_count_wait(engine, port);

    const uint32_t index = take_turn(engine, port, lane);

    if (engine->controls_congestion)
        mark_if_congested(engine, port, &engine->packets[index]);
    if (link->host_bound)
        count_host_wait(engine, port, &engine->packets[index]);
    transmit(engine, port, index);
}

void link_free(struct packet_engine *engine, uint32_t port)
{
    struct link *link = &engine->links[port];

    link->wake_pending = false;
    if (link->busy_until_ps > engine->now_ps)
        link_wake(engine, port);
    else if (link->waiting_lanes)
        serve(engine, port);
}

static inline void join_queue(struct packet_engine *engine, uint32_t port, uint32_t index)
{
    struct packet *packet = &engine->packets[index];
    uint32_t *tail = queue_tail(engine, port, packet);

    if (engine->links[port].waiting_lanes && *tail)
        engine->packets[*tail - 1].next = index;
    else
        add_turn(engine, port, packet->lane, index);
    packet->in_input_queue = true;
    *tail = index + 1;
}

/* A flow has one packet at a time in its NIC, which is its turn. Real frames share a turn; replies go first.
 */
void link_inject(struct packet_engine *engine, uint32_t nic, uint32_t packet)
{
    const uint32_t port = engine->base.fabric->nics[nic].port;
    const enum packet_kind kind = engine->packets[packet].kind;

    if (kind == PACKET_DATA)
        add_turn(engine, port, engine->packets[packet].lane, packet);
    else if (kind == PACKET_FRAME)
        join_queue(engine, port, packet);
    else
        jump_queue(engine, port, packet);
    wake_when_free(engine, port);
}

/*
 * Senders that keep exact time fall into step with a full queue, and one takes every place that comes free
 * (the phase effect of Floyd and Jacobson, 1992). Real ones jitter, so drops near the limit are random.
 */
static bool overflows(struct packet_engine *engine, const struct marking_point *queue)
{
    const double limit_bytes = buffer_lossy_bytes(&engine->base.fabric->settings);
    const double room = (1 - queue->queued_bytes / limit_bytes) / RANDOM_DROP_SHARE;

    return room < 1 && random_unit(engine->base.random) >= room;
}

/* Counts a packet into a switch's queue. False if the queue is full and nothing holds its senders back. */
static bool admit(struct packet_engine *engine, uint32_t port, const struct packet *packet)
{
    struct channel_load *load = &engine->lanes[packet->lane].loads[port];

    if (engine->flow_control == FLOW_CONTROL_NONE && overflows(engine, &load->queue))
        return false;
    load->queue.queued_bytes += packet->bytes;
    return true;
}

void link_forward(struct packet_engine *engine, uint32_t index, uint32_t remembered_port)
{
    struct packet *packet = &engine->packets[index];
    const uint32_t port = forwarding_port(engine, packet, remembered_port);

    if (port == NO_INDEX) {
        const uint32_t input =
            engine->base.fabric->devices[engine->links[packet->came_by].far_device].first_port +
            engine->links[packet->came_by].far_input;

        discard_for_lost_path(engine, index, &engine->base.counters[input].relay_errors);
        return;
    }

    const struct link *link = &engine->links[port];
    const bool idle = link->busy_until_ps <= engine->now_ps;

    packet->hop++;
    if (idle && !link->waiting_lanes && !link->down && !link->paused &&
        channel_is_open(&engine->lanes[packet->lane].channels[port])) {
        transmit(engine, port, index);
        return;
    }
    if (engine->watches_queues && !admit(engine, port, packet)) {
        discard(engine, index, &engine->base.counters[port].xmit_discards);
        return;
    }
    /* ConnectX adapters give a notification a priority of its own (cnp_802p_prio). */
    if (engine->watches_queues && packet->kind == PACKET_CNP)
        jump_queue(engine, port, index);
    else
        join_queue(engine, port, index);
    if (idle)
        serve(engine, port);
    else
        wake_when_free(engine, port);
}
