/* The constants here are those of NCCL 2.26's src/graph/tuning.cc that hold for every GPU. */
#include "fabric-model/collectives/tuning.h"

#include <assert.h>
#include <sys/param.h>

#define LL128_EFFICIENCY 0.92
#define TREE_EFFICIENCY 0.92
#define TREE_LL_EFFICIENCY (1 / 3.8)
#define RING_PLATEAU 1.4 /* on the latency of a Simple all-reduce between nodes */
#define NETWORK_POST_US 1.0

enum {
    NVLS_LEAST_GPUS = 3,
    TREE_LEAST_BYTES = 64,
    TREE_SIZES = 23,
};

/* treeCorrectionFactor: the percent of its bandwidth that `auto` expects of a tree, as 64 B doubles to 256
 * MiB. */
static const uint8_t tree_percents[PROTOCOL_COUNT][TREE_SIZES] = {
    [PROTOCOL_LL] = {100, 100, 100, 100, 90, 80, 70, 70,  70,  70,  60, 50,
                     40,  40,  50,  60,  70, 80, 90, 100, 100, 100, 100},
    [PROTOCOL_LL128] = {100, 100, 100, 100, 100, 90, 80, 80, 80, 70,  60, 60,
                        60,  60,  60,  60,  80,  90, 90, 90, 90, 100, 100},
    [PROTOCOL_SIMPLE] = {90, 90, 90, 90, 90, 90, 90, 80, 70, 60, 60, 50,
                         50, 50, 50, 60, 70, 80, 70, 70, 80, 90, 90},
};

const struct protocol_latency *tuning_latency(const struct operation *operation)
{
    return &operation->communicator->hardware->nccl.protocols[operation->protocol];
}

/* NCCL shrinks its chunks with the size, to balance their number against the wait for the first. */
static double stage_bytes(double size_bytes, uint64_t most_bytes, uint64_t whole_bytes)
{
    return fmin(fmin(size_bytes, (double)most_bytes), sqrt(size_bytes * (double)whole_bytes));
}

double tuning_stage_us(const struct hardware *hardware, double size_bytes)
{
    const struct nccl_model *nccl = &hardware->nccl;

    return transfer_us(stage_bytes(size_bytes, nccl->stage_most_bytes, nccl->stage_whole_bytes),
                       nccl->stage_gbs);
}

/* The GPUs of a rack that each reduce a part under NVLS. Between racks, each needs a NIC. */
static uint32_t rack_heads(const struct communicator *communicator)
{
    return communicator->node_count > 1 ? communicator->heads
                                        : MIN(communicator->ranks, communicator->hardware->nccl.rack.heads);
}

