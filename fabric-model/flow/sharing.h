/*
 * Keeps the rates of flows right as they come and go, solving no more of the fabric than a change can reach.
 *
 * A change spreads only through pipes that are asked for more than they have, or are held back. A flow that
 * meets none runs at its cap with no solve at all. When a solve comes is for batching.h to say.
 */
#ifndef FABRIC_MODEL_FLOW_SHARING_H
#define FABRIC_MODEL_FLOW_SHARING_H

#include "fabric-model/flow/state.h"

void sharing_start(struct flow_engine *engine);
void sharing_follow_settings(struct flow_engine *engine);
void sharing_stop(struct flow_engine *engine);

/* Appends to a flow's hops, after the hop `last` (NO_INDEX at first). Returns the new hop. */
uint32_t sharing_add_hop(struct flow_engine *engine, uint32_t last, struct hop added);
/* The same for its acknowledgements, which take no share of the pipe. */
uint32_t sharing_add_ack_hop(struct flow_engine *engine, uint32_t flow, uint32_t last, uint32_t pipe);
/* Frees the hops of a leader and its members that have not joined, or have left. */
void sharing_drop_hops(struct flow_engine *engine, uint32_t leader);

/* A leader with hops and a cap begins to share its pipes. Its deadline is then the end of its burst. */
void sharing_join(struct flow_engine *engine, uint32_t leader);
void sharing_leave(struct flow_engine *engine, uint32_t leader);

/* Call at solve_at_ps. */
void sharing_solve(struct flow_engine *engine);
/* Asserts that no pipe carries more than its capacity, and no flow exceeds its cap. It visits every hop. */
void sharing_audit(const struct flow_engine *engine);

/* For those who find rates. A constraint is asked for more than it has, or is held back. */
bool sharing_is_constraint(const struct pipe *pipe);
/* Adds the pipe's flows to those that the changes reach, and releases it. */
void sharing_search_pipe(struct flow_engine *engine, struct pipe *pipe);
/* It is no longer held back. */
void sharing_release_pipe(struct flow_engine *engine, struct pipe *pipe);
void sharing_set_rate(struct flow_engine *engine, uint32_t leader, double rate);

#endif
