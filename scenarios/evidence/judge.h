/* Hands the counters' growth and the listed fabric to the rules that judge a live testbed. */
#ifndef SCENARIOS_EVIDENCE_JUDGE_H
#define SCENARIOS_EVIDENCE_JUDGE_H

#include <jansson.h>

#include "scenarios/evidence/cabling.h"
#include "scenarios/evidence/growth.h"

/*
 * Appends to the array `findings`, and sets `reported[i]` for each port of the growth that one of them
 * covers. `listed` may be NULL, and takes the state of the links that `ibqueryerrors -r` showed.
 */
bool judge_evidence(const struct growth *growth, struct listing *listed, json_t *findings, bool *reported,
                    struct error *error);
/* Adds what only a listing with cables of its own shows: those that went down or, if it stands alone, all. */
bool judge_listing(struct listing *listing, json_t *findings, struct error *error);

#endif
