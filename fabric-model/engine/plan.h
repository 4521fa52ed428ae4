/*
 * What an operation asks of the links: a load on NVLink, and pipelines that run beside it. In a pipeline
 * every edge carries the same number of equal chunks from one junction to another. A junction is the GPU work
 * between edges: chunk K leaves it once chunk K - lead has come in on every edge that ends there.
 */
#ifndef FABRIC_MODEL_ENGINE_PLAN_H
#define FABRIC_MODEL_ENGINE_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/array.h"

enum {
    CHANNELS_PER_RAIL = 2,
    SLOTS_PER_CHANNEL = 8, /* NCCL_STEPS */
    /* How far an edge may run ahead of its deliveries, and of the edges that it feeds. */
    PLAN_WINDOW_CHUNKS = CHANNELS_PER_RAIL * SLOTS_PER_CHANNEL,
    PLAN_CHUNK_BYTES = 128 << 10, /* NCCL_P2P_NET_CHUNKSIZE, and an NVLS chunk */
};

struct edge {
    uint32_t from_nic, to_nic;
    uint32_t source, sink; /* junctions */
    uint32_t pipeline;
};

struct pipeline {
    uint64_t chunk_bytes;
    uint64_t chunk_count;
    double gap_us; /* the GPUs make a chunk no more often than this */
    uint32_t lead; /* above 0 in a ring; otherwise the edges stand after those that feed them */
    uint32_t first_edge, edge_count;
    uint32_t first_junction;
};

/* Zero, with `qps` set, is an empty plan. Running out of memory is sticky. */
struct plan {
    double startup_us;      /* the launch and the latency of the GPUs' work, before the first chunk */
    struct index_list gpus; /* that use NVLink, numbered across the fabric */
    double nvlink_us;       /* for which they do, unless they share it */
    double nvlink_busy_us;  /* what their bytes would take at its full rate */
    uint32_t assumed;       /* a bit for each enum assumption that running it makes */
    uint32_t qps;           /* each edge added is this many, which share its bytes */
    struct pipeline *pipelines;
    struct edge *edges;
    uint32_t pipeline_count, pipeline_capacity, edge_count, edge_capacity;
    uint32_t junction_count;
    bool failed;
};

/* What each edge of a pipeline carries, in how many chunks, and the least time that the GPUs need for it. */
struct stream {
    double bytes;
    double chunks;
    double time_us;
    uint32_t lead;
};

/* Cuts the bytes finely enough that a chain or tree fills in a small part of its time. */
struct stream plan_stream(double bytes, double time_us);
void plan_add_pipeline(struct plan *plan, const struct stream *stream, uint32_t junction_count);
/* To the newest pipeline, whose junctions count from 0. */
void plan_add_edge(struct plan *plan, uint32_t from_nic, uint32_t to_nic, uint32_t source, uint32_t sink);
/* Whether it has edges, and each carries one chunk that depends on nothing. */
bool plan_is_single_messages(const struct plan *plan);
/* What its edges carry in all. */
double plan_bytes(const struct plan *plan);
/* Empties it, and keeps the memory. */
void plan_clear(struct plan *plan);
void plan_free(struct plan *plan);

static inline bool pipeline_is_single_message(const struct plan *plan, const struct pipeline *pipeline)
{
    return pipeline->chunk_count == 1 && pipeline->edge_count == plan->qps;
}

#endif
