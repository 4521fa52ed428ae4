#include "fabric-model/workload/exchange.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

#include "fabric-model/collectives/algorithms.h"
#include "fabric-model/collectives/pxn.h"

enum {
    FEWEST_BUNDLED_RUNS = 2,
    /* A run that met other traffic stands for at most so many times the runs before it. */
    CONTENDED_SPAN_GROWTH = 16,
    SHORTER_SPANS_IN_COMPANY = 4,
};

static struct timeline *timeline_of(const struct exchange *exchange)
{
    return exchange->owner->sender.engine->timeline;
}

/* Never 0. It differs after a fault or the rerouting that follows it, and when a job starts or ends. */
static uint64_t state_of(const struct exchange *exchange)
{
    const struct simulation *simulation = exchange->owner->simulation;
    const uint64_t ended = simulation->jobs_added - simulation->jobs_unfinished;
    const uint64_t changes = 2 * simulation->faults_struck - simulation->reroute_pending +
                             2 * (2 * ended + simulation->jobs_running);

    return changes + (simulation->rate_divisor << 32);
}

static void survey(const struct exchange *exchange, struct communicator *group)
{
    const struct plan_sender *sender = &exchange->owner->sender;

    communicator_survey(group, sender->engine->fabric, sender->flow.mtu_bytes, sender->engine->rate_divisor);
}

static void plan_group(struct exchange *exchange, struct communicator *group, struct plan *plan)
{
    /* The rounds of an all-to-all depend on the routing, and must not be cut anew half way through. */
    if (exchange->round == 0)
        survey(exchange, group);
    if (exchange->to) {
        survey(exchange, exchange->to);
        plan_transfer(exchange->owner->sender.engine->fabric, group, exchange->to,
                      (double)exchange->call.size_bytes, plan);
        return;
    }

    const struct operation operation = tuning_choose(group, &exchange->call);
    const struct algorithm_ops *algorithm = operation_algorithm(&operation);
    const uint32_t rounds = algorithm->round_count ? algorithm->round_count(&operation) : 1;

    exchange->round_count = MAX(exchange->round_count, rounds);
    if (exchange->round >= rounds)
        return;

    const uint32_t first_pipeline = plan->pipeline_count;

    algorithm->plan(&operation, exchange->round, plan);
    if (exchange->round == 0 && algorithm->launch_us)
        plan->startup_us += algorithm->launch_us(&operation);
    for (uint32_t i = first_pipeline; i < plan->pipeline_count; i++)
        exchange->plan_flag_bytes += (1 - protocol_payload_share(operation.protocol)) *
                                     (double)plan->pipelines[i].chunk_bytes *
                                     (double)plan->pipelines[i].chunk_count * plan->pipelines[i].edge_count;
}

/* The groups' pipelines stand side by side in one plan, which has the longest of their times. */
static void plan_round(struct exchange *exchange)
{
    struct plan *plan = &exchange->runner.plan;
    double startup_us = 0;
    double nvlink_us = 0;
    double nvlink_busy_us = 0;

    plan_clear(plan);
    exchange->round_count = 1;
    exchange->plan_flag_bytes = 0;
    for (uint32_t i = 0; i < exchange->group_count; i++) {
        plan->startup_us = plan->nvlink_us = plan->nvlink_busy_us = 0;
        plan_group(exchange, &exchange->groups[i], plan);
        startup_us = fmax(startup_us, plan->startup_us);
        nvlink_us = fmax(nvlink_us, plan->nvlink_us);
        nvlink_busy_us = fmax(nvlink_busy_us, plan->nvlink_busy_us);
    }
    plan->startup_us = startup_us;
    plan->nvlink_us = nvlink_us;
    plan->nvlink_busy_us = nvlink_busy_us;
    plan_relay_across_planes(plan, exchange->owner->sender.engine->fabric);
    exchange->plan_payload_share = 1 - exchange->plan_flag_bytes / fmax(1, plan_bytes(plan));
    timeline_of(exchange)->out_of_memory |= plan->failed;
}

static void repeat_plan(struct plan *plan, uint32_t runs)
{
    for (struct pipeline *pipeline = plan->pipelines; pipeline < plan->pipelines + plan->pipeline_count;
         pipeline++)
        *(pipeline_is_single_message(plan, pipeline) ? &pipeline->chunk_bytes : &pipeline->chunk_count) *=
            runs;
    plan->startup_us = plan->nvlink_us = plan->nvlink_busy_us = 0;
    plan->gpus.count = 0;
}

/* In a short ring one edge's delay sets the pace, and among other rings' edges it would be lost. */
static bool may_join(const struct pipeline *first, const struct pipeline *next)
{
    return next->chunk_bytes == first->chunk_bytes && next->chunk_count == first->chunk_count &&
           next->lead == first->lead && (next->lead == 0 || next->edge_count >= PLAN_WINDOW_CHUNKS);
}

