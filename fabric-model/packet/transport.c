#include "fabric-model/packet/transport.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/engine/nic.h"
#include "fabric-model/packet/audit.h"
#include "fabric-model/packet/link.h"
#include "fabric-model/packet/link_setup.h"
#include "fabric-model/packet/receiver.h"

static void release(struct packet_engine *engine, uint32_t index)
{
    struct packet_flow *flow = &engine->flows[index];

    if (--flow->references > 0)
        return;
    audit_packet_flow(flow);
    for (uint32_t burst = flow->oldest_burst; burst != NO_INDEX; burst = engine->bursts[burst].next)
        pool_give(&engine->burst_pool, burst);
    free(flow->early);
    flow->early = NULL;
    pool_give(&engine->flow_pool, index);
}

/* Sending. */

static bool is_lossy(const struct packet_engine *engine)
{
    return engine->flow_control == FLOW_CONTROL_NONE;
}

static bool recovering(const struct packet_flow *flow)
{
    return flow->acked_sequence < flow->lost_before_sequence;
}

static void open_window(const struct packet_engine *engine, struct packet_flow *flow)
{
    const struct posted_burst *posted = &engine->bursts[flow->sending_burst];
    const uint64_t acked = MAX(flow->acked_sequence, posted->first_sequence) - posted->first_sequence;
    const uint64_t messages = acked / posted->packets_per_message;

    flow->window_end = messages - messages % posted->completion_every + posted->burst.depth;
}

/* Points the sender at a sequence number in `burst` or a later one. */
static void seek(const struct packet_engine *engine, struct packet_flow *flow, uint32_t burst,
                 uint64_t sequence)
{
    while (burst != NO_INDEX && engine->bursts[burst].end_sequence <= sequence)
        burst = engine->bursts[burst].next;
    flow->next_sequence = sequence;
    flow->sending_burst = burst;
    if (burst == NO_INDEX)
        return;

    const struct posted_burst *posted = &engine->bursts[burst];

    flow->packets_per_message = posted->packets_per_message;
    flow->message = (sequence - posted->first_sequence) / posted->packets_per_message;
    flow->packet_in_message = (sequence - posted->first_sequence) % posted->packets_per_message;
    flow->next_message_ps = MAX(flow->next_message_ps, posted->ready_ps);
    open_window(engine, flow);
}

static void go_back(const struct packet_engine *engine, struct packet_flow *flow)
{
    seek(engine, flow, flow->oldest_burst, flow->acked_sequence);
    if (is_lossy(engine))
        slow_restart_cut(&flow->restart, engine_clock(engine), nic_line_bps(engine, flow->spec.from_nic),
                         engine_nic(&engine->base)->send_latency_ps);
}

/* Fills in the packet at next_sequence and steps past it. */
static void cut_packet(const struct packet_engine *engine, struct packet_flow *flow, struct packet *packet)
{
    const struct posted_burst *posted = &engine->bursts[flow->sending_burst];
    const uint32_t extra_bytes = flow->packet_in_message ? 0 : wire_message_header_bytes(flow->spec.verb);
    uint64_t payload_bytes = flow->spec.mtu_bytes;

    packet->sequence = (uint32_t)flow->next_sequence++;
    if (flow->next_sequence % WIRE_ACK_EVERY_PACKETS == 0)
        packet->flags |= PACKET_WANTS_ACK;
    if (++flow->packet_in_message == flow->packets_per_message) {
        payload_bytes =
            posted->burst.message_bytes - (posted->packets_per_message - 1) * flow->spec.mtu_bytes;
        flow->packet_in_message = 0;
        if (++flow->message % posted->completion_every == 0)
            packet->flags |= PACKET_WANTS_ACK;
    }
    packet->payload_bytes = (uint16_t)payload_bytes;
    packet->bytes = (uint16_t)(wire_padded_bytes(payload_bytes) + engine->header_bytes + extra_bytes);
    if (flow->packet_in_message == 0 && flow->next_sequence == posted->end_sequence) {
        packet->flags |= PACKET_WANTS_ACK | PACKET_ENDS_BURST;
        seek(engine, flow, posted->next, flow->next_sequence);
    }
}

static void wake_at(struct packet_engine *engine, uint32_t index, uint64_t at_ps)
{
    struct packet_flow *flow = &engine->flows[index];

    if (flow->wake_pending)
        return;
    flow->wake_pending = true;
    flow->references++;
    schedule(engine, at_ps, EVENT_FLOW_READY, index);
}

/* True, with a wake-up set, if congestion control or slow restart holds the next packet back. */
static bool wait_for_rate(struct packet_engine *engine, uint32_t index)
{
    const struct packet_flow *flow = &engine->flows[index];
    const uint64_t due_ps = MAX(engine->controls_congestion ? flow->limiter.next_ps : 0,
                                is_lossy(engine) ? flow->restart.next_ps : 0);

    if (due_ps > engine->now_ps)
        wake_at(engine, index, due_ps);
    return due_ps > engine->now_ps;
}

