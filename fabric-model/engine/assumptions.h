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
    ASSUMED_PXN,
    ASSUMED_BUNDLED_CALLS,
    ASSUMED_BUNDLES_MET,
    ASSUMED_SHARP,
    /* These are doubts, which a run of the packet engine settles. */
    ASSUMED_STEADY_RATES,
    ASSUMED_OPEN_WINDOW,
    ASSUMED_TYPICAL_LOSS,
    ASSUMPTION_COUNT,
};

/* How a job ended on the packet engine. */
struct second_opinion {
    const char *status; /* NULL unless that was run as a check */
    uint64_t time_ps;
    double bytes;
};

/* Zero is none. */
struct assumptions {
    uint32_t made;
    /* It met something on which the engines may differ: other jobs, a fault or a closing window. */
    bool is_in_doubt;
    bool makes_queues; /* in which other jobs' acknowledgements may wait */
    struct second_opinion packets;
    /* The time for which its rates would not yet have settled, and when the latest such stretch ends. */
    uint64_t unsettled_ps, settled_at_ps;
    double mean_timeouts; /* that loss is expected to cost it */
};

/* A sentence for the user, with no subject: it follows the job's name. */
const char *assumption_text(enum assumption assumption);

/* May be NULL. */
static inline void assumptions_doubt(struct assumptions *assumptions)
{
    if (assumptions)
        assumptions->is_in_doubt = true;
}

/* The packet engine's result for the job takes the place of its doubts. */
void assumptions_settle(struct assumptions *assumptions, struct second_opinion packets);
/* Real rates take so long from now to reach those that the engine has just given the job. May be NULL. */
void assumptions_note_unsettled(struct assumptions *assumptions, uint64_t now_ps, uint64_t settling_ps);
/* Adds what depends on the job's length, as it ends. */
void assumptions_conclude(struct assumptions *assumptions, uint64_t started_ps, uint64_t now_ps);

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
