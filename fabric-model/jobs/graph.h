/* What the kinds of job that run a workload graph over NCCL share. Their state is a struct graph_job. */
#ifndef FABRIC_MODEL_JOBS_GRAPH_H
#define FABRIC_MODEL_JOBS_GRAPH_H

#include "fabric-model/jobs/job.h"
#include "fabric-model/workload/executor.h"

/* The first member of such a kind's settings. */
struct graph_settings {
    uint32_t gpus_per_node; /* 0 for one for each NIC, as far as the hardware has GPUs */
    enum algorithm algorithm;
    uint32_t count;
    uint32_t qps;
    enum plan_method method;
};

#define GRAPH_DEFAULTS                                                                                       \
    {                                                                                                        \
        .count = 1, .qps = 1                                                                                 \
    }

#define ALGORITHM_KEY(type)                                                                                  \
    {                                                                                                        \
        "algorithm", KEY_CHOICE, KEY_FIELD(type, algorithm),                                                 \
            .choices = algorithm_choices, .noun = "algorithm",                                               \
            .description = "NCCL's algorithm; by default the fastest."                                       \
    }

#define ROOT_KEY(type)                                                                                       \
    {                                                                                                        \
        "root", KEY_COUNT, KEY_FIELD(type, root),                                                            \
            .most = UINT32_MAX,                                                                              \
            .description = "The rank that a broadcast or scatter starts at, or a reduce or gather ends at."  \
    }

/* `counted` describes the key `count`, and `sampled` the key `method`. */
#define RANK_KEYS(counted, sampled)                                                                          \
    {"count",    KEY_COUNT,          KEY_FIELD(struct graph_settings, count),                                \
     .least = 1, .most = UINT32_MAX, .description = (counted)},                                              \
        {"qps",                                                                                              \
         KEY_COUNT,                                                                                          \
         KEY_FIELD(struct graph_settings, qps),                                                              \
         .least = 1,                                                                                         \
         .most = JOB_MOST_QPS,                                                                               \
         .description = "Queue pairs for each connection."},                                                 \
        {"gpus_per_node",                                                                                    \
         KEY_COUNT,                                                                                          \
         KEY_FIELD(struct graph_settings, gpus_per_node),                                                    \
         .least = 1,                                                                                         \
         .most = MAX_GPUS_PER_NODE,                                                                          \
         .description = "Ranks on each node."},                                                              \
    {                                                                                                        \
        "method", KEY_CHOICE, KEY_FIELD(struct graph_settings, method),                                      \
            .choices = plan_method_names, .noun = "method", .description = (sampled)                         \
    }

#define GRAPH_KEYS(counted)                                                                                  \
    RANK_KEYS(counted, "Whether the flow engine may sample the rounds of an all-to-all."),                   \
        ALGORITHM_KEY(struct graph_settings)

struct graph_job {
    struct workload workload; /* its group 0 is all the job's GPUs */
    struct executor executor;
};

/* Counts the job's ranks and, unless `gpus` is NULL, lists them. */
uint32_t graph_job_gpus(const struct job_spec *spec, const struct fabric *fabric, struct gpu *gpus);
/* Gives the job its state. NULL, with the job finished, when memory runs out. */
struct workload *graph_job_open(struct job *job);
/* Runs the workload so many times, and finishes the job. */
void graph_job_run(struct job *job, uint64_t steps);
/* Gives the job a row for each collective that has ended, and the metrics gbps, bytes and ranks. */
void graph_job_measure(struct job *job);
void graph_job_close(struct job *job);

/* Refuses a root that is none of the job's ranks, or that the collective has no use for. */
bool graph_job_check_root(const struct job_spec *spec, const struct fabric *fabric,
                          const struct collective_call *call, struct error *error);

/* For struct job_kind. The traffic is taken to be a ring on each rail. */
/* Notes, as it starts, the GPUs of its first node, and any node that has others. */
void graph_job_note_gpus(struct job *job);
bool graph_job_check(const struct job_spec *spec, const struct fabric *fabric, struct error *error);
struct job_traffic graph_job_traffic(const struct job_spec *spec, const struct fabric *fabric);
double graph_job_progress(const struct job *job);
double graph_job_moved_bytes(const struct job *job);
void graph_job_assumed(const struct job *job, struct text *lines);

#endif
