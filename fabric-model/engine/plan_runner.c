#include "fabric-model/engine/plan_runner.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/engine/nic.h"

enum {
    FLUID_CHUNKS_PER_POST = 4,
    /* Posts times the fabric's ports, divided among the running plans: a post may change every rate. */
    FLUID_CHUNK_WORK = 1 << 24,
};

const char *const plan_method_names[] = {
    [METHOD_AUTO] = "auto", [METHOD_EXACT] = "exact", [METHOD_SAMPLED] = "sampled", NULL};

struct edge_state {
    uint64_t posted, delivered; /* chunks */
    uint64_t next_post_ps;
    uint64_t ahead_bytes;       /* of its next post, which were sent while it was coupled */
    uint32_t next_in, next_out; /* in the lists of its sink and its source */
    bool timer_set;

    bool joint; /* a single message that advances with the others of its size */

    /* Of a coupled pipeline's first edge. */
    bool coupled, contended;
    double crossing_us; /* the longest when it was posted, after which the engine reports its delivery */
    uint64_t fill_ps;   /* from its delivery to the last edge's */
};

struct junction {
    uint32_t first_in, first_out;
    double reached_us; /* by the first chunk, on an idle fabric */
};

static struct timeline *timeline_of(const struct plan_runner *runner)
{
    return runner->sender->engine->timeline;
}

static void close_flows(struct plan_runner *runner)
{
    struct engine *engine = runner->sender->engine;

    for (uint32_t i = 0; i < runner->flow_count; i++)
        engine->ops->close(engine, runner->flows[i]);
    if (runner->cut_due)
        timeline_cancel(timeline_of(runner), runner);
    runner->cut_due = false;
    runner->flow_count = 0;
    runner->carried_bytes = 0;
    runner->running = false;
    engine->running_plans--;
}

static uint64_t count_timeouts(const struct plan_runner *runner)
{
    const struct engine *engine = runner->sender->engine;
    uint64_t timeouts = 0;

    for (uint32_t i = 0; i < runner->plan.edge_count; i++)
        timeouts += engine->counters[engine->fabric->nics[runner->plan.edges[i].from_nic].port].ack_timeouts;
    return timeouts;
}

static void finish_part(void *context, uint64_t unused)
{
    struct plan_runner *runner = context;

    (void)unused;
    assert(runner->unfinished > 0);
    if (--runner->unfinished > 0)
        return;
    runner->met.timeout = count_timeouts(runner) != runner->timeouts_before;
    close_flows(runner);
    runner->done(runner, NULL);
}

/* Chunk by chunk. */

static bool engine_couples(const struct plan_runner *runner)
{
    return runner->sender->engine->ops->post_together != NULL;
}

/* A fluid takes several at a time, unless that would starve a ring or lengthen the filling of a chain. */
static uint64_t chunks_per_post(const struct plan_runner *runner, const struct pipeline *pipeline)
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

static void chunk_delivered(struct plan_runner *runner, uint32_t index)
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
    if (state->delivered == pipeline->chunk_count)
        finish_part(runner, 0);
}

/* Each edge has already sent this many bytes. */
static void start_chunks(struct plan_runner *runner, const struct pipeline *pipeline, uint64_t sent_bytes)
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

/* All at once. */

static uint32_t entropy_of(const struct plan_runner *runner, uint32_t index)
{
    const struct edge *edge = &runner->plan.edges[index];
    struct random pair = {runner->sender->seed ^ ((uint64_t)edge->from_nic << 32 | edge->to_nic)};
    struct random queue_pair = {random_next(&pair) + index};

    return (uint32_t)random_next(&queue_pair);
}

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

/*
 * Chunks follow each other no faster than the GPUs make them, than the window lets them over the longest
 * edge, or than a ring brings its lead round. A tree or chain also has to fill, along its longest path.
 * Returns the least time to send them all on the fabric as it is now, and sets the time to fill.
 */
static uint64_t bound_pipeline(struct plan_runner *runner, const struct pipeline *pipeline)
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

