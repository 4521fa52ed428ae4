/* How each kind of remedy changes a scenario. */
#ifndef SCENARIOS_DIAGNOSE_RECIPES_H
#define SCENARIOS_DIAGNOSE_RECIPES_H

#include "fabric-model/diagnosis/diagnosis.h"
#include "scenarios/diagnose/proposal.h"

/* A proposal in the making. One with nothing to set or drop would change nothing. */
struct draft {
    const struct remedy_subject *subject;
    const struct fabric *fabric; /* after any growth */
    const json_t *places;        /* the finding's; NULL without one */
    struct fault *targets;       /* each of those, as an event would name it */
    uint32_t job;                /* or NO_INDEX */
    uint64_t value;
    struct text description;
    json_t *set, *drop; /* NULL once memory has run out */
};

enum recipe_scope {
    FOR_PLACES,
    FOR_FABRIC,
    FOR_JOB,
};

struct recipe {
    void (*write)(struct draft *draft);
    enum remedy_kind kind;
    enum recipe_scope scope;
};

/* Ends in a zeroed row. */
extern const struct recipe recipes[];

#endif