double tuning_nvls_stage_us(const struct communicator *communicator, double size_bytes)
{
    const struct nccl_model *nccl = &communicator->hardware->nccl;

    if (!hardware_has_racks(communicator->hardware))
        return tuning_stage_us(communicator->hardware, size_bytes);

    const uint32_t heads = rack_heads(communicator);

    return transfer_us(
        stage_bytes(size_bytes, heads * nccl->rack.stage_most_bytes, heads * nccl->rack.stage_whole_bytes),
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
    const struct hardware *hardware = communicator->hardware;

    if (communicator->node_count > 1)
        return communicator->rails;
    return hardware_has_racks(hardware) ? hardware->nccl.rack.rings : hardware->gpu.per_node;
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

/* A GPU's NVLink carries a channel for each GPU, and its own twice. With fewer GPUs, each channel is faster.
 */
static double nvls_channel_gbs(const struct communicator *communicator)
{
    const struct hardware *hardware = communicator->hardware;
    const double share = (hardware->gpu.per_node + 1.0) / (communicator->ranks + 1.0);

    if (hardware_has_racks(hardware))
        return fmin(hardware->nvlink.gbs / (rack_heads(communicator) + 1),
                    hardware->nccl.nvls_estimate_most_gbs);
    if (communicator->node_count > 1)
        return hardware->nccl.nvls_estimate_gbs;
    return fmax(hardware->nccl.nvls_estimate_gbs,
                fmin(hardware->nccl.nvls_estimate_gbs * share, hardware->nccl.nvls_estimate_most_gbs));
}

static double nvls_gbs(const struct communicator *communicator)
{
    const struct nccl_model *nccl = &communicator->hardware->nccl;

    if (communicator->node_count == 1)
        return (hardware_has_racks(communicator->hardware) ? rack_heads(communicator) : communicator->ranks) *
               nvls_channel_gbs(communicator) * nccl->nvls_efficiency;

    const double rail_gbs = communicator->nic_gbs / (communicator->node_count > 2 ? 2 : 1);

    return communicator->heads * fmin(nvls_channel_gbs(communicator), rail_gbs) * nccl->nvls_efficiency;
}

bool tuning_has_nvls(const struct communicator *communicator)
{
    return communicator->hardware->nvlink.nvls && communicator->fewest_gpus >= NVLS_LEAST_GPUS;
}

double tuning_sharp_latency_us(const struct communicator *communicator)
{
    const struct nccl_model *nccl = &communicator->hardware->nccl;
    const struct hop_latency *chain = &nccl->protocols[PROTOCOL_SIMPLE].tree;

    if (tuning_has_nvls(communicator))
        return nccl->nvls_latency_us + nccl->sharp_latency_us;
    return chain->launch_us + 2 * (communicator->most_gpus - 1) * chain->nvlink_us + nccl->sharp_latency_us;
}

/* Each NIC carries its share once. */
static double sharp_gbs(const struct communicator *communicator)
{
    if (tuning_has_nvls(communicator))
        return communicator->heads * fmin(nvls_channel_gbs(communicator), communicator->nic_gbs) *
               communicator->hardware->nccl.nvls_efficiency;
    return fmin(links_gbs(communicator), communicator->hardware->nvlink.gbs / 2);
}

static double tree_correction(const struct operation *operation)
{
    const int32_t doublings = ilogb(fmax(1, operation->size_bytes / TREE_LEAST_BYTES));

    if (operation->size_bytes < TREE_LEAST_BYTES || doublings >= TREE_SIZES)
        return 1;
    return tree_percents[operation->protocol][doublings] / 100.0;
}

static double estimate_us(const struct operation *operation)
{
    if (operation->algorithm == ALGORITHM_RING)
        return estimate_ring_us(operation);
    if (operation->algorithm == ALGORITHM_SHARP)
        return tuning_sharp_latency_us(operation->communicator) +
               transfer_us(operation->size_bytes, sharp_gbs(operation->communicator));

    const double gbs = operation->algorithm == ALGORITHM_NVLS
                           ? nvls_gbs(operation->communicator)
                           : tuning_tree_gbs(operation) * tree_correction(operation);

    return tuning_tree_latency_us(operation) + transfer_us(operation->size_bytes, gbs);
}

static bool is_available(const struct communicator *communicator, const struct collective_call *call,
                         enum algorithm algorithm, enum protocol protocol)
{
    if (call->excluded_protocols >> protocol & 1 || call->excluded_algorithms >> algorithm & 1)
        return false;
    if (algorithm == ALGORITHM_RING)
        return true;
    if (call->collective != COLLECTIVE_ALL_REDUCE)
        return false;
    if (algorithm == ALGORITHM_SHARP)
        return protocol == PROTOCOL_SIMPLE && communicator->fabric->settings.sharp &&
               communicator->node_count > 1;
    return algorithm == ALGORITHM_TREE ||
           (algorithm == ALGORITHM_NVLS && protocol == PROTOCOL_SIMPLE && tuning_has_nvls(communicator));
}

bool tuning_can_run(const struct communicator *communicator, const struct collective_call *call)
{
    bool can = collective_is_sends(call->collective);

    for (enum algorithm algorithm = ALGORITHM_RING; algorithm < ALGORITHM_P2P; algorithm++)
        for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
            can |= is_available(communicator, call, algorithm, protocol);
    return can;
}

struct operation tuning_choose(const struct communicator *communicator, const struct collective_call *call)
{
    struct operation best = {communicator,    call->collective,         ALGORITHM_P2P,
                             PROTOCOL_SIMPLE, (double)call->size_bytes, call->root};
    double best_us = HUGE_VAL;
    bool forced = false;

    if (collective_is_sends(call->collective))
        return best;
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
        forced |= is_available(communicator, call, call->algorithm, protocol);
    for (enum algorithm algorithm = ALGORITHM_RING; algorithm < ALGORITHM_P2P; algorithm++) {
        for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
            if ((forced && algorithm != call->algorithm) ||
                !is_available(communicator, call, algorithm, protocol))
                continue;

            const struct operation candidate = {communicator, call->collective, algorithm,
                                                protocol,     best.size_bytes,  call->root};
            const double time_us = estimate_us(&candidate);

            if (time_us < best_us) {
                best = candidate;
                best_us = time_us;
            }
        }
    }
    assert(best.algorithm != ALGORITHM_P2P);
    return best;
}
