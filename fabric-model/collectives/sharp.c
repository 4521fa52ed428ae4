/*
 * All-reduce with SHARP. Each rail has a tree of switches. Every NIC sends its rail's share up once, each
 * switch adds what comes from below and passes one stream on, and the sum comes down the same way. So each
 * NIC, and each leaf or POD that the group spans, sends and receives the share once, however many nodes there
 * are.
 *
 * The engines carry flows from NIC to NIC. A cycle through the nodes, taken leaf by leaf and POD by POD, puts
 * just those bytes on each tier, so it stands in for the tree. Unlike a ring, it passes nothing from node to
 * node: its lead is only the window of chunks that a NIC may send before their sums return.
 */
#include <stdlib.h>

#include "fabric-model/collectives/algorithms.h"

struct stop {
    uint32_t pod, su, leaf, nic;
};

static int compare_stops(const void *left, const void *right)
{
    const struct stop *a = left;
    const struct stop *b = right;

    if (a->pod != b->pod)
        return a->pod < b->pod ? -1 : 1;
    if (a->su != b->su)
        return a->su < b->su ? -1 : 1;
    if (a->leaf != b->leaf)
        return a->leaf < b->leaf ? -1 : 1;
    return (a->nic > b->nic) - (a->nic < b->nic);
}

static void add_cycle(const struct communicator *communicator, uint32_t rail, struct stop *stops,
                      struct plan *plan)
{
    const struct fabric *fabric = communicator->fabric;
    const uint32_t nodes = communicator->node_count;

    for (uint32_t position = 0; position < nodes; position++) {
        const uint32_t nic = communicator_nic(communicator, position, rail);
        const struct node *node = &fabric->nodes[fabric->nics[nic].node];

        stops[position] =
            (struct stop){node->pod, node->su, fabric_peer_switch(fabric, fabric->nics[nic].port), nic};
    }
    qsort(stops, nodes, sizeof *stops, compare_stops);
    for (uint32_t i = 0; i < nodes; i++)
        plan_add_edge(plan, stops[i].nic, stops[(i + 1) % nodes].nic, i, (i + 1) % nodes);
}

/* Inside a node the NVSwitch reduces if it can, and otherwise a chain of GPUs. */
static void plan_sharp(const struct operation *operation, uint32_t round, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const double size_bytes = operation->size_bytes;
    const bool has_nvls = tuning_has_nvls(communicator);
    const uint32_t rails = has_nvls ? communicator->heads : communicator->rails;
    const double nvlink_bytes = has_nvls ? nvls_bytes(operation) : 2 * size_bytes * local_share(communicator);
    const double gpus_us =
        has_nvls ? nvls_us(operation, 1) : transfer_us(nvlink_bytes, communicator->hardware->nvlink.gbs);
    struct stream stream = plan_stream(size_bytes / rails, gpus_us * communicator->slowdown);
    struct stop *stops = calloc(communicator->node_count, sizeof *stops);

    (void)round;
    stream.lead = PLAN_WINDOW_CHUNKS;
    plan->assumed |= 1U << ASSUMED_SHARP;
    plan->failed |= !stops;
    plan->startup_us =
        (tuning_sharp_latency_us(communicator) + tuning_nvls_stage_us(communicator, size_bytes)) *
        communicator->slowdown;
    plan_nvlink_beside(plan, communicator, nvlink_bytes, &stream);
    for (uint32_t rail = 0; stops && rail < rails; rail++) {
        plan_add_pipeline(plan, &stream, communicator->node_count);
        add_cycle(communicator, rail, stops, plan);
    }
    free(stops);
}

const struct algorithm_ops sharp_algorithm = {.name = "sharp", .plan = plan_sharp};
