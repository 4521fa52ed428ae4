/*
 * All-reduce over NCCL's double binary tree. Each rail has two trees of the nodes, and the leaves of one are
 * the inner nodes of the other; each reduces half of the rail's share up to its root and sends the result
 * down. Inside a node the plain tree is a chain of GPUs, while NVLS reduces in the NVSwitch.
 */
#include "fabric-model/collectives/algorithms.h"

enum {
    TREES_PER_RAIL = 2,
    BOARD_GPUS = 8, /* on which the NVLS rates are measured */
};

struct tree {
    const struct communicator *communicator;
    uint32_t rail;
    bool second;
};

/* The second tree is the first one mirrored or, with an odd number of nodes, shifted by one. */
static uint32_t nic_at(const struct tree *tree, uint32_t place)
{
    const uint32_t nodes = tree->communicator->node_count;

    if (tree->second)
        place = nodes % 2 ? (place + 1) % nodes : nodes - 1 - place;
    return communicator_nic(tree->communicator, place, tree->rail);
}

/*
 * Place 0 is the root, and any other place's height is its lowest set bit. Junction P reduces at place P, and
 * junction nodes + P passes the result on; at the root they are one.
 */
static void add_level(const struct tree *tree, uint32_t bit, bool upward, struct plan *plan)
{
    const uint32_t nodes = tree->communicator->node_count;

    for (uint32_t child = bit; child < nodes; child += 2 * bit) {
        const uint32_t above = (child ^ bit) | (bit << 1);
        const uint32_t parent = above < nodes ? above : child ^ bit;

        if (upward)
            plan_add_edge(plan, nic_at(tree, child), nic_at(tree, parent), child, parent);
        else
            plan_add_edge(plan, nic_at(tree, parent), nic_at(tree, child), parent ? nodes + parent : 0,
                          nodes + child);
    }
}

static void add_tree(const struct tree *tree, const struct stream *stream, struct plan *plan)
{
    const uint32_t nodes = tree->communicator->node_count;
    uint32_t bit = 1;

    plan_add_pipeline(plan, stream, 2 * nodes);
    for (; bit < nodes; bit *= 2)
        add_level(tree, bit, true, plan);
    for (bit /= 2; bit > 0; bit /= 2)
        add_level(tree, bit, false, plan);
}

double nvls_bytes(const struct operation *operation)
{
    return operation->size_bytes * (1 + 1.0 / operation->communicator->fewest_gpus);
}

/* A chain carries the buffer up and down. */
static double nvlink_bytes(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;

    if (operation->algorithm == ALGORITHM_NVLS)
        return nvls_bytes(operation);
    return 2 * operation->size_bytes * local_share(communicator) /
           protocol_payload_share(operation->protocol);
}

/* Each doubling of a group, from a board's GPUs to a rack's, costs the switch's reduction the same share. */
static double nvls_gbs(const struct communicator *communicator)
{
    const struct hardware *hardware = communicator->hardware;
    const double gbs =
        communicator->node_count > 1 ? hardware->nvlink.nvls_tree_gbs : hardware->nvlink.nvls_gbs;
    const double rack_gpus = hardware->nvlink.domain_nodes * hardware->gpu.per_node;
    const double gpus = fmin(communicator->most_gpus, rack_gpus);

    if (!hardware_has_racks(hardware) || gpus <= BOARD_GPUS)
        return gbs;
    return gbs * pow(hardware->nccl.rack.nvls_share, log2(gpus / BOARD_GPUS) / log2(rack_gpus / BOARD_GPUS));
}

double nvls_us(const struct operation *operation, double passes)
{
    const struct hardware *hardware = operation->communicator->hardware;
    const double switch_us = transfer_us(nvls_bytes(operation), nvls_gbs(operation->communicator));

    if (!hardware_has_racks(hardware))
        return switch_us;
    return fmax(switch_us, transfer_us(passes * operation->size_bytes, hardware->nccl.rack.heads_gbs));
}

/* The busiest node has an edge for each node, up to four, and each carries half of the buffer. */
static double gpus_us(const struct operation *operation)
{
    const uint32_t nodes = operation->communicator->node_count;

    if (operation->algorithm == ALGORITHM_TREE)
        return transfer_us(operation->size_bytes, tuning_tree_gbs(operation));
    return nvls_us(operation, nodes == 1 ? 0 : fmin(nodes, 4) / TREES_PER_RAIL);
}

static void plan_trees(const struct operation *operation, uint32_t round, struct plan *plan)
{
    const struct communicator *communicator = operation->communicator;
    const struct nic_model *nic = &communicator->hardware->nic;
    const double hops = tuning_tree_hops(communicator);
    const double gpu_us = gpus_us(operation) * communicator->slowdown;
    const bool is_nvls = operation->algorithm == ALGORITHM_NVLS;
    const uint32_t rails = is_nvls ? communicator->heads : communicator->rails;
    const double stage_us = is_nvls ? tuning_nvls_stage_us(communicator, operation->size_bytes)
                                    : tuning_stage_us(communicator->hardware, operation->size_bytes);
    /* NCCL's latency of a hop includes the NICs', which the engine adds. */
    const double nics_us =
        hops * (double)(nic->send_latency_ps + nic->receive_latency_ps) / (double)PS_PER_US;

    (void)round;
    plan->startup_us = (fmax(0, tuning_tree_latency_us(operation) - nics_us) + fmax(hops, 1) * stage_us) *
                       communicator->slowdown;
    if (communicator->node_count == 1) {
        plan_nvlink(plan, communicator, nvlink_bytes(operation), gpu_us);
        return;
    }

    const struct stream stream = plan_stream(
        operation->size_bytes / rails / TREES_PER_RAIL / protocol_payload_share(operation->protocol), gpu_us);

    plan_nvlink_beside(plan, communicator, nvlink_bytes(operation), &stream);
    for (uint32_t rail = 0; rail < rails; rail++) {
        add_tree(&(struct tree){communicator, rail, false}, &stream, plan);
        add_tree(&(struct tree){communicator, rail, true}, &stream, plan);
    }
}

const struct algorithm_ops tree_algorithm = {.name = "tree", .plan = plan_trees};
const struct algorithm_ops nvls_algorithm = {.name = "nvls", .plan = plan_trees};