/* Makes one pipeline of each row of like ones, which the engine then solves as one flow. */
static void join_pipelines(struct plan *plan)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < plan->pipeline_count; i++) {
        const struct pipeline next = plan->pipelines[i];

        if (count > 0 && may_join(&plan->pipelines[count - 1], &next)) {
            plan->pipelines[count - 1].edge_count += next.edge_count;
            plan->pipelines[count - 1].gap_us = fmax(plan->pipelines[count - 1].gap_us, next.gap_us);
        } else {
            plan->pipelines[count++] = next;
        }
        for (uint32_t edge = next.first_edge; edge < next.first_edge + next.edge_count; edge++)
            plan->edges[edge].pipeline = count - 1;
    }
    plan->pipeline_count = count;
}

static void send_round(struct exchange *exchange)
{
    struct plan *plan = &exchange->runner.plan;

    plan_round(exchange);
    exchange->startup_us += plan->startup_us;
    exchange->nvlink_us += fmax(plan->nvlink_us, plan->nvlink_busy_us);
    if (exchange->bundle_runs)
        repeat_plan(plan, exchange->bundle_runs);
    if (exchange->owner->joins)
        join_pipelines(plan);
    plan_runner_start(&exchange->runner, exchange->owner->joins ? DETAIL_COARSE : DETAIL_FULL);
}

static void send_runs(struct exchange *exchange, uint32_t bundle_runs)
{
    exchange->owner->had_company |= exchange->owner->simulation->jobs_running > 1;
    exchange->bundle_runs = bundle_runs;
    exchange->sent_in = state_of(exchange);
    exchange->sent_ps = timeline_of(exchange)->now_ps;
    exchange->met_traffic = exchange->met_timeout = false;
    exchange->met_bundle = *exchange->bundles_in_turn > 0;
    *exchange->bundles_in_turn += bundle_runs > 0;
    exchange->startup_us = exchange->nvlink_us = 0;
    exchange->round = 0;
    send_round(exchange);
}

static void end_run(void *context, uint64_t unused)
{
    struct exchange *exchange = context;

    (void)unused;
    exchange->done(exchange);
}

static void time_on_nvlink(struct exchange *exchange)
{
    const struct plan *plan = &exchange->runner.plan;

    exchange->pace_ps = 0;
    for (exchange->round = 0; exchange->round < exchange->round_count; exchange->round++) {
        plan_round(exchange);
        exchange->pace_ps += time_of_us(plan->startup_us + fmax(plan->nvlink_us, plan->nvlink_busy_us));
    }
    exchange->timed_in = state_of(exchange);
}

static void start_run(void *context, uint64_t unused)
{
    struct exchange *exchange = context;
    struct timeline *timeline = timeline_of(exchange);
    const bool is_timed = exchange->timed_in == state_of(exchange) && exchange->span_left > 0;

    (void)unused;
    if (exchange->bundle_runs && !(is_timed && exchange->runs_ahead > 0)) {
        exchange->waits = true;
        exchange->waits_since_ps = timeline->now_ps;
        return;
    }
    if (exchange->late_ps) {
        timeline_set(timeline, exchange->late_ps, start_run, exchange, 0);
        exchange->late_ps = 0;
        return;
    }

    /* The last run is always sent, so that no bundle outlasts the job. */
    const uint32_t bundle_runs = (uint32_t)MIN(exchange->span_left, exchange->runs_left);

    if (is_timed && exchange->runs_ahead == 0 && bundle_runs >= FEWEST_BUNDLED_RUNS) {
        exchange->owner->bundled = true;
        exchange->runs_ahead = bundle_runs;
        send_runs(exchange, bundle_runs);
    }
    if (!is_timed || exchange->runs_ahead == 0 || (exchange->runs_left == 0 && !exchange->bundle_runs)) {
        send_runs(exchange, 0);
        return;
    }

    const uint64_t saved_ps = MIN(exchange->early_ps, exchange->pace_ps);

    exchange->runs_ahead--;
    exchange->span_left--;
    exchange->last_run_ps = timeline->now_ps;
    exchange->early_ps -= saved_ps;
    timeline_set(timeline, exchange->pace_ps - saved_ps, end_run, exchange, 0);
}

/* A bundle that is quicker than the timed run shows that the traffic which that met has passed. */
static void correct_pace(struct exchange *exchange, uint64_t time_ps)
{
    const uint64_t pace_ps = time_of_us(exchange->startup_us) +
                             MAX(time_ps / exchange->bundle_runs, time_of_us(exchange->nvlink_us));

    if (!exchange->pace_met_traffic || pace_ps >= exchange->pace_ps)
        return;
    exchange->early_ps += (exchange->pace_ps - pace_ps) * (exchange->bundle_runs - exchange->runs_ahead);
    exchange->pace_ps = pace_ps;
}

/*
 * No run starts beside a bundle once a fault has struck, so the job owes no more than the time for which its
 * runs went on before that. It may have sat out the same outage in another call.
 */
