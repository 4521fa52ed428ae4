#include "fabric-model/engine/plan_bursts.h"

#include <math.h>

/* One chunk's time over an edge of an idle fabric, and how much of that it takes to send. */
struct crossing {
    double total_us, sending_us;
};

static struct crossing cross(const struct plan_runner *runner, uint32_t index)
{
    struct engine *engine = runner->sender->engine;
    const struct edge *edge = &runner->plan.edges[index];
    const double bytes = (double)runner->plan.pipelines[edge->pipeline].chunk_bytes * runner->plan.qps;
    const struct idle_path path = engine->ops->idle_path(engine, runner->flows[index]);
    const uint64_t latency_ps =
        engine_nic(engine)->send_latency_ps + path.latency_ps + engine_nic(engine)->receive_latency_ps;
    const double sending_us = transfer_us(bytes, path.bps / 8e9);

    return (struct crossing){sending_us + (double)latency_ps / (double)PS_PER_US, sending_us};
}

uint64_t bursts_bound_pipeline(struct plan_runner *runner, const struct pipeline *pipeline)
{
    const uint32_t end = pipeline->first_edge + pipeline->edge_count;
    struct edge_state *first = &runner->edges[pipeline->first_edge];
    struct crossing longest = {0};
    double sum_us = 0;
    double longest_path_us = 0;

    for (uint32_t i = pipeline->first_edge; i < end; i++)
        runner->junctions[runner->plan.edges[i].sink].reached_us = 0;
    for (uint32_t i = pipeline->first_edge; i < end; i++) {
        const struct edge *edge = &runner->plan.edges[i];
        const struct crossing crossing = cross(runner, i);
        struct junction *sink = &runner->junctions[edge->sink];

        sum_us += crossing.total_us;
        if (crossing.total_us > longest.total_us)
            longest = crossing;
        sink->reached_us =
            fmax(sink->reached_us, runner->junctions[edge->source].reached_us + crossing.total_us);
        longest_path_us = fmax(longest_path_us, sink->reached_us);
    }

    double period_us = fmax(pipeline->gap_us, longest.total_us / PLAN_WINDOW_CHUNKS);

    if (pipeline->lead)
        period_us = fmax(period_us, sum_us / pipeline->edge_count / pipeline->lead);
    if (first->crossing_us == 0)
        first->crossing_us = longest.total_us;
    first->fill_ps =
        time_of_us(fmax(0, (pipeline->lead ? longest.total_us : longest_path_us) - first->crossing_us));
    return time_of_us((double)(pipeline->chunk_count - 1) * period_us + longest.sending_us);
}

void bursts_start_pipeline(struct plan_runner *runner, const struct pipeline *pipeline)
{
    struct engine *engine = runner->sender->engine;

    runner->edges[pipeline->first_edge] = (struct edge_state){.coupled = true};
    runner->unfinished++;
    engine->ops->post_together(
        engine, &runner->flows[pipeline->first_edge], pipeline->edge_count,
        &(struct burst){pipeline->chunk_bytes, pipeline->chunk_count, NIC_DEFAULT_DEPTH},
        bursts_bound_pipeline(runner, pipeline));
}

/* Single messages. */

uint64_t bursts_message_bytes(const struct plan *plan, uint32_t index)
{
    return plan->pipelines[plan->edges[index].pipeline].chunk_bytes;
}

void bursts_start_message(struct plan_runner *runner, const struct pipeline *pipeline)
{
    struct engine *engine = runner->sender->engine;

    for (uint32_t i = 0; i < pipeline->edge_count; i++)
        engine->ops->post(engine, runner->flows[pipeline->first_edge + i],
                          &(struct burst){pipeline->chunk_bytes, 1, 1});
    runner->unfinished += pipeline->edge_count;
}

void bursts_start_joint_messages(struct plan_runner *runner, uint64_t shortest_ps)
{
    struct engine *engine = runner->sender->engine;
    const struct plan *plan = &runner->plan;
    struct index_list group = {0};

    for (uint32_t i = 0; i < plan->edge_count; i++)
        runner->edges[i].joint = false;
    for (uint32_t first = 0; first < plan->edge_count; first++) {
        if (runner->edges[first].joint)
            continue;

        const uint64_t bytes = bursts_message_bytes(plan, first);
        const uint64_t ahead_bytes = runner->edges[first].ahead_bytes;
        const struct burst burst = ahead_bytes ? (struct burst){bytes * runner->rounds - ahead_bytes, 1, 1}
                                               : (struct burst){bytes, runner->rounds, runner->rounds};

        group.count = 0;
        for (uint32_t i = first; i < plan->edge_count; i++) {
            if (bursts_message_bytes(plan, i) != bytes)
                continue;
            runner->edges[i].joint = true;
            engine->timeline->out_of_memory |= !index_list_add(&group, runner->flows[i]);
        }
        if (engine->timeline->out_of_memory)
            break;
        engine->ops->post_together(engine, group.items, group.count, &burst, shortest_ps);
        runner->unfinished++;
    }
    index_list_free(&group);
}

uint64_t bursts_repeats_shortest_ps(const struct plan_runner *runner)
{
    const struct crossing crossing = cross(runner, 0);

    return time_of_ps(fmax(0, (double)runner->pace_ps * runner->rounds -
                                  (crossing.total_us - crossing.sending_us) * (double)PS_PER_US));
}
