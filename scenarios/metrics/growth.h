/* What growing did to a run's fabric and its traffic: the results' `growth`. */
#ifndef SCENARIOS_METRICS_GROWTH_H
#define SCENARIOS_METRICS_GROWTH_H

#include <jansson.h>

#include "fabric-model/jobs/job.h"
#include "fabric-model/simulation/simulation.h"

enum growth_metric {
    GROWTH_NODES_BEFORE,
    GROWTH_NODES_AFTER,
    GROWTH_SWITCHES_ADDED,
    GROWTH_CABLES_ADDED,
    GROWTH_CABLES_MOVED,
    GROWTH_RENUMBERED,
    GROWTH_NAMES_CHANGED,
    GROWTH_LIDS_CHANGED,
    GROWTH_GUIDS_CHANGED,
    GROWTH_ADDRESSES_CHANGED,
    GROWTH_NODES_REGROUPED,
    GROWTH_INTERRUPTED_JOBS,
    GROWTH_INTERRUPTED_FLOWS,
    GROWTH_METRIC_COUNT,
};

/* The simulation's totals as a run starts. */
struct growth_baseline {
    struct growth_totals totals;
    uint64_t interrupted_flows;
};

struct growth_baseline growth_baseline_take(const struct simulation *simulation);
/* A name_source: the keys of `growth`. */
const char *growth_metric_name(const void *unused, uint32_t index);
/* NULL when memory runs out. */
json_t *growth_json(const struct simulation *simulation, const struct job_batch *batch,
                    const struct growth_baseline *before);

#endif
