/* Provisioning steps: calls to IBM's API and Nebius commands, made in order from within the process. */
#ifndef SCENARIOS_STEPS_STEP_H
#define SCENARIOS_STEPS_STEP_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

struct cloud;

struct step {
    char *name;
    char *place;     /* "FILE:LINE:COLUMN: " */
    json_t *call;    /* "method" and "path", or the array "nebius"; with "body" if it has one */
    uint32_t status; /* that it expects: HTTP's, 1 for a refusal by Nebius, or 0 for any success */
    uint32_t count;  /* of repetitions, whose answers form a list; 0 for a plain step */
    bool named;      /* by the scenario, so that its answer may be asked for */
};

/* Zero is a valid empty list. */
struct steps {
    struct step *items;
    uint32_t count;
    bool any_success_passes; /* even where a step expects a refusal */
    /* By name, once they have run. */
    json_t *answers;
    json_t *outcomes;          /* the results' `steps` */
    const struct step *failed; /* those after it have not run */
};

/*
 * Runs the steps until one does not get the status that it expects, which is no error. No transition takes
 * time meanwhile. Steps cannot retry, so they are spared injected 429s and 500s.
 */
bool steps_run(struct steps *steps, struct cloud *cloud, bool is_replay, struct error *error);
/* Turns a failed step into an error. */
bool steps_passed(const struct steps *steps, struct error *error);
void steps_free(struct steps *steps);

#endif
