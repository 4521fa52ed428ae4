/*
 * Adaptive routing's detours. A flow starts with its packets dealt in turn. Where that fills a pipe, it moves
 * them towards its less loaded strands. The shares are always those of real paths, so rates that are solved
 * from them can be carried, whether or not the shares are the best.
 */
#ifndef FABRIC_MODEL_FLOW_BALANCE_H
#define FABRIC_MODEL_FLOW_BALANCE_H

#include "fabric-model/flow/state.h"

/* Moves the shares of the flows in the solver, for the rates that they have there. True if any moved. */
bool balance_shares(struct flow_engine *engine);

#endif
