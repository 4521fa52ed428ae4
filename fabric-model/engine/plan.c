#include "fabric-model/engine/plan.h"

#include <math.h>
#include <stdlib.h>

enum {
    SMALLEST_CHUNK_BYTES = 16 << 10, /* NCCL's least for NVLS */
    WANTED_CHUNKS = 256,
};

struct stream plan_stream(double bytes, double time_us)
{
    const double chunk_bytes = fmin(fmax(bytes / WANTED_CHUNKS, SMALLEST_CHUNK_BYTES), PLAN_CHUNK_BYTES);

    return (struct stream){.bytes = bytes, .chunks = ceil(bytes / chunk_bytes), .time_us = time_us};
}

void plan_add_pipeline(struct plan *plan, const struct stream *stream, uint32_t junction_count)
{
    if (plan->failed || !ARRAY_RESERVE(plan->pipelines, plan->pipeline_capacity, plan->pipeline_count + 1)) {
        plan->failed = true;
        return;
    }
    plan->pipelines[plan->pipeline_count++] = (struct pipeline){
        .chunk_bytes = (uint64_t)fmax(1, round(stream->bytes / stream->chunks / plan->qps)),
        .chunk_count = (uint64_t)stream->chunks,
        .gap_us = stream->time_us / stream->chunks,
        .lead = stream->lead,
        .first_edge = plan->edge_count,
        .first_junction = plan->junction_count,
    };
    plan->junction_count += junction_count;
}

void plan_add_edge(struct plan *plan, uint32_t from_nic, uint32_t to_nic, uint32_t source, uint32_t sink)
{
    if (plan->failed || !ARRAY_RESERVE(plan->edges, plan->edge_capacity, plan->edge_count + plan->qps)) {
        plan->failed = true;
        return;
    }

    struct pipeline *pipeline = &plan->pipelines[plan->pipeline_count - 1];

    for (uint32_t qp = 0; qp < plan->qps; qp++)
        plan->edges[plan->edge_count++] =
            (struct edge){from_nic, to_nic, pipeline->first_junction + source,
                          pipeline->first_junction + sink, plan->pipeline_count - 1};
    pipeline->edge_count += plan->qps;
}

bool plan_is_single_messages(const struct plan *plan)
{
    for (uint32_t i = 0; i < plan->pipeline_count; i++)
        if (!pipeline_is_single_message(plan, &plan->pipelines[i]))
            return false;
    return plan->edge_count > 0;
}

double plan_bytes(const struct plan *plan)
{
    double bytes = 0;

    for (uint32_t i = 0; i < plan->pipeline_count; i++) {
        const struct pipeline *pipeline = &plan->pipelines[i];

        bytes += (double)pipeline->chunk_bytes * (double)pipeline->chunk_count * pipeline->edge_count;
    }
    return bytes;
}

void plan_clear(struct plan *plan)
{
    plan->startup_us = plan->nvlink_us = plan->nvlink_busy_us = 0;
    plan->assumed = 0;
    plan->gpus.count = plan->pipeline_count = plan->edge_count = plan->junction_count = 0;
}

void plan_free(struct plan *plan)
{
    index_list_free(&plan->gpus);
    free(plan->pipelines);
    free(plan->edges);
}
