/* Jobs that run one collective at a size or a sweep of sizes, as nccl-tests does: `count` times at each. */
#include <string.h>

#include "fabric-model/jobs/graph.h"

struct sweep_settings {
    struct graph_settings graph;
    struct size_range size;
    uint32_t factor; /* 0 unless it is set */
    uint32_t root;
};

enum {
    DEFAULT_FACTOR = 2,
    MOST_FACTOR = 1024,
};

/* A collective without a root takes all but the first. */
static const struct key_spec keys[] = {
    ROOT_KEY(struct sweep_settings),
    {"size", KEY_SIZE_RANGE, KEY_FIELD(struct sweep_settings, size), .least = 1, .most = JOB_MOST_BYTES,
     .required = true, .description = "As nccl-tests means it, or a range such as 1KiB..1GiB."},
    {"factor", KEY_COUNT, KEY_FIELD(struct sweep_settings, factor), .least = 2, .most = MOST_FACTOR,
     .description = "From one size of a range to the next."},
    GRAPH_KEYS("Operations at each size."),
    {0},
};

static enum collective collective_of(const struct job_spec *spec)
{
    enum collective collective = 0;

    while (strcmp(collective_names[collective], spec->kind->name) != 0)
        collective++;
    return collective;
}

static struct collective_call first_call(const struct job_spec *spec)
{
    const struct sweep_settings *settings = spec->settings;

    return (struct collective_call){collective_of(spec), settings->graph.algorithm,
                                    settings->size.first_bytes, .root = settings->root};
}

static bool check(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    const struct sweep_settings *settings = spec->settings;
    const struct collective_call call = first_call(spec);

    if (settings->factor && !settings->size.last_bytes)
        return error_set(error, ERROR_INPUT, "\"factor\" needs a range of sizes, such as size: 8..8GiB");
    return graph_job_check(spec, fabric, error) && graph_job_check_root(spec, fabric, &call, error);
}

static struct job_traffic describe(const struct job_spec *spec, const struct fabric *fabric)
{
    struct job_traffic traffic = graph_job_traffic(spec, fabric);

    if (collective_of(spec) == COLLECTIVE_ALLTOALL)
        traffic.pattern = PATTERN_ALL_TO_ALL;
    else if (collective_of(spec) == COLLECTIVE_SENDRECV)
        traffic.rails = 1;
    else if (collective_is_sends(collective_of(spec)))
        traffic.pattern = PATTERN_UNKNOWN;
    return traffic;
}

static void start(struct job *job)
{
    const struct sweep_settings *settings = job->spec->settings;
    const uint64_t factor = settings->factor ? settings->factor : DEFAULT_FACTOR;
    struct workload *workload = graph_job_open(job);
    struct task task = {
        .kind = TASK_COLLECTIVE, .runs = settings->graph.count, .call = first_call(job->spec)};

    if (!workload)
        return;
    for (uint32_t last = workload_add_task(workload, task, NO_INDEX);
         task.call.size_bytes <= settings->size.last_bytes / factor;) {
        task.call.size_bytes *= factor;
        last = workload_add_task(workload, task, last);
    }
    graph_job_run(job, 1);
}

static uint64_t laps(const struct job *job)
{
    const struct graph_job *graph = job->state;
    uint64_t calls = 0;

    for (uint32_t i = 0; i < graph->workload.task_count; i++)
        calls += graph->executor.records[i].runs;
    return calls;
}

/* The figures are those of the largest size that finished. */
static void stop(struct job *job)
{
    if (!job->state)
        return;
    graph_job_measure(job);
    job->main_row = job->row_count ? &job->rows[job->row_count - 1] : NULL;

    const struct collective_row last = job->main_row ? *job->main_row : (struct collective_row){0};

    job_set_metric(job, "operation_us", last.time_us);
    job_set_metric(job, "algbw_gbs", last.algbw_gbs);
    job_set_metric(job, "busbw_gbs", last.busbw_gbs);
    graph_job_close(job);
}

static const struct sweep_settings defaults = {.graph = GRAPH_DEFAULTS};
static const char *const metrics[] = {"gbps",      "bytes",     "ranks", "operation_us",
                                      "algbw_gbs", "busbw_gbs", NULL};

#define SWEEP_KIND(kind_name, has_root)                                                                      \
    {                                                                                                        \
        .name = (kind_name), .ends = JOB_ON_NODES, .keys = &keys[(has_root) ? 0 : 1],                        \
        JOB_DEFAULTS(defaults), .metrics = metrics, .check = check, .describe = describe, .start = start,    \
        .stop = stop, .laps = laps, .progress = graph_job_progress, .moved_bytes = graph_job_moved_bytes,    \
        .assumed = graph_job_assumed, .uses_gpus = true,                                                     \
    }

const struct job_kind all_reduce_job_kind = SWEEP_KIND("all_reduce", false);
const struct job_kind all_gather_job_kind = SWEEP_KIND("all_gather", false);
const struct job_kind reduce_scatter_job_kind = SWEEP_KIND("reduce_scatter", false);
const struct job_kind alltoall_job_kind = SWEEP_KIND("alltoall", false);
const struct job_kind broadcast_job_kind = SWEEP_KIND("broadcast", true);
const struct job_kind sendrecv_job_kind = SWEEP_KIND("sendrecv", false);
const struct job_kind reduce_job_kind = SWEEP_KIND("reduce", true);
const struct job_kind gather_job_kind = SWEEP_KIND("gather", true);
const struct job_kind scatter_job_kind = SWEEP_KIND("scatter", true);
