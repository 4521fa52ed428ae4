/* A job's metric is a KEY of its results, or GROUP.KEY for a member of an object there. */
#ifndef SCENARIOS_METRICS_JOB_METRIC_H
#define SCENARIOS_METRICS_JOB_METRIC_H

#include <jansson.h>
#include <stddef.h>

#define STEP_PARTS "step_parts_us"

/* The length of OWNER in OWNER.METRIC, which may hold dots itself. Without a dot, the whole length. */
size_t job_metric_owner_length(const char *name);
/* NULL when the job lacks it. */
json_t *job_metric_get(const json_t *job, const char *metric);
/* As put(). */
void job_metric_put(json_t **job, const char *metric, json_t *value);

#endif
