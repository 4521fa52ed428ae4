/* What runs assumed, for a person at a terminal. */
#ifndef SCENARIOS_REPORT_ASSUMPTIONS_H
#define SCENARIOS_REPORT_ASSUMPTIONS_H

#include <jansson.h>

#include "fabric-model/base/text.h"

/* Prints each text of a list once, behind the jobs that it is about. An empty list prints nothing. */
void report_assumptions(const json_t *assumptions, struct text *out);

#endif
