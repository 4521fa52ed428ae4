/*
 * What an operator can see of a fabric, which is all that a diagnosis is given. It holds its own copy of the
 * ports and nodes, without the cables' loss rates and delays or the hosts' slowdowns, and nothing in it leads
 * to a simulation or its events. The rest is borrowed, so use it before the fabric next changes.
 */
#ifndef FABRIC_MODEL_DIAGNOSIS_OBSERVATION_H
#define FABRIC_MODEL_DIAGNOSIS_OBSERVATION_H

#include "fabric-model/engine/counters.h"
#include "fabric-model/jobs/job.h"
#include "fabric-model/routing/routes.h"

/* A job's settings and nodes, and what it printed at its end. */
struct observed_job {
    const struct job_spec *spec;
    struct job_traffic traffic;
    enum job_status status;
    uint64_t started_ps, finished_ps;
    double bytes;                                      /* of payload that crossed the fabric */
    double gbps, slowest_flow_gbps, fastest_flow_gbps; /* 0 where its kind reports none */
};

/* Counters of a real port that the model has no use for. */
struct physical_errors {
    uint64_t recoveries;       /* LinkErrorRecoveryCounter: the link had to train again */
    uint64_t integrity_errors; /* LocalLinkIntegrityErrors: bursts of errors */
};

struct observation {
    struct fabric fabric;
    const struct routes *routes;          /* may be NULL */
    const struct port_counters *counters; /* each port's growth over the interval; may be NULL */
    const struct physical_errors
        *physical_errors; /* the same; NULL unless the counters are a real fabric's */
    /* The fabric has only some of the cables, so each is judged alone. A rate of 0 is not known. */
    bool is_partial;
    uint64_t interval_ps;
    uint64_t rate_divisor; /* links ran this many times slower than their rates say */
    struct observed_job *jobs;
    uint32_t job_count;
};

/* The topology alone; set `routes`, `counters` and `interval_ps` to show more. Close it after a failure too.
 */
bool observation_open(struct observation *observation, const struct fabric *fabric, struct error *error);
/* With the routes, the counters since time 0, and the jobs of `batch` unless it is NULL. */
bool observation_of_simulation(struct observation *observation, struct simulation *simulation,
                               const struct job_batch *batch, struct error *error);
void observation_close(struct observation *observation);

#endif
