/*
 * One run of a scenario's events and jobs on a simulation. Whoever owns the simulation moves its time on
 * until the run has finished, then takes the results.
 */
#ifndef SCENARIOS_RUN_RUN_H
#define SCENARIOS_RUN_RUN_H

#include <jansson.h>
#include <stdbool.h>

#include "scenarios/metrics/growth.h"
#include "scenarios/report/report.h"
#include "scenarios/spec/scenario.h"

struct run {
    const struct scenario *scenario;
    struct simulation *simulation;
    struct job_batch *batch;
    struct port_counters *counters_before; /* results count only what happened since; NULL for all zero */
    uint32_t port_count_before;            /* of those; the fabric may grow */
    struct growth_baseline growth_before;
    uint64_t started_ps;
    struct recording *recording; /* NULL unless run_record() was called */
};

/* Adds the events and starts the jobs, from the simulation's present. Free the run even when this fails. */
bool run_start(struct run *run, const struct scenario *scenario, struct simulation *simulation,
               struct error *error);
/* Samples the run for report.html. Call it right after run_start(). */
bool run_record(struct run *run, struct error *error);
/* Whether every job has ended, and every growth has settled. */
bool run_finished(const struct run *run);
/* With nothing left to happen, a job that still runs never ends by itself; this times it out. */
void run_end_stalled_jobs(const struct run *run);
/* Stops what still runs; call it before destroying the simulation. Zero is a valid run to free. */
void run_free(struct run *run);

/*
 * The results of a finished run, with its expectations judged; "passed" is the verdict. Unless `files` is
 * NULL it is filled too, which needs run_record().
 */
json_t *run_results(const struct run *run, struct report_files *files, struct error *error);

/* Called every few milliseconds. Returning false, error filled, ends the run. */
typedef bool run_watcher(void *context, const struct run *run, struct error *error);

/* Runs a scenario without commands as fast as it goes, and gives its results. `files` and `watch` may be
 * NULL. */
json_t *run_modelled(const struct scenario *scenario, struct report_files *files, run_watcher *watch,
                     void *context, struct error *error);

#endif
