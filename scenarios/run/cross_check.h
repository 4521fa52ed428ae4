/*
 * A second opinion on a run of the flow engine. That engine is least sure of short jobs that meet other jobs
 * or faults, and nothing in a steady state foretells which of those it gets wrong. But they are the jobs that
 * the packet engine runs quickly, so it runs them again, and the results say where it disagrees.
 */
#ifndef SCENARIOS_RUN_CROSS_CHECK_H
#define SCENARIOS_RUN_CROSS_CHECK_H

#include "scenarios/spec/scenario.h"

/* A copy of the fabric, for before the run's events change it. NULL if the scenario is not one to check. */
struct fabric *cross_check_prepare(const struct scenario *scenario);
/* Settles the doubts of the finished jobs that it can afford. It changes no time, and cannot fail the run. */
void cross_check_jobs(const struct scenario *scenario, struct fabric *fabric, const struct job_batch *batch);

#endif