static uint64_t most_owed_ps(const struct exchange *exchange)
{
    if (exchange->sent_in == state_of(exchange))
        return TIME_NEVER;
    assert(exchange->last_run_ps >= exchange->sent_ps);
    return exchange->last_run_ps - exchange->sent_ps;
}

/* The job pays for a bundle's timeouts, and does not wait twice for the runs that it has delivered. */
static void end_bundle(struct exchange *exchange, uint64_t time_ps)
{
    const uint64_t expected_ps = exchange->pace_ps * exchange->bundle_runs;
    const uint64_t lost_ps = exchange->met_timeout && time_ps > expected_ps ? time_ps - expected_ps : 0;
    const uint64_t waited_ps = exchange->waits ? timeline_of(exchange)->now_ps - exchange->waits_since_ps : 0;

    correct_pace(exchange, time_ps);
    exchange->bundle_runs = 0;
    --*exchange->bundles_in_turn;
    if (lost_ps > waited_ps)
        exchange->late_ps = MIN(lost_ps - waited_ps, most_owed_ps(exchange));
    else
        exchange->prepaid_ps = waited_ps - lost_ps;
    if (exchange->waits) {
        exchange->waits = false;
        start_run(exchange, 0);
    }
}

static void end_timed_run(struct exchange *exchange, uint64_t time_ps)
{
    uint64_t span_runs = exchange->span_runs;

    if (exchange->owner->simulation->jobs_running > 1)
        span_runs /= SHORTER_SPANS_IN_COMPANY;
    if (exchange->met_traffic)
        span_runs = MIN(span_runs, CONTENDED_SPAN_GROWTH * exchange->runs_started);
    exchange->span_left = MAX((uint32_t)MAX(span_runs, 1) - 1, exchange->runs_ahead);
    /* Runs that take turns never meet, so what another's bundle has added is not repeated. */
    if (exchange->met_bundle && exchange->timed_in == exchange->sent_in)
        time_ps = MIN(time_ps, exchange->pace_ps);
    exchange->early_ps += MIN(exchange->prepaid_ps, time_ps * exchange->runs_ahead);
    exchange->prepaid_ps = 0;
    exchange->timed_in = exchange->met_timeout ? 0 : exchange->sent_in;
    exchange->pace_ps = time_ps;
    exchange->pace_met_traffic = exchange->met_traffic;
    exchange->done(exchange);
}

static void round_ended(struct plan_runner *runner, const struct edge *failed)
{
    struct exchange *exchange = (struct exchange *)runner;
    const uint64_t time_ps = timeline_of(exchange)->now_ps - exchange->sent_ps;

    if (failed) {
        exchange->owner->failed(exchange->owner->context, failed);
        return;
    }
    exchange->owner->had_company |= exchange->owner->simulation->jobs_running > 1;
    exchange->payload_bytes += plan_bytes(&runner->plan) * exchange->plan_payload_share;
    exchange->met_traffic |= runner->met.traffic;
    exchange->owner->met_traffic |= runner->met.traffic;
    exchange->met_timeout |= runner->met.timeout;
    if (++exchange->round < exchange->round_count)
        send_round(exchange);
    else if (exchange->bundle_runs)
        end_bundle(exchange, time_ps);
    else
        end_timed_run(exchange, time_ps);
}

bool exchange_prepare(struct exchange *exchange, bool (*reaches)(void *context, const struct edge *edge))
{
    const struct plan *plan = &exchange->runner.plan;

    exchange->runner = (struct plan_runner){
        .sender = &exchange->owner->sender, .done = round_ended, .plan.qps = exchange->owner->qps};
    exchange->round_count = 1;
    for (exchange->round = 0; exchange->round < exchange->round_count; exchange->round++) {
        plan_round(exchange);
        exchange->flows += plan->edge_count;
        for (uint32_t i = 0; i < plan->edge_count; i += plan->qps)
            if (!reaches(exchange->owner->context, &plan->edges[i]))
                return false;
    }
    return true;
}

void exchange_run(struct exchange *exchange)
{
    assert(exchange->runs_left > 0 && !exchange->waits);
    exchange->runs_left--;
    exchange->runs_started++;
    if (exchange->flows > 0) {
        start_run(exchange, 0);
        return;
    }
    if (exchange->timed_in != state_of(exchange))
        time_on_nvlink(exchange);
    timeline_set(timeline_of(exchange), exchange->pace_ps, end_run, exchange, 0);
}

double exchange_moved_bytes(const struct exchange *exchange)
{
    if (!exchange->runner.running)
        return exchange->payload_bytes;
    return exchange->payload_bytes +
           plan_runner_delivered_bytes(&exchange->runner) * exchange->plan_payload_share;
}

void exchange_free(struct exchange *exchange)
{
    if (exchange->runs_started > 0)
        timeline_cancel(timeline_of(exchange), exchange);
    plan_runner_free(&exchange->runner);
}
