/* What a design is made of, what it needs and where it is weak, as JSON and as text. */
#ifndef SCENARIOS_PLAN_PLAN_H
#define SCENARIOS_PLAN_PLAN_H

#include "emulator/control/server.h"
#include "scenarios/spec/scenario.h"

#define PLAN_CABLES_KEY "cables_csv"

/* `with_cables` adds the cabling list, under that key. The plan is not yet judged. */
json_t *plan_make(struct scenario *scenario, bool with_cables, struct error *error);
void plan_print(const json_t *plan, struct text *out);

/* {"with_cables"}: the plan of the live testbed as it stands. */
extern const struct control_handler plan_request;

#endif
