#include "fabric-model/flow/sender.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "fabric-model/engine/link_rate.h"
#include "fabric-model/engine/nic.h"
#include "fabric-model/flow/accounts.h"
#include "fabric-model/flow/pace.h"
#include "fabric-model/flow/sharing.h"
#include "fabric-model/routing/path.h"

/* The wait behind the standing queues on a flow's hops. Once a stream is in them, its rate accounts for it.
 */
static double queueing_ps(const struct flow_engine *engine, const struct fluid_flow *flow)
{
    const uint8_t lane = engine->base.fabric->settings.lane_of_sl[flow->spec.sl];
    double total_ps = 0;

    if (flow->spec.streams && flow->sent_payload_bytes > 0)
        return 0;
    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        const struct hop *hop = &engine->hops[i];
        const struct pipe *pipe = &engine->pipes[hop->pipe];

        if (pipe->held && pipe->held_lane == lane &&
            (pipe->held_by == NO_INDEX ||
             (hop->onward != NO_INDEX && engine->hops[hop->onward].pipe == pipe->held_by)))
            total_ps += pipe->queue_ps;
    }
    return total_ps;
}

/* Bit errors spare small packets. A shared pipe loses the average of its links. */
static double packet_loss(const struct flow_engine *engine, uint32_t flow, uint32_t port)
{
    const struct pipe *pipe = &engine->pipes[engine->ports[port].pipe];
    const struct tally *whole = &engine->flows[engine->flows[flow].leader].whole;

    if (pipe->width > 1)
        return pipe->loss;
    return fabric_packet_loss(engine->base.fabric, port, (uint32_t)(whole->bytes / whole->packets));
}

static void count_dead_port(struct flow_engine *engine, uint32_t port)
{
    engine->base.counters[port].xmit_discards += !engine->base.fabric->ports[port].active;
}

static void count_dead_end(struct flow_engine *engine, const struct path *path)
{
    if (path->length > 0)
        engine->base.counters[engine->base.fabric->ports[path->ports[path->length - 1]].peer].relay_errors++;
}

/* Gives a flow its hops. False, with a packet counted as lost, when the path is dead. */
static bool lay_path(struct flow_engine *engine, uint32_t flow, struct path_quality *quality)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[flow].spec;
    struct path path;
    const bool leads_there =
        path_find(&path, fabric, engine->base.routes, spec->from_nic, spec->to_nic, spec->entropy);
    uint32_t hop = NO_INDEX;

    *quality = (struct path_quality){.least_capacity = INFINITY};
    quality->latency_ps = quality->return_latency_ps = path_latency_ps(&path, fabric);
    for (uint32_t i = 0; i < path.length; i++) {
        const uint32_t index = engine->ports[path.ports[i]].pipe;
        const struct pipe *pipe = &engine->pipes[index];

        if (pipe->broken) {
            count_dead_port(engine, path.ports[i]);
            return false;
        }
        if (i == 0)
            quality->first_capacity = pipe->capacity;
        quality->least_capacity = MIN(pipe->capacity, quality->least_capacity);
        if (pipe->loss > 0)
            quality->loss += (1 - quality->loss) * packet_loss(engine, flow, path.ports[i]);
        hop = sharing_add_hop(engine, flow, hop, index);
    }
    if (!leads_there)
        count_dead_end(engine, &path);
    return leads_there;
}

/* The same for the way back, which acknowledgements and read requests take. */
static bool lay_return_path(struct flow_engine *engine, uint32_t flow, struct path_quality *quality)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[flow].spec;
    struct path path;
    const bool leads_back =
        path_find(&path, fabric, engine->base.routes, spec->to_nic, spec->from_nic, spec->entropy);
    uint32_t hop = NO_INDEX;

    quality->return_latency_ps = path_latency_ps(&path, fabric);
    for (uint32_t i = 0; i < path.length && quality->return_loss < 1; i++) {
        const struct pipe *pipe = &engine->pipes[engine->ports[path.ports[i]].pipe];

        if (pipe->broken) {
            count_dead_port(engine, path.ports[i]);
            return false;
        }
        quality->return_loss += (1 - quality->return_loss) * pipe->ack_loss;
        hop = sharing_add_ack_hop(engine, flow, hop, engine->ports[fabric->ports[path.ports[i]].peer].pipe);
    }
    if (!leads_back)
        count_dead_end(engine, &path);
    return leads_back;
}

