/* Findings, and the remedies that were tried, for a person at a terminal. */
#ifndef SCENARIOS_REPORT_FINDINGS_H
#define SCENARIOS_REPORT_FINDINGS_H

#include <jansson.h>

#include "fabric-model/base/text.h"

/* Each comes after an empty line, and those left out are counted. This prints the first few of each kind. */
void report_findings(const json_t *findings, struct text *out);
/* The first few of all, for the table of a run. */
void report_first_findings(const json_t *findings, struct text *out);
/* Prints nothing for NULL. */
void report_remedies(const json_t *remedies, struct text *out);

#endif
