/* Sends a plan's pipelines and messages whole, with the bounds that their dependencies imply. */
#ifndef FABRIC_MODEL_ENGINE_PLAN_BURSTS_H
#define FABRIC_MODEL_ENGINE_PLAN_BURSTS_H

#include "fabric-model/engine/plan_state.h"

/*
 * Chunks follow each other no faster than the GPUs make them, than the window lets them over the longest
 * edge, or than a ring brings its lead round. A tree or chain also has to fill, along its longest path.
 * Returns the least time to send them all on the fabric as it is now, and sets the time to fill.
 */
uint64_t bursts_bound_pipeline(struct plan_runner *runner, const struct pipeline *pipeline);
void bursts_start_pipeline(struct plan_runner *runner, const struct pipeline *pipeline);
uint64_t bursts_message_bytes(const struct plan *plan, uint32_t index);
void bursts_start_message(struct plan_runner *runner, const struct pipeline *pipeline);
/*
 * Sends what is left of `rounds` of each message. Coupled flows carry equal bursts, so there is a group for
 * each size. A plan has few sizes.
 */
void bursts_start_joint_messages(struct plan_runner *runner, uint64_t shortest_ps);
/* The pace includes a round's latency, which the engine adds to the last. */
uint64_t bursts_repeats_shortest_ps(const struct plan_runner *runner);

#endif