/* False when the flow cannot get through. On a sound fabric the way back is taken to be like the way out. */
static bool lay_paths(struct flow_engine *engine, uint32_t flow, struct path_quality *quality)
{
    const struct fluid_flow *leader = &engine->flows[engine->flows[flow].leader];
    bool alive = lay_path(engine, flow, quality);

    if (alive && engine->returns_differ) {
        if (pace_exhausts_retries(engine, leader, quality))
            return false;
        alive = lay_return_path(engine, flow, quality);
        if (alive && pace_exhausts_retries(engine, leader, quality))
            return false;
    }
    if (!alive)
        engine_note_lost_path(&engine->base, &engine->flows[flow].spec);
    return alive;
}

static void stall(struct flow_engine *engine, uint32_t leader, uint32_t dead_member)
{
    struct fluid_flow *first = &engine->flows[leader];
    const uint64_t timeout_ps =
        nic_timeout_ps(first->spec.retry, engine->base.fabric->settings.lossy, first->retries);

    sharing_drop_hops(engine, leader);
    first->phase = FLOW_STALLED;
    first->dead_member = dead_member;
    agenda_set(&engine->agenda, leader, time_after(flow_now_ps(engine), timeout_ps));
}

/* A datagram that is lost crosses the hops that it has, and stalls with no retry to come. */
static void start_datagram(struct flow_engine *engine, uint32_t index)
{
    struct fluid_flow *flow = &engine->flows[index];
    struct path_quality quality;

    if (!lay_path(engine, index, &quality) ||
        (quality.loss > 0 && random_unit(engine->base.random) < quality.loss)) {
        accounts_count_failed_try(engine, index);
        stall(engine, index, index);
        agenda_set(&engine->agenda, index, flow_now_ps(engine));
        return;
    }
    flow->arrival_delay_ps = (double)quality.latency_ps + queueing_ps(engine, flow);
    flow->phase = FLOW_SENDING;
    flow->bottleneck = NO_INDEX;
    flow->cap = quality.first_capacity;
    sharing_join(engine, index);
}

/* Sends what is left of the present burst, if every path is alive. */
static void start_sending(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    double shortest_ps = 0;
    double latency_ps = 0;
    double timeouts = 0;

    if (first->is_datagram) {
        start_datagram(engine, leader);
        return;
    }
    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member) {
        struct path_quality quality;

        if (!lay_paths(engine, flow, &quality)) {
            accounts_count_failed_try(engine, flow);
            stall(engine, leader, flow);
            return;
        }
        engine->flows[flow].loss = first->is_datagram ? 0 : quality.loss;
        /* Tuned: members' timeouts overlap in part, so together they cost between the most and the sum. */
        if (quality.loss > 0 || quality.return_loss > 0)
            timeouts = hypot(timeouts, pace_timeouts(engine, first, &quality));

        const double own_shortest_ps = pace_shortest_ps(engine, first, &quality);
        const double own_latency_ps = (double)quality.latency_ps + queueing_ps(engine, &engine->flows[flow]);

        shortest_ps = MAX(shortest_ps, own_shortest_ps);
        latency_ps = MAX(latency_ps, own_latency_ps);
    }
    if (first->phase == FLOW_STARTING)
        first->arrival_delay_ps = latency_ps + (double)engine_nic(&engine->base)->receive_latency_ps;
    first->phase = FLOW_SENDING;
    first->retries = 0;
    first->bottleneck = NO_INDEX;
    shortest_ps += pace_charge_timeouts_ps(engine, first, timeouts);
    if (first->timeouts > 0 && nic_timeout_ps(first->spec.retry, false, 0) == TIME_NEVER) {
        stall(engine, leader, leader);
        return;
    }
    first->cap = first->wire_bytes / shortest_ps;
    sharing_join(engine, leader);
}

