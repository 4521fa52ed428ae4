#include "scenarios/metrics/growth.h"

#include "fabric-model/engine/engine.h"
#include "scenarios/json/fields.h"

static const char *const names[GROWTH_METRIC_COUNT + 1] = {
    [GROWTH_NODES_BEFORE] = "nodes_before",           [GROWTH_NODES_AFTER] = "nodes_after",
    [GROWTH_SWITCHES_ADDED] = "switches_added",       [GROWTH_CABLES_ADDED] = "cables_added",
    [GROWTH_CABLES_MOVED] = "cables_moved",           [GROWTH_RENUMBERED] = "renumbered",
    [GROWTH_NAMES_CHANGED] = "names_changed",         [GROWTH_LIDS_CHANGED] = "lids_changed",
    [GROWTH_GUIDS_CHANGED] = "guids_changed",         [GROWTH_ADDRESSES_CHANGED] = "addresses_changed",
    [GROWTH_NODES_REGROUPED] = "nodes_regrouped",     [GROWTH_INTERRUPTED_JOBS] = "interrupted_jobs",
    [GROWTH_INTERRUPTED_FLOWS] = "interrupted_flows",
};

const char *growth_metric_name(const void *unused, uint32_t index)
{
    (void)unused;
    return names[index];
}

struct growth_baseline growth_baseline_take(const struct simulation *simulation)
{
    return (struct growth_baseline){simulation->growth, simulation->engine->interrupted_flows};
}

static void measure(const struct simulation *simulation, const struct job_batch *batch,
                    const struct growth_baseline *before, uint64_t values[GROWTH_METRIC_COUNT])
{
    const struct fabric_comparison *now = &simulation->growth.changes;
    const struct fabric_comparison *then = &before->totals.changes;

    values[GROWTH_NODES_AFTER] = simulation->fabric->node_count;
    values[GROWTH_NODES_BEFORE] = values[GROWTH_NODES_AFTER] - (now->nodes_added - then->nodes_added);
    values[GROWTH_SWITCHES_ADDED] = now->switches_added - then->switches_added;
    values[GROWTH_CABLES_ADDED] = now->cables_added - then->cables_added;
    values[GROWTH_CABLES_MOVED] = now->cables_moved - then->cables_moved;
    values[GROWTH_NAMES_CHANGED] = now->names_changed - then->names_changed;
    values[GROWTH_LIDS_CHANGED] = now->lids_changed - then->lids_changed;
    values[GROWTH_GUIDS_CHANGED] = now->guids_changed - then->guids_changed;
    values[GROWTH_ADDRESSES_CHANGED] =
        simulation->growth.addresses_changed - before->totals.addresses_changed;
    values[GROWTH_RENUMBERED] = values[GROWTH_NAMES_CHANGED] + values[GROWTH_LIDS_CHANGED] +
                                values[GROWTH_GUIDS_CHANGED] + values[GROWTH_ADDRESSES_CHANGED];
    values[GROWTH_NODES_REGROUPED] = now->nodes_regrouped - then->nodes_regrouped;
    values[GROWTH_INTERRUPTED_FLOWS] = simulation->engine->interrupted_flows - before->interrupted_flows;
    values[GROWTH_INTERRUPTED_JOBS] = 0;
    for (uint32_t i = 0; i < batch->count; i++)
        values[GROWTH_INTERRUPTED_JOBS] += batch->jobs[i].interrupted;
}

json_t *growth_json(const struct simulation *simulation, const struct job_batch *batch,
                    const struct growth_baseline *before)
{
    json_t *growth = json_object();
    uint64_t values[GROWTH_METRIC_COUNT];

    measure(simulation, batch, before, values);
    for (uint32_t i = 0; i < GROWTH_METRIC_COUNT; i++)
        put(&growth, names[i], json_integer((json_int_t)values[i]));
    return growth;
}
