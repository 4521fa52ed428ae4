/* Runs a scenario's steps on a cloud, after which its jobs, events and expectations can name instances. */
#ifndef SCENARIOS_LIVE_PROVISION_H
#define SCENARIOS_LIVE_PROVISION_H

#include "emulator/cloud/cloud.h"
#include "emulator/testbed.h"
#include "scenarios/spec/scenario.h"

/* A step that fails is no error, but leaves the scenario with no jobs, events or expectations. */
bool provision(struct scenario *scenario, struct cloud *cloud, struct error *error);
/* For a new testbed, whose history starts here. A step that fails is an error. */
bool provision_testbed(struct scenario *scenario, struct cloud *cloud, struct error *error);

/* A dry run of the steps: a testbed and a cloud in memory, for `run` and `plan`. Zero is valid to close. */
struct rehearsal {
    struct testbed *testbed;
    struct store *store;
    struct cloud *cloud;
};

/* Provisions the scenario. Its instances stay in its networks until the rehearsal is closed, which is due
 * even after a failure. */
bool rehearsal_open(struct rehearsal *rehearsal, struct scenario *scenario, struct error *error);
void rehearsal_close(struct rehearsal *rehearsal);

#endif
