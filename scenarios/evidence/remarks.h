/* Says what the counters showed that no finding covers, and how far they can be trusted. */
#ifndef SCENARIOS_EVIDENCE_REMARKS_H
#define SCENARIOS_EVIDENCE_REMARKS_H

#include "scenarios/evidence/cabling.h"
#include "scenarios/evidence/growth.h"

/* Appends a line for each remark. `listed` may be NULL; `reported` is as judge_evidence() left it. */
void remark_on_counters(const struct growth *growth, const struct listing *listed, const bool *reported,
                        struct text *notes);

#endif
