#include "scenarios/live/provision.h"

#include "fabric-model/topology/growth.h"
#include "scenarios/history/growth.h"
#include "scenarios/history/record.h"
#include "scenarios/live/cloud.h"
#include "scenarios/live/session.h"
#include "scenarios/sections/load.h"

bool provision(struct scenario *scenario, struct cloud *cloud, struct error *error)
{
    if (scenario->steps.count == 0)
        return true;

    const bool grows = growth_steps_any(&scenario->steps);
    struct fabric *before = grows ? fabric_copy(scenario->fabric, error) : NULL;
    const bool ok =
        (!grows || before) && steps_run(&scenario->steps, cloud, scenario->is_replay, error) &&
        scenario_read_after_steps(scenario, cloud, error) &&
        (!grows || scenario->steps.failed || growth_steps_drop_recabled_faults(scenario, before, error));

    fabric_destroy(before);
    return ok;
}

bool provision_testbed(struct scenario *scenario, struct cloud *cloud, struct error *error)
{
    if (!record_setting(cloud, scenario, error))
        return false;
    if (provision(scenario, cloud, error) && steps_passed(&scenario->steps, error))
        return record_first_events(cloud, scenario, error);

    const struct error cause = *error;

    return error_set(error, cause.kind, "%s\n`railyard down --purge` discards what the steps have made",
                     cause.message);
}

bool rehearsal_open(struct rehearsal *rehearsal, struct scenario *scenario, struct error *error)
{
    /* The events are left for the run to apply. */
    rehearsal->testbed = live_testbed_create_healthy(scenario, error);
    rehearsal->store = rehearsal->testbed ? store_open(NULL, error) : NULL;
    rehearsal->cloud = rehearsal->store
                           ? live_cloud_create(&rehearsal->testbed->nodes, rehearsal->store, scenario, error)
                           : NULL;
    return rehearsal->cloud && provision(scenario, rehearsal->cloud, error);
}

void rehearsal_close(struct rehearsal *rehearsal)
{
    if (rehearsal->cloud)
        cloud_destroy(rehearsal->cloud);
    if (rehearsal->testbed)
        testbed_destroy(rehearsal->testbed);
    store_close(rehearsal->store);
    *rehearsal = (struct rehearsal){0};
}
