/* Turns the progress of flows into port counters, by way of a tally on each pipe. */
#ifndef FABRIC_MODEL_FLOW_ACCOUNTS_H
#define FABRIC_MODEL_FLOW_ACCOUNTS_H

#include "fabric-model/flow/state.h"

/* Adds to their pipes what a leader and its members have sent since they were last counted. */
void accounts_count_flows(struct flow_engine *engine, uint32_t leader);
/* Counts one packet and its answer as far as the flow's hops go, for the errors that they meet. */
void accounts_count_failed_try(struct flow_engine *engine, uint32_t flow);
/* Counts them at the flow's sender. */
void accounts_count_timeouts(struct flow_engine *engine, uint32_t flow, uint64_t timeouts);
/* From now on the pipe waits for credit this part of the time. */
void accounts_set_waiting(struct flow_engine *engine, struct pipe *pipe, double waiting);
void accounts_update_counters(struct flow_engine *engine);
bool accounts_peek(const struct flow_engine *engine, struct port_reading *readings);

#endif
