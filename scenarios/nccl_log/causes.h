/*
 * Ranks the known causes of a slow run. Each is replayed at a few strengths, and keeps the one whose curve
 * is nearest to the log's: by the root mean square of the logarithm of their ratio, over the sizes given.
 */
#ifndef SCENARIOS_NCCL_LOG_CAUSES_H
#define SCENARIOS_NCCL_LOG_CAUSES_H

#include "scenarios/nccl_log/replay.h"

enum {
    CAUSE_MOST_POINTS = 4,
    CAUSE_MOST_ALLTOALL_RANKS = 256, /* beyond which thirty replays take minutes */
};

/* The causes that would slow this run, the nearest first. The points have the healthy replay's times. */
json_t *causes_rank(const struct replay *replay, const struct point *points, uint32_t count,
                    struct error *error);

#endif
