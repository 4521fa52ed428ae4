/*
 * What a job had moved at the ends of its laps: its training steps, or its calls of a collective. A rate over
 * whole laps is the same for equal laps, which a rate over a stretch that cuts through them is not.
 */
#ifndef SCENARIOS_PICTURE_LAPS_H
#define SCENARIOS_PICTURE_LAPS_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/jobs/job.h"

struct lap_mark {
    uint64_t at_ps;
    double moved_bytes;
};

/* Zero is empty. When it is full, every other mark goes and the stride doubles. */
struct laps {
    struct lap_mark *marks;
    uint32_t count, capacity;
    uint32_t doublings;
    uint64_t ended, marked; /* laps: all so far, and those at the last mark */
};

/* Call it at each instant at which the job may have ended a lap. False when memory runs out. */
bool laps_follow(struct laps *laps, const struct job *job);
void laps_free(struct laps *laps);

#endif
