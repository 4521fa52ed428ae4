/* The constants here are those of NCCL 2.26's src/graph/tuning.cc that hold for every GPU. */
#include "fabric-model/collectives/tuning.h"

#define LL128_EFFICIENCY 0.92
#define TREE_EFFICIENCY 0.92
#define TREE_LL_EFFICIENCY (1 / 3.8)
#define RING_PLATEAU 1.4 /* on the latency of a Simple all-reduce between nodes */
#define NETWORK_POST_US 1.0

enum {
    NVLS_LEAST_GPUS = 3,
};

const struct protocol_latency *tuning_latency(const struct operation *operation)
{
    return &operation->communicator->hardware->nccl.protocols[operation->protocol];
}

/* NCCL shrinks its chunks with the size, to balance their number against the wait for the first. */
double tuning_stage_us(const struct hardware *hardware, double size_bytes)
{
    const struct nccl_model *nccl = &hardware->nccl;

    return transfer_us(fmin(fmin(size_bytes, (double)nccl->stage_most_bytes),
                            sqrt(size_bytes * (double)nccl->stage_whole_bytes)),
                       nccl->stage_gbs);
}

static const struct gpu_ceiling *ceiling_of(const struct communicator *communicator)
{
    const struct nccl_model *nccl = &communicator->hardware->nccl;

    if (communicator->node_count == 1)
        return &nccl->one_node;
    return communicator->node_count == 2 ? &nccl->two_nodes : &nccl->more_nodes;
}

static double rail_count(const struct communicator *communicator)
{
    return communicator->node_count > 1 ? communicator->rails : communicator->hardware->gpu.per_node;
}

static double links_gbs(const struct communicator *communicator)
{
    return communicator->node_count > 1 ? communicator->rails * communicator->nic_gbs
                                        : communicator->hardware->nvlink.gbs;
}

double tuning_ll_gbs(const struct communicator *communicator)
{
    return ceiling_of(communicator)->ll_gbs;
}

double tuning_tree_gbs(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;
    const struct gpu_ceiling *ceiling = ceiling_of(communicator);
    const double rails = rail_count(communicator);
    double bus_gbs = fmin(links_gbs(communicator) * TREE_EFFICIENCY, rails * ceiling->tree_gbs);

    if (operation->protocol == PROTOCOL_LL)
        bus_gbs = fmin(bus_gbs * TREE_LL_EFFICIENCY, ceiling->ll_gbs);
    if (operation->protocol == PROTOCOL_LL128)
        bus_gbs = fmin(bus_gbs * protocol_payload_share(PROTOCOL_LL128), rails * ceiling->tree_ll128_gbs);
    return bus_gbs / 2;
}

uint32_t tuning_tree_hops(const struct communicator *communicator)
{
    return 2 * (uint32_t)ilogb(communicator->node_count);
}

double tuning_tree_latency_us(const struct operation *operation)
{
    const struct hop_latency *hop = &tuning_latency(operation)->tree;
    const double network_us = tuning_tree_hops(operation->communicator) * hop->network_us;

    if (operation->algorithm == ALGORITHM_NVLS)
        return operation->communicator->hardware->nccl.nvls_latency_us + network_us;
    return hop->launch_us + 2 * (operation->communicator->most_gpus - 1) * hop->nvlink_us + network_us;
}

double tuning_ring_steps(const struct operation *operation)
{
    return (operation->collective == COLLECTIVE_ALL_REDUCE ? 2.0 : 1.0) *
           (operation->communicator->ranks - 1);
}

double tuning_ring_hop_us(const struct operation *operation, double network_share)
{
    const struct communicator *communicator = operation->communicator;
    const struct protocol_latency *costs = tuning_latency(operation);

    if (communicator->node_count == 1)
        return costs->ring.nvlink_us;

    /* With one GPU a node, no other work hides any of the network's latency. */
    const double network_us = communicator->most_gpus == 1 ? costs->tree.network_us : costs->ring.network_us;
    const double crossing = (communicator->node_count - 1.0) / (communicator->ranks - 1);

    return crossing * network_us * network_share +
           (1 - crossing) * fmax(costs->ring.nvlink_us, NETWORK_POST_US);
}

static double estimate_ring_us(const struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;
    double bus_gbs = links_gbs(communicator);
    double latency_us = tuning_latency(operation)->ring.launch_us +
                        tuning_ring_steps(operation) * tuning_ring_hop_us(operation, 1);

    if (operation->protocol == PROTOCOL_LL)
        bus_gbs = fmin(bus_gbs * protocol_payload_share(PROTOCOL_LL), tuning_ll_gbs(communicator));
    else if (operation->protocol == PROTOCOL_LL128)
        bus_gbs = fmin(bus_gbs * LL128_EFFICIENCY,
                       rail_count(communicator) * communicator->hardware->nccl.ring_ll128_gbs);
    else if (communicator->node_count > 1 && operation->collective == COLLECTIVE_ALL_REDUCE)
        latency_us *= RING_PLATEAU;
    return latency_us + transfer_us(operation->size_bytes *
                                        collective_bus_factor(operation->collective, communicator->ranks),
                                    bus_gbs);
}

static double nvls_gbs(const struct communicator *communicator)
{
    const struct nccl_model *nccl = &communicator->hardware->nccl;

    if (communicator->node_count == 1)
        return communicator->ranks * nccl->nvls_estimate_gbs * nccl->nvls_efficiency;

    const double rail_gbs = communicator->nic_gbs / (communicator->node_count > 2 ? 2 : 1);

    return communicator->rails * fmin(nccl->nvls_estimate_gbs, rail_gbs) * nccl->nvls_efficiency;
}

static double estimate_us(const struct operation *operation)
{
    if (operation->algorithm == ALGORITHM_RING)
        return estimate_ring_us(operation);

    const double gbs = operation->algorithm == ALGORITHM_NVLS ? nvls_gbs(operation->communicator)
                                                              : tuning_tree_gbs(operation);

    return tuning_tree_latency_us(operation) + transfer_us(operation->size_bytes, gbs);
}

static bool is_available(const struct operation *operation, enum algorithm algorithm)
{
    if (algorithm == ALGORITHM_RING)
        return true;
    return operation->collective == COLLECTIVE_ALL_REDUCE &&
           (algorithm == ALGORITHM_TREE ||
            (algorithm == ALGORITHM_NVLS && operation->communicator->hardware->nvlink.nvls &&
             operation->communicator->fewest_gpus >= NVLS_LEAST_GPUS));
}

struct operation tuning_choose(const struct communicator *communicator, const struct collective_call *call)
{
    struct operation best = {communicator, call->collective, ALGORITHM_P2P, PROTOCOL_SIMPLE,
                             (double)call->size_bytes};
    const bool forced = is_available(&best, call->algorithm);
    double best_us = HUGE_VAL;

    if (call->collective == COLLECTIVE_ALLTOALL || call->collective == COLLECTIVE_SENDRECV)
        return best;
    for (enum algorithm algorithm = ALGORITHM_RING; algorithm <= ALGORITHM_NVLS; algorithm++) {
        if (forced ? algorithm != call->algorithm : !is_available(&best, algorithm))
            continue;
        for (enum protocol protocol = algorithm == ALGORITHM_NVLS ? PROTOCOL_SIMPLE : PROTOCOL_LL;
             protocol < PROTOCOL_COUNT; protocol++) {
            const struct operation candidate = {communicator, call->collective, algorithm, protocol,
                                                best.size_bytes};
            const double time_us = estimate_us(&candidate);

            if (time_us < best_us) {
                best = candidate;
                best_us = time_us;
            }
        }
    }
    return best;
}
