/*
 * How a model and its batch are divided among GPUs, as Megatron-LM divides them. Ranks count through tensor,
 * context, data and pipeline parallelism, the first fastest, so a stage is a run of ranks. The experts divide
 * the context and data ranks of a stage in their own way: expert parallelism first, then their copies.
 */
#ifndef FABRIC_MODEL_LLM_LAYOUT_H
#define FABRIC_MODEL_LLM_LAYOUT_H

#include "fabric-model/llm/compute.h"

struct parallelism {
    uint32_t tp, pp, cp, vp, ep;
    uint32_t stated_dp; /* 0, or what layout_dp() must give */
    bool fsdp;
};

struct layout {
    struct model_shape shape;
    struct parallelism parallel;
    uint32_t sequence, global_batch, micro_batch;
    enum precision precision;
    uint32_t gpus;
};

/* What a pass through a chunk is made of. Each has parameters that travel together. */
enum unit {
    UNIT_EMBEDDING,
    UNIT_LAYER,
    UNIT_OUTPUT,
    UNIT_KINDS,
};

/* One of the `vp` parts of the model that a stage holds. */
struct chunk {
    bool embedding, output;
    uint32_t layers;
};

/* Refuses a layout that does not divide, and names a near one that does. The shape is complete. */
bool layout_check(const struct layout *layout, struct error *error);
struct chunk layout_chunk(const struct layout *layout, uint32_t stage, uint32_t chunk);
/* How many of these a stage has, in all its chunks. */
uint32_t layout_units(const struct layout *layout, uint32_t stage, enum unit unit);
struct gpu_work layout_work(const struct layout *layout, const struct gpu_model *gpu);
/* Of one GPU of the stage, which has so many chunks' activations at once. */
struct gpu_holding layout_holding(const struct layout *layout, uint32_t stage, uint32_t chunks_in_flight);

static inline uint32_t layout_dp(const struct layout *layout)
{
    return layout->gpus / layout->parallel.tp / layout->parallel.pp / layout->parallel.cp;
}

/* Of one pipeline in one step. */
static inline uint32_t layout_micro_batches(const struct layout *layout)
{
    return layout->global_batch / layout_dp(layout) / layout->micro_batch;
}

static inline uint32_t chunk_units(struct chunk chunk)
{
    return chunk.layers + chunk.embedding + chunk.output;
}

/* In forward order. */
static inline enum unit chunk_unit(struct chunk chunk, uint32_t index)
{
    if (chunk.embedding && index == 0)
        return UNIT_EMBEDDING;
    return chunk.output && index == chunk_units(chunk) - 1 ? UNIT_OUTPUT : UNIT_LAYER;
}

#endif
