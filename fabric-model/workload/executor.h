/*
 * Runs a workload on an engine. It plans each operation as it starts, for the fabric as it is then, and keeps
 * the time that each task took. Running out of memory is told to the timeline.
 */
#ifndef FABRIC_MODEL_WORKLOAD_EXECUTOR_H
#define FABRIC_MODEL_WORKLOAD_EXECUTOR_H

#include "fabric-model/engine/plan_runner.h"
#include "fabric-model/workload/workload.h"

struct task_record {
    uint64_t runs; /* that have ended, over all steps */
    uint64_t total_ps;
    uint64_t steps_ps;        /* the part of that in steps that have ended */
    enum algorithm algorithm; /* of a collective's last run */
    enum protocol protocol;

    uint64_t started_ps;
    uint32_t waits_for;
};

/* The caller sets the members up to `context`, and zeroes the rest. */
struct executor {
    struct workload *workload;
    uint64_t steps; /* runs of the whole graph, one after another */
    uint32_t qps;   /* for each connection */
    struct plan_sender sender;
    /* Called once: with NULL at the end, or with an edge that gave up. It may free the executor. */
    void (*done)(void *context, const struct edge *failed);
    void *context;

    struct task_record *records; /* by task */
    uint64_t steps_done, last_step_ended_ps;
    uint32_t unfinished; /* tasks of this step */
    uint32_t computing;
    double payload_bytes; /* that the rounds which have ended put on the fabric */
    struct active_operation *operations, *spare_operations;
};

void executor_start(struct executor *executor);
/* From 0 to 1. */
double executor_progress(const struct executor *executor);
/* The payload that has crossed the fabric so far. */
double executor_moved_bytes(const struct executor *executor);
/* Stops what still runs. Zero is a valid executor to free. */
void executor_free(struct executor *executor);

#endif
