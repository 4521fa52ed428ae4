#include "fabric-model/flow/doubts.h"

#include <math.h>

#include "fabric-model/flow/queues.h"

/* Measured on the packet engine: congestion control takes this long to clear a new queue, or this many round
 * trips if that is longer. */
#define CONVERGENCE_PS (100.0 * PS_PER_US)
#define CONVERGENCE_TRIPS 10
/* A rate must settle anew when it falls to this part of what it was, or rises likewise. */
#define STEP_SHARE 0.6
/* A window is shallow when it lasts fewer round trips than this. */
#define AMPLE_TRIPS 5
/* With fewer timeouts expected than the first, luck seldom shows; with more than the second, it evens out. */
#define FEW_TIMEOUTS 0.05
#define MANY_TIMEOUTS 25

void doubts_note_start(struct flow_engine *engine, struct fluid_flow *flow, const struct path_quality *path)
{
    const double converging_ps = CONVERGENCE_TRIPS * (double)(path->latency_ps + path->return_latency_ps);

    flow->trip_ps =
        (double)(path->latency_ps + path->return_latency_ps + engine_nic(&engine->base)->turnaround_ps);
    if (engine->returns_differ || flow->is_spread)
        assumptions_doubt(flow->spec.assumptions);
    /* Over a long cable even a passing queue slows a sender for long. */
    if (engine->base.fabric->settings.congestion_control && converging_ps > 2 * CONVERGENCE_PS)
        assumptions_note_unsettled(flow->spec.assumptions, flow_now_ps(engine), (uint64_t)converging_ps);
}

void doubts_note_timeouts(const struct fluid_flow *leader, double mean_timeouts)
{
    struct assumptions *assumptions = leader->spec.assumptions;

    if (!assumptions || mean_timeouts == 0)
        return;
    assumptions->mean_timeouts += mean_timeouts;
    if (assumptions->mean_timeouts > FEW_TIMEOUTS && mean_timeouts < MANY_TIMEOUTS)
        assumptions_add(assumptions, ASSUMED_TYPICAL_LOSS);
}

static void note_window(const struct flow_engine *engine, const struct fluid_flow *flow, double rate)
{
    const struct burst *burst = &engine->bursts[flow->first_burst].burst;

    if (!flow->spec.streams && burst->count > burst->depth && rate < flow->cap &&
        (double)burst->message_bytes * burst->depth <
            AMPLE_TRIPS * rate * (flow->trip_ps + queues_wait_ps(engine, flow)))
        assumptions_add(flow->spec.assumptions, ASSUMED_OPEN_WINDOW);
}

/* The time for the buffers that hold a flow's lanes back to fill, at the rate by which they slow it. */
static double filling_ps(const struct flow_engine *engine, const struct fluid_flow *flow)
{
    double total_ps = 0;

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        const struct pipe *pipe = &engine->pipes[engine->hops[i].pipe];

        if (pipe->held)
            total_ps += engine->hops[i].share * fmin(pipe->queue.room_bytes, pipe->queue.offered_bytes) /
                        pipe->queue.rate;
    }
    return total_ps;
}

void doubts_note_solve(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;
    bool several = false;

    for (uint32_t i = 1; i < solver->group_count; i++)
        several |= engine->flows[solver->groups[i].id].spec.assumptions !=
                   engine->flows[solver->groups[0].id].spec.assumptions;
    for (const struct solver_group *group = solver->groups; group < solver->groups + solver->group_count;
         group++) {
        struct fluid_flow *flow = &engine->flows[group->id];
        const double change = group->rate / (flow->solved_rate > 0 ? flow->solved_rate : group->cap);

        /* The flow engine drops nothing and takes no timeout for an overflowing queue. */
        if (solver->settings->lossy && flow->bottleneck != NO_INDEX)
            assumptions_doubt(flow->spec.assumptions);
        if (flow->spec.assumptions && group->rate < group->cap)
            flow->spec.assumptions->makes_queues = true;
        if (!several)
            continue;
        assumptions_doubt(flow->spec.assumptions);
        note_window(engine, flow, group->rate);
        flow->solved_rate = group->rate;
        if (change < STEP_SHARE || change > 1 / STEP_SHARE)
            assumptions_note_unsettled(
                flow->spec.assumptions, flow_now_ps(engine),
                (uint64_t)(solver->per_flow ? CONVERGENCE_PS : filling_ps(engine, flow)));
    }
}
