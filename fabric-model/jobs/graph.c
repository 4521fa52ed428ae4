#include "fabric-model/jobs/graph.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/collectives/algorithms.h"
#include "fabric-model/jobs/traffic.h"
#include "fabric-model/simulation/simulation.h"
#include "fabric-model/topology/planes.h"

enum {
    MOST_REPEATS = 1000000,
    TREE_EDGES_PER_NIC = 4,
};

static uint32_t most_gpus(const struct job_spec *spec, const struct fabric *fabric)
{
    const struct graph_settings *settings = spec->settings;

    return settings->gpus_per_node ? settings->gpus_per_node : fabric->hardware.gpu.per_node;
}

static uint32_t gpus_on(const struct job_spec *spec, const struct fabric *fabric, uint32_t node)
{
    const struct graph_settings *settings = spec->settings;

    return settings->gpus_per_node ? settings->gpus_per_node
                                   : MIN(fabric->hardware.gpu.per_node, fabric->nodes[node].nic_count);
}

uint32_t graph_job_gpus(const struct job_spec *spec, const struct fabric *fabric, struct gpu *gpus)
{
    uint32_t ranks = 0;

    for (uint32_t i = 0; i < traffic_node_count(spec, fabric); i++) {
        const uint32_t node = traffic_node(spec, i);
        const uint32_t count = gpus_on(spec, fabric, node);

        for (uint32_t index = 0; gpus && index < count; index++)
            gpus[ranks + index] = (struct gpu){.node = node, .index = index};
        ranks += count;
    }
    return ranks;
}

bool graph_job_check_root(const struct job_spec *spec, const struct fabric *fabric,
                          const struct collective_call *call, struct error *error)
{
    const uint32_t ranks = graph_job_gpus(spec, fabric, NULL);

    if (call->root == 0)
        return true;
    if (!collective_has_root(call->collective))
        return error_set(error, ERROR_INPUT, "%s has no \"root\"", collective_names[call->collective]);
    return call->root < ranks ||
           error_set(error, ERROR_INPUT, "\"root\" is %u, but the job's ranks are 0 to %u", call->root,
                     ranks - 1);
}

bool graph_job_check(const struct job_spec *spec, const struct fabric *fabric, struct error *error)
{
    const struct graph_settings *settings = spec->settings;
    const uint32_t nodes = traffic_node_count(spec, fabric);

    if (nodes == 0)
        return error_set(error, ERROR_INPUT, "a collective needs at least one node");
    if (settings->qps > NCCL_MOST_QPS)
        return error_set(error, ERROR_INPUT,
                         "NCCL has at most %d queue pairs for a connection; lower \"qps\"", NCCL_MOST_QPS);
    if (settings->count > MOST_REPEATS)
        return error_set(error, ERROR_INPUT, "\"count\" passes the limit of %d for collectives",
                         MOST_REPEATS);
    if ((double)nodes * most_gpus(spec, fabric) * TREE_EDGES_PER_NIC * settings->qps > TRAFFIC_MOST_FLOWS)
        return error_set(error, ERROR_INPUT,
                         "%u nodes with %u queue pairs a connection pass the limit of %.0f in a job", nodes,
                         settings->qps, TRAFFIC_MOST_FLOWS);
    return true;
}

struct job_traffic graph_job_traffic(const struct job_spec *spec, const struct fabric *fabric)
{
    return (struct job_traffic){.pattern = PATTERN_RING, .rails = most_gpus(spec, fabric)};
}

void graph_job_note_gpus(struct job *job)
{
    const struct fabric *fabric = job->simulation->fabric;
    const struct hardware *hardware = fabric_node_hardware(fabric, traffic_node(job->spec, 0));

    job->gpu = hardware->gpu;
    for (uint32_t i = 0; !job->unlike.exists && i < traffic_node_count(job->spec, fabric); i++) {
        const uint32_t node = traffic_node(job->spec, i);
        const struct instance_gpus gpus = fabric->nodes[node].instance;

        job->unlike.exists = gpus.model ? gpus.count < gpus_on(job->spec, fabric, node) ||
                                              !hardware_is_model(hardware, gpus.model)
                                        : hardware != &fabric->hardware;
        job->unlike.node = node;
        job->unlike.gpus = gpus;
    }
}

static void write_unlike_gpus(const struct job *job, struct text *lines)
{
    const struct fabric *fabric = job->simulation->fabric;
    const struct instance_gpus gpus = job->unlike.gpus;

    text_print(lines, "Its figures are those of %u x %s a node, but %s has ",
               gpus_on(job->spec, fabric, job->unlike.node), job->gpu.name,
               fabric->nodes[job->unlike.node].name);
    if (!gpus.model)
        text_print(lines, "the fabric's %s.\n", fabric->hardware.gpu.name);
    else if (gpus.count == 0)
        text_print(lines, "an instance without GPUs.\n");
    else
        text_print(lines, "an instance with %u x %s.\n", gpus.count, gpus.model);
}

struct workload *graph_job_open(struct job *job)
{
    graph_job_note_gpus(job);

    const struct fabric *fabric = job->simulation->fabric;
    const struct job_spec *spec = job->spec;
    const uint32_t most = most_gpus(spec, fabric);
    struct gpu *gpus = calloc((size_t)traffic_node_count(spec, fabric) * most, sizeof *gpus);
    struct graph_job *graph = job->state = gpus ? calloc(1, sizeof *graph) : NULL;
    const uint32_t ranks = graph_job_gpus(spec, fabric, gpus);
    const bool ok = graph && workload_add_group(&graph->workload, fabric, gpus, ranks) != NO_INDEX;

