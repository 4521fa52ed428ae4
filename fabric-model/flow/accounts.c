#include "fabric-model/flow/accounts.h"

#include <math.h>
#include <stdlib.h>

#include "fabric-model/engine/buffer.h"
#include "fabric-model/engine/congestion.h"

static uint64_t part_of(uint64_t whole, double part)
{
    return part < 1 ? (uint64_t)((double)whole * part + 0.5) : whole;
}

static inline struct tally tally_part(const struct tally *whole, double part)
{
    if (part >= 1)
        return *whole;
    return (struct tally){part_of(whole->bytes, part), part_of(whole->packets, part),
                          part_of(whole->acks, part), part_of(whole->marks, part),
                          part_of(whole->discards, part)};
}

/* Congestion control marks a steady share of the packets. Without it, a lossy switch drops the excess. */
static void count_congestion(struct flow_engine *engine, uint32_t leader, uint64_t packets)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct fluid_flow *first = &engine->flows[leader];
    struct tally *tally = &engine->pipes[first->bottleneck].uncounted;
    const uint64_t marks = part_of(packets, CONGESTION_QUEUE_SHARE);

    if (!fabric->settings.congestion_control) {
        tally->discards += part_of(packets, 1 - first->rate / first->cap);
        return;
    }
    tally->marks += marks;
    engine->base.counters[fabric->nics[first->spec.to_nic].port].cnps_sent += marks;
    engine->base.counters[fabric->nics[first->spec.from_nic].port].cnps_handled += marks;
}

/* Each lost packet leaves a gap, which the receiver reports. */
static void count_naks(struct flow_engine *engine, struct fluid_flow *flow, uint64_t packets)
{
    const struct nic *nics = engine->base.fabric->nics;
    double naks = 0;

    flow->naks_owed = modf(flow->naks_owed + (double)packets * flow->loss, &naks);
    engine->base.counters[nics[flow->spec.to_nic].port].naks_sent += (uint64_t)naks;
    engine->base.counters[nics[flow->spec.from_nic].port].naks_received += (uint64_t)naks;
}

void accounts_count_timeouts(struct flow_engine *engine, uint32_t flow, uint64_t timeouts)
{
    engine_count_timeouts(&engine->base, &engine->flows[flow].spec, timeouts);
}

void accounts_count_failed_try(struct flow_engine *engine, uint32_t flow)
{
    const struct tally *whole = &engine->flows[engine->flows[flow].leader].whole;

    for (uint32_t hop = engine->flows[flow].first_hop; hop != NO_INDEX; hop = engine->hops[hop].onward) {
        engine->pipes[engine->hops[hop].pipe].uncounted.bytes += whole->bytes / whole->packets;
        engine->pipes[engine->hops[hop].pipe].uncounted.packets++;
    }
    for (uint32_t hop = engine->flows[flow].first_ack_hop; hop != NO_INDEX; hop = engine->hops[hop].onward)
        engine->pipes[engine->hops[hop].pipe].uncounted.acks++;
}

/* Rounds so that the strands' parts add up to the whole. */
static void count_strands(struct flow_engine *engine, const struct fluid_flow *flow, const struct tally *sent)
{
    struct tally dealt = {0};
    struct tally part = *sent;
    double share = 0;

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        const struct hop *hop = &engine->hops[i];
        struct tally *tally = &engine->pipes[hop->pipe].uncounted;

        if (hop->starts_strand && flow->is_spread) {
            share += hop->share;

            const struct tally so_far = tally_part(sent, share > 1 - FLOW_ROUNDING ? 1 : share);

            part = (struct tally){.bytes = so_far.bytes - dealt.bytes,
                                  .packets = so_far.packets - dealt.packets,
                                  .acks = so_far.acks - dealt.acks};
            dealt = so_far;
        }
        tally->bytes += part.bytes;
        tally->packets += part.packets;
        tally->acks += part.acks;
    }
}

void accounts_count_flows(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    const struct tally done =
        tally_part(&first->whole, 1 - flow_left_bytes(engine, first) / first->wire_bytes);
    const struct tally before = first->counted;

    if (done.bytes <= before.bytes)
        return;
    first->counted = done;
    if (first->bottleneck != NO_INDEX)
        count_congestion(engine, leader, done.packets - before.packets);
    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
        const uint32_t first_ack_hop = engine->flows[flow].first_ack_hop;
        const uint64_t acks_alongside = first_ack_hop == NO_INDEX ? done.acks - before.acks : 0;

        if (engine->flows[flow].loss > 0)
            count_naks(engine, &engine->flows[flow], done.packets - before.packets);
        count_strands(engine, &engine->flows[flow],
                      &(struct tally){.bytes = done.bytes - before.bytes,
                                      .packets = done.packets - before.packets,
                                      .acks = acks_alongside});
        for (uint32_t hop = first_ack_hop; hop != NO_INDEX; hop = engine->hops[hop].onward)
            engine->pipes[engine->hops[hop].pipe].uncounted.acks += done.acks - before.acks;
    }
}

void accounts_set_waiting(struct flow_engine *engine, struct pipe *pipe, double waiting)
{
    pipe->uncounted_wait_ps += pipe->waiting * (double)(flow_now_ps(engine) - pipe->waiting_since_ps);
    pipe->waiting_since_ps = flow_now_ps(engine);
    pipe->waiting = waiting;
}

static void count_packets(struct flow_engine *engine, uint32_t index, uint64_t bytes, uint64_t packets,
                          double loss)
{
    struct port_counters *near = &engine->base.counters[index];
    struct port_counters *far = &engine->base.counters[engine->base.fabric->ports[index].peer];

    near->xmit_bytes += bytes;
    near->xmit_packets += packets;
    far->rcv_bytes += bytes;
    far->rcv_packets += packets;
    if (loss > 0) {
        const uint64_t errors = (uint64_t)((double)packets * loss + random_unit(engine->base.random));

        far->rcv_errors += errors;
        far->symbol_errors += errors;
    }
}

