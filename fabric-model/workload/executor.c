#include "fabric-model/workload/executor.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "fabric-model/collectives/algorithms.h"
#include "fabric-model/collectives/pxn.h"
#include "fabric-model/engine/sampling.h"

/* A transfer or collective in flight. One that has ended keeps its memory for the next. */
struct active_operation {
    struct plan_runner runner; /* first, for the runner's callback to find the rest */
    struct executor *executor;
    uint32_t task;
    struct operation operation;
    struct sampling sampling;
    uint64_t round_started_ps; /* after the launch */
    struct active_operation *next, *next_spare;
};

static void start_run(struct executor *executor, uint32_t index);

static struct timeline *timeline_of(const struct executor *executor)
{
    return executor->sender.engine->timeline;
}

static void start_step(struct executor *executor)
{
    const struct workload *workload = executor->workload;

    executor->unfinished = workload->task_count;
    for (uint32_t i = 0; i < workload->task_count; i++) {
        executor->records[i].waits_for = workload->tasks[i].predecessors;
        if (workload->tasks[i].predecessors == 0)
            start_run(executor, i);
    }
}

static void end_step(struct executor *executor)
{
    for (uint32_t i = 0; i < executor->workload->task_count; i++)
        executor->records[i].steps_ps = executor->records[i].total_ps;
    executor->last_step_ended_ps = timeline_of(executor)->now_ps;
    if (++executor->steps_done < executor->steps)
        start_step(executor);
    else
        executor->done(executor->context, NULL);
}

static void end_run(struct executor *executor, uint32_t index)
{
    const struct workload *workload = executor->workload;
    const struct task *task = &workload->tasks[index];
    struct task_record *record = &executor->records[index];

    executor->sender.engine->laps_ended++;
    record->total_ps += timeline_of(executor)->now_ps - record->started_ps;
    if (++record->runs % task->runs != 0) {
        start_run(executor, index);
        return;
    }
    for (uint32_t i = task->first_follower; i != NO_INDEX; i = workload->dependencies[i].next) {
        const uint32_t follower = workload->dependencies[i].follower;

        assert(executor->records[follower].waits_for > 0);
        if (--executor->records[follower].waits_for == 0)
            start_run(executor, follower);
    }
    if (--executor->unfinished == 0)
        end_step(executor);
}

static void computed(void *context, uint64_t index)
{
    struct executor *executor = context;

    executor->computing--;
    end_run(executor, (uint32_t)index);
}

static void plan_round(struct active_operation *active, uint32_t round)
{
    const struct executor *executor = active->executor;
    const struct task *task = &executor->workload->tasks[active->task];
    struct plan *plan = &active->runner.plan;

    plan_clear(plan);
    if (task->kind == TASK_TRANSFER)
        plan_transfer(executor->sender.engine->fabric, active->operation.communicator,
                      &executor->workload->groups[task->transfer.to_group], active->operation.size_bytes,
                      plan);
    else
        operation_algorithm(&active->operation)->plan(&active->operation, round, plan);
    plan_relay_across_planes(plan, executor->sender.engine->fabric);
}

/* Round 0 is planned already. */
static void start_round(struct active_operation *active, double launch_us)
{
    const uint32_t round = sampling_next_round(&active->sampling);

    if (round > 0)
        plan_round(active, round);
    active->runner.plan.startup_us += launch_us;
    active->round_started_ps = time_after(timeline_of(active->executor)->now_ps, time_of_us(launch_us));
    plan_runner_start(&active->runner, sampling_detail(&active->sampling, &active->runner));
}

static void start_operation(struct active_operation *active)
{
    const struct operation *operation = &active->operation;
    const struct algorithm_ops *algorithm = operation_algorithm(operation);

    plan_round(active, 0);
    active->sampling =
        sampling_start(&active->runner, algorithm->round_count ? algorithm->round_count(operation) : 1);
    start_round(active, algorithm->launch_us ? algorithm->launch_us(operation) : 0);
}

