/* A remedy as changes to one scenario's keys. */
#ifndef SCENARIOS_DIAGNOSE_PROPOSAL_H
#define SCENARIOS_DIAGNOSE_PROPOSAL_H

#include "scenarios/spec/scenario.h"

#define APPEND_EVENT "events.+="

/* The scenario that remedies are proposed for, and its diagnosis. */
struct remedy_subject {
    const struct scenario *scenario; /* not yet run */
    const json_t *keys;              /* as they were written, with the overrides applied */
    const json_t *findings;
};

/*
 * The remedies that the findings offer, then those of the whole fabric, which are worth trying anyway; each
 * once, and none that would change nothing. NULL when memory runs out. An entry is
 *
 *     {"kind": "repair", "description": "...", "set": ["KEY=VALUE"], "drop": [positions of events]}
 */
json_t *proposals_list(const struct remedy_subject *subject);

#endif
