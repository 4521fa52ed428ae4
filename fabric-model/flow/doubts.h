/* Notes on a job where a steady rate is a poor guide to what packets would do. */
#ifndef FABRIC_MODEL_FLOW_DOUBTS_H
#define FABRIC_MODEL_FLOW_DOUBTS_H

#include "fabric-model/flow/pace.h"

/* For a flow that starts to send over such a path. */
void doubts_note_start(struct flow_engine *engine, struct fluid_flow *flow, const struct path_quality *path);
void doubts_note_timeouts(const struct fluid_flow *leader, double mean_timeouts);
/* For the flows in the solver, once the queues are filled. */
void doubts_note_solve(struct flow_engine *engine);

#endif
