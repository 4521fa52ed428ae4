/* A job: what was asked for, the kind that runs it, and what came of it. */
#ifndef FABRIC_MODEL_JOBS_JOB_H
#define FABRIC_MODEL_JOBS_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/error.h"
#include "fabric-model/base/keys.h"
#include "fabric-model/base/random.h"
#include "fabric-model/base/text.h"
#include "fabric-model/collectives/collective.h"
#include "fabric-model/engine/assumptions.h"
#include "fabric-model/engine/nic.h"
#include "fabric-model/engine/wire.h"
#include "fabric-model/llm/span.h"
#include "fabric-model/topology/fabric.h"

enum job_status {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_OK,
    JOB_UNREACHABLE,
    JOB_RETRY_EXCEEDED,
    JOB_TIMEOUT,
    JOB_FAILED,
};

#define JOB_MOST_BYTES (UINT64_C(1) << 50)

enum {
    JOB_MOST_QPS = 1024,
};

/* What every job has. */
struct job_spec {
    char *name;
    const struct job_kind *kind;
    uint64_t start_ps;       /* from when it is added or, with `after`, from when the last of those ends */
    struct index_list after; /* positions among the jobs added with it; no cycles */
    uint64_t timeout_ps;     /* from its start; 0 for none */
    uint32_t stream;         /* of chance, from 1; 0 for its place among all the jobs added */
    uint8_t sl;
    uint32_t mtu_bytes; /* 0 for the fabric's */
    struct retry_policy retry;

    struct index_list from, to; /* NICs */
    struct index_list nodes;    /* empty means all */
    void *settings;             /* the kind's own, as its keys describe them */
};

/* The keys that say where a job runs. */
enum job_ends {
    JOB_BETWEEN_NICS, /* `from` and `to` */
    JOB_ON_NODES,     /* `nodes` and `placement` */
    JOB_ON_ONE_NODE,  /* `node`; such a job has no flows of its own, and so no `mtu` */
};

enum traffic_pattern {
    PATTERN_UNKNOWN,
    PATTERN_PAIRS,       /* between `from` and `to` */
    PATTERN_PERMUTATION, /* each node receives once on its first NIC, from a node that chance picks */
    PATTERN_RING,        /* each node to the next, on each rail */
    PATTERN_ALL_TO_ALL,
};

/* What a job's settings say of its traffic. It is all that a diagnosis knows of a kind. */
struct job_traffic {
    enum traffic_pattern pattern;
    bool forward, backward; /* between pairs: whether bulk data goes to `to`, and to `from` */
    uint32_t rails;         /* of a ring or an all-to-all */
    uint32_t stage_nodes;   /* of a pipeline: each run of so many nodes is a stage, and a ring of its own */
    bool waits_for_replies; /* so that queues in its way cost it dearly */

    /* Of a job that sends equal messages, as perftest does; otherwise zero. */
    enum verb verb;
    uint64_t message_bytes, message_count;
    uint32_t qps, depth;
};

enum {
    MAX_JOB_METRICS = 32
};

struct job_metric {
    /* Its key in the results, such as "gbps", or GROUP.KEY for a member of an object; a string constant. */
    const char *name;
    double value;
};

struct job {
    const struct job_spec *spec;
    struct simulation *simulation;
    struct random random; /* its own, so that it draws the same on every engine */
    enum job_status status;
    bool interrupted; /* it lost a path while the fabric grew */
    struct assumptions assumptions;
    uint64_t started_ps, finished_ps;
    struct job_metric metrics[MAX_JOB_METRICS];
    uint32_t metric_count;
    struct collective_row *rows; /* one for each size or call that has finished */
    uint32_t row_count;
    const struct collective_row *main_row; /* the one that its metrics are from, or NULL */
    struct step_span *spans;               /* the last step that finished, in one pipeline */
    uint32_t span_count;
    struct gpu_model gpu; /* what a job that uses GPUs was timed on */
    struct {
        bool exists; /* one of its nodes had other GPUs, or too few, when it started */
        uint32_t node;
        struct instance_gpus gpus;
    } unlike;
    struct text output; /* what a command printed */
    char reason[256];   /* why the status is not ok */
    void *state;        /* the kind's own */

    struct job_batch *batch;
    uint32_t unfinished_before; /* of the jobs it comes after */
};

struct job_kind {
    const char *name;
    enum job_ends ends;
    bool uses_gpus; /* through NCCL, from the first GPU of each of its nodes */
    /* Its own keys, from which scenarios are read and their schema is written. */
    const struct key_spec *keys;
    const void *defaults;
    size_t settings_bytes;
    /* The metrics it reports besides time_us, so that expectations can be checked before a run. */
    const char *const *metrics;
    /* Refuses what cannot run, before anything starts. May be NULL. */
    bool (*check)(const struct job_spec *spec, const struct fabric *fabric, struct error *error);
    /* May be NULL, when its traffic cannot be known. */
    struct job_traffic (*describe)(const struct job_spec *spec, const struct fabric *fabric);
    /* Leads to job_finish(), at once or later. */
    void (*start)(struct job *job);
    /* Called once for every started job, as it finishes for any reason: records metrics, frees its state. */
    void (*stop)(struct job *job);
    /* How much is done, from 0 to 1. May be NULL. */
    double (*progress)(const struct job *job);
    /* What its metric "bytes" would be if it stopped now. May be NULL. */
    double (*moved_bytes)(const struct job *job);
    /* How many laps a running job has ended: training steps, or calls of a collective. May be NULL. */
    uint64_t (*laps)(const struct job *job);
    /* Adds a line for each thing that a finished job took for granted. May be NULL. */
    void (*assumed)(const struct job *job, struct text *lines);
};

#define JOB_DEFAULTS(settings) .defaults = &(settings), .settings_bytes = sizeof(settings)

/* The modelled kinds, ending in NULL. Layers above add kinds of their own, such as `command`. */
extern const struct job_kind *const job_kinds[];

const char *job_status_name(enum job_status status);
/* Gives a zeroed spec its kind and that kind's defaults. False when memory runs out. */
bool job_spec_init(struct job_spec *spec, const struct job_kind *kind);
struct job_traffic job_spec_traffic(const struct job_spec *spec, const struct fabric *fabric);
void job_spec_free(struct job_spec *spec);
void job_set_metric(struct job *job, const char *name, double value);
/* The payload that has arrived so far; 0 for a kind that does not know. */
double job_moved_bytes(const struct job *job);
/* Does nothing to a job that has finished. `reason` may be NULL. */
void job_finish(struct job *job, enum job_status status, const char *reason);

/* Jobs that were added together and may depend on each other. */
struct job_batch {
    struct job *jobs;
    uint32_t count;
    uint32_t unfinished;
    struct index_list *followers; /* for each job, those that come after it */
};

/* Schedules the jobs from now on. The specs are borrowed. A job after one that did not end ok fails unrun. */
struct job_batch *job_batch_start(struct simulation *simulation, const struct job_spec *specs, uint32_t count,
                                  struct error *error);
/* From 0 to 1. */
double job_batch_progress(const struct job_batch *batch);
/* Stops what still runs. Destroy batches before their simulation. */
void job_batch_destroy(struct job_batch *batch);

#endif
