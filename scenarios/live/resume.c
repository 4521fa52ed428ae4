/* Reads and writes the testbed's own properties in the store. */
#include "scenarios/live/resume.h"

#include <string.h>

#include "emulator/datapaths.h"
#include "fabric-model/formats/format.h"
#include "scenarios/history/ratio.h"
#include "scenarios/sections/load.h"

#define SCENARIO_PROPERTY "testbed.scenario"
#define DATAPATH_PROPERTY "testbed.datapath"
#define PRIVATE_TMP_PROPERTY "testbed.private_tmp"
#define GPUS_PROPERTY "testbed.gpus"
#define PORT_PROPERTY "testbed.port"

static struct scenario *restore(struct store *store, const json_t *stored, struct error *error)
{
    /* Only the releases before emulated GPUs left this property out. */
    if (store_property(store, GPUS_PROPERTY))
        return scenario_restore(stored, NULL, error);
    json_t *snapshot = json_deep_copy(stored);
    struct scenario *scenario = NULL;
    if ((snapshot || error_out_of_memory(error)) && ratio_migrate_snapshot(snapshot, error))
        scenario = scenario_restore(snapshot, NULL, error);
    json_decref(snapshot);
    return scenario;
}

bool resume_load(struct store *store, struct scenario **scenario, struct error *error)
{
    const json_t *snapshot = resume_snapshot(store);
    *scenario = NULL;
    if (!snapshot)
        return store_ok(store, error);
    const struct datapath *datapath =
        datapath_find(json_string_value(store_property(store, DATAPATH_PROPERTY)), error);
    *scenario = datapath ? restore(store, snapshot, error) : NULL;
    if (!*scenario)
        return error_prefix(error,
                            "cannot resume the stored scenario (`railyard down --purge` discards it): ");
    (*scenario)->datapath = datapath->name;
    (*scenario)->private_tmp = json_is_true(store_property(store, PRIVATE_TMP_PROPERTY));
    (*scenario)->gpus = json_is_true(store_property(store, GPUS_PROPERTY));
    return true;
}

const json_t *resume_snapshot(struct store *store)
{
    return store_property(store, SCENARIO_PROPERTY);
}

uint16_t resume_port(struct store *store)
{
    return (uint16_t)json_integer_value(store_property(store, PORT_PROPERTY));
}

/* All that stored resources depend on: the nodes and cables, and the region in their ids. */
static bool describe(const struct scenario *scenario, struct text *text, struct error *error)
{
    text_print(text, "%s\n", scenario->cloud.region);
    return fabric_format_json.write(scenario->fabric, text, error);
}

bool resume_admits(struct store *store, const struct scenario *scenario, struct error *error)
{
    uint64_t count = store_count(store, NULL, NULL);
    struct scenario *stored = NULL;
    if (count > 0 && !resume_load(store, &stored, error))
        return false;
    if (!stored)
        return store_ok(store, error);
    struct text before = {0};
    struct text after = {0};
    bool ok =
        describe(stored, &before, error) && describe(scenario, &after, error) &&
        (strcmp(text_string(&before), text_string(&after)) == 0 ||
         error_set(
             error, ERROR_INPUT,
             "the store holds cloud resources (%ju) that were made on another fabric or in another region; "
             "resume them with `railyard up` alone, or discard them with `railyard down --purge`",
             (uintmax_t)count));
    text_free(&before);
    text_free(&after);
    scenario_destroy(stored);
    return ok;
}

bool resume_save(struct store *store, const struct scenario *scenario, const char *datapath, uint16_t port,
                 bool afresh, struct error *error)
{
    store_begin(store);
    if (afresh)
        store_forget(store);
    store_set_property(store, SCENARIO_PROPERTY, json_incref(scenario->snapshot));
    store_set_property(store, DATAPATH_PROPERTY, json_string(datapath));
    store_set_property(store, PRIVATE_TMP_PROPERTY, json_boolean(scenario->private_tmp));
    store_set_property(store, GPUS_PROPERTY, json_boolean(scenario->gpus));
    store_set_property(store, PORT_PROPERTY, json_integer(port));
    return store_commit(store, error);
}
