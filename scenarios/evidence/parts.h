/*
 * Splits what an operator saved into the output of one tool each, by what the lines hold. Prompts, warnings
 * and prose may stand anywhere; they are counted, so that no line is passed over in silence.
 */
#ifndef SCENARIOS_EVIDENCE_PARTS_H
#define SCENARIOS_EVIDENCE_PARTS_H

#include "scenarios/evidence/hosts.h"

enum {
    MOST_STRAYS_SHOWN = 5,
};

struct parts {
    struct part *items; /* in the order of their first lines */
    uint32_t count, capacity;
    struct hosts hosts;
    uint32_t stray_count; /* lines that are neither blank nor of any part */
    struct text strays;   /* the first few, as `line 3 "..."` */
};

/* The parts borrow the text and the name. A scenario or a net file of ibsim has none. Free them after a
 * failure too. */
bool parts_split(struct parts *parts, const char *text, const char *file_name, struct error *error);
void parts_free(struct parts *parts);

/* Whether a line is ibqueryerrors' own, and whether it is the rest of `previous`, which was wrapped. */
bool ibqueryerrors_claims(const char *line);
bool ibqueryerrors_wraps(const char *previous, const char *line);

#endif
