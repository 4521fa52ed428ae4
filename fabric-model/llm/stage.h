/* A pipeline stage at work: the trainer's data, shared by its files. */
#ifndef FABRIC_MODEL_LLM_STAGE_H
#define FABRIC_MODEL_LLM_STAGE_H

#include "fabric-model/llm/schedule.h"
#include "fabric-model/llm/trainer.h"

/* The time into the step, had there been no traffic but of each part and those before it. */
struct part_clocks {
    uint64_t at_ps[PART_DP];
};

struct handover {
    struct part_clocks clocks;
    uint64_t posted_ps;
};

/* What a stage hands to its neighbour in one direction, in the order in which that takes it. */
struct handovers {
    struct handover *items;
    uint32_t posted, arrived, taken;
};

enum stage_state {
    STAGE_AWAITS_INPUT,
    STAGE_AWAITS_PARAMETERS,
    STAGE_COMPUTES,
    STAGE_SENDS,
    STAGE_AWAITS_GRADIENTS,
    STAGE_DONE,
};

struct stage {
    struct trainer *trainer;
    uint32_t index;
    struct stage_calls calls;
    uint32_t bundles[STEP_PARTS]; /* in flight */
    struct program programs[UNIT_KINDS][PASS_BACKWARD + 1];
    struct handovers handovers[PASS_BACKWARD + 1];

    enum stage_state state;
    uint64_t since_ps; /* the start of its present span or wait */
    uint32_t turn_index, unit_index, phase_index;
    struct turn turn;
    struct chunk chunk;
    uint64_t phase_started_ps, phase_compute_ps;
    uint32_t phase_runs_left;
    bool computing;

    /* Data parallelism's calls, which run one after another beside all else. */
    struct index_list dp_calls;
    uint32_t dp_ended;
    uint32_t dp_needed;  /* before the present unit starts */
    uint32_t dp_fetched; /* under FSDP, before the next one does */

    struct part_clocks clocks;
    uint64_t computed_ps;
    double slowdown;
    uint64_t surveyed_in; /* one more than the faults that had struck then */
};

void stage_start_step(struct stage *stage);
/* For each of its exchanges. */
void stage_call_ended(struct exchange *exchange);
/* Of its slowest node. */
double stage_slowdown(struct stage *stage);
void stage_add_span(const struct stage *stage, enum step_activity activity, uint64_t from_ps, uint64_t to_ps);
/* The stage has taken all its turns, and its gradients have been reduced. */
void trainer_stage_ended(struct trainer *trainer);

static inline struct timeline *trainer_timeline(const struct trainer *trainer)
{
    return trainer->owner.sender.engine->timeline;
}

#endif
