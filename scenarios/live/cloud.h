/* The cloud of a testbed, with every provider in it. */
#ifndef SCENARIOS_LIVE_CLOUD_H
#define SCENARIOS_LIVE_CLOUD_H

#include "emulator/cloud/cloud.h"
#include "scenarios/spec/scenario.h"

/* Borrows all three. For a run that leaves nothing behind, give it a store in memory. */
struct cloud *live_cloud_create(struct nodes *nodes, struct store *store, const struct scenario *scenario,
                                struct error *error);

#endif
