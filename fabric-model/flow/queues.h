/*
 * The standing queues that follow from a solution. A queue holds no more than its flows have in flight: their
 * windows, or their whole bursts if those are smaller. One that cannot fill its buffer holds no lane back,
 * and so has no victims. A burst waits behind what other flows have in a queue; the time for its own bytes is
 * in its rate.
 */
#ifndef FABRIC_MODEL_FLOW_QUEUES_H
#define FABRIC_MODEL_FLOW_QUEUES_H

#include "fabric-model/flow/state.h"

/* Marks the pipes on which the solver's flows queue, and fills the queues from the receivers back. */
void queues_fill(struct flow_engine *engine);
/* Marks the hops whose queues hold all that they are offered. True if there are new ones: solve again. */
bool queues_absorb(struct flow_engine *engine);
/* For a burst that starts now, on the hops that the flow has. */
double queues_wait_ps(const struct flow_engine *engine, const struct fluid_flow *flow);

#endif