static void prepare_burst(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    const struct queued_burst *queued = &engine->bursts[first->first_burst];
    const uint64_t now_ps = flow_now_ps(engine);
    const uint64_t start_ps = MAX(now_ps, MAX(queued->ready_ps, first->next_message_ps));

    first->phase = FLOW_STARTING;
    first->whole = first->is_datagram ? (struct tally){.bytes = queued->burst.message_bytes, .packets = 1}
                                      : pace_tally(engine, &first->spec, &queued->burst);
    first->counted = (struct tally){0};
    first->mean_timeouts = first->timeouts = first->charged_timeouts = 0;
    first->left_bytes = first->wire_bytes =
        (double)(first->whole.bytes +
                 first->whole.packets * wire_gap_bytes(engine->base.fabric->settings.link_layer));
    first->arrival_delay_ps = (double)engine_nic(&engine->base)->receive_latency_ps;
    first->next_message_ps = start_ps + engine_nic(&engine->base)->message_gap_ps * engine->base.rate_divisor;
    agenda_set(&engine->agenda, leader, start_ps);
}

static uint64_t sent_of_burst(const struct flow_engine *engine, const struct fluid_flow *leader)
{
    if (leader->phase == FLOW_IDLE)
        return 0;

    const struct burst *burst = &engine->bursts[leader->first_burst].burst;
    const uint64_t payload_bytes = burst->message_bytes * burst->count;

    if (leader->left_bytes == 0)
        return payload_bytes;

    const uint64_t left_bytes =
        (uint64_t)((double)payload_bytes * (flow_left_bytes(engine, leader) / leader->wire_bytes));

    /* Above 2^53 bytes a double may round up. */
    return payload_bytes - MIN(left_bytes, payload_bytes);
}

/* Ends the present burst, as far as it has got, and lets the members go. */
static void end_burst(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    const uint64_t sent_bytes = sent_of_burst(engine, first);

    if (first->phase == FLOW_SENDING)
        sharing_leave(engine, leader);
    assert(first->counted.bytes <= first->whole.bytes &&
           (first->left_bytes > 0 || first->counted.bytes == first->whole.bytes));
    for (uint32_t flow = leader, next; flow != NO_INDEX; flow = next) {
        next = engine->flows[flow].next_member;
        engine->flows[flow].sent_payload_bytes += sent_bytes;
        assert(engine->flows[flow].sent_payload_bytes <= engine->flows[flow].posted_payload_bytes);
        engine->flows[flow].leader = flow;
        engine->flows[flow].next_member = NO_INDEX;
    }
    pool_give(&engine->burst_pool, first->first_burst);
    first->first_burst = engine->bursts[first->first_burst].next;
    if (first->first_burst != NO_INDEX) {
        prepare_burst(engine, leader);
    } else {
        first->phase = FLOW_IDLE;
        agenda_set(&engine->agenda, leader, TIME_NEVER);
    }
}

static void report_arrival(void *context, uint64_t generation_and_flow)
{
    const struct flow_engine *engine = context;
    const struct fluid_flow *flow = &engine->flows[(uint32_t)generation_and_flow];

    if (flow->generation == generation_and_flow >> 32)
        flow->spec.callback(flow->spec.context, flow->spec.tag, true);
}

static void finish_burst(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    const uint64_t arrival_ps = flow_after(engine, first->arrival_delay_ps);

    first->last_arrival_ps = MAX(arrival_ps, first->last_arrival_ps);
    /* The end of a burst is rounded to a picosecond. */
    assert(flow_left_bytes(engine, first) <= first->rate + FLOW_ROUNDING * first->wire_bytes);
    first->left_bytes = 0;
    if (first->charged_timeouts > 0)
        accounts_count_timeouts(engine, leader, (uint64_t)first->charged_timeouts);
    end_burst(engine, leader);
    if (first->is_datagram)
        first->spec.callback(first->spec.context, first->spec.tag, true);
    else
        timeline_set(engine->base.timeline, first->last_arrival_ps - flow_now_ps(engine), report_arrival,
                     engine, (uint64_t)first->generation << 32 | leader);
}

