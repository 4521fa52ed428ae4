/* sendrecv, gather, scatter and transfers between groups, and what all of NCCL's sends and receives have in
 * common. */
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

static double peer_gbs(const struct communicator *communicator)
{
    return channels_per_peer(communicator) * communicator->hardware->nccl.p2p_channel_gbs /
           communicator->slowdown;
}

/*
 * In one node a send starts with its rank's share of the channels, if it has the bytes for them, and doubles
 * them while each has too much to carry (NCCL's enqueue.cc).
 */
static double local_send_us(const struct communicator *communicator, double size_bytes)
{
    const struct local_sends *sends = &communicator->hardware->nccl.local_sends;
    uint32_t share = sends->channels;

    while (share > 1 && (uint64_t)share * communicator->ranks > sends->channels)
        share /= 2;

    double channels = fmax(1, fmin(share, ceil(size_bytes / (double)sends->least_part_bytes)));

    while (size_bytes / channels > (double)sends->most_part_bytes && 2 * channels <= sends->channels)
        channels *= 2;
    return transfer_us(size_bytes,
                       communicator->hardware->nvlink.gbs * fmin(1, channels * sends->channel_share));
}

/*
 * Each rank sends to the next, so only the last GPU before another NVLink domain uses the network. With PXN
 * it sends by the NIC of its own tray's first rank.
 */
static void plan_sendrecv(const struct operation *operation, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const double size_bytes = operation->size_bytes;
    const struct stream stream = plan_stream(size_bytes, transfer_us(size_bytes, peer_gbs(communicator)));

    if (communicator->node_count == 1) {
        plan_nvlink(plan, communicator, size_bytes,
                    local_send_us(communicator, size_bytes) * communicator->slowdown);
        return;
    }
    for (uint32_t rank = 0, tray_first = 0; rank < communicator->ranks; rank++) {
        const struct gpu *gpus = communicator->gpus;
        const struct gpu next = gpus[(rank + 1) % communicator->ranks];

        if (gpus[rank].node != gpus[tray_first].node)
            tray_first = rank;
        if (!gpus_share_nvlink(communicator->hardware, gpus[rank], next))
            p2p_add_send(plan, &stream, gpu_nic(communicator->fabric, gpus[tray_first]),
                         gpu_nic(communicator->fabric, next));
    }
    p2p_send_locally(communicator, size_bytes, plan);
}

/* With PXN, a node's parts cross NVLink to the root's rail and travel as one. */
static void plan_gather(const struct operation *operation, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const struct seat root = communicator_seat(communicator, operation->root);
    const double part_bytes = operation->size_bytes / communicator->ranks;

    for (uint32_t from = 0; from < communicator->node_count; from++) {
        const struct stream stream = plan_stream(part_bytes * communicator->members[from].gpus,
                                                 transfer_us(part_bytes, peer_gbs(communicator)));

        if (from != root.position)
            p2p_add_send(plan, &stream, communicator_nic(communicator, from, root.local_rank),
                         communicator_nic(communicator, root.position, root.local_rank));
    }
    p2p_send_locally(communicator, part_bytes * (communicator->most_gpus - 1), plan);
}

/* The rail on which a root reaches a node's Nth GPU. In a rack, PXN reaches only the NICs of the root's tray.
 */
static uint32_t scatter_rail(const struct operation *operation, struct seat root, uint32_t gpu)
{
    const struct communicator *communicator = operation->communicator;
    const uint32_t tray = communicator->gpus[operation->root].node;
    uint32_t first = operation->root;
    uint32_t end = operation->root + 1;

    if (!hardware_has_racks(communicator->hardware))
        return gpu;
    while (first > 0 && communicator->gpus[first - 1].node == tray)
        first--;
    while (end < communicator->ranks && communicator->gpus[end].node == tray)
        end++;
    return root.local_rank - (operation->root - first) + gpu % (end - first);
}

/* With PXN, each part leaves the root's node on its destination's rail. */
static void plan_scatter(const struct operation *operation, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const struct seat root = communicator_seat(communicator, operation->root);
    const double part_bytes = operation->size_bytes / communicator->ranks;
    const struct stream stream = plan_stream(part_bytes, transfer_us(part_bytes, peer_gbs(communicator)));

    for (uint32_t to = 0; to < communicator->node_count; to++) {
        for (uint32_t gpu = 0; to != root.position && gpu < communicator->members[to].gpus; gpu++)
            p2p_add_send(plan, &stream,
                         communicator_nic(communicator, root.position, scatter_rail(operation, root, gpu)),
                         communicator_nic(communicator, to, gpu));
    }
    p2p_send_locally(communicator, operation->size_bytes * local_share(communicator), plan);
}

static void plan_sends(const struct operation *operation, uint32_t round, struct plan *plan)
{
    (void)round;
    if (operation->collective == COLLECTIVE_GATHER)
        plan_gather(operation, plan);
    else if (operation->collective == COLLECTIVE_SCATTER)
        plan_scatter(operation, plan);
    else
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
        if (!gpus_share_nvlink(hardware, from->gpus[rank], to->gpus[rank])) {
            p2p_add_send(plan, &stream, gpu_nic(fabric, from->gpus[rank]), gpu_nic(fabric, to->gpus[rank]));
            continue;
        }
        plan_add_gpu(plan, hardware, from->gpus[rank]);
        plan->nvlink_busy_us = transfer_us(size_bytes, hardware->nvlink.gbs);
        plan->nvlink_us = plan->nvlink_busy_us * slowdown;
    }
}

const struct algorithm_ops p2p_algorithm = {.name = "p2p", .plan = plan_sends};
