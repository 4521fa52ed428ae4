/*
 * A group of ranks: any GPUs, gathered by node, and the NICs that they use. As in NCCL, a "node" here is an
 * NVLink domain: where NVLink joins the trays of a rack, all the group's GPUs in that rack are one.
 */
#ifndef FABRIC_MODEL_COLLECTIVES_COMMUNICATOR_H
#define FABRIC_MODEL_COLLECTIVES_COMMUNICATOR_H

#include "fabric-model/topology/fabric.h"

/* A GPU uses the NIC of its own index, modulo its node's NICs. */
struct gpu {
    uint32_t node, index;
    uint32_t nic_offset; /* it uses the NIC so much further on, as NCCL_IB_HCA can make it */
};

struct member_node {
    uint32_t node; /* of its first rank */
    uint32_t gpus;
    uint32_t first_rail, rails; /* in `nics`: the distinct NICs of its GPUs */
};

struct communicator {
    const struct fabric *fabric;
    const struct hardware *hardware; /* of its first rank */
    struct gpu *gpus;                /* by rank */
    struct member_node *members;     /* in the order of their first ranks, as NCCL arranges them */
    uint32_t *nics;
    uint32_t ranks, node_count;
    uint32_t fewest_gpus, most_gpus;
    uint32_t rails; /* that every node has, as far as rings and plain trees use them */
    uint32_t heads; /* the same for NVLS */

    /* As of the last survey. */
    double nic_gbs;      /* the payload rate of the fastest NIC: NCCL plans as if all were healthy */
    double slowdown;     /* of the slowest node, for which all the others wait */
    bool shifts_collide; /* flows that each go the same number of nodes onward may share a link */
};

/* The GPUs are distinct, and are copied. False when memory runs out; free it even then. */
bool communicator_init(struct communicator *communicator, const struct fabric *fabric, const struct gpu *gpus,
                       uint32_t count);
void communicator_free(struct communicator *communicator);
/* Reads the rates and slowdowns anew. */
void communicator_survey(struct communicator *communicator, const struct fabric *fabric, uint32_t mtu_bytes,
                         uint64_t rate_divisor);

/* Where a rank is: the position of its node, and how many of the node's ranks come before it. */
struct seat {
    uint32_t position, local_rank;
};

struct seat communicator_seat(const struct communicator *communicator, uint32_t rank);

/* The NIC for a rail of the node at this position. A node with fewer rails uses its own again. */
static inline uint32_t communicator_nic(const struct communicator *communicator, uint32_t position,
                                        uint32_t rail)
{
    const struct member_node *member = &communicator->members[position];

    return communicator->nics[member->first_rail + rail % member->rails];
}

static inline bool gpus_share_nvlink(const struct hardware *hardware, struct gpu one, struct gpu other)
{
    return hardware_domain_of(hardware, one.node) == hardware_domain_of(hardware, other.node);
}

static inline uint32_t gpu_nic(const struct fabric *fabric, struct gpu gpu)
{
    return fabric->nodes[gpu.node].first_nic +
           (gpu.index + gpu.nic_offset) % fabric->nodes[gpu.node].nic_count;
}

#endif
