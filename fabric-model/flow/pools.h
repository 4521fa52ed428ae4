/*
 * Finds the links that adaptive routing uses alike, which can be one pipe.
 *
 * Every switch with NICs is a class of its own. Two other switches are of one class when they have equally
 * many links of each kind to each class, where a link's kind is its rate, delay, loss and state. This is
 * colour refinement. Traffic that is spread evenly over a class then leaves it evenly, so a pool is the links
 * of one kind from one class to another. On a sound fat tree that is all the links up out of a leaf or a POD,
 * or down into it; a fault splits off the switches whose paths it changes.
 */
#ifndef FABRIC_MODEL_FLOW_POOLS_H
#define FABRIC_MODEL_FLOW_POOLS_H

#include "fabric-model/flow/state.h"

/* Sets the pipe of each port between switches to the first port of its pool. False when memory runs out. */
bool pools_find(struct flow_engine *engine);

#endif
