/*
 * Runs the steps of a training job. The graph of a step is walked as it runs and is never stored: a stage
 * takes the turns of its schedule, a turn the units of its chunk, and a unit the phases of its program. A
 * turn waits for its input from the neighbouring stage, and a unit for its parameters.
 *
 * All the data-parallel copies of a stage advance together, at the pace of the slowest, so a step has as many
 * events on any number of GPUs. Running out of memory is told to the timeline.
 */
#ifndef FABRIC_MODEL_LLM_TRAINER_H
#define FABRIC_MODEL_LLM_TRAINER_H

#include "fabric-model/llm/calls.h"
#include "fabric-model/llm/span.h"

struct span_list {
    struct step_span *spans;
    uint32_t count, capacity;
};

/* The caller sets the members up to `done`, and zeroes the rest. */
struct trainer {
    struct layout layout; /* that has been checked */
    const struct gpu_model *gpu;
    uint64_t steps;
    struct exchange_owner owner;
    /* These have the owner's context, and may free the trainer: the first when it returns false. */
    bool (*reaches)(void *context, const struct edge *edge);
    void (*cannot_relay)(void *context, const struct edge *edge);
    void (*done)(void *context);

    struct stage *stages;
    uint64_t steps_done, step_started_ps;
    uint32_t stages_running;
    uint64_t parts_ps[STEP_PARTS]; /* of the steps that have ended */
    struct span_list last_spans;   /* of the last of those */
    uint64_t step_parts_ps[STEP_PARTS];
    struct span_list spans;
};

/* `gpus` are by rank. */
void trainer_start(struct trainer *trainer, const struct gpu *gpus);
/* From 0 to 1. */
double trainer_progress(const struct trainer *trainer);
/* The payload of this kind that has crossed the fabric so far. */
double trainer_moved_bytes(const struct trainer *trainer, enum step_part part);
/* Stops what still runs. */
void trainer_free(struct trainer *trainer);

#endif
