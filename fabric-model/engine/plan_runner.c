#include "fabric-model/engine/plan_runner.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/engine/plan_bursts.h"
#include "fabric-model/engine/plan_chunks.h"

enum {
    /* Posts times the fabric's ports, divided among the running plans: a post may change every rate. */
    FLUID_CHUNK_WORK = 1 << 24,
};

const char *const plan_method_names[] = {
    [METHOD_AUTO] = "auto", [METHOD_EXACT] = "exact", [METHOD_SAMPLED] = "sampled", NULL};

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

static uint32_t entropy_of(const struct plan_runner *runner, uint32_t index)
{
    const struct edge *edge = &runner->plan.edges[index];
    struct random pair = {runner->sender->seed ^ ((uint64_t)edge->from_nic << 32 | edge->to_nic)};
    struct random queue_pair = {random_next(&pair) + index};

    return (uint32_t)random_next(&queue_pair);
}

static void flow_ended(void *context, uint32_t index, bool delivered)
{
    struct plan_runner *runner = context;
    const struct edge *edge = &runner->plan.edges[index];

    if (!delivered)
        runner->done(runner, edge);
    else if (runner->edges[index].coupled)
        timeline_set(timeline_of(runner), runner->edges[index].fill_ps, finish_part, runner, 0);
    else if (pipeline_is_single_message(&runner->plan, &runner->plan.pipelines[edge->pipeline]) ||
             chunks_delivered(runner, index))
        finish_part(runner, 0);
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
    chunks_start(runner, pipeline, sent_bytes);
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
        rounds = MAX(rounds, runner->edges[i].ahead_bytes / bursts_message_bytes(&runner->plan, i) + 1);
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
    bursts_start_joint_messages(runner, 0);
}

static void paths_changed(void *context, uint32_t index, uint64_t *shortest_ps)
{
    struct plan_runner *runner = context;

    if (runner->edges[index].coupled)
        *shortest_ps =
            bursts_bound_pipeline(runner, &runner->plan.pipelines[runner->plan.edges[index].pipeline]);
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
        bursts_start_joint_messages(runner, bursts_repeats_shortest_ps(runner));
        return;
    }
    for (uint32_t i = 0; i < runner->plan.pipeline_count; i++) {
        const struct pipeline *pipeline = &runner->plan.pipelines[i];

        if (pipeline_is_single_message(&runner->plan, pipeline))
            bursts_start_message(runner, pipeline);
        else if (engine_couples(runner))
            bursts_start_pipeline(runner, pipeline);
        else
            chunks_start(runner, pipeline, 0);
    }
}

static void begin_after(struct plan_runner *runner, double delay_us)
{
    assert(!runner->running && runner->unfinished == 0);
    assert(runner->detail == DETAIL_FULL || engine_couples(runner));
    assert(runner->detail != DETAIL_JOINT || plan_is_single_messages(&runner->plan));
    if (runner->sender->flow.assumptions)
        runner->sender->flow.assumptions->made |= runner->plan.assumed;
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
