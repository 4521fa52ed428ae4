#include "fabric-model/engine/nvlink.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

struct nvlink_port {
    struct index_list flows;
    double demand; /* the sum of their shares */
};

struct nvlink_flow {
    struct nvlink_transfer transfer;
    double stretch; /* its time over its time alone, at present */
    uint64_t end_ps;
    uint64_t paced_in;   /* the change for which it was last paced */
    uint32_t generation; /* tells a timer whether it is the flow's latest */
};

static void finish(void *context, uint64_t generation_and_flow)
{
    struct nvlink *nvlink = context;
    const uint32_t index = (uint32_t)generation_and_flow;
    const struct nvlink_transfer transfer = nvlink->flows[index].transfer;

    nvlink->timers--;
    if (nvlink->flows[index].generation != generation_and_flow >> 32)
        return;
    nvlink_cancel(nvlink, index);
    transfer.done(transfer.context, 0);
}

static void end_after(struct nvlink *nvlink, uint32_t index, uint64_t left_ps)
{
    struct nvlink_flow *flow = &nvlink->flows[index];

    flow->end_ps = time_after(nvlink->timeline->now_ps, left_ps);
    nvlink->timers++;
    timeline_set(nvlink->timeline, left_ps, finish, nvlink, (uint64_t)++flow->generation << 32 | index);
}

static void pace(struct nvlink *nvlink, uint32_t index)
{
    struct nvlink_flow *flow = &nvlink->flows[index];
    const struct index_list *gpus = flow->transfer.gpus;
    double stretch = 1;

    if (flow->paced_in == nvlink->changes)
        return;
    flow->paced_in = nvlink->changes;
    for (uint32_t i = 0; i < gpus->count; i++)
        stretch = fmax(stretch, nvlink->ports[gpus->items[i]].demand);
    if (stretch == flow->stretch)
        return;
    end_after(nvlink, index,
              time_of_ps((double)(flow->end_ps - nvlink->timeline->now_ps) * stretch / flow->stretch));
    flow->stretch = stretch;
}

/* Follows a change of the flows on these GPUs. */
static void share_again(struct nvlink *nvlink, const struct index_list *gpus)
{
    bool contended = false;

    for (uint32_t i = 0; i < gpus->count; i++) {
        struct nvlink_port *port = &nvlink->ports[gpus->items[i]];
        const double before = port->demand;

        port->demand = 0;
        for (uint32_t j = 0; j < port->flows.count; j++)
            port->demand += nvlink->flows[port->flows.items[j]].transfer.share;
        contended |= before > 1 || port->demand > 1;
    }
    nvlink->changes++;
    for (uint32_t i = 0; contended && i < gpus->count; i++) {
        const struct index_list *flows = &nvlink->ports[gpus->items[i]].flows;

        for (uint32_t j = 0; j < flows->count; j++)
            pace(nvlink, flows->items[j]);
    }
}

static bool make_room(struct nvlink *nvlink, const struct index_list *gpus)
{
    for (uint32_t i = 0; i < gpus->count; i++) {
        if (!ARRAY_RESERVE(nvlink->ports, nvlink->port_capacity, gpus->items[i] + 1))
            return false;

        struct index_list *flows = &nvlink->ports[gpus->items[i]].flows;

        if (!ARRAY_RESERVE(flows->items, flows->capacity, flows->count + 1))
            return false;
    }
    return true;
}

uint32_t nvlink_start(struct nvlink *nvlink, const struct nvlink_transfer *transfer)
{
    const uint32_t index =
        make_room(nvlink, transfer->gpus) ? POOL_TAKE(&nvlink->flow_pool, nvlink->flows) : NO_INDEX;

    assert(transfer->share >= 0 && transfer->share <= 1);
    if (index == NO_INDEX) {
        nvlink->timeline->out_of_memory = true;
        return NO_INDEX;
    }
    nvlink->flows[index] = (struct nvlink_flow){
        .transfer = *transfer, .stretch = 1, .generation = nvlink->flows[index].generation};
    for (uint32_t i = 0; i < transfer->gpus->count; i++) {
        struct index_list *flows = &nvlink->ports[transfer->gpus->items[i]].flows;

        assert(flows->count == 0 || flows->items[flows->count - 1] != index);
        flows->items[flows->count++] = index;
    }
    end_after(nvlink, index, transfer->alone_ps);
    share_again(nvlink, transfer->gpus);
    return index;
}

void nvlink_cancel(struct nvlink *nvlink, uint32_t flow)
{
    const struct index_list *gpus = nvlink->flows[flow].transfer.gpus;

    for (uint32_t i = 0; i < gpus->count; i++) {
        struct index_list *flows = &nvlink->ports[gpus->items[i]].flows;
        uint32_t at = 0;

        while (flows->items[at] != flow)
            at++;
        flows->items[at] = flows->items[--flows->count];
    }
    nvlink->flows[flow].generation++;
    pool_give(&nvlink->flow_pool, flow);
    share_again(nvlink, gpus);
    if (nvlink->timers > 0 && pool_in_use(&nvlink->flow_pool) == 0) {
        timeline_cancel(nvlink->timeline, nvlink);
        nvlink->timers = 0;
    }
}

void nvlink_free(struct nvlink *nvlink)
{
    assert(pool_in_use(&nvlink->flow_pool) == 0);
    for (uint32_t gpu = 0; gpu < nvlink->port_capacity; gpu++)
        index_list_free(&nvlink->ports[gpu].flows);
    free(nvlink->ports);
    free(nvlink->flows);
    pool_free(&nvlink->flow_pool);
}