/* A pause lasts while the buffer drains from xoff to xon. */
static void count_pauses(struct flow_engine *engine, uint32_t port, double wait_ps)
{
    const struct fabric *fabric = engine->base.fabric;
    const uint32_t window_bytes = buffer_window_bytes(fabric, port);
    const uint64_t pauses = (uint64_t)ceil(wait_ps * engine->ports[port].capacity /
                                           (window_bytes - buffer_xon_bytes(window_bytes) + 1));

    engine->base.counters[port].rcv_pauses += pauses;
    engine->base.counters[fabric->ports[port].peer].xmit_pauses += pauses;
}

static void count_port(struct flow_engine *engine, uint32_t port)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct pipe *pipe = &engine->pipes[engine->ports[port].pipe];
    const struct tally share = tally_part(&pipe->uncounted, engine->ports[port].capacity / pipe->capacity);
    const uint32_t ack_bytes = wire_ack_bytes(fabric->settings.link_layer);
    const double busy_ps = (double)share.bytes / engine->ports[port].capacity;
    const double wait_ps = pipe->uncounted_wait_ps + busy_ps * engine->ports[port].host_waiting;

    count_packets(engine, port, share.bytes, share.packets, engine->ports[port].loss);
    count_packets(engine, fabric->ports[port].peer, share.acks * ack_bytes, share.acks,
                  engine->ports[port].ack_loss);
    engine->base.counters[port].xmit_wait += (uint64_t)(wait_ps / XMIT_WAIT_TICK_PS + 0.5);
    engine->base.counters[port].marked_packets += share.marks;
    engine->base.counters[port].xmit_discards += share.discards;
    if (fabric->settings.link_layer == LINK_LAYER_ROCE && !fabric->settings.lossy)
        count_pauses(engine, port, wait_ps);
}

void accounts_update_counters(struct flow_engine *engine)
{
    const uint32_t port_count = engine->base.fabric->port_count;

    for (uint32_t flow = 0; flow < engine->flow_pool.count; flow++)
        if (engine->flows[flow].phase == FLOW_SENDING)
            accounts_count_flows(engine, flow);
    for (uint32_t port = 0; port < port_count; port++) {
        struct pipe *pipe = &engine->pipes[engine->ports[port].pipe];

        if (pipe->waiting != 0)
            accounts_set_waiting(engine, pipe, pipe->waiting);
        if (engine->ports[port].capacity > 0 &&
            (pipe->uncounted.bytes > 0 || pipe->uncounted.acks > 0 || pipe->uncounted_wait_ps > 0))
            count_port(engine, port);
    }
    for (uint32_t port = 0; port < port_count; port++) {
        engine->pipes[port].uncounted = (struct tally){0};
        engine->pipes[port].uncounted_wait_ps = 0;
    }
}

static void peek_at_flows(const struct flow_engine *engine, uint32_t leader, struct tally *by_pipe)
{
    const struct fluid_flow *first = &engine->flows[leader];
    const struct tally done =
        tally_part(&first->whole, 1 - flow_left_bytes(engine, first) / first->wire_bytes);

    if (done.bytes <= first->counted.bytes)
        return;
    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
        const struct fluid_flow *member = &engine->flows[flow];
        const uint32_t first_ack_hop =
            member->first_ack_hop == NO_INDEX ? member->first_hop : member->first_ack_hop;

        for (uint32_t hop = member->first_hop; hop != NO_INDEX; hop = engine->hops[hop].onward)
            by_pipe[engine->hops[hop].pipe].bytes +=
                part_of(done.bytes - first->counted.bytes, engine->hops[hop].share);
        for (uint32_t hop = first_ack_hop; hop != NO_INDEX; hop = engine->hops[hop].onward)
            by_pipe[engine->hops[hop].pipe].acks +=
                part_of(done.acks - first->counted.acks, engine->hops[hop].share);
    }
}

/* This does not use count_port(), whose rounding and random draws would change the run. */
bool accounts_peek(const struct flow_engine *engine, struct port_reading *readings)
{
    const struct fabric *fabric = engine->base.fabric;
    const uint32_t ack_bytes = wire_ack_bytes(fabric->settings.link_layer);
    struct tally *by_pipe = calloc(fabric->port_count + (size_t)1, sizeof *by_pipe);

    if (!by_pipe)
        return false;
    for (uint32_t flow = 0; flow < engine->flow_pool.count; flow++)
        if (engine->flows[flow].phase == FLOW_SENDING)
            peek_at_flows(engine, flow, by_pipe);
    for (uint32_t index = 0; index < fabric->port_count; index++) {
        const struct flow_port *port = &engine->ports[index];
        const struct pipe *pipe = &engine->pipes[port->pipe];

        if (port->capacity <= 0)
            continue;

        const double share = port->capacity / pipe->capacity;
        const double bytes = share * (double)(pipe->uncounted.bytes + by_pipe[port->pipe].bytes);

        readings[index].sent_bytes += bytes;
        readings[fabric->ports[index].peer].sent_bytes +=
            share * (double)(pipe->uncounted.acks + by_pipe[port->pipe].acks) * ack_bytes;
        readings[index].waited_ps += pipe->uncounted_wait_ps + bytes / port->capacity * port->host_waiting +
                                     pipe->waiting * (double)(flow_now_ps(engine) - pipe->waiting_since_ps);
    }
    free(by_pipe);
    return true;
}
