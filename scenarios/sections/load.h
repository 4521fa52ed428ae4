/* Reads and checks a scenario. Bad input is refused before anything runs, as FILE:LINE:COLUMN and a cause. */
#ifndef SCENARIOS_SECTIONS_LOAD_H
#define SCENARIOS_SECTIONS_LOAD_H

#include "scenarios/spec/scenario.h"
#include "scenarios/spec/snapshot.h"

/* Given a running testbed's fabric, it borrows that and passes over the scenario's `fabric` and `networks`.
 */
struct scenario *scenario_restore(const json_t *snapshot, struct fabric *live_fabric, struct error *error);
/* The same on a cloud's testbed: jobs are placed in its default network, and may name its instances. */
struct scenario *scenario_restore_live(const json_t *snapshot, const struct cloud *cloud,
                                       struct error *error);
/* `name` stands in messages; paths in the text are relative to `folder`. */
struct scenario *scenario_parse(const char *text, const char *name, const char *folder,
                                const struct scenario_options *options, struct error *error);

/*
 * Steps make the instances and networks that jobs, events and expectations are resolved against. So in a
 * scenario with steps those three are provisional: they were read to refuse a mistake before a step changes
 * the cloud, and are absent if they name an instance. This reads the final ones, or none after a failed step.
 */
bool scenario_read_after_steps(struct scenario *scenario, const struct cloud *cloud, struct error *error);

#endif