static void round_ended(struct plan_runner *runner, const struct edge *failed)
{
    struct active_operation *active = (struct active_operation *)runner;
    struct executor *executor = active->executor;

    if (failed) {
        executor->done(executor->context, failed);
        return;
    }
    executor->payload_bytes +=
        runner->rounds * plan_bytes(&runner->plan) * protocol_payload_share(active->operation.protocol);

    struct sampling *sampling = &active->sampling;
    const uint32_t repeats =
        runner->repeating
            ? 0
            : sampling_repeats(sampling, runner, timeline_of(executor)->now_ps - active->round_started_ps);

    sampling->rounds_done += runner->rounds;
    if (repeats > 0) {
        plan_runner_repeat(runner, repeats, sampling->pace_ps);
        return;
    }
    if (sampling->rounds_done < sampling->round_count) {
        start_round(active, 0);
        return;
    }
    executor->records[active->task].algorithm = active->operation.algorithm;
    executor->records[active->task].protocol = active->operation.protocol;
    active->next_spare = executor->spare_operations;
    executor->spare_operations = active;
    end_run(executor, active->task);
}

static struct active_operation *take_operation(struct executor *executor)
{
    struct active_operation *active = executor->spare_operations;

    if (active) {
        executor->spare_operations = active->next_spare;
    } else if ((active = malloc(sizeof *active))) {
        *active = (struct active_operation){
            .runner = {.sender = &executor->sender, .done = round_ended, .plan.qps = executor->qps},
            .executor = executor,
            .next = executor->operations};
        executor->operations = active;
    }
    return active;
}

static const struct communicator *survey(const struct executor *executor, uint32_t group)
{
    const struct engine *engine = executor->sender.engine;
    struct communicator *communicator = &executor->workload->groups[group];

    communicator_survey(communicator, engine->fabric, executor->sender.flow.mtu_bytes, engine->rate_divisor);
    return communicator;
}

/* Nothing ends within it. */
static void start_run(struct executor *executor, uint32_t index)
{
    const struct task *task = &executor->workload->tasks[index];
    const struct communicator *group = survey(executor, task->group);
    struct timeline *timeline = timeline_of(executor);

    executor->records[index].started_ps = timeline->now_ps;
    if (task->kind == TASK_COMPUTE) {
        executor->computing++;
        timeline_set(timeline, time_of_ps((double)task->compute_ps * group->slowdown), computed, executor,
                     index);
        return;
    }

    struct active_operation *active = take_operation(executor);

    if (!active) {
        timeline->out_of_memory = true;
        return;
    }
    active->task = index;
    if (task->kind == TASK_TRANSFER) {
        (void)survey(executor, task->transfer.to_group);
        active->operation = tuning_choose(
            group, &(struct collective_call){COLLECTIVE_SENDRECV, .size_bytes = task->transfer.size_bytes});
    } else {
        active->operation = tuning_choose(group, &task->call);
    }
    start_operation(active);
}

void executor_start(struct executor *executor)
{
    if (!executor->workload->failed) {
        assert(executor->workload->task_count > 0 && executor->steps > 0 && executor->qps > 0);
        executor->records = calloc(executor->workload->task_count, sizeof *executor->records);
    }
    if (executor->records)
        start_step(executor);
    else
        timeline_of(executor)->out_of_memory = true;
}

double executor_progress(const struct executor *executor)
{
    double done = 0;
    double all = 0;

    for (uint32_t i = 0; executor->records && i < executor->workload->task_count; i++) {
        done += (double)executor->records[i].runs;
        all += (double)executor->steps * executor->workload->tasks[i].runs;
    }
    for (const struct active_operation *active = executor->operations; active; active = active->next) {
        const struct plan_runner *runner = &active->runner;

        if (runner->running)
            done += (active->sampling.rounds_done +
                     plan_runner_delivered_bytes(runner) / fmax(1, plan_bytes(&runner->plan))) /
                    active->sampling.round_count;
    }
    return done / fmax(1, all);
}

double executor_moved_bytes(const struct executor *executor)
{
    double bytes = executor->payload_bytes;

    for (const struct active_operation *active = executor->operations; active; active = active->next)
        bytes +=
            plan_runner_delivered_bytes(&active->runner) * protocol_payload_share(active->operation.protocol);
    return round(bytes);
}

void executor_free(struct executor *executor)
{
    if (executor->computing > 0)
        timeline_cancel(timeline_of(executor), executor);
    for (struct active_operation *active = executor->operations, *next; active; active = next) {
        next = active->next;
        plan_runner_free(&active->runner);
        free(active);
    }
    free(executor->records);
}
