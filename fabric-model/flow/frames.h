/*
 * Real frames in the flow engine. A NIC sends its frames one after another, each as a datagram: a flow of one
 * packet that shares the links like any other, and that nothing acknowledges or repeats.
 */
#ifndef FABRIC_MODEL_FLOW_FRAMES_H
#define FABRIC_MODEL_FLOW_FRAMES_H

#include "fabric-model/flow/state.h"

/* False when memory runs out. */
bool frames_send(struct flow_engine *engine, const struct frame *frame);
/* Drops the frames that are still on their way. */
void frames_destroy(struct flow_engine *engine);

#endif
