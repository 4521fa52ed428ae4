/*
 * Whether NCCL can connect a layout's ranks across planes. PXN relays only through a rank of the same
 * communicator (ncclTopoGetNetDev in NCCL's graph/search.cc), and each group of each kind of parallelism is a
 * communicator of its own. With no such rank a GPU sends by its own NIC, from which no route leads there.
 */
#ifndef FABRIC_MODEL_LLM_RELAYS_H
#define FABRIC_MODEL_LLM_RELAYS_H

#include "fabric-model/llm/calls.h"

/* Each gives the NICs of the first connection that lacks its relay, or is false. */
bool relays_missing_in_collectives(const struct stage_calls *calls, struct edge *edge);
/* Of pp and cp. `gpus` are the whole job's. */
bool relays_missing_in_sends(const struct layout *layout, const struct fabric *fabric, const struct gpu *gpus,
                             struct edge *edge);

#endif
