/* Where the step of each job that knows went, for a person at a terminal. */
#ifndef SCENARIOS_REPORT_STEP_PARTS_H
#define SCENARIOS_REPORT_STEP_PARTS_H

#include <jansson.h>

#include "fabric-model/base/text.h"

void report_step_parts(json_t *jobs, struct text *out);

#endif
