/*
 * Between planes, GPUs send as NCCL's PXN does: over NVLink to the GPU beside the NIC on the destination's
 * rail, and from that NIC onward. The two legs overlap, chunk by chunk.
 */
#ifndef FABRIC_MODEL_COLLECTIVES_PXN_H
#define FABRIC_MODEL_COLLECTIVES_PXN_H

#include "fabric-model/engine/plan.h"
#include "fabric-model/topology/fabric.h"

/* Moves each edge that would cross planes to the NIC that can send it. */
void plan_relay_across_planes(struct plan *plan, const struct fabric *fabric);

#endif
