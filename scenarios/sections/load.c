/* From a snapshot of a scenario's sources to the checked scenario. */
#include "scenarios/sections/load.h"

#include <assert.h>
#include <stdlib.h>

#include "emulator/cloud/cloud.h"
#include "scenarios/sections/sections.h"
#include "scenarios/spec/snapshot.h"

/* `cloud` is NULL until the scenario has a testbed. */
static struct reader reader_for(struct scenario *scenario, const struct cloud *cloud, struct error *error)
{
    return (struct reader){.scenario = scenario,
                           .live_networks = cloud ? cloud->simulation->networks : NULL,
                           .machines = cloud ? cloud->machines : NULL,
                           .error = error};
}

static bool read_snapshot(struct reader reader, bool (*read)(struct reader *reader, const struct value *root))
{
    const struct value *root = snapshot_parse(reader.scenario->snapshot, &reader.document, reader.error);
    const bool ok = root && read(&reader, root);

    if (!ok && reader.blamed && !reader.placed)
        place_prefix(reader.blamed->place, reader.error);
    name_map_free(&reader.job_names);
    placer_close(&reader.placer);
    fabric_destroy(reader.planned);
    document_free(&reader.document);
    return ok;
}

/* Takes over the snapshot, which is NULL after an error. */
static struct scenario *create(json_t *snapshot, struct fabric *live_fabric, const struct cloud *cloud,
                               struct error *error)
{
    if (!snapshot)
        return NULL;

    struct scenario *scenario = malloc(sizeof *scenario);

    if (!scenario) {
        json_decref(snapshot);
        (void)error_out_of_memory(error);
        return NULL;
    }
    *scenario = (struct scenario){.name = json_string_value(json_object_get(snapshot, "name")),
                                  .fabric = live_fabric,
                                  .borrows_fabric = live_fabric != NULL,
                                  .snapshot = snapshot};
    if (read_snapshot(reader_for(scenario, cloud, error), read_scenario))
        return scenario;
    scenario_destroy(scenario);
    return NULL;
}

struct scenario *scenario_parse(const char *text, const char *name, const char *folder,
                                const struct scenario_options *options, struct error *error)
{
    return create(snapshot_create(text, name, folder, options, error), NULL, NULL, error);
}

static json_t *copy_snapshot(const json_t *snapshot, struct error *error)
{
    json_t *copy = snapshot ? json_deep_copy(snapshot) : json_object();

    if (!copy)
        (void)error_out_of_memory(error);
    return copy;
}

struct scenario *scenario_restore(const json_t *snapshot, struct fabric *live_fabric, struct error *error)
{
    return create(copy_snapshot(snapshot, error), live_fabric, NULL, error);
}

struct scenario *scenario_restore_live(const json_t *snapshot, const struct cloud *cloud, struct error *error)
{
    return create(copy_snapshot(snapshot, error), cloud->simulation->fabric, cloud, error);
}

bool scenario_read_after_steps(struct scenario *scenario, const struct cloud *cloud, struct error *error)
{
    assert(scenario->steps.count > 0);
    scenario_clear_work(scenario);
    return scenario->steps.failed || read_snapshot(reader_for(scenario, cloud, error), read_work);
}
