/* Reads and checks a scenario. Bad input is refused before anything runs, as FILE:LINE:COLUMN and a cause. */
#ifndef SCENARIOS_SECTIONS_LOAD_H
#define SCENARIOS_SECTIONS_LOAD_H

#include "scenarios/spec/scenario.h"
#include "scenarios/spec/snapshot.h"

/* Given a running testbed's fabric, it borrows that and passes over the scenario's `fabric` and `networks`.
 */
struct scenario *scenario_restore(const json_t *snapshot, struct fabric *live_fabric, struct error *error);
/* The same, but jobs that give a number of nodes are placed only in the default one of these networks. */
struct scenario *scenario_restore_live(const json_t *snapshot, struct fabric *live_fabric,
                                       const struct networks *live_networks, struct error *error);
/* `name` stands in messages; paths in the text are relative to `folder`. */
struct scenario *scenario_parse(const char *text, const char *name, const char *folder,
                                const struct scenario_options *options, struct error *error);

/*
 * Reads the jobs, events and expectations again, among the instances that exist by now. Until then, a
 * scenario that names an instance has none of the three.
 */
bool scenario_read_work(struct scenario *scenario, const struct cloud *cloud, struct error *error);

#endif
