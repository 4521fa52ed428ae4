/* Port counters as the results name them: in JSON for the ports that matter, and in CSV for all. */
#ifndef SCENARIOS_METRICS_PORTS_H
#define SCENARIOS_METRICS_PORTS_H

#include <jansson.h>

#include "fabric-model/base/text.h"
#include "fabric-model/engine/counters.h"
#include "fabric-model/topology/fabric.h"

/* NULL past the last counter. */
const char *port_counter_name(uint32_t counter);
uint64_t port_counter(const struct port_counters *counters, uint32_t counter);
void port_counters_subtract(struct port_counters *counters, const struct port_counters *earlier);

/* The NIC ports with any counter above zero. NULL when memory runs out. */
json_t *ports_used(const struct fabric *fabric, const struct port_counters *counters);
/* The error counters above zero, of NIC and switch ports alike. NULL when memory runs out. */
json_t *ports_with_errors(const struct fabric *fabric, const struct port_counters *counters);
/* A row for every cabled port. */
void ports_write_csv(const struct fabric *fabric, const struct port_counters *counters, struct text *out);

#endif
