/* Shares the pipes among flows that are marked joined, by progressive filling in place of the solver. */
#ifndef FABRIC_MODEL_FLOW_JOINED_H
#define FABRIC_MODEL_FLOW_JOINED_H

#include "fabric-model/flow/state.h"

/* False unless the changes reach only a few joined groups, on one lane, with too many hops for the solver. */
bool joined_load(struct flow_engine *engine);
/* Gives the groups that were loaded their rates. */
void joined_apply(struct flow_engine *engine);

#endif
