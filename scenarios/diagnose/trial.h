/* Tries remedies: reruns a scenario with each, and ranks them by what its jobs gain. */
#ifndef SCENARIOS_DIAGNOSE_TRIAL_H
#define SCENARIOS_DIAGNOSE_TRIAL_H

#include "scenarios/run/run.h"

/* Refuses a scenario that a rerun could not measure. */
bool trials_admit(const struct scenario *scenario, struct error *error);

/* The "remedies" for the results that this snapshot gave, best first. `watch` may be NULL. */
json_t *trials_run(const json_t *snapshot, const json_t *results, run_watcher *watch, void *context,
                   struct error *error);

#endif
