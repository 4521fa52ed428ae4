/*
 * A replay makes its requests before its events, but a request may need the nodes that a growth brought. So a
 * history has a `grow` step in the growth's place among the requests, and the event finds it made.
 */
#ifndef SCENARIOS_HISTORY_GROWTH_H
#define SCENARIOS_HISTORY_GROWTH_H

#include "scenarios/spec/scenario.h"

/* Of the recorded steps: a new array with each growth once, and none that no request follows. */
json_t *growth_steps_tidy(const json_t *steps);
/* Whether a scenario has a `grow` step. */
bool growth_steps_any(const struct steps *steps);
/*
 * A cable that a growth moves loses its faults. This drops the events that would put them back, after the
 * steps have run. `before` is a copy of the fabric from before those, and is grown.
 */
bool growth_steps_drop_recabled_faults(struct scenario *scenario, struct fabric *before, struct error *error);

#endif
