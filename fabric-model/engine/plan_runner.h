/*
 * Runs a plan on an engine, and decides how finely.
 *
 * The packet engine gets every chunk as it becomes ready. An engine that takes coupled flows gets each
 * pipeline once, with the bounds that its dependencies imply, so its cost does not grow with the size.
 *
 * Coupled edges cannot run ahead of a slow one until their windows fill, as real ones do, and that decides
 * what other traffic beside them gets. So from the moment that a pipeline meets such traffic it goes on chunk
 * by chunk, if its sender's allowance pays for that.
 */
#ifndef FABRIC_MODEL_ENGINE_PLAN_RUNNER_H
#define FABRIC_MODEL_ENGINE_PLAN_RUNNER_H

#include "fabric-model/engine/engine.h"
#include "fabric-model/engine/plan.h"

/* What the plans of one job or program have in common. */
struct plan_sender {
    struct engine *engine;
    struct flow_spec flow; /* the members that all its flows share */
    uint64_t seed;         /* of the queue pairs' numbers, which stay the same from one plan to the next */
    uint64_t posts;        /* of chunks that the engine could have taken coupled */
};

/* The caller sets the first three and zeroes the rest. */
struct plan_runner {
    struct plan_sender *sender;
    /* `failed` is NULL, or the edge that gave up; the rest of the plan then runs until it is freed. */
    void (*done)(struct plan_runner *runner, const struct edge *failed);
    struct plan plan;

    uint32_t *flows; /* one for each edge, as far as they are open */
    struct edge_state *edges;
    struct junction *junctions;
    uint32_t flow_count, flow_capacity, edge_capacity, junction_capacity;
    uint32_t unfinished;
    uint32_t nvlink_flow;
    bool running, on_nvlink;
    double carried_bytes; /* by flows that have been replaced */
};

void plan_runner_start(struct plan_runner *runner);
/* How much of plan_bytes() has arrived, while it runs. */
double plan_runner_delivered_bytes(const struct plan_runner *runner);
/* Stops what still runs. */
void plan_runner_free(struct plan_runner *runner);

#endif
