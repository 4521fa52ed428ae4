/* The timeline of a training step. */
#ifndef FABRIC_MODEL_LLM_SPAN_H
#define FABRIC_MODEL_LLM_SPAN_H

#include <stdint.h>

enum step_activity {
    STEP_FORWARD,
    STEP_BACKWARD,
    STEP_OPTIMISER,
    STEP_PP, /* waiting for a transfer between stages */
    STEP_DP, /* waiting for data parallelism's traffic */
};

/* What one stage of a pipeline did for a while. A stage's spans do not overlap, and between them it idles. */
struct step_span {
    uint64_t start_ps, end_ps; /* from the start of the step */
    uint32_t stage;
    uint32_t micro_batch; /* from 0, or NO_INDEX */
    uint32_t chunk;       /* of an interleaved stage, from 0 */
    enum step_activity activity;
};

#endif