static void charge_rate(const struct packet_engine *engine, struct packet_flow *flow, uint32_t bytes)
{
    const double line_bps = nic_line_bps(engine, flow->spec.from_nic);

    if (engine->controls_congestion && limiter_engaged(&flow->limiter))
        limiter_charge(&flow->limiter, engine_clock(engine), line_bps, bytes);
    if (is_lossy(engine) && slow_restart_engaged(&flow->restart))
        slow_restart_charge(&flow->restart, engine_clock(engine), line_bps, bytes);
}

/* Gives the NIC the flow's next packet, if it may have one. */
static void offer(struct packet_engine *engine, uint32_t index)
{
    struct packet_flow *flow = &engine->flows[index];

    if (flow->in_nic_queue || flow->closed || flow->sending_burst == NO_INDEX ||
        flow->message >= flow->window_end ||
        (recovering(flow) && flow->next_sequence - flow->acked_sequence >= NIC_PACKETS_AHEAD_OF_LOSS))
        return;
    if (engine->watches_queues && wait_for_rate(engine, index))
        return;
    if (flow->packet_in_message == 0) {
        const struct link *link = &engine->links[engine->base.fabric->nics[flow->spec.from_nic].port];
        const uint64_t start_ps = MAX(engine->now_ps, link->busy_until_ps);

        if (flow->next_message_ps > start_ps) {
            wake_at(engine, index, flow->next_message_ps);
            return;
        }
        flow->next_message_ps =
            start_ps + engine_nic(&engine->base)->message_gap_ps * engine->base.rate_divisor;
    }

    const uint32_t packet = packet_create(engine, PACKET_DATA, index, flow->spec.sl);

    if (packet == NO_INDEX)
        return;
    cut_packet(engine, flow, &engine->packets[packet]);
    if (engine->watches_queues)
        charge_rate(engine, flow, engine->packets[packet].bytes);
    flow->in_nic_queue = true;
    flow->references++;
    link_inject(engine, flow->spec.from_nic, packet);
}

void transport_departed(struct packet_engine *engine, uint32_t flow)
{
    engine->flows[flow].in_nic_queue = false;
    offer(engine, flow);
}

void transport_ready(struct packet_engine *engine, uint32_t flow)
{
    engine->flows[flow].wake_pending = false;
    offer(engine, flow);
    release(engine, flow);
}

void transport_acknowledged(struct packet_engine *engine, uint32_t packet)
{
    const struct packet reply = engine->packets[packet];
    struct packet_flow *flow = &engine->flows[reply.owner];
    const uint64_t sequence = sequence_widen(reply.sequence, flow->acked_sequence);

    assert(sequence <= flow->expected_sequence);
    pool_give(&engine->packet_pool, packet);
    if (sequence > flow->acked_sequence) {
        flow->acked_sequence = sequence;
        flow->progress_ps = engine->now_ps;
        flow->retries = 0;
    }
    if (reply.kind == PACKET_NAK && sequence == flow->acked_sequence)
        go_back(engine, flow);
    else if (flow->next_sequence < flow->acked_sequence)
        seek(engine, flow, flow->oldest_burst, flow->acked_sequence);
    else if (flow->sending_burst != NO_INDEX)
        open_window(engine, flow);
    while (flow->oldest_burst != NO_INDEX && engine->bursts[flow->oldest_burst].end_sequence <= sequence) {
        pool_give(&engine->burst_pool, flow->oldest_burst);
        flow->oldest_burst = engine->bursts[flow->oldest_burst].next;
    }
    offer(engine, reply.owner);
    release(engine, reply.owner);
}

/* Timing out. Only a flow that has lost a packet needs a timer. */

static void check_progress(void *context, uint64_t argument);

static uint64_t timeout_ps(const struct packet_engine *engine, const struct packet_flow *flow)
{
    return nic_timeout_ps(flow->spec.retry, is_lossy(engine), flow->retries);
}

static void set_timer(struct packet_engine *engine, uint32_t index, uint64_t delay_ps)
{
    engine->flows[index].timer_set = true;
    engine->flows[index].references++;
    timeline_set(engine->base.timeline, delay_ps, check_progress, engine, index);
}

static void retry(struct packet_engine *engine, uint32_t index)
{
    struct packet_flow *flow = &engine->flows[index];

    engine_count_timeouts(&engine->base, &flow->spec, 1);
    if (flow->retries++ >= nic_retry_count(flow->spec.retry, is_lossy(engine))) {
        flow->spec.callback(flow->spec.context, flow->spec.tag, false);
        return;
    }
    flow->progress_ps = engine->now_ps;
    go_back(engine, flow);
    offer(engine, index);
    set_timer(engine, index, timeout_ps(engine, flow));
}

static void check_progress(void *context, uint64_t argument)
{
    struct packet_engine *engine = context;
    const uint32_t index = (uint32_t)argument;
    struct packet_flow *flow = &engine->flows[index];
    const uint32_t opener_and_timer = 2;
    const uint64_t deadline_ps = flow->progress_ps + timeout_ps(engine, flow);

    engine->now_ps = engine->base.timeline->now_ps;
    flow->timer_set = false;
    if (!flow->closed && recovering(flow)) {
        if (deadline_ps > engine->now_ps)
            set_timer(engine, index, deadline_ps - engine->now_ps);
        else if (flow->references > opener_and_timer)
            set_timer(engine, index, timeout_ps(engine, flow));
        else
            retry(engine, index);
    }
    release(engine, index);
}

