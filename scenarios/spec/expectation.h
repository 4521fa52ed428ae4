/* A claim about a run's results. */
#ifndef SCENARIOS_SPEC_EXPECTATION_H
#define SCENARIOS_SPEC_EXPECTATION_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum comparison {
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_BELOW,
    COMPARE_AT_MOST,
    COMPARE_ABOVE,
    COMPARE_AT_LEAST,
    /* From here on, of texts only. */
    COMPARE_CONTAINS,
    COMPARE_LACKS,
};

enum operand_kind {
    OPERAND_NUMBER,
    OPERAND_JOB_METRIC,
    OPERAND_JOB_TEXT,
    OPERAND_PORT_COUNTER,
    OPERAND_GROWTH_METRIC,
    OPERAND_FINDINGS,
    OPERAND_ASSUMPTIONS, /* their count */
    OPERAND_STEP_ANSWER, /* only a subject; it is compared with the word */
};

struct operand {
    enum operand_kind kind;
    double number;     /* the number itself, or the factor that scales a metric or counter */
    uint32_t index;    /* of the job or port */
    const char *field; /* its key in the results; a string constant */
    uint32_t counter;  /* of the port, or the tally of findings */
};

struct expectation {
    char *text;
    struct operand subject;
    enum comparison comparison;
    struct operand object; /* for a subject that is a number */
    char *path;            /* into the steps' answers */
    char *word;            /* for a subject that is text */
};

static inline bool expectation_names_status(const struct expectation *expectation)
{
    return expectation->subject.kind == OPERAND_JOB_TEXT && strcmp(expectation->subject.field, "status") == 0;
}

#endif
