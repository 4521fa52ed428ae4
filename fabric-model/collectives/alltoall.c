/*
 * alltoall, which NCCL makes of sends and receives. In shift D every node sends to the node D
 * further on. With PXN, data first crosses NVLink to the NIC on its destination's rail, so a node's messages
 * for one GPU travel as one and never change rails.
 */
#include "fabric-model/collectives/p2p.h"

/* Where shifts do not collide, one at a time fills the NICs as well as NCCL's batch does, and costs less. */
static uint32_t shifts_per_round(const struct communicator *communicator)
{
    return communicator->shifts_collide ? PEERS_PER_BATCH : 1;
}

static uint32_t count_rounds(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;

    if (communicator->node_count == 1)
        return 1;
    return (communicator->node_count - 2) / shifts_per_round(communicator) + 1;
}

static void add_shift(const struct operation *operation, uint32_t shift, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const double pair_bytes = operation->size_bytes / communicator->ranks;

    for (uint32_t from = 0; from < communicator->node_count; from++) {
        const uint32_t to = (from + shift) % communicator->node_count;
        const struct stream stream = {.bytes = pair_bytes * communicator->members[from].gpus, .chunks = 1};

        for (uint32_t gpu = 0; gpu < communicator->members[to].gpus; gpu++)
            p2p_add_send(plan, &stream, communicator_nic(communicator, from, gpu),
                         communicator_nic(communicator, to, gpu));
    }
}

static void plan_alltoall(const struct operation *operation, uint32_t round, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const uint32_t first = 1 + round * shifts_per_round(communicator);

    for (uint32_t shift = first;
         shift < first + shifts_per_round(communicator) && shift < communicator->node_count; shift++) {
        add_shift(operation, shift, plan);
        /* The engine charges the first message of each NIC. */
        plan->startup_us += (communicator->most_gpus - 1) * communicator->hardware->nccl.p2p_message_us;
    }
    p2p_send_locally(communicator,
                     operation->size_bytes * local_share(communicator) / count_rounds(operation), plan);
    plan->startup_us *= communicator->slowdown;
}

static double launch_us(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;

    return p2p_launch_us(communicator->hardware, operation->size_bytes) * communicator->slowdown;
}

const struct algorithm_ops alltoall_algorithm = {
    .name = "p2p", .round_count = count_rounds, .launch_us = launch_us, .plan = plan_alltoall};
