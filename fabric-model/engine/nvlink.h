/*
 * Traffic on NVLink, as a fluid under either engine. The switch never blocks, so only each GPU's own links
 * can be full. A transfer asks for the same share of each of its GPUs' links. Where the shares on one GPU add
 * up to more than the whole, every transfer there slows by that factor, on all its GPUs.
 */
#ifndef FABRIC_MODEL_ENGINE_NVLINK_H
#define FABRIC_MODEL_ENGINE_NVLINK_H

#include "fabric-model/base/array.h"
#include "fabric-model/base/pool.h"
#include "fabric-model/engine/timeline.h"

struct nvlink_transfer {
    const struct index_list *gpus; /* numbered across the fabric; borrowed until the transfer ends */
    uint64_t alone_ps;             /* its time with the links to itself */
    double share;                  /* of the links that it then fills, from 0 to 1 */
    timer_callback *done;
    void *context;
};

/* Zero, with the timeline set, is idle. */
struct nvlink {
    struct timeline *timeline;
    struct nvlink_port *ports; /* by GPU, as far as any has been used */
    uint32_t port_capacity;
    struct nvlink_flow *flows;
    struct pool flow_pool;
    uint64_t changes;
    uint32_t timers; /* some of which a later one has replaced */
};

/* NO_INDEX, and the timeline is told, when memory runs out. */
uint32_t nvlink_start(struct nvlink *nvlink, const struct nvlink_transfer *transfer);
/* Ends a transfer before its callback, which then never comes. */
void nvlink_cancel(struct nvlink *nvlink, uint32_t flow);
void nvlink_free(struct nvlink *nvlink);

#endif
