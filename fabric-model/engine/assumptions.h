/* The ways in which an engine may approximate a job. A job's results name each one that touched it. */
#ifndef FABRIC_MODEL_ENGINE_ASSUMPTIONS_H
#define FABRIC_MODEL_ENGINE_ASSUMPTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum assumption {
    ASSUMED_BATCHES,
    ASSUMED_SAMPLED_PATHS,
    ASSUMED_SAMPLED_ROUNDS,
    ASSUMED_JOINT_MESSAGES,
    ASSUMED_COUPLED_PIPELINE,
    ASSUMPTION_COUNT,
};

/* Zero is none. */
struct assumptions {
    uint32_t made;
};

/* A sentence for the user, with no subject: it follows the job's name. */
const char *assumption_text(enum assumption assumption);

/* Traffic that belongs to no job has NULL. */
static inline void assumptions_add(struct assumptions *assumptions, enum assumption assumption)
{
    if (assumptions)
        assumptions->made |= 1U << assumption;
}

static inline bool assumptions_have(struct assumptions assumptions, enum assumption assumption)
{
    return assumptions.made >> assumption & 1;
}

#endif