static void start_together(struct plan_runner *runner, const struct pipeline *pipeline)
{
    struct engine *engine = runner->sender->engine;

    runner->edges[pipeline->first_edge] = (struct edge_state){.coupled = true};
    runner->unfinished++;
    engine->ops->post_together(
        engine, &runner->flows[pipeline->first_edge], pipeline->edge_count,
        &(struct burst){pipeline->chunk_bytes, pipeline->chunk_count, NIC_DEFAULT_DEPTH},
        bound_pipeline(runner, pipeline));
}

/* Single messages. */

static uint64_t message_bytes(const struct plan *plan, uint32_t index)
{
    return plan->pipelines[plan->edges[index].pipeline].chunk_bytes;
}

static void start_message(struct plan_runner *runner, const struct pipeline *pipeline)
{
    struct engine *engine = runner->sender->engine;

    for (uint32_t i = 0; i < pipeline->edge_count; i++)
        engine->ops->post(engine, runner->flows[pipeline->first_edge + i],
                          &(struct burst){pipeline->chunk_bytes, 1, 1});
    runner->unfinished += pipeline->edge_count;
}

/*
 * Sends what is left of `rounds` of each message. Coupled flows carry equal bursts, so there is a group for
 * each size. A plan has few sizes.
 */
static void start_joint_messages(struct plan_runner *runner, uint64_t shortest_ps)
{
    struct engine *engine = runner->sender->engine;
    const struct plan *plan = &runner->plan;
    struct index_list group = {0};

    for (uint32_t i = 0; i < plan->edge_count; i++)
        runner->edges[i].joint = false;
    for (uint32_t first = 0; first < plan->edge_count; first++) {
        if (runner->edges[first].joint)
            continue;

        const uint64_t bytes = message_bytes(plan, first);
        const uint64_t ahead_bytes = runner->edges[first].ahead_bytes;
        const struct burst burst = ahead_bytes ? (struct burst){bytes * runner->rounds - ahead_bytes, 1, 1}
                                               : (struct burst){bytes, runner->rounds, runner->rounds};

        group.count = 0;
        for (uint32_t i = first; i < plan->edge_count; i++) {
            if (message_bytes(plan, i) != bytes)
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

/* The pace includes a round's latency, which the engine adds to the last. */
static uint64_t repeats_shortest_ps(const struct plan_runner *runner)
{
    const struct crossing crossing = cross(runner, 0);

    return time_of_ps(fmax(0, (double)runner->pace_ps * runner->rounds -
                                  (crossing.total_us - crossing.sending_us) * (double)PS_PER_US));
}

/* A plan's life. */

static void flow_ended(void *context, uint32_t index, bool delivered)
{
    struct plan_runner *runner = context;
    const struct edge *edge = &runner->plan.edges[index];

    if (!delivered)
        runner->done(runner, edge);
    else if (pipeline_is_single_message(&runner->plan, &runner->plan.pipelines[edge->pipeline]))
        finish_part(runner, 0);
    else if (runner->edges[index].coupled)
        timeline_set(timeline_of(runner), runner->edges[index].fill_ps, finish_part, runner, 0);
    else
        chunk_delivered(runner, index);
}

static void flow_contended(void *context, uint32_t index);
static void paths_changed(void *context, uint32_t index, uint64_t *shortest_ps);

static uint32_t open_flow(struct plan_runner *runner, uint32_t index)
{
    const struct plan_sender *sender = runner->sender;
    struct flow_spec spec = sender->flow;

    spec.from_nic = runner->plan.edges[index].from_nic;
    spec.to_nic = runner->plan.edges[index].to_nic;
    spec.entropy = entropy_of(runner, index);
    spec.tag = index;
    spec.verb = VERB_WRITE;
    spec.streams = true;
    spec.coarse = runner->detail != DETAIL_FULL;
    spec.callback = flow_ended;
    spec.contended = flow_contended;
    spec.paths_changed = paths_changed;
    spec.context = runner;
    return sender->engine->ops->open(sender->engine, &spec);
}

/* Takes the posts from the sender's allowance, if it has that many left. */
static bool afford_posts(const struct plan_runner *runner, double posts)
{
    struct plan_sender *sender = runner->sender;
    const uint32_t allowance =
        FLUID_CHUNK_WORK / sender->engine->fabric->port_count / MAX(2, sender->engine->running_plans);

    if ((double)sender->posts + posts > allowance)
        return false;
    sender->posts += (uint64_t)posts;
    return true;
}

/* Closing a coupled flow stops them all, so an edge goes on over a new one. False when memory runs out. */
static bool replace_flow(struct plan_runner *runner, uint32_t index)
{
    struct engine *engine = runner->sender->engine;
    const uint32_t flow = open_flow(runner, index);

    if (flow == NO_INDEX)
        return false;
    engine->ops->close(engine, runner->flows[index]);
    runner->flows[index] = flow;
    return true;
}

static void uncouple(void *context, uint64_t index)
{
    struct plan_runner *runner = context;
    struct engine *engine = runner->sender->engine;
    const struct pipeline *pipeline = &runner->plan.pipelines[index];
    const uint64_t sent_bytes = engine->ops->delivered_bytes(engine, runner->flows[pipeline->first_edge]);
    const uint64_t chunks_left = pipeline->chunk_count - sent_bytes / pipeline->chunk_bytes;
    const double posts = ceil((double)chunks_left / (double)chunks_per_post(runner, pipeline));

    if (chunks_left == 0)
        return;
    if (!afford_posts(runner, posts * pipeline->edge_count)) {
        assumptions_add(runner->sender->flow.assumptions, ASSUMED_COUPLED_PIPELINE);
        return;
    }
    for (uint32_t i = pipeline->first_edge; i < pipeline->first_edge + pipeline->edge_count; i++)
        if (!replace_flow(runner, i))
            return;
    runner->carried_bytes += (double)sent_bytes * pipeline->edge_count;
    runner->unfinished--;
    start_chunks(runner, pipeline, sent_bytes);
}

static void flow_contended(void *context, uint32_t index)
{
    struct plan_runner *runner = context;
    struct edge_state *state = &runner->edges[index];

    runner->met.traffic = true;
    if (!state->coupled || state->contended)
        return;
    state->contended = true;
    timeline_set(timeline_of(runner), 0, uncouple, runner, runner->plan.edges[index].pipeline);
}

/* Ends the repeats with the round that they have reached. */
static void cut_repeats(void *context, uint64_t unused)
{
    struct plan_runner *runner = context;
    struct engine *engine = runner->sender->engine;
    uint64_t rounds = 0;

    (void)unused;
    runner->cut_due = false;
    for (uint32_t i = 0; i < runner->flow_count; i++) {
        runner->edges[i].ahead_bytes = engine->ops->delivered_bytes(engine, runner->flows[i]);
        rounds = MAX(rounds, runner->edges[i].ahead_bytes / message_bytes(&runner->plan, i) + 1);
    }
    if (rounds >= runner->rounds)
        return;
    for (uint32_t i = 0; i < runner->flow_count; i++) {
        if (!replace_flow(runner, i))
            return;
        runner->carried_bytes += (double)runner->edges[i].ahead_bytes;
    }
    if (runner->on_nvlink)
        nvlink_cancel(&engine->nvlink, runner->nvlink_flow);
    runner->on_nvlink = false;
    runner->rounds = (uint32_t)rounds;
    runner->unfinished = 0;
    start_joint_messages(runner, 0);
}

static void paths_changed(void *context, uint32_t index, uint64_t *shortest_ps)
{
    struct plan_runner *runner = context;

    if (runner->edges[index].coupled)
        *shortest_ps = bound_pipeline(runner, &runner->plan.pipelines[runner->plan.edges[index].pipeline]);
    if (runner->repeating && !runner->met.change) {
        runner->cut_due = true;
        timeline_set(timeline_of(runner), 0, cut_repeats, runner, 0);
    }
    runner->met.change = true;
}

static bool open_flows(struct plan_runner *runner)
{
    const struct plan *plan = &runner->plan;

    if (plan->failed || !ARRAY_RESERVE(runner->flows, runner->flow_capacity, plan->edge_count) ||
        !ARRAY_RESERVE(runner->edges, runner->edge_capacity, plan->edge_count) ||
        !ARRAY_RESERVE(runner->junctions, runner->junction_capacity, plan->junction_count))
        return false;
    for (uint32_t i = 0; i < plan->junction_count; i++)
        runner->junctions[i] = (struct junction){.first_in = NO_INDEX, .first_out = NO_INDEX};
    for (; runner->flow_count < plan->edge_count; runner->flow_count++) {
        runner->edges[runner->flow_count] = (struct edge_state){0};
        runner->flows[runner->flow_count] = open_flow(runner, runner->flow_count);
        if (runner->flows[runner->flow_count] == NO_INDEX)
            return false;
    }
    return true;
}

static void nvlink_ended(void *context, uint64_t unused)
{
    ((struct plan_runner *)context)->on_nvlink = false;
    finish_part(context, unused);
}

static void start_nvlink(struct plan_runner *runner)
{
    const struct plan *plan = &runner->plan;
    const double pace_us = (double)runner->pace_ps / (double)PS_PER_US;
    const double alone_us = fmax(pace_us, fmax(plan->nvlink_us, plan->nvlink_busy_us));
    const struct nvlink_transfer transfer = {&plan->gpus, time_of_us(alone_us * runner->rounds),
                                             alone_us > 0 ? plan->nvlink_busy_us / alone_us : 0, nvlink_ended,
                                             runner};

    runner->nvlink_flow = nvlink_start(&runner->sender->engine->nvlink, &transfer);
    runner->on_nvlink = runner->nvlink_flow != NO_INDEX;
    runner->unfinished++;
}

static void begin(void *context, uint64_t unused)
{
    struct plan_runner *runner = context;

    (void)unused;
    if (!open_flows(runner)) {
        timeline_of(runner)->out_of_memory = true;
        return;
    }
    start_nvlink(runner);
    runner->timeouts_before = count_timeouts(runner);
    if (runner->detail == DETAIL_JOINT) {
        start_joint_messages(runner, repeats_shortest_ps(runner));
        return;
    }
    for (uint32_t i = 0; i < runner->plan.pipeline_count; i++) {
        const struct pipeline *pipeline = &runner->plan.pipelines[i];

        if (pipeline_is_single_message(&runner->plan, pipeline))
            start_message(runner, pipeline);
        else if (engine_couples(runner))
            start_together(runner, pipeline);
        else
            start_chunks(runner, pipeline, 0);
    }
}

static void begin_after(struct plan_runner *runner, double delay_us)
{
    assert(!runner->running && runner->unfinished == 0);
    assert(runner->detail == DETAIL_FULL ||
           (engine_couples(runner) && plan_is_single_messages(&runner->plan)));
    runner->running = true;
    runner->met.change = runner->met.traffic = runner->met.timeout = false;
    runner->sender->engine->running_plans++;
    timeline_set(timeline_of(runner), time_of_us(delay_us), begin, runner, 0);
}

void plan_runner_start(struct plan_runner *runner, enum plan_detail detail)
{
    const struct plan *plan = &runner->plan;
    const double first_chunk_us = plan->pipeline_count ? plan->pipelines[0].gap_us : 0;

    runner->detail = detail;
    runner->rounds = 1;
    runner->repeating = false;
    runner->pace_ps = 0;
    begin_after(runner, plan->startup_us + first_chunk_us);
}

void plan_runner_repeat(struct plan_runner *runner, uint32_t rounds, uint64_t pace_ps)
{
    runner->detail = DETAIL_JOINT;
    runner->rounds = rounds;
    runner->repeating = true;
    runner->pace_ps = pace_ps;
    begin_after(runner, 0);
}

double plan_runner_delivered_bytes(const struct plan_runner *runner)
{
    struct engine *engine = runner->sender->engine;
    double bytes = runner->carried_bytes;

    for (uint32_t i = 0; i < runner->flow_count; i++)
        bytes += (double)engine->ops->delivered_bytes(engine, runner->flows[i]);
    return bytes;
}

void plan_runner_free(struct plan_runner *runner)
{
    if (runner->on_nvlink)
        nvlink_cancel(&runner->sender->engine->nvlink, runner->nvlink_flow);
    if (runner->running) {
        timeline_cancel(timeline_of(runner), runner);
        close_flows(runner);
    }
    plan_free(&runner->plan);
    free(runner->flows);
    free(runner->edges);
    free(runner->junctions);
}
