#include "fabric-model/flow/pace.h"

#include <math.h>
#include <sys/param.h>

#include "fabric-model/engine/nic.h"
#include "fabric-model/engine/plan.h"
#include "fabric-model/engine/slow_restart.h"

/* The median of a Poisson count is 0 until its mean reaches ln 2, and then steps at nearly equal intervals.
 */
#define FIRST_TIMEOUT_MEAN 0.693

struct tally pace_tally(const struct flow_engine *engine, const struct flow_spec *spec,
                        const struct burst *burst)
{
    const uint64_t packets = wire_packet_count(burst->message_bytes, spec->mtu_bytes);
    const uint64_t bytes = wire_padded_bytes(burst->message_bytes) + wire_message_header_bytes(spec->verb) +
                           packets * wire_header_bytes(engine->base.fabric->settings.link_layer);
    const uint64_t completions =
        (burst->count - 1) /
            nic_window(engine_nic(&engine->base), spec->verb, burst->depth).completion_every +
        1;
    const uint64_t regular_acks = packets * burst->count / WIRE_ACK_EVERY_PACKETS;

    return (struct tally){.bytes = bytes * burst->count,
                          .packets = packets * burst->count,
                          .acks = MAX(regular_acks, completions)};
}

double pace_in_flight_bytes(const struct flow_engine *engine, const struct fluid_flow *leader)
{
    const struct burst *burst = &engine->bursts[leader->first_burst].burst;
    const uint32_t depth = nic_window(engine_nic(&engine->base), leader->spec.verb, burst->depth).depth;
    const double window_bytes =
        (double)burst->message_bytes * (leader->spec.streams ? MIN(depth, PLAN_WINDOW_CHUNKS) : depth);
    const double later_bytes = (double)(leader->posted_payload_bytes - leader->sent_payload_bytes -
                                        burst->message_bytes * burst->count);

    return fmin(flow_left_bytes(engine, leader), window_bytes) + later_bytes;
}

/* How often the sender may have to stop for a completion. */
static uint64_t window_stops(const struct burst *burst, struct nic_window window)
{
    /* The messages that do not fill a batch go on while the sender waits for the first batch to complete. */
    const uint32_t cycle = window.depth - window.depth % window.completion_every;

    return burst->count > window.depth ? (burst->count - window.depth - 1) / cycle + 1 : 0;
}

/* The time to send with stops for completions, or 0 when the window never closes. */
static double windowed_ps(const struct burst *burst, struct nic_window window, double message_ps,
                          double trip_ps)
{
    if (burst->count <= window.depth)
        return 0;

    const uint64_t stops = window_stops(burst, window);
    const double stop_ps = trip_ps - (window.depth - window.completion_every) * message_ps;

    return stop_ps > 0 ? (double)burst->count * message_ps + (double)stops * stop_ps : 0;
}

static double lost_packets(const struct fluid_flow *leader, const struct path_quality *path)
{
    return (double)leader->whole.packets * path->loss / (1 - path->loss);
}

/* Going back costs a round trip. */
static double recovery_ps(const struct flow_engine *engine, const struct fluid_flow *leader,
                          const struct path_quality *path)
{
    const double restart_ps =
        engine->base.fabric->settings.lossy
            ? slow_restart_cost_ps(path->first_capacity, engine_nic(&engine->base)->send_latency_ps)
            : 0;

    return lost_packets(leader, path) * ((double)(path->latency_ps + path->return_latency_ps) + restart_ps);
}

double pace_shortest_ps(const struct flow_engine *engine, const struct fluid_flow *leader,
                        const struct path_quality *path)
{
    const struct queued_burst *queued = &engine->bursts[leader->first_burst];
    const double count = (double)queued->burst.count;
    const double gap_ps = (double)(engine_nic(&engine->base)->message_gap_ps * engine->base.rate_divisor);
    const double message_bytes = leader->wire_bytes / count;
    const double sending_ps = message_bytes / path->first_capacity;
    const double trip_ps =
        (double)(path->latency_ps + path->return_latency_ps + engine_nic(&engine->base)->turnaround_ps);
    const double slowest_ps = message_bytes / path->least_capacity;
    const double stopping_ps = windowed_ps(
        &queued->burst, nic_window(engine_nic(&engine->base), leader->spec.verb, queued->burst.depth),
        MAX(slowest_ps, gap_ps), trip_ps);
    double shortest_ps = (count - 1) * MAX(sending_ps, gap_ps) + sending_ps;

    shortest_ps = MAX(shortest_ps, stopping_ps);
    if (path->loss > 0)
        shortest_ps =
            MAX(shortest_ps, leader->wire_bytes / path->least_capacity) + recovery_ps(engine, leader, path);
    return MAX(shortest_ps, (double)queued->shortest_ps);
}

/*
 * A lost packet costs a timeout when the request for it or its repeat is lost too, or when no packet follows
 * to reveal it. A lost acknowledgement does only when the sender stops for it and no later one arrives.
 */
double pace_timeouts(const struct flow_engine *engine, const struct fluid_flow *leader,
                     const struct path_quality *path)
{
    const struct burst *burst = &engine->bursts[leader->first_burst].burst;
    const struct nic_window window = nic_window(engine_nic(&engine->base), leader->spec.verb, burst->depth);
    const double stops = (double)window_stops(burst, window);
    const double spare_messages = window.depth - window.completion_every;
    const double later_acks = floor(spare_messages * (double)leader->whole.acks / (double)burst->count);
    const double last_packets = 1 + (spare_messages > 0 ? 0 : stops);

    return lost_packets(leader, path) * (1 / ((1 - path->loss) * (1 - path->return_loss)) - 1) +
           last_packets * path->loss + stops * pow(path->return_loss, 1 + later_acks);
}

/* Expected timeouts are summed over all flows, so that many rare ones still delay a job.
 */
double pace_charge_timeouts_ps(struct flow_engine *engine, struct fluid_flow *leader, double mean_timeouts)
{
    if (mean_timeouts != leader->mean_timeouts && leader->left_bytes > 0) {
        const double part_left = leader->left_bytes / leader->wire_bytes;
        const double owed = engine->timeouts_owed + mean_timeouts * part_left;
        const double charged = mean_timeouts > 0 ? fmax(0, floor(owed + 1 - FIRST_TIMEOUT_MEAN)) : 0;

        engine->timeouts_owed = owed - charged;
        leader->mean_timeouts = mean_timeouts;
        leader->charged_timeouts += charged;
        leader->timeouts = charged / part_left;
    }
    return leader->timeouts *
           (double)nic_timeout_ps(leader->spec.retry, engine->base.fabric->settings.lossy, 0);
}

bool pace_exhausts_retries(const struct flow_engine *engine, const struct fluid_flow *leader,
                           const struct path_quality *path)
{
    if (path->loss == 0 && path->return_loss == 0)
        return false;

    const struct burst *burst = &engine->bursts[leader->first_burst].burst;
    const struct nic_window window = nic_window(engine_nic(&engine->base), leader->spec.verb, burst->depth);
    const double packets = (double)leader->whole.packets;
    const double tries = nic_retry_count(leader->spec.retry, false) + 1;
    /* Every repeated packet is answered. */
    const double answers = packets * fmin(1, window.depth / (double)burst->count);

    return packets * pow(path->loss, tries) > 0.5 ||
           (double)(window_stops(burst, window) + 1) * pow(path->return_loss, tries * answers) > 0.5;
}
