/* What the jobs of one run gain over those of another. */
#ifndef SCENARIOS_METRICS_GAIN_H
#define SCENARIOS_METRICS_GAIN_H

#include <jansson.h>
#include <stdbool.h>

/* A smaller gain or loss counts as none. */
#define LEAST_GAIN 0.005

/* Adds "gain", "jobs", "mended_jobs", "broken_jobs" and "passed" to the trial, in the manner of put(). */
void gain_measure(json_t **trial, const json_t *before, const json_t *after);
bool gain_helps(const json_t *trial);
/* Jobs that end ok count before any speed, and a trial that could not run comes last. */
bool gain_exceeds(const json_t *trial, const json_t *other);

#endif
