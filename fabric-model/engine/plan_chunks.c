#include "fabric-model/engine/plan_chunks.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

enum {
    FLUID_CHUNKS_PER_POST = 4
};

uint64_t chunks_per_post(const struct plan_runner *runner, const struct pipeline *pipeline)
{
    if (!engine_couples(runner))
        return 1;
    if (!pipeline->lead)
        return pipeline->edge_count == runner->plan.qps ? FLUID_CHUNKS_PER_POST : 1;
    return (uint64_t)fmax(1, fmin(FLUID_CHUNKS_PER_POST, pipeline->lead / 2.0));
}

/* The chunks of the post that begins with chunk `first`. */
static uint64_t post_length(const struct plan_runner *runner, const struct pipeline *pipeline, uint64_t first)
{
    const uint64_t most = chunks_per_post(runner, pipeline);

    return MIN(pipeline->chunk_count - first, most);
}

static bool may_post(const struct plan_runner *runner, uint32_t index)
{
    const struct edge *edge = &runner->plan.edges[index];
    const struct pipeline *pipeline = &runner->plan.pipelines[edge->pipeline];
    const struct edge_state *edges = runner->edges;
    const uint64_t length = post_length(runner, pipeline, edges[index].posted);
    const uint64_t chunk = edges[index].posted + length - 1;

    if (length == 0 || chunk >= edges[index].delivered + PLAN_WINDOW_CHUNKS)
        return false;
    for (uint32_t in = runner->junctions[edge->source].first_in; in != NO_INDEX; in = edges[in].next_in) {
        if (chunk >= edges[in].delivered + pipeline->lead)
            return false;
    }
    for (uint32_t out = runner->junctions[edge->sink].first_out; out != NO_INDEX; out = edges[out].next_out) {
        if (chunk >= edges[out].posted + PLAN_WINDOW_CHUNKS)
            return false;
    }
    return true;
}

static void post_chunk(void *context, uint64_t index);

static void schedule_chunk(struct plan_runner *runner, uint32_t index)
{
    struct edge_state *state = &runner->edges[index];
    struct timeline *timeline = timeline_of(runner);

    if (state->timer_set || !may_post(runner, index))
        return;
    state->timer_set = true;
    timeline_set(timeline,
                 state->next_post_ps > timeline->now_ps ? state->next_post_ps - timeline->now_ps : 0,
                 post_chunk, runner, index);
}

static void post_chunk(void *context, uint64_t index)
{
    struct plan_runner *runner = context;
    struct engine *engine = runner->sender->engine;
    const struct edge *edge = &runner->plan.edges[index];
    const struct pipeline *pipeline = &runner->plan.pipelines[edge->pipeline];
    struct edge_state *state = &runner->edges[index];
    const uint64_t length = post_length(runner, pipeline, state->posted);
    const double chunks = (double)length - (double)state->ahead_bytes / (double)pipeline->chunk_bytes;
    const uint64_t making_ps = time_of_us(chunks * pipeline->gap_us);
    const struct burst burst = {pipeline->chunk_bytes - state->ahead_bytes / length, length,
                                (uint32_t)length};

    if (length > 1)
        engine->ops->post_together(engine, &runner->flows[index], 1, &burst, making_ps);
    else
        engine->ops->post(engine, runner->flows[index], &burst);
    state->posted += length;
    state->ahead_bytes = 0;
    state->timer_set = false;
    state->next_post_ps = time_after(timeline_of(runner)->now_ps, making_ps);
    schedule_chunk(runner, (uint32_t)index);
    for (uint32_t in = runner->junctions[edge->source].first_in; in != NO_INDEX;
         in = runner->edges[in].next_in)
        schedule_chunk(runner, in);
}

bool chunks_delivered(struct plan_runner *runner, uint32_t index)
{
    const struct edge *edge = &runner->plan.edges[index];
    const struct pipeline *pipeline = &runner->plan.pipelines[edge->pipeline];
    struct edge_state *state = &runner->edges[index];

    state->delivered += post_length(runner, pipeline, state->delivered);
    assert(state->delivered <= state->posted);
    schedule_chunk(runner, index);
    for (uint32_t out = runner->junctions[edge->sink].first_out; out != NO_INDEX;
         out = runner->edges[out].next_out)
        schedule_chunk(runner, out);
    return state->delivered == pipeline->chunk_count;
}

void chunks_start(struct plan_runner *runner, const struct pipeline *pipeline, uint64_t sent_bytes)
{
    const uint64_t first = sent_bytes / pipeline->chunk_bytes;
    const uint32_t end = pipeline->first_edge + pipeline->edge_count;

    for (uint32_t i = pipeline->first_edge; i < end; i++) {
        struct junction *source = &runner->junctions[runner->plan.edges[i].source];
        struct junction *sink = &runner->junctions[runner->plan.edges[i].sink];

        runner->edges[i] = (struct edge_state){.posted = first,
                                               .delivered = first,
                                               .ahead_bytes = sent_bytes % pipeline->chunk_bytes,
                                               .next_in = sink->first_in,
                                               .next_out = source->first_out};
        sink->first_in = source->first_out = i;
    }
    for (uint32_t i = pipeline->first_edge; i < end; i++)
        schedule_chunk(runner, i);
    runner->unfinished += pipeline->edge_count;
}