void transport_lost(struct packet_engine *engine, const struct packet *packet)
{
    const uint32_t index = packet->owner;
    struct packet_flow *flow = &engine->flows[index];

    if (packet->kind == PACKET_DATA)
        receiver_miss(engine, packet);
    if (!recovering(flow))
        flow->progress_ps = engine->now_ps;
    flow->lost_before_sequence = MAX(flow->lost_before_sequence, flow->next_sequence);
    if (!flow->timer_set && !flow->closed && timeout_ps(engine, flow) != TIME_NEVER)
        set_timer(engine, index, timeout_ps(engine, flow));
    release(engine, index);
}

void transport_lost_path(struct packet_engine *engine, const struct packet *packet)
{
    struct packet_flow *flow = &engine->flows[packet->owner];

    if (!flow->closed)
        engine_note_lost_path(&engine->base, &flow->spec);
    receiver_note_outage(engine, packet);
}

/* Arrivals. */

static void slow_down(struct packet_engine *engine, const struct packet *notification)
{
    struct packet_flow *flow = &engine->flows[notification->owner];

    nic_counters(engine, flow->spec.from_nic)->cnps_handled++;
    limiter_notify(&flow->limiter, engine_clock(engine), nic_line_bps(engine, flow->spec.from_nic),
                   notification->payload_bytes, notification->sequence);
}

void transport_arrived(struct packet_engine *engine, uint32_t packet)
{
    const struct packet arrived = engine->packets[packet];

    if (arrived.kind == PACKET_ACK) {
        engine->packets[packet].came_by = NO_INDEX;
        schedule(engine, engine->now_ps + engine_nic(&engine->base)->turnaround_ps, EVENT_ACKNOWLEDGED,
                 packet);
    } else if (arrived.kind == PACKET_NAK) {
        nic_counters(engine, engine->flows[arrived.owner].spec.from_nic)->naks_received++;
        transport_acknowledged(engine, packet);
    } else {
        pool_give(&engine->packet_pool, packet);
        if (arrived.kind == PACKET_CNP)
            slow_down(engine, &arrived);
        else
            receiver_take(engine, &arrived);
        release(engine, arrived.owner);
    }
}

void transport_delivered(struct packet_engine *engine, uint32_t index)
{
    const struct packet_flow *flow = &engine->flows[index];

    if (!flow->closed)
        flow->spec.callback(flow->spec.context, flow->spec.tag, true);
    release(engine, index);
}

/* The flow's life. */

uint32_t transport_open(struct packet_engine *engine, const struct flow_spec *spec)
{
    uint32_t index = NO_INDEX;

    if (links_open_lane(engine, spec->sl) &&
        ARRAY_RESERVE(engine->hops, engine->hops_capacity, engine->flow_pool.count + 1))
        index = POOL_TAKE(&engine->flow_pool, engine->flows);
    if (index == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return NO_INDEX;
    }
    engine->flows[index] = (struct packet_flow){
        .spec = *spec, .oldest_burst = NO_INDEX, .sending_burst = NO_INDEX, .references = 1};
    memset(&engine->hops[index], 0xff, sizeof engine->hops[index]);
    return index;
}

void transport_post(struct packet_engine *engine, uint32_t index, const struct burst *burst)
{
    struct packet_flow *flow = &engine->flows[index];
    const uint32_t slot = POOL_TAKE(&engine->burst_pool, engine->bursts);

    if (slot == NO_INDEX) {
        engine->base.timeline->out_of_memory = true;
        return;
    }

    struct posted_burst *posted = &engine->bursts[slot];
    const struct nic_window window = nic_window(engine_nic(&engine->base), flow->spec.verb, burst->depth);

    *posted = (struct posted_burst){
        .burst = {burst->message_bytes, burst->count, window.depth},
        .first_sequence = flow->end_sequence,
        .packets_per_message = wire_packet_count(burst->message_bytes, flow->spec.mtu_bytes),
        .ready_ps = engine->now_ps + engine_start_delay_ps(&engine->base, &flow->spec),
        .completion_every = window.completion_every,
        .next = NO_INDEX,
    };
    flow->end_sequence = posted->end_sequence =
        flow->end_sequence + burst->count * posted->packets_per_message;
    *(flow->oldest_burst == NO_INDEX ? &flow->oldest_burst : &engine->bursts[flow->newest_burst].next) = slot;
    flow->newest_burst = slot;
    flow->posted_bytes += burst->message_bytes * burst->count;
    if (flow->sending_burst == NO_INDEX) {
        seek(engine, flow, slot, flow->next_sequence);
        wake_at(engine, index, posted->ready_ps);
    }
}

void transport_close(struct packet_engine *engine, uint32_t flow)
{
    engine->flows[flow].closed = true;
    release(engine, flow);
}
