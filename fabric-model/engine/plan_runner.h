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

/* Whether an engine that takes coupled flows may take shortcuts through many rounds of messages (sampling.h).
 */
enum plan_method {
    METHOD_AUTO, /* where the exact method would cost too much */
    METHOD_EXACT,
    METHOD_SAMPLED, /* at any size */
};

/* It ends in NULL. */
extern const char *const plan_method_names[];

/* How a plan is sent. The last is only for a plan of single messages. */
enum plan_detail {
    DETAIL_FULL,
    DETAIL_COARSE, /* their rates are solved roughly */
    DETAIL_JOINT,  /* coupled, so that the busiest link alone decides the time */
};

/* What the plans of one job or program have in common. */
struct plan_sender {
    struct engine *engine;
    struct flow_spec flow; /* the members that all its flows share */
    uint64_t seed;         /* of the queue pairs' numbers, which stay the same from one plan to the next */
    enum plan_method method;
    uint64_t posts; /* of chunks that the engine could have taken coupled */
};

/* The caller sets the first three and zeroes the rest. */
struct plan_runner {
    struct plan_sender *sender;
    /* `failed` is NULL, or the edge that gave up; the rest of the plan then runs until it is freed. */
    void (*done)(struct plan_runner *runner, const struct edge *failed);
    struct plan plan;

    /* Of the latest run, for the caller to read. */
    uint32_t rounds;
    bool repeating;
    struct {
        bool change, traffic, timeout;
    } met;

    enum plan_detail detail;
    uint64_t pace_ps;
    uint64_t timeouts_before; /* at its NICs */
    bool cut_due;
    uint32_t *flows; /* one for each edge, as far as they are open */
    struct edge_state *edges;
    struct junction *junctions;
    uint32_t flow_count, flow_capacity, edge_capacity, junction_capacity;
    uint32_t unfinished;
    uint32_t nvlink_flow;
    bool running, on_nvlink;
    double carried_bytes; /* by flows that have been replaced */
};

void plan_runner_start(struct plan_runner *runner, enum plan_detail detail);
/*
 * Sends a plan of single messages so many times more, as coupled flows that take at least `pace_ps` for each.
 * A change to the fabric ends them with the round that it falls in, and lowers `rounds`.
 */
void plan_runner_repeat(struct plan_runner *runner, uint32_t rounds, uint64_t pace_ps);
/* How much of `rounds` times plan_bytes() has arrived, while it runs. */
double plan_runner_delivered_bytes(const struct plan_runner *runner);
/* Stops what still runs. */
void plan_runner_free(struct plan_runner *runner);

#endif
