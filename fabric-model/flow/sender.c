#include "fabric-model/flow/sender.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "fabric-model/engine/nic.h"
#include "fabric-model/flow/accounts.h"
#include "fabric-model/flow/doubts.h"
#include "fabric-model/flow/paths.h"
#include "fabric-model/flow/queues.h"
#include "fabric-model/flow/sharing.h"

/* A burst that fits the sender's window arrives though the way back is dead. A read needs it for its
 * requests. */
static bool needs_no_answer(struct flow_engine *engine, uint32_t index)
{
    struct fluid_flow *flow = &engine->flows[index];
    const struct fluid_flow *leader = &engine->flows[flow->leader];

    flow->unanswered_bytes += leader->left_bytes;
    return flow->spec.verb != VERB_READ && leader->left_bytes <= pace_in_flight_bytes(engine, leader) &&
           flow->unanswered_bytes <= (double)NIC_PACKETS_AHEAD_OF_LOSS * flow->spec.mtu_bytes;
}

/* False when the flow cannot get through. On a sound fabric the way back is taken to be like the way out. */
static bool lay_paths(struct flow_engine *engine, uint32_t flow, struct path_quality *quality)
{
    const struct fluid_flow *leader = &engine->flows[engine->flows[flow].leader];
    bool alive = paths_lay_out(engine, flow, quality);

    if (alive && engine->returns_differ) {
        if (pace_exhausts_retries(engine, leader, quality))
            return false;
        alive = paths_lay_back(engine, flow, quality);
        if (!alive && needs_no_answer(engine, flow))
            return true;
        if (alive)
            engine->flows[flow].unanswered_bytes = 0;
        if (alive && pace_exhausts_retries(engine, leader, quality))
            return false;
    }
    if (!alive)
        engine_note_lost_path(&engine->base, &engine->flows[flow].spec);
    return alive;
}

/* How long a sender goes on without an acknowledgement: until its window closes, or it has sent all. */
static double unanswered_ps(const struct flow_engine *engine, const struct fluid_flow *leader)
{
    const struct fabric *fabric = engine->base.fabric;
    const double bytes = fmin(pace_in_flight_bytes(engine, leader),
                              (double)NIC_PACKETS_AHEAD_OF_LOSS * leader->spec.mtu_bytes);

    return bytes * 8 * (double)PS_PER_S * (double)engine->base.rate_divisor /
           (double)fabric->ports[fabric->nics[leader->spec.from_nic].port].rate_bps;
}

/* A flow that was woken before its timeout keeps that. */
static void stall(struct flow_engine *engine, uint32_t leader, uint32_t dead_member)
{
    struct fluid_flow *first = &engine->flows[leader];
    const uint64_t timeout_ps =
        nic_timeout_ps(first->spec.retry, engine->base.fabric->settings.lossy, first->retries);

    sharing_drop_hops(engine, leader);
    if (first->phase != FLOW_STALLED || first->retry_at_ps <= flow_now_ps(engine)) {
        first->retry_at_ps = time_after(flow_now_ps(engine), first->is_datagram ? 0 : timeout_ps);
        first->sends_until_ps = flow_after(engine, unanswered_ps(engine, first));
    }
    assumptions_doubt(first->spec.assumptions);
    first->phase = FLOW_STALLED;
    first->dead_member = dead_member;
    agenda_set(&engine->agenda, leader, first->retry_at_ps);
}

/* A datagram that is lost crosses the hops that it has, and stalls with no retry to come. */
static void start_datagram(struct flow_engine *engine, uint32_t index)
{
    struct fluid_flow *flow = &engine->flows[index];
    struct path_quality quality;

    if (!paths_lay_out(engine, index, &quality) ||
        (quality.loss > 0 && random_unit(engine->base.random) < quality.loss)) {
        accounts_count_failed_try(engine, index);
        stall(engine, index, index);
        return;
    }
    flow->arrival_delay_ps = (double)quality.latency_ps + queues_wait_ps(engine, flow);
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
        doubts_note_start(engine, &engine->flows[flow], &quality);
        /* Tuned: members' timeouts overlap in part, so together they cost between the most and the sum. */
        if (quality.loss > 0 || quality.return_loss > 0)
            timeouts = hypot(timeouts, pace_timeouts(engine, first, &quality));

        const double own_shortest_ps = pace_shortest_ps(engine, first, &quality);
        /* A gap that a later packet reveals costs a round trip. */
        const bool goes_back = first->phase == FLOW_STALLED && flow_now_ps(engine) < first->retry_at_ps;
        const double own_latency_ps =
            (double)(quality.latency_ps + (goes_back ? quality.latency_ps + quality.return_latency_ps : 0));

        shortest_ps = MAX(shortest_ps, own_shortest_ps);
        latency_ps = MAX(latency_ps, own_latency_ps);
        if (first->phase == FLOW_STARTING)
            first->queueing_ps = fmax(first->queueing_ps, queues_wait_ps(engine, &engine->flows[flow]));
    }
    first->arrival_delay_ps =
        latency_ps + first->queueing_ps + (double)engine_nic(&engine->base)->receive_latency_ps;
    first->phase = FLOW_SENDING;
    first->retries = 0;
    first->bottleneck = NO_INDEX;
    doubts_note_timeouts(first, timeouts);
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
    first->queueing_ps = 0;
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

    const bool timed_out = first->phase == FLOW_STALLED && flow_now_ps(engine) >= first->retry_at_ps;

    if (timed_out && !first->is_datagram)
        accounts_count_timeouts(engine, first->dead_member, 1);
    if (first->phase == FLOW_SENDING) {
        finish_burst(engine, leader);
    } else if (timed_out && (first->is_datagram || first->retries++ >= retry_count)) {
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
    for (uint32_t i = 0; i < engine->flow_pool.count; i++) {
        const struct fluid_flow *flow = &engine->flows[i];

        if (flow->phase != FLOW_IDLE && flow->spec.paths_changed)
            flow->spec.paths_changed(flow->spec.context, flow->spec.tag,
                                     &engine->bursts[flow->first_burst].shortest_ps);
        if (flow->phase == FLOW_SENDING)
            start_sending(engine, i);
        else if (flow->phase == FLOW_STALLED &&
                 flow_now_ps(engine) < MIN(flow->sends_until_ps, flow->retry_at_ps))
            agenda_set(&engine->agenda, i, flow_now_ps(engine));
    }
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

    const bool reveals_gap = first->phase == FLOW_STALLED && ready_ps < first->retry_at_ps &&
                             first->posted_payload_bytes - first->sent_payload_bytes <
                                 (uint64_t)NIC_PACKETS_AHEAD_OF_LOSS * first->spec.mtu_bytes;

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
    else if (reveals_gap)
        agenda_set(&engine->agenda, flows[0], ready_ps);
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
