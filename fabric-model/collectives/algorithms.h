/* Each algorithm turns an operation into rounds, one after another, and each round into a plan. */
#ifndef FABRIC_MODEL_COLLECTIVES_ALGORITHMS_H
#define FABRIC_MODEL_COLLECTIVES_ALGORITHMS_H

#include "fabric-model/collectives/tuning.h"
#include "fabric-model/engine/assumptions.h"
#include "fabric-model/engine/plan.h"

struct algorithm_ops {
    const char *name;
    /* NULL for a single round. All rounds but the last carry the same bytes. */
    uint32_t (*round_count)(const struct operation *operation);
    /* What comes once, before the first of several rounds. May be NULL. */
    double (*launch_us)(const struct operation *operation);
    /* Fills an empty plan. */
    void (*plan)(const struct operation *operation, uint32_t round, struct plan *plan);
};

extern const struct algorithm_ops ring_algorithm;
extern const struct algorithm_ops tree_algorithm;
extern const struct algorithm_ops nvls_algorithm;
extern const struct algorithm_ops sharp_algorithm;
extern const struct algorithm_ops p2p_algorithm;
extern const struct algorithm_ops alltoall_algorithm;

const struct algorithm_ops *operation_algorithm(const struct operation *operation);
/* Fills an empty plan in which each rank of one group sends to the same rank of another of its size. */
void plan_transfer(const struct fabric *fabric, const struct communicator *from,
                   const struct communicator *to, double size_bytes, struct plan *plan);

/* The GPU takes part in the plan's load on NVLink. One that the hardware lacks has no links to share. */
void plan_add_gpu(struct plan *plan, const struct hardware *hardware, struct gpu gpu);
/* Every GPU of the group sends this many bytes over NVLink, in no less than this time. */
void plan_nvlink(struct plan *plan, const struct communicator *communicator, double bytes, double time_us);
/* The same beside the pipelines of a stream, for which the GPUs made the first chunk during the start-up. */
void plan_nvlink_beside(struct plan *plan, const struct communicator *communicator, double bytes,
                        const struct stream *stream);

/* Under NVLS a GPU sends the buffer to the switch, then its part of the result. */
double nvls_bytes(const struct operation *operation);
/* The GPUs' time for that, when the busiest node passes so many times the buffer to others. */
double nvls_us(const struct operation *operation, double passes);

/* The share of a ring's or chain's hops that stay inside a node. */
static inline double local_share(const struct communicator *communicator)
{
    return 1 - 1.0 / communicator->most_gpus;
}

#endif
