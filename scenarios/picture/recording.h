/*
 * A run over time, in bounded memory and without knowing its length ahead. It samples at growing intervals,
 * and whenever a link changes or a job ends. Neighbours that look the same become one stretch. When there
 * are still too many, the two that are shortest together do, so detail is lost evenly and a short burst stays
 * sharp beside a long wait. Bytes and busy time are summed, and so do not depend on what was joined. It only
 * peeks, so a run gives the same results with and without it.
 */
#ifndef SCENARIOS_PICTURE_RECORDING_H
#define SCENARIOS_PICTURE_RECORDING_H

#include "fabric-model/jobs/job.h"
#include "fabric-model/simulation/simulation.h"
#include "scenarios/picture/laps.h"
#include "scenarios/picture/stretch.h"

enum {
    MOST_STRETCHES = 120,
    MOST_SPANS = 200000, /* of one job; each takes about 25 bytes in the page */
};

struct recorded_job {
    char *name;
    const char *kind;
    enum job_status status;
    uint64_t started_ps, finished_ps;
    double moved_bytes;
    struct laps laps;
    struct step_span *spans; /* once it has ended, unless it has more than MOST_SPANS */
    uint32_t span_count;
};

struct recording {
    struct simulation *simulation;
    uint64_t started_ps;
    struct stretch stretches[MOST_STRETCHES + 1];
    uint32_t count;
    struct stretch open; /* since the last sample: only its links' states are known */
    struct recorded_job *jobs;
    uint32_t job_count;
    bool failed; /* memory ran out, and it has stopped */

    struct observer observer;
    const struct job_batch *batch;
    struct contrast contrasts[MOST_STRETCHES]; /* between each stretch and the next */
    struct port_reading *readings;             /* at the last sample */
    uint32_t reading_count;
    uint64_t interval_ps, busy_ps;
    uint64_t rate_divisor; /* during the open stretch */
    uint64_t paused_ps;    /* likewise */
    bool times_pauses;     /* not among real programs, whose frames the flow engine sends in no time */
    uint64_t changes_seen, laps_seen;
    uint32_t changes_sampled;
    uint64_t grain_ps; /* neighbours that together are no longer are joined; 0 until room has run out */
};

/* Records from now on. `batch` may be NULL. NULL when memory runs out. */
struct recording *recording_start(struct simulation *simulation, const struct job_batch *batch);
/* Brings the stretches and jobs up to now. */
void recording_catch_up(struct recording *recording);
/* How many stretches it keeps of a fabric of this size. */
uint32_t recording_stretch_limit(const struct recording *recording);
/* Records on without the jobs, so that their batch may be destroyed; those that still run have failed. */
void recording_leave_jobs(struct recording *recording);
/* Before the simulation is destroyed. NULL is fine. */
void recording_destroy(struct recording *recording);

#endif
