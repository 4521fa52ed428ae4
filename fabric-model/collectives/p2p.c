/* sendrecv and transfers between groups, and what all of NCCL's sends and receives have in common. */
#include "fabric-model/collectives/p2p.h"

void p2p_add_send(struct plan *plan, const struct stream *stream, uint32_t from_nic, uint32_t to_nic)
{
    plan_add_pipeline(plan, stream, 2);
    plan_add_edge(plan, from_nic, to_nic, 0, 1);
}

void p2p_send_locally(const struct communicator *communicator, double bytes, struct plan *plan)
{
    plan_nvlink(plan, communicator, bytes,
                transfer_us(bytes, communicator->hardware->nvlink.gbs) * communicator->slowdown);
}

double p2p_launch_us(const struct hardware *hardware, double size_bytes)
{
    return hardware->nccl.protocols[PROTOCOL_SIMPLE].ring.launch_us + tuning_stage_us(hardware, size_bytes);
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
        p2p_add_send(plan, &stream, communicator_nic(communicator, from, 0),
                     communicator_nic(communicator, (from + 1) % communicator->node_count, 0));
    p2p_send_locally(communicator, operation->size_bytes, plan);
}

static void plan_sends(const struct operation *operation, uint32_t round, struct plan *plan)
{
    (void)round;
    plan_sendrecv(operation, plan);
    plan->startup_us += p2p_launch_us(operation->communicator->hardware, operation->size_bytes);
    plan->startup_us *= operation->communicator->slowdown;
}

void plan_transfer(const struct fabric *fabric, const struct communicator *from,
                   const struct communicator *to, double size_bytes, struct plan *plan)
{
    const struct hardware *hardware = from->hardware;
    const double slowdown = fmax(from->slowdown, to->slowdown);
    const double gbs = CHANNELS_PER_RAIL * hardware->nccl.p2p_channel_gbs / slowdown;
    const struct stream stream = plan_stream(size_bytes, transfer_us(size_bytes, gbs));

    plan->startup_us = p2p_launch_us(hardware, size_bytes) * slowdown;
    for (uint32_t rank = 0; rank < from->ranks; rank++) {
        if (from->gpus[rank].node != to->gpus[rank].node) {
            p2p_add_send(plan, &stream, gpu_nic(fabric, from->gpus[rank]), gpu_nic(fabric, to->gpus[rank]));
            continue;
        }
        plan_add_gpu(plan, hardware, from->gpus[rank]);
        plan->nvlink_busy_us = transfer_us(size_bytes, hardware->nvlink.gbs);
        plan->nvlink_us = plan->nvlink_busy_us * slowdown;
    }
}

const struct algorithm_ops p2p_algorithm = {.name = "p2p", .plan = plan_sends};
