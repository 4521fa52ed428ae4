/*
 * The order in which a stage takes its passes: some forward to fill the pipeline, then one forward and one
 * backward in turn (1F1B), then the backward ones that are left. An interleaved stage takes pp micro-batches
 * through each of its chunks in turn. These are the orders of Megatron-LM's pipeline_parallel/schedules.py.
 */
#ifndef FABRIC_MODEL_LLM_SCHEDULE_H
#define FABRIC_MODEL_LLM_SCHEDULE_H

#include "fabric-model/llm/layout.h"

struct turn {
    enum pass pass;
    uint32_t micro_batch, chunk;
};

/* Of each stage, in a step. */
uint32_t schedule_turns(const struct layout *layout);
struct turn schedule_turn(const struct layout *layout, uint32_t stage, uint32_t index);
/* The most passes that have gone forward and not yet backward. */
uint32_t schedule_in_flight(const struct layout *layout, uint32_t stage);

#endif
