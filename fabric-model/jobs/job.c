#include "fabric-model/jobs/job.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/simulation/simulation.h"

const char *job_status_name(enum job_status status)
{
    static const char *const names[] = {
        [JOB_WAITING] = "waiting",
        [JOB_RUNNING] = "running",
        [JOB_OK] = "ok",
        [JOB_UNREACHABLE] = "unreachable",
        [JOB_RETRY_EXCEEDED] = "retry_exceeded",
        [JOB_TIMEOUT] = "timeout",
        [JOB_FAILED] = "failed",
    };

    return names[status];
}

bool job_spec_init(struct job_spec *spec, const struct job_kind *kind)
{
    spec->kind = kind;
    spec->retry = (struct retry_policy){true, kind->uses_gpus ? NCCL_TIMEOUT_EXPONENT : NIC_TIMEOUT_EXPONENT,
                                        kind->uses_gpus ? NCCL_RETRY_COUNT : NIC_RETRY_COUNT};
    spec->settings = malloc(kind->settings_bytes);
    if (spec->settings)
        memcpy(spec->settings, kind->defaults, kind->settings_bytes);
    return spec->settings != NULL;
}

struct job_traffic job_spec_traffic(const struct job_spec *spec, const struct fabric *fabric)
{
    return spec->kind->describe ? spec->kind->describe(spec, fabric) : (struct job_traffic){0};
}

void job_spec_free(struct job_spec *spec)
{
    free(spec->name);
    if (spec->settings)
        keys_free(spec->kind->keys, spec->settings);
    free(spec->settings);
    index_list_free(&spec->after);
    index_list_free(&spec->from);
    index_list_free(&spec->to);
    index_list_free(&spec->nodes);
}

void job_set_metric(struct job *job, const char *name, double value)
{
    uint32_t at = 0;

    while (at < job->metric_count && strcmp(job->metrics[at].name, name) != 0)
        at++;
    assert(at < MAX_JOB_METRICS);
    job->metrics[at] = (struct job_metric){name, value};
    if (at == job->metric_count)
        job->metric_count++;
}

double job_moved_bytes(const struct job *job)
{
    if (job->status == JOB_RUNNING)
        return job->spec->kind->moved_bytes ? job->spec->kind->moved_bytes(job) : 0;
    for (uint32_t i = 0; i < job->metric_count; i++) {
        if (strcmp(job->metrics[i].name, "bytes") == 0)
            return job->metrics[i].value;
    }
    return 0;
}

static void time_out(void *context, uint64_t index)
{
    const struct job_batch *batch = context;

    job_finish(&batch->jobs[index], JOB_TIMEOUT, "it was still running at its timeout");
}

static bool all_below(const struct index_list *list, uint32_t limit)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i] >= limit)
            return false;
    return true;
}

/* Finishes a job whose nodes have not all come. */
static bool check_nodes(struct job *job)
{
    const struct fabric *fabric = job->simulation->fabric;
    const struct job_spec *spec = job->spec;
    char reason[sizeof job->reason];

    if (all_below(&spec->nodes, fabric->node_count) && all_below(&spec->from, fabric->nic_count) &&
        all_below(&spec->to, fabric->nic_count))
        return true;
    (void)snprintf(
        reason, sizeof reason,
        "it uses nodes after %s, which the fabric has not grown to yet; start it after the grow event",
        fabric->nodes[fabric->node_count - 1].name);
    job_finish(job, JOB_UNREACHABLE, reason);
    return false;
}

static void begin(void *context, uint64_t index)
{
    struct job_batch *batch = context;
    struct job *job = &batch->jobs[index];
    struct timeline *timeline = &job->simulation->timeline;

    if (job->status != JOB_WAITING)
        return;
    for (uint32_t i = 0; i < job->spec->after.count; i++) {
        const struct job *before = &batch->jobs[job->spec->after.items[i]];
        char reason[sizeof job->reason];

        if (before->status == JOB_OK)
            continue;
        (void)snprintf(reason, sizeof reason, "it comes after %s, which ended %s", before->spec->name,
                       job_status_name(before->status));
        job_finish(job, JOB_FAILED, reason);
        return;
    }
    if (!check_nodes(job))
        return;
    /* Each busy spell has chance of its own, so that it is the same whatever ran before it. */
    if (job->simulation->jobs_running++ == 0)
        job->simulation->random = random_stream(job->random.state, 0);
    job->status = JOB_RUNNING;
    job->started_ps = timeline->now_ps;
    if (job->spec->timeout_ps)
        timeline_set(timeline, job->spec->timeout_ps, time_out, batch, index);
    job->spec->kind->start(job);
}

