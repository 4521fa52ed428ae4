/* From a snapshot of a scenario's sources to the checked scenario. */
#include "scenarios/scenario.h"

#include <stdlib.h>

#include "emulator/cloud/cloud.h"
#include "emulator/core/command_job.h"
#include "fabric-model/network/network.h"
#include "scenarios/expectation.h"
#include "scenarios/sections/sections.h"
#include "scenarios/snapshot.h"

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

void scenario_forget_work(struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->job_count; i++)
        job_spec_free(&scenario->jobs[i]);
    for (uint32_t i = 0; i < scenario->expectation_count; i++)
        expectation_free(&scenario->expectations[i]);
    free(scenario->jobs);
    free(scenario->faults);
    free(scenario->expectations);
    index_list_free(&scenario->fault_entries);
    fabric_destroy(scenario->grown);
    scenario->grown = NULL;
    scenario->growth_count = 0;
    scenario->jobs = NULL;
    scenario->faults = NULL;
    scenario->expectations = NULL;
    scenario->job_count = scenario->fault_count = scenario->fault_capacity = scenario->expectation_count = 0;
}

void scenario_destroy(struct scenario *scenario)
{
    if (!scenario)
        return;
    scenario_forget_work(scenario);
    steps_free(&scenario->steps);
    networks_destroy(scenario->networks);
    if (!scenario->borrows_fabric)
        fabric_destroy(scenario->fabric);
    json_decref(scenario->snapshot);
    json_decref(scenario->requirements);
    free(scenario->planned);
    free(scenario->description);
    free(scenario);
}

bool scenario_has_commands(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->job_count; i++) {
        if (scenario->jobs[i].kind == &command_job_kind)
            return true;
    }
    return false;
}
