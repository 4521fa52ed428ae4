/* Sends a plan's pipeline chunk by chunk, each when those that it depends on have arrived. */
#ifndef FABRIC_MODEL_ENGINE_PLAN_CHUNKS_H
#define FABRIC_MODEL_ENGINE_PLAN_CHUNKS_H

#include "fabric-model/engine/plan_state.h"

/* Each edge has already sent this many bytes. */
void chunks_start(struct plan_runner *runner, const struct pipeline *pipeline, uint64_t sent_bytes);
/* A fluid takes several at a time, unless that would starve a ring or lengthen the filling of a chain. */
uint64_t chunks_per_post(const struct plan_runner *runner, const struct pipeline *pipeline);
/* An edge's oldest post has arrived. True when it was its last. */
bool chunks_delivered(struct plan_runner *runner, uint32_t index);

#endif
