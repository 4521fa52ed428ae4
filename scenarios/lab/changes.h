/* What the student has done to a lab's fabric, for the lab's rules to judge. */
#ifndef SCENARIOS_LAB_CHANGES_H
#define SCENARIOS_LAB_CHANGES_H

#include <jansson.h>

#include "emulator/store/store.h"
#include "fabric-model/topology/fabric.h"

/* The keys of a `fabric` event, ending in NULL. */
extern const char *const changes_fabric_keys[];

/*
 * Compares the live fabric with the scenario that it started from:
 *
 *     {"parts": 2, "faulty_cables": 0, "fabric": {"routing": true, "congestion_control": false, ...}}
 *
 * `parts` counts the cables and hosts that were ever changed or are out of service, and `fabric` says which
 * settings differ now.
 */
json_t *changes_describe(const json_t *snapshot, struct store *store, struct fabric *fabric,
                         struct error *error);

#endif
