/* What a run approximated or took for granted, job by job. */
#ifndef SCENARIOS_METRICS_ASSUMPTIONS_H
#define SCENARIOS_METRICS_ASSUMPTIONS_H

#include <jansson.h>

#include "fabric-model/jobs/job.h"

/* A list of {"job", "text"} for jobs that have all finished, in their order. NULL when memory runs out. */
json_t *assumptions_json(const struct job_batch *batch);

#endif
