/*
 * The calls that the GPUs of one stage make: among which ranks, of what size and how often, and what they
 * compute meanwhile. Activations, parameters and gradients travel in bf16.
 */
#ifndef FABRIC_MODEL_LLM_CALLS_H
#define FABRIC_MODEL_LLM_CALLS_H

#include "fabric-model/llm/layout.h"
#include "fabric-model/workload/exchange.h"

/* Where a step's time goes. Each kind of traffic is charged what it adds to a step with only those before it.
 */
enum step_part {
    PART_COMPUTE,
    PART_TP,
    PART_CP,
    PART_EP,
    PART_PP,
    PART_DP,
    PART_BUBBLE,
    STEP_PARTS,
};

enum call {
    CALL_TP, /* an all-gather or a reduce-scatter, which a ring takes as long over */
    CALL_CP,
    CALL_EP,
    CALL_PP_FORWARD, /* these two are in the order of enum pass */
    CALL_PP_BACKWARD,
    CALL_LAYER_GATHER, /* each gather of parameters is followed by the scatter of their gradients */
    CALL_LAYER_SCATTER,
    CALL_EXPERTS_GATHER,
    CALL_EXPERTS_SCATTER,
    CALL_VOCABULARY_GATHER,
    CALL_VOCABULARY_SCATTER,
    CALL_COUNT,
};

enum grouping {
    GROUPS_STAGE,
    GROUPS_NEXT_CONTEXT, /* the stage again, with each rank replaced by the next of its context ring */
    GROUPS_TP,
    GROUPS_EP,
    GROUPS_DP,
    GROUPS_EXPERT_DP,
    GROUPINGS,
};

struct group_list {
    struct communicator *groups;
    uint32_t count;
};

/* A call that the stage never makes has no runs. */
struct stage_calls {
    struct group_list lists[GROUPINGS];
    struct exchange exchanges[CALL_COUNT];
    uint64_t step_runs[CALL_COUNT];
};

/* The GPUs compute while a call runs so many times, and go on when both have ended. */
struct phase {
    uint64_t compute_ps; /* on a healthy node */
    enum call call;
    uint32_t runs;
    double exposed_share; /* of a call on NVLink: the part of its time that holds the compute up */
};

enum {
    MOST_PHASES = 20,
};

struct program {
    struct phase phases[MOST_PHASES];
    uint32_t count;
};

enum step_part call_part(enum call call);
/* From zero. `gpus` are the whole job's. False when memory runs out; free the calls even then. */
bool calls_group(struct stage_calls *calls, const struct layout *layout, uint32_t stage,
                 const struct fabric *fabric, const struct gpu *gpus);
/* Gives each exchange its groups and its call, and counts its runs. The neighbours have their groups. */
void calls_describe(struct stage_calls *calls, const struct layout *layout, uint32_t stage,
                    const struct stage_calls *previous, const struct stage_calls *next);
/* The exchanges have been prepared. */
struct program calls_program(const struct stage_calls *calls, const struct gpu_work *work, enum unit unit,
                             enum pass pass);
void calls_free(struct stage_calls *calls);

#endif