void sender_wake(struct flow_engine *engine, uint32_t leader)
{
    struct fluid_flow *first = &engine->flows[leader];
    const uint32_t retry_count = nic_retry_count(first->spec.retry, engine->base.fabric->settings.lossy);

    if (first->phase == FLOW_STALLED && !first->is_datagram)
        accounts_count_timeouts(engine, first->dead_member, 1);
    if (first->phase == FLOW_SENDING) {
        finish_burst(engine, leader);
    } else if (first->phase == FLOW_STALLED && (first->is_datagram || first->retries++ >= retry_count)) {
        const struct flow_spec *spec = &engine->flows[first->dead_member].spec;

        agenda_set(&engine->agenda, leader, TIME_NEVER);
        spec->callback(spec->context, spec->tag, false);
    } else {
        start_sending(engine, leader);
    }
}

void senders_detach(struct flow_engine *engine)
{
    for (uint32_t flow = 0; flow < engine->flow_pool.count; flow++)
        if (engine->flows[flow].phase == FLOW_SENDING)
            sharing_leave(engine, flow);
}

void senders_attach(struct flow_engine *engine)
{
    for (uint32_t flow = 0; flow < engine->flow_pool.count; flow++)
        if (engine->flows[flow].phase == FLOW_SENDING)
            start_sending(engine, flow);
}

uint32_t sender_open(struct flow_engine *engine, const struct flow_spec *spec)
{
    const uint32_t index = agenda_reserve(&engine->agenda, engine->flow_pool.count + 1)
                               ? POOL_TAKE(&engine->flow_pool, engine->flows)
                               : NO_INDEX;

    if (index == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return NO_INDEX;
    }
    engine->flows[index] = (struct fluid_flow){
        .spec = *spec,
        .leader = index,
        .next_member = NO_INDEX,
        .first_hop = NO_INDEX,
        .first_ack_hop = NO_INDEX,
        .generation = engine->flows[index].generation,
        .first_burst = NO_INDEX,
    };
    return index;
}

void sender_post(struct flow_engine *engine, const uint32_t *flows, uint32_t count, const struct burst *burst,
                 uint64_t shortest_ps)
{
    struct fluid_flow *first = &engine->flows[flows[0]];
    const uint32_t slot = POOL_TAKE(&engine->burst_pool, engine->bursts);
    const uint64_t ready_ps =
        flow_now_ps(engine) + (first->is_datagram ? 0 : engine_start_delay_ps(&engine->base, &first->spec));

    assert(first->leader == flows[0] && (count == 1 || first->phase == FLOW_IDLE));
    if (slot == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return;
    }
    engine->bursts[slot] = (struct queued_burst){*burst, ready_ps, shortest_ps, NO_INDEX};
    *(first->phase == FLOW_IDLE ? &first->first_burst : &engine->bursts[first->last_burst].next) = slot;
    first->last_burst = slot;
    for (uint32_t i = 0; i < count; i++)
        engine->flows[flows[i]].posted_payload_bytes += burst->message_bytes * burst->count;
    for (uint32_t i = 1; i < count; i++) {
        assert(engine->flows[flows[i]].phase == FLOW_IDLE && engine->flows[flows[i]].leader == flows[i]);
        engine->flows[flows[i]].leader = flows[0];
        engine->flows[flows[i - 1]].next_member = flows[i];
    }
    if (first->phase == FLOW_IDLE)
        prepare_burst(engine, flows[0]);
}

void sender_close(struct flow_engine *engine, uint32_t index)
{
    const uint32_t leader = engine->flows[index].leader;

    while (engine->flows[leader].phase != FLOW_IDLE)
        end_burst(engine, leader);
    engine->flows[index].generation++;
    pool_give(&engine->flow_pool, index);
}

uint64_t sender_delivered_bytes(const struct flow_engine *engine, uint32_t index)
{
    const struct fluid_flow *flow = &engine->flows[index];

    return flow->sent_payload_bytes + sent_of_burst(engine, &engine->flows[flow->leader]);
}

struct idle_path sender_idle_path(struct flow_engine *engine, uint32_t index)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct flow_spec *spec = &engine->flows[index].spec;
    struct idle_path idle = {.bps = HUGE_VAL};
    struct path path;

    if (path_find(&path, fabric, engine->base.routes, spec->from_nic, spec->to_nic, spec->entropy))
        idle.latency_ps = path_latency_ps(&path, fabric);
    for (uint32_t i = 0; i < path.length; i++)
        idle.bps = fmin(idle.bps, link_usable_bps(fabric, path.ports[i]) / (double)engine->base.rate_divisor);
    return idle;
}
