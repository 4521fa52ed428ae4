/*
 * alltoall and sendrecv, which NCCL makes of sends and receives. In shift D every node sends to the node D
 * further on. With PXN, data first crosses NVLink to the NIC on its destination's rail, so a node's messages
 * for one GPU travel as one and never change rails.
 */
#include "fabric-model/collectives/algorithms.h"

enum {
    PEERS_PER_BATCH = 8, /* NCCL_MAX_DEV_WORK_P2P_PER_BATCH */
};

/* Where shifts do not collide, one at a time fills the NICs as well as NCCL's batch does, and costs less. */
static uint32_t shifts_per_round(const struct communicator *communicator)
{
    return communicator->shifts_collide ? PEERS_PER_BATCH : 1;
}

static uint32_t count_rounds(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;

    if (operation->collective == COLLECTIVE_SENDRECV || communicator->node_count == 1)
        return 1;
    return (communicator->node_count - 2) / shifts_per_round(communicator) + 1;
}

static void add_send(struct plan *plan, const struct stream *stream, uint32_t from_nic, uint32_t to_nic)
{
    plan_add_pipeline(plan, stream, 2);
    plan_add_edge(plan, from_nic, to_nic, 0, 1);
}

static void send_locally(const struct communicator *communicator, double bytes, struct plan *plan)
{
    plan_nvlink(plan, communicator, bytes,
                transfer_us(bytes, communicator->hardware->nvlink.gbs) * communicator->slowdown);
}

static double launch_us(const struct hardware *hardware, double size_bytes)
{
    return hardware->nccl.protocols[PROTOCOL_SIMPLE].ring.launch_us + tuning_stage_us(hardware, size_bytes);
}

static void add_shift(const struct operation *operation, uint32_t shift, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const double pair_bytes = operation->size_bytes / communicator->ranks;

    for (uint32_t from = 0; from < communicator->node_count; from++) {
        const uint32_t to = (from + shift) % communicator->node_count;
        const struct stream stream = {.bytes = pair_bytes * communicator->members[from].gpus, .chunks = 1};

        for (uint32_t gpu = 0; gpu < communicator->members[to].gpus; gpu++)
            add_send(plan, &stream, communicator_nic(communicator, from, gpu),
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
    send_locally(communicator, operation->size_bytes * local_share(communicator) / count_rounds(operation),
                 plan);
}

/* A peer has two channels, or one when there are too many peers for that (NCCL's graph/paths.cc). */
static uint32_t channels_per_peer(const struct communicator *communicator)
{
    const double channels = CHANNELS_PER_RAIL * communicator->rails;
    const double batches = ceil((double)communicator->ranks / PEERS_PER_BATCH);

    return CHANNELS_PER_RAIL * batches <= channels ? CHANNELS_PER_RAIL : 1;
}

/* Each rank sends to the next, so only a node's last GPU uses the network. */
static void plan_sendrecv(const struct operation *operation, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const double gbs = channels_per_peer(communicator) * communicator->hardware->nccl.p2p_channel_gbs /
                       communicator->slowdown;
    const struct stream stream = plan_stream(operation->size_bytes, transfer_us(operation->size_bytes, gbs));

    for (uint32_t from = 0; communicator->node_count > 1 && from < communicator->node_count; from++)
        add_send(plan, &stream, communicator_nic(communicator, from, 0),
                 communicator_nic(communicator, (from + 1) % communicator->node_count, 0));
    send_locally(communicator, operation->size_bytes, plan);
}

static void plan_sends(const struct operation *operation, uint32_t round, struct plan *plan)
{
    if (operation->collective == COLLECTIVE_SENDRECV)
        plan_sendrecv(operation, plan);
    else
        plan_alltoall(operation, round, plan);
    if (round == 0)
        plan->startup_us += launch_us(operation->communicator->hardware, operation->size_bytes);
    plan->startup_us *= operation->communicator->slowdown;
}

void plan_transfer(const struct fabric *fabric, const struct communicator *from,
                   const struct communicator *to, double size_bytes, struct plan *plan)
{
    const struct hardware *hardware = from->hardware;
    const double slowdown = fmax(from->slowdown, to->slowdown);
    const double gbs = CHANNELS_PER_RAIL * hardware->nccl.p2p_channel_gbs / slowdown;
    const struct stream stream = plan_stream(size_bytes, transfer_us(size_bytes, gbs));

    plan->startup_us = launch_us(hardware, size_bytes) * slowdown;
    for (uint32_t rank = 0; rank < from->ranks; rank++) {
        if (from->gpus[rank].node != to->gpus[rank].node) {
            add_send(plan, &stream, gpu_nic(fabric, from->gpus[rank]), gpu_nic(fabric, to->gpus[rank]));
            continue;
        }
        plan_add_gpu(plan, hardware, from->gpus[rank]);
        plan->nvlink_busy_us = transfer_us(size_bytes, hardware->nvlink.gbs);
        plan->nvlink_us = plan->nvlink_busy_us * slowdown;
    }
}

const struct algorithm_ops p2p_algorithm = {.name = "p2p", .round_count = count_rounds, .plan = plan_sends};
