/* The results' `growth` as lines of the table. */
#ifndef SCENARIOS_REPORT_GROWTH_H
#define SCENARIOS_REPORT_GROWTH_H

#include <jansson.h>

#include "fabric-model/base/text.h"

/* Prints nothing for NULL. */
void report_growth_table(const json_t *growth, struct text *out);

#endif
