#include "scenarios/picture/laps.h"

#include <stdlib.h>

#include "fabric-model/base/array.h"
#include "fabric-model/simulation/simulation.h"

enum {
    MOST_MARKS = 200,
};

bool laps_follow(struct laps *laps, const struct job *job)
{
    if (job->status != JOB_RUNNING || !job->spec->kind->laps)
        return true;
    laps->ended = job->spec->kind->laps(job);
    if (laps->ended - laps->marked < UINT64_C(1) << laps->doublings)
        return true;
    if (!ARRAY_RESERVE(laps->marks, laps->capacity, (uint64_t)laps->count + 1))
        return false;
    laps->marks[laps->count++] = (struct lap_mark){job->simulation->timeline.now_ps, job_moved_bytes(job)};
    laps->marked = laps->ended;
    if (laps->count == MOST_MARKS) {
        laps->count /= 2;
        laps->doublings++;
        for (uint32_t i = 0; i < laps->count; i++)
            laps->marks[i] = laps->marks[2 * i + 1];
    }
    return true;
}

void laps_free(struct laps *laps)
{
    free(laps->marks);
    *laps = (struct laps){0};
}
