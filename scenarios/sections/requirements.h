/* The entries of `expect` that `railyard plan` judges: plan.FIGURE, a comparison and a number. */
#ifndef SCENARIOS_SECTIONS_REQUIREMENTS_H
#define SCENARIOS_SECTIONS_REQUIREMENTS_H

#include "scenarios/sections/reader.h"
#include "scenarios/spec/expectation.h"

struct requirement {
    const char *figure; /* its path in the plan; a string constant */
    enum comparison comparison;
    double number;
};

bool requirement_parse(const char *text, struct requirement *requirement, struct error *error);
/* Whether it starts with "plan."; a job of that name goes by "jobs.plan.". */
bool requirement_is(const struct value *entry);
/* Takes them from the `expect` section, as texts. They name no job or instance, so they are read only once.
 */
bool read_requirements(struct reader *reader, const struct value *root);

#endif
