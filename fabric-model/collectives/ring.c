/*
 * Rings, one on each rail. A ring enters a node by the rail's NIC, visits every GPU over NVLink and leaves by
 * the same NIC. A broadcast is a ring without the edge into its root, and a reduce without the edge out of
 * it.
 */
#include "fabric-model/collectives/algorithms.h"

/* The rate at which the GPUs and NVLink feed all the rings together. */
static double gpu_gbs(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;
    double gbs = communicator->hardware->nvlink.gbs;

    if (operation->protocol == PROTOCOL_LL)
        gbs = tuning_ll_gbs(communicator);
    else if (communicator->node_count == 1)
        gbs *= protocol_payload_share(operation->protocol);
    return gbs / communicator->slowdown;
}

/* While one of a rail's channels waits for the network, the other sends. */
static double hop_us(const struct operation *operation)
{
    return tuning_ring_hop_us(operation, 1.0 / CHANNELS_PER_RAIL) * operation->communicator->slowdown;
}

static struct stream ring_stream(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;
    const double steps = tuning_ring_steps(operation);
    const double payload_bytes = operation->size_bytes / communicator->ranks / communicator->rails;
    const double step_bytes = payload_bytes / protocol_payload_share(operation->protocol);
    const double step_chunks = ceil(step_bytes / PLAN_CHUNK_BYTES);
    const double moving_us = fmax(transfer_us(step_bytes, communicator->nic_gbs),
                                  transfer_us(payload_bytes, gpu_gbs(operation) / communicator->rails));
    const double least_us = tuning_latency(operation)->loaded_step_us *
                            fmin(1, step_bytes / (double)communicator->hardware->nccl.loaded_step_bytes) *
                            communicator->slowdown;

    /* What leaves a node in one step came in as many steps ago as the node has GPUs. */
    return (struct stream){
        .bytes = steps * step_bytes,
        .chunks = steps * step_chunks,
        .time_us = steps * fmax(least_us, moving_us + hop_us(operation)),
        .lead = (uint32_t)fmin(step_chunks * communicator->fewest_gpus, SLOTS_PER_CHANNEL),
    };
}

static struct stream chain_stream(const struct operation *operation)
{
    return plan_stream(operation->size_bytes / operation->communicator->rails /
                           protocol_payload_share(operation->protocol),
                       transfer_us(operation->size_bytes, gpu_gbs(operation)));
}

static void plan_rings(const struct operation *operation, uint32_t round, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const uint32_t nodes = communicator->node_count;
    const bool is_chain = collective_has_root(operation->collective);

    (void)round;
    plan->startup_us = tuning_latency(operation)->ring.launch_us * communicator->slowdown;
    if (nodes == 1 || is_chain)
        plan->startup_us += tuning_ring_steps(operation) * hop_us(operation);
    if (nodes == 1) {
        const double bytes =
            operation->size_bytes * collective_bus_factor(operation->collective, communicator->ranks);

        plan_nvlink(plan, communicator, bytes / protocol_payload_share(operation->protocol),
                    transfer_us(bytes, gpu_gbs(operation)));
        return;
    }

    const struct stream stream = is_chain ? chain_stream(operation) : ring_stream(operation);
    const uint32_t first = is_chain ? communicator_seat(communicator, operation->root).position +
                                          (operation->collective == COLLECTIVE_REDUCE)
                                    : 0;

    plan_nvlink_beside(plan, communicator, stream.bytes * communicator->rails * local_share(communicator),
                       &stream);
    for (uint32_t rail = 0; rail < communicator->rails; rail++) {
        plan_add_pipeline(plan, &stream, nodes);
        for (uint32_t node = 0; node < nodes - is_chain; node++) {
            const uint32_t next = (node + 1) % nodes;

            plan_add_edge(plan, communicator_nic(communicator, (first + node) % nodes, rail),
                          communicator_nic(communicator, (first + next) % nodes, rail), node, next);
        }
    }
}

const struct algorithm_ops ring_algorithm = {.name = "ring", .plan = plan_rings};
