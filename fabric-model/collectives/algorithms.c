#include "fabric-model/collectives/algorithms.h"

const struct algorithm_ops *operation_algorithm(const struct operation *operation)
{
    static const struct algorithm_ops *const algorithms[] = {
        [ALGORITHM_RING] = &ring_algorithm, [ALGORITHM_TREE] = &tree_algorithm,
        [ALGORITHM_NVLS] = &nvls_algorithm, [ALGORITHM_SHARP] = &sharp_algorithm,
        [ALGORITHM_P2P] = &p2p_algorithm,
    };

    if (operation->collective == COLLECTIVE_ALLTOALL)
        return &alltoall_algorithm;
    return algorithms[operation->algorithm];
}

void plan_add_gpu(struct plan *plan, const struct hardware *hardware, struct gpu gpu)
{
    if (gpu.index < hardware->gpu.per_node)
        plan->failed |= !index_list_add(&plan->gpus, gpu.node * hardware->gpu.per_node + gpu.index);
}

void plan_nvlink(struct plan *plan, const struct communicator *communicator, double bytes, double time_us)
{
    plan->nvlink_us = time_us;
    if (communicator->most_gpus == 1)
        return;
    plan->nvlink_busy_us = transfer_us(bytes, communicator->hardware->nvlink.gbs);
    for (uint32_t rank = 0; rank < communicator->ranks; rank++)
        plan_add_gpu(plan, communicator->hardware, communicator->gpus[rank]);
}

void plan_nvlink_beside(struct plan *plan, const struct communicator *communicator, double bytes,
                        const struct stream *stream)
{
    const double rest = 1 - 1 / stream->chunks;

    plan_nvlink(plan, communicator, bytes * rest, stream->time_us * rest);
}
