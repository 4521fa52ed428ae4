/* A training loop: `count` steps, each of which computes and then makes its calls in order. */
#include "fabric-model/jobs/graph.h"

struct training_settings {
    struct graph_settings graph;
    uint64_t compute_ps;
    struct key_list calls;
};

static const struct key_spec call_keys[] = {
    {"kind", KEY_CHOICE, KEY_FIELD(struct collective_call, collective), .choices = collective_names,
     .noun = "collective", .required = true, .description = "The collective."},
    {"size", KEY_SIZE, KEY_FIELD(struct collective_call, size_bytes), .least = 1, .most = JOB_MOST_BYTES,
     .required = true, .description = "As nccl-tests means it."},
    ALGORITHM_KEY(struct collective_call),
    ROOT_KEY(struct collective_call),
    {0},
};

static const struct key_spec keys[] = {
    {"compute", KEY_TIME, KEY_FIELD(struct training_settings, compute_ps), .required = true,
     .description = "The computation in one step."},
    {"collectives", KEY_LIST, KEY_FIELD(struct training_settings, calls), .keys = call_keys,
     .entry_bytes = sizeof(struct collective_call), .noun = "a collective",
     .example = "{kind: all_reduce, size: 1GiB}", .required = true,
     .description = "The communication in one step."},
    GRAPH_KEYS("How many steps."),
    {0},
};

static bool check(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    const struct training_settings *settings = spec->settings;
    const struct collective_call *calls = settings->calls.entries;
    bool ok = graph_job_check(spec, fabric, error);

    for (uint32_t i = 0; ok && i < settings->calls.count; i++)
        ok = graph_job_check_root(spec, fabric, &calls[i], error);
    return ok;
}

static void start(struct job *job)
{
    const struct training_settings *settings = job->spec->settings;
    const struct collective_call *calls = settings->calls.entries;
    struct workload *workload = graph_job_open(job);

    if (!workload)
        return;

    uint32_t last = workload_add_task(
        workload, (struct task){.kind = TASK_COMPUTE, .compute_ps = settings->compute_ps}, NO_INDEX);

    for (uint32_t i = 0; i < settings->calls.count; i++) {
        struct task task = {.kind = TASK_COLLECTIVE, .call = calls[i]};

        if (task.call.algorithm == ALGORITHM_AUTO)
            task.call.algorithm = settings->graph.algorithm;
        last = workload_add_task(workload, task, last);
    }
    graph_job_run(job, settings->graph.count);
}

static void measure_steps(struct job *job, const struct executor *executor)
{
    const double steps_ps = (double)(executor->last_step_ended_ps - job->started_ps);
    const double computing_ps = (double)executor->records[0].steps_ps;
    double bus_bytes = 0;
    double time_us = 0;

    for (uint32_t i = 0; i < job->row_count; i++) {
        bus_bytes += job->rows[i].busbw_gbs * job->rows[i].time_us;
        time_us += job->rows[i].time_us;
    }
    job_set_metric(job, "step_us", steps_ps / (double)executor->steps_done / (double)PS_PER_US);
    job_set_metric(job, "communication_share", (steps_ps - computing_ps) / steps_ps);
    job_set_metric(job, "busbw_gbs", bus_bytes / time_us);
}

static void stop(struct job *job)
{
    const struct graph_job *graph = job->state;

    if (!graph)
        return;
    graph_job_measure(job);
    job_set_metric(job, "steps", (double)graph->executor.steps_done);
    if (graph->executor.steps_done > 0)
        measure_steps(job, &graph->executor);
    graph_job_close(job);
}

static uint64_t laps(const struct job *job)
{
    return ((const struct graph_job *)job->state)->executor.steps_done;
}

static const struct training_settings defaults = {.graph = GRAPH_DEFAULTS};

const struct job_kind training_job_kind = {
    .name = "training",
    .ends = JOB_ON_NODES,
    .uses_gpus = true,
    .keys = keys,
    JOB_DEFAULTS(defaults),
    .metrics = (const char *const[]){"gbps", "bytes", "ranks", "steps", "step_us", "communication_share",
                                     "busbw_gbs", NULL},
    .check = check,
    .describe = graph_job_traffic,
    .start = start,
    .stop = stop,
    .progress = graph_job_progress,
    .moved_bytes = graph_job_moved_bytes,
    .laps = laps,
    .assumed = graph_job_assumed,
};
