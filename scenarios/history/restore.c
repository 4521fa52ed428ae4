#include "scenarios/history/restore.h"

#include <stdlib.h>

#include "emulator/cloud/history.h"
#include "scenarios/sections/load.h"
#include "scenarios/spec/snapshot.h"
#include "scenarios/steps/call.h"
#include "scenarios/steps/reference.h"

enum {
    EVENTS_IN_ONE_READING = 10000, /* well within the limits of a document */
};

struct outcome {
    struct fault fault;
    uint64_t last_ps;
    uint32_t sequence;
};

struct outcomes {
    struct outcome *items;
    uint32_t count, capacity;
};

static bool add_outcome(struct outcomes *outcomes, const struct fault *fault)
{
    struct outcome outcome = {*fault, fault_last_ps(fault), outcomes->count};

    outcome.fault.at_ps = outcome.fault.recabling_ps = 0;
    if (fault->changes & FAULT_FLAP) {
        outcome.fault.changes = (fault->changes & ~(uint32_t)FAULT_FLAP) | FAULT_STATE;
        outcome.fault.up = true;
    }
    if (!ARRAY_RESERVE(outcomes->items, outcomes->capacity, outcomes->count + 1))
        return false;
    outcomes->items[outcomes->count++] = outcome;
    return true;
}

static bool read_events(const json_t *events, size_t first, struct fabric *fabric, struct outcomes *outcomes,
                        struct error *error)
{
    struct text text = {0};

    /* Earlier growths are read again, for the names that they bring; making one twice does nothing. */
    text_print(&text, "replay: true\nevents:");
    for (size_t i = 0; i < json_array_size(events) && i < first + EVENTS_IN_ONE_READING; i++) {
        if (i < first && !json_object_get(json_array_get(events, i), "grow"))
            continue;
        text_print(&text, "\n- ");
        reference_print(json_array_get(events, i), &text);
    }

    json_t *snapshot = !text.failed || error_out_of_memory(error)
                           ? snapshot_create(text.bytes, "the stored history", ".", NULL, error)
                           : NULL;
    struct scenario *scenario = snapshot ? scenario_restore(snapshot, fabric, error) : NULL;
    bool ok = scenario != NULL;

    for (uint32_t i = 0; ok && i < scenario->fault_count; i++)
        ok = add_outcome(outcomes, &scenario->faults[i]) || error_out_of_memory(error);
    scenario_destroy(scenario);
    json_decref(snapshot);
    text_free(&text);
    return ok;
}

static int by_time(const void *left_item, const void *right_item)
{
    const struct outcome *left = left_item;
    const struct outcome *right = right_item;

    if (left->last_ps != right->last_ps)
        return left->last_ps < right->last_ps ? -1 : 1;
    return left->sequence < right->sequence ? -1 : 1;
}

static bool strike_all(struct simulation *simulation, struct outcomes *outcomes, struct error *error)
{
    struct fault *faults = calloc(outcomes->count, sizeof *faults);

    if (!faults)
        return error_out_of_memory(error);
    qsort(outcomes->items, outcomes->count, sizeof *outcomes->items, by_time);
    for (uint32_t i = 0; i < outcomes->count; i++)
        faults[i] = outcomes->items[i].fault;

    const bool ok = simulation_add_faults(simulation, faults, outcomes->count, error);

    free(faults);
    return ok;
}

static bool read_outcomes(const json_t *history, struct fabric *fabric, struct outcomes *outcomes,
                          struct error *error)
{
    const json_t *events = json_object_get(history, "events");
    bool ok = history != NULL;

    for (size_t first = 0; ok && first < json_array_size(events); first += EVENTS_IN_ONE_READING)
        ok = read_events(events, first, fabric, outcomes, error);
    return ok;
}

bool restore_visit_faults(struct fabric *fabric, struct store *store, fault_visitor *visit, void *context,
                          struct error *error)
{
    json_t *history = history_read(store, error);
    struct outcomes outcomes = {0};
    const bool ok = read_outcomes(history, fabric, &outcomes, error);

    for (uint32_t i = 0; ok && i < outcomes.count; i++)
        visit(context, &outcomes.items[i].fault);
    free(outcomes.items);
    json_decref(history);
    return ok;
}

bool restore_faults(struct simulation *simulation, struct store *store, struct error *error)
{
    json_t *history = history_read(store, error);
    const json_t *steps = json_object_get(history, "steps");
    struct outcomes outcomes = {0};
    bool ok = read_outcomes(history, simulation->fabric, &outcomes, error);

    ok = ok && (outcomes.count == 0 || strike_all(simulation, &outcomes, error));
    /* A replay that stopped at a failed step has recorded no event for the growths before that. */
    for (size_t i = 0; ok && i < json_array_size(steps); i++)
        ok = step_grow(simulation, json_array_get(steps, i), error);
    free(outcomes.items);
    json_decref(history);
    return ok;
}
