/* From a snapshot of a scenario's sources to the checked scenario. */
#include "scenarios/sections/load.h"

#include <stdlib.h>

#include "emulator/cloud/cloud.h"
#include "scenarios/sections/sections.h"
#include "scenarios/spec/snapshot.h"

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
static struct scenario *create(json_t *snapshot, struct fabric *live_fabric,
                               const struct networks *live_networks, struct error *error)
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
    if (read_snapshot((struct reader){.scenario = scenario, .live_networks = live_networks, .error = error},
                      read_scenario))
        return scenario;
    scenario_destroy(scenario);
    return NULL;
}

struct scenario *scenario_parse(const char *text, const char *name, const char *folder,
                                const struct scenario_options *options, struct error *error)
{
    return create(snapshot_create(text, name, folder, options, error), NULL, NULL, error);
}

struct scenario *scenario_restore(const json_t *snapshot, struct fabric *live_fabric, struct error *error)
{
    return scenario_restore_live(snapshot, live_fabric, NULL, error);
}

struct scenario *scenario_restore_live(const json_t *snapshot, struct fabric *live_fabric,
                                       const struct networks *live_networks, struct error *error)
{
    json_t *copy = snapshot ? json_deep_copy(snapshot) : json_object();

    if (!copy)
        (void)error_out_of_memory(error);
    return create(copy, live_fabric, live_networks, error);
}

bool scenario_read_work(struct scenario *scenario, const struct cloud *cloud, struct error *error)
{
    scenario_forget_work(scenario);
    return read_snapshot((struct reader){.scenario = scenario,
                                         .live_networks = cloud->testbed->networks,
                                         .machines = cloud->machines,
                                         .error = error},
                         read_work);
}