    free(gpus);
    if (!ok)
        traffic_out_of_memory(job);
    return ok ? &graph->workload : NULL;
}

/* False, with the job finished, when some NIC cannot reach the next node. */
static bool connects(struct job *job, const struct communicator *group)
{
    for (uint32_t i = 0; group->node_count > 1 && i < group->node_count; i++) {
        for (uint32_t rail = 0; rail < group->members[i].rails; rail++) {
            const uint32_t to_nic = communicator_nic(group, (i + 1) % group->node_count, rail);

            if (!traffic_reaches(
                    job, fabric_nic_toward(job->simulation->fabric, communicator_nic(group, i, rail), to_nic),
                    to_nic))
                return false;
        }
    }
    return true;
}

static void ended(void *context, const struct edge *failed)
{
    if (failed)
        traffic_retry_exceeded(context, failed->from_nic, failed->to_nic);
    else
        job_finish(context, JOB_OK, NULL);
}

void graph_job_run(struct job *job, uint64_t steps)
{
    struct graph_job *graph = job->state;
    const struct graph_settings *settings = job->spec->settings;

    graph->executor = (struct executor){
        .workload = &graph->workload,
        .steps = steps,
        .qps = settings->qps,
        .sender = {job->simulation->engine, traffic_flow_spec(job), random_next(&job->random),
                   settings->method},
        .done = ended,
        .context = job,
    };
    for (uint32_t i = 0; i < graph->workload.task_count; i++) {
        const struct task *task = &graph->workload.tasks[i];

        /* A job without `nodes` was checked against the fabric as it will have grown. */
        if (task->kind == TASK_COLLECTIVE && task->call.root >= graph->workload.groups[task->group].ranks) {
            job_finish(job, JOB_UNREACHABLE, "its root is on a node that the fabric has not grown to yet");
            return;
        }
    }
    job->rows = calloc(graph->workload.task_count + (size_t)1, sizeof *job->rows);
    if (!job->rows)
        traffic_out_of_memory(job);
    else if (connects(job, &graph->workload.groups[0]))
        executor_start(&graph->executor);
}

double graph_job_progress(const struct job *job)
{
    return executor_progress(&((const struct graph_job *)job->state)->executor);
}

double graph_job_moved_bytes(const struct job *job)
{
    return executor_moved_bytes(&((const struct graph_job *)job->state)->executor);
}

static struct collective_row row_of(const struct task *task, const struct task_record *record, uint32_t ranks)
{
    const double time_us = (double)record->total_ps / (double)record->runs / (double)PS_PER_US;
    const double algbw_gbs = (double)task->call.size_bytes / time_us / 1e3;

    return (struct collective_row){
        .collective = task->call.collective,
        .asked_for = task->call.algorithm,
        .algorithm = operation_algorithm(&(struct operation){.algorithm = record->algorithm})->name,
        .protocol = protocol_names[record->protocol],
        .size_bytes = task->call.size_bytes,
        .root = task->call.root,
        .time_us = time_us,
        .algbw_gbs = algbw_gbs,
        .busbw_gbs = algbw_gbs * collective_bus_factor(task->call.collective, ranks),
    };
}

void graph_job_measure(struct job *job)
{
    const struct graph_job *graph = job->state;
    const struct workload *workload = &graph->workload;
    const struct task_record *records = graph->executor.records;
    const double bytes = graph_job_moved_bytes(job);

    for (uint32_t i = 0; records && i < workload->task_count; i++) {
        const struct task *task = &workload->tasks[i];

        if (task->kind == TASK_COLLECTIVE && records[i].runs > 0)
            job->rows[job->row_count++] = row_of(task, &records[i], workload->groups[task->group].ranks);
    }
    job_set_metric(job, "gbps", traffic_gbps(bytes, job->finished_ps - job->started_ps));
    job_set_metric(job, "bytes", bytes);
    job_set_metric(job, "ranks", workload->group_count ? workload->groups[0].ranks : 0);
}

void graph_job_assumed(const struct job *job, struct text *lines)
{
    const struct fabric *fabric = job->simulation->fabric;
    bool said[COLLECTIVE_COUNT][ALGORITHM_P2P] = {0};

    if (job->unlike.exists)
        write_unlike_gpus(job, lines);
    if (most_gpus(job->spec, fabric) > fabric->hardware.gpu.per_node)
        text_print(lines,
                   "It has %u GPUs a node, but the hardware has %u. The others are taken to exist, and to "
                   "share NVLink with no other job.\n",
                   most_gpus(job->spec, fabric), fabric->hardware.gpu.per_node);
    for (uint32_t i = 0; i < job->row_count; i++) {
        const struct collective_row *row = &job->rows[i];

        if (row->asked_for == ALGORITHM_AUTO || said[row->collective][row->asked_for] ||
            strcmp(algorithm_choices[row->asked_for], row->algorithm) == 0)
            continue;
        said[row->collective][row->asked_for] = true;
        text_print(
            lines,
            "It asked for the algorithm %s, which %s does not have on these GPUs, so it ran as auto.\n",
            algorithm_choices[row->asked_for], collective_names[row->collective]);
    }
}

void graph_job_close(struct job *job)
{
    struct graph_job *graph = job->state;

    executor_free(&graph->executor);
    workload_free(&graph->workload);
    free(graph);
}
