/*
 * NCCL's choice of algorithm and protocol: it estimates each as a latency plus the size over a bandwidth, and
 * takes the quickest. Like NCCL's, the estimate knows nothing of faults or of other traffic.
 */
#ifndef FABRIC_MODEL_COLLECTIVES_TUNING_H
#define FABRIC_MODEL_COLLECTIVES_TUNING_H

#include <math.h>

#include "fabric-model/base/time.h"
#include "fabric-model/collectives/collective.h"
#include "fabric-model/collectives/communicator.h"

/* A call as it will run: the algorithm is never auto. */
struct operation {
    const struct communicator *communicator;
    enum collective collective;
    enum algorithm algorithm;
    enum protocol protocol;
    double size_bytes;
    uint32_t root;
};

/* Whether the exclusions leave a way to run the call, as tuning_choose() requires. */
bool tuning_can_run(const struct communicator *communicator, const struct collective_call *call);
/* An algorithm that the collective, the nodes or the call's protocols rule out is taken as auto. */
struct operation tuning_choose(const struct communicator *communicator, const struct collective_call *call);

const struct protocol_latency *tuning_latency(const struct operation *operation);
/* The wait for one stage of a pipeline to fill. */
double tuning_stage_us(const struct hardware *hardware, double size_bytes);
/* The same under NVLS, where a rack's stage has a chunk for each head. */
double tuning_nvls_stage_us(const struct communicator *communicator, double size_bytes);
/* The most that LL moves, whatever the links. */
double tuning_ll_gbs(const struct communicator *communicator);
/* The size over the time that a plain tree's GPUs can sustain. */
double tuning_tree_gbs(const struct operation *operation);
/* The network hops up a tree and down again, and the time that a few bytes take over it. */
uint32_t tuning_tree_hops(const struct communicator *communicator);
double tuning_tree_latency_us(const struct operation *operation);
/* Whether the NVSwitch can reduce for the group. */
bool tuning_has_nvls(const struct communicator *communicator);
/* The time that a few bytes take through the GPUs, up SHARP's tree and back. */
double tuning_sharp_latency_us(const struct communicator *communicator);
/* The hops that each piece makes round a ring, and their mean latency with this share of the network's. */
double tuning_ring_steps(const struct operation *operation);
double tuning_ring_hop_us(const struct operation *operation, double network_share);

#endif