static void schedule_start(struct job_batch *batch, uint32_t index)
{
    const struct job *job = &batch->jobs[index];

    timeline_set(&job->simulation->timeline, job->spec->start_ps, begin, batch, index);
}

void job_finish(struct job *job, enum job_status status, const char *reason)
{
    struct job_batch *batch = job->batch;
    struct timeline *timeline = &job->simulation->timeline;
    const struct index_list *followers = &batch->followers[job - batch->jobs];
    const bool started = job->status == JOB_RUNNING;

    if (!started && job->status != JOB_WAITING)
        return;
    job->status = status;
    job->finished_ps = timeline->now_ps;
    (void)snprintf(job->reason, sizeof job->reason, "%s", reason ? reason : "");
    job->simulation->jobs_running -= started;
    job->simulation->jobs_unfinished--;
    if (started)
        job->spec->kind->stop(job);
    else
        job->started_ps = job->finished_ps;
    assumptions_conclude(&job->assumptions, job->started_ps, job->finished_ps);
    for (uint32_t i = 0; i < followers->count; i++)
        if (--batch->jobs[followers->items[i]].unfinished_before == 0)
            schedule_start(batch, followers->items[i]);
    if (--batch->unfinished == 0) {
        timeline_cancel(timeline, batch);
        timeline->interrupted = true;
    }
}

static bool link_followers(struct job_batch *batch)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct index_list *after = &batch->jobs[i].spec->after;

        for (uint32_t j = 0; j < after->count; j++)
            if (!index_list_add(&batch->followers[after->items[j]], i))
                return false;
    }
    return true;
}

struct job_batch *job_batch_start(struct simulation *simulation, const struct job_spec *specs, uint32_t count,
                                  struct error *error)
{
    struct job_batch *batch = calloc(1, sizeof *batch);

    if (batch) {
        batch->jobs = calloc(count + (size_t)1, sizeof *batch->jobs);
        batch->followers = calloc(count + (size_t)1, sizeof *batch->followers);
    }
    if (batch && batch->jobs && batch->followers) {
        batch->count = batch->unfinished = count;
        simulation->jobs_unfinished += count;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t place = ++simulation->jobs_added;

            batch->jobs[i] = (struct job){
                .spec = &specs[i],
                .simulation = simulation,
                .random = random_stream(simulation->seed, specs[i].stream ? specs[i].stream : place),
                .batch = batch,
                .unfinished_before = specs[i].after.count};
            if (specs[i].after.count == 0)
                schedule_start(batch, i);
        }
        if (link_followers(batch) && !simulation->timeline.out_of_memory)
            return batch;
    }
    job_batch_destroy(batch);
    (void)error_out_of_memory(error);
    return NULL;
}

double job_batch_progress(const struct job_batch *batch)
{
    double done = batch->count - batch->unfinished;

    for (uint32_t i = 0; i < batch->count; i++) {
        const struct job *job = &batch->jobs[i];

        if (job->status == JOB_RUNNING && job->spec->kind->progress)
            done += job->spec->kind->progress(job);
    }
    return batch->count ? done / batch->count : 1;
}

void job_batch_destroy(struct job_batch *batch)
{
    if (!batch)
        return;
    for (uint32_t i = 0; i < batch->count; i++)
        job_finish(&batch->jobs[i], JOB_FAILED, "it was stopped");
    for (uint32_t i = 0; i < batch->count; i++) {
        text_free(&batch->jobs[i].output);
        free(batch->jobs[i].rows);
        free(batch->jobs[i].spans);
        index_list_free(&batch->followers[i]);
    }
    free(batch->followers);
    free(batch->jobs);
    free(batch);
}
