/* What a design is made of, what it needs and where it is weak, as JSON and as text. */
#ifndef SCENARIOS_PLAN_PLAN_H
#define SCENARIOS_PLAN_PLAN_H

#include "emulator/control/server.h"
#include "scenarios/spec/scenario.h"

/* The plan is not yet judged. Unless `cables` is NULL, it gets the cabling list as CSV. */
json_t *plan_make(struct scenario *scenario, struct text *cables, struct error *error);
void plan_print(const json_t *plan, struct text *out);

/* {"with_cables"}: {"plan", "cables_csv"} of the live testbed as it stands. */
extern const struct control_handler plan_request;

#endif
