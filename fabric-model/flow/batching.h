/*
 * Decides when rates are solved again. Once the solver has used up an allowance that grows with the traffic,
 * changes are gathered for between a hundredth and a tenth of a flow's life, which bounds both the cost and
 * the error. A brief flow among many longer ones would still cost a whole solve, so it waits for enough other
 * changes to pay for one, or for a tenth of their mean life. Flows that are marked coarse always get the
 * longest batches, and few passes. Only what has already been sent counts.
 */
#ifndef FABRIC_MODEL_FLOW_BATCHING_H
#define FABRIC_MODEL_FLOW_BATCHING_H

#include <stdbool.h>
#include <stdint.h>

struct flow_engine;

/* Zero is how it starts. */
struct batching {
    double typical_life_ps;          /* of the flows in the last solve */
    double mean_life_ps;             /* of the flows that have lately come or gone */
    uint64_t changes;                /* since the last solve */
    uint64_t last_work, work_before; /* the solver's: in the last solve, and up to its end */
    double coarse_life_ps; /* the longest typical life in coarse solves since a flow last came, or 0 */
    uint64_t hops;         /* of all flows that have been sent */
};

/* A leader with so many hops has begun to send. */
void batching_note_flow(struct flow_engine *engine, uint32_t leader, uint32_t hops);
/* A flow that lasts about this long has come or gone, and rates must change. Sets solve_at_ps. */
void batching_ask_for_solve(struct flow_engine *engine, double life_ps);
uint32_t batching_most_passes(const struct flow_engine *engine);
/* The solver holds the problem whose rates have just been applied. */
void batching_note_solve(struct flow_engine *engine);

#endif
