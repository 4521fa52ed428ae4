/* An event as the results hold it. */
#ifndef SCENARIOS_METRICS_EVENT_H
#define SCENARIOS_METRICS_EVENT_H

#include <jansson.h>

#include "fabric-model/simulation/fault.h"

/* Each gives NULL when memory runs out. */
json_t *microseconds_json(uint64_t time_ps);
json_t *event_json(const struct fabric *fabric, const struct fault *fault);

#endif
