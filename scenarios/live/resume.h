/* What the store keeps of the testbed itself, for `up` to resume: its scenario, data path and port. */
#ifndef SCENARIOS_LIVE_RESUME_H
#define SCENARIOS_LIVE_RESUME_H

#include "emulator/store/store.h"
#include "scenarios/spec/scenario.h"

/* Leaves `scenario` NULL when none is stored. */
bool resume_load(struct store *store, struct scenario **scenario, struct error *error);
/* 0 when none is stored. */
uint16_t resume_port(struct store *store);
/* Refuses a new scenario unless the stored resources, if there are any, can carry on under it. */
bool resume_admits(struct store *store, const struct scenario *scenario, struct error *error);
/* `afresh` first forgets the history of the scenario before. */
bool resume_save(struct store *store, const struct scenario *scenario, const char *datapath, uint16_t port,
                 bool afresh, struct error *error);

/* Of the scenario that was saved last, or NULL. */
const json_t *resume_snapshot(struct store *store);

#endif
