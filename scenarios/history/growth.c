#include "scenarios/history/growth.h"

#include <assert.h>

#include "fabric-model/topology/growth.h"
#include "scenarios/steps/call.h"

/* The step from `first` up to `end` that grows least beyond `node_count`; NULL if none does. */
static json_t *next_growth(const json_t *steps, size_t first, size_t end, uint32_t node_count)
{
    json_t *next = NULL;

    for (size_t i = first; i < end; i++) {
        json_t *step = json_array_get(steps, i);

        if (step_growth(step) > node_count && (!next || step_growth(step) < step_growth(next)))
            next = step;
    }
    return next;
}

/* The events of one `apply` are recorded as they were written, which need not be in order of time. */
json_t *growth_steps_tidy(const json_t *steps)
{
    json_t *tidy = json_array();
    uint32_t node_count = 0;
    size_t first = 0;
    bool ok = tidy != NULL;

    for (size_t i = 0; ok && i < json_array_size(steps); i++) {
        if (step_growth(json_array_get(steps, i)))
            continue;
        for (json_t *step; ok && (step = next_growth(steps, first, i, node_count));) {
            node_count = step_growth(step);
            ok = json_array_append(tidy, step) == 0;
        }
        ok = ok && json_array_append(tidy, json_array_get(steps, i)) == 0;
        first = i + 1;
    }
    if (ok)
        return tidy;
    json_decref(tidy);
    return NULL;
}

bool growth_steps_any(const struct steps *steps)
{
    for (uint32_t i = 0; i < steps->count; i++) {
        if (step_growth(steps->items[i].call))
            return true;
    }
    return false;
}

/* The earliest event that grows to this size; the reader has checked that there is one. */
static uint32_t find_growth(const struct scenario *scenario, uint32_t node_count)
{
    const struct fault *faults = scenario->faults;
    uint32_t found = NO_INDEX;

    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        if (faults[i].changes & FAULT_GROW && faults[i].node_count == node_count &&
            (found == NO_INDEX || faults[i].at_ps < faults[found].at_ps))
            found = i;
    }
    assert(found != NO_INDEX);
    return found;
}

static bool is_among(const struct index_list *ports, uint32_t port)
{
    for (uint32_t i = 0; i < ports->count; i++) {
        if (ports->items[i] == port)
            return true;
    }
    return false;
}

static void drop_earlier(struct scenario *scenario, uint32_t growth, const struct index_list *recabled)
{
    const uint64_t growth_ps = scenario->faults[growth].at_ps;
    uint32_t kept = 0;

    assert(scenario->fault_entries.count == scenario->fault_count);
    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        const uint64_t last_ps = fault_last_ps(&scenario->faults[i]);
        const bool is_earlier = last_ps < growth_ps || (last_ps == growth_ps && i < growth);

        if (is_earlier && is_among(recabled, scenario->faults[i].port))
            continue;
        scenario->faults[kept] = scenario->faults[i];
        scenario->fault_entries.items[kept++] = scenario->fault_entries.items[i];
    }
    scenario->fault_count = scenario->fault_entries.count = kept;
}

bool growth_steps_drop_recabled_faults(struct scenario *scenario, struct fabric *before, struct error *error)
{
    bool ok = true;

    for (uint32_t i = 0; ok && i < scenario->steps.count; i++) {
        const uint32_t node_count = step_growth(scenario->steps.items[i].call);
        struct index_list recabled = {0};

        if (!node_count)
            continue;
        ok = fabric_grow(before, node_count, &recabled, error);
        if (ok)
            drop_earlier(scenario, find_growth(scenario, node_count), &recabled);
        index_list_free(&recabled);
    }
    return ok;
}
