/* The diagnosis as the results hold it: a list of findings in JSON. */
#ifndef SCENARIOS_METRICS_FINDINGS_H
#define SCENARIOS_METRICS_FINDINGS_H

#include <jansson.h>
#include <stdint.h>

#include "fabric-model/diagnosis/diagnosis.h"
#include "fabric-model/jobs/job.h"
#include "fabric-model/simulation/simulation.h"

/* The ways to count findings; each kind has one too, from TALLY_FIRST_KIND on. */
enum {
    TALLY_ALL,
    TALLY_FAULTS,
    TALLY_FIRST_KIND,
};

/* From each port's counts over the interval. `batch` may be NULL. NULL when memory runs out. */
json_t *findings_observe(struct simulation *simulation, const struct job_batch *batch,
                         const struct port_counters *counters, uint64_t interval_ps);

/* One entry of such a list. */
json_t *findings_describe(const struct observation *observation, const struct finding *finding);

/* A name_source: "count", "faults", then the kinds. */
const char *findings_tally_name(const void *unused, uint32_t tally);
/* The same as --fail-on spells them, with "any" for "count". */
const char *findings_gate_name(const void *unused, uint32_t tally);
uint32_t findings_tally(const json_t *findings, uint32_t tally);

/* The name in the results of an enum remedy_kind, then NULL. */
const char *findings_remedy_name(uint32_t kind);

#endif
