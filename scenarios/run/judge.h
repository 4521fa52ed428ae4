/* Judges expectations against a run's results. */
#ifndef SCENARIOS_RUN_JUDGE_H
#define SCENARIOS_RUN_JUDGE_H

#include "scenarios/spec/expectation.h"
#include "scenarios/spec/scenario.h"

/* False when either is NAN. */
bool comparison_holds(double subject, enum comparison comparison, double object);

/* Its entry in the results, judged against their `jobs`, `findings` and `growth`. NULL without memory. */
json_t *expectation_judge(const struct expectation *expectation, const struct scenario *scenario,
                          const json_t *results, const struct port_counters *counters);

#endif
