/* What the sections of a plan share. A new section is a file here and one line in plan.c. */
#ifndef SCENARIOS_PLAN_SECTION_H
#define SCENARIOS_PLAN_SECTION_H

#include "fabric-model/base/units.h"
#include "scenarios/live/provision.h"

/* A scenario, or the live testbed. */
struct plan_subject {
    const struct fabric *fabric;
    struct scenario *scenario; /* NULL for the testbed */
    struct cloud *cloud;       /* a scenario has one after plan_provision(), if it has steps */
    struct rehearsal rehearsal;
};

struct plan_section {
    /* Adds its keys to the plan, an object. */
    bool (*make)(struct plan_subject *subject, json_t *plan, struct error *error);
    /* Writes those keys for a person; all but the first begin with an empty line. */
    void (*print)(const json_t *plan, struct text *out);
};

extern const struct plan_section structure_section;
extern const struct plan_section gpus_section;
extern const struct plan_section growth_section;
extern const struct plan_section quota_section;
extern const struct plan_section security_section;

/* Runs a scenario's steps, once, with no quota in their way. Their instances change its networks. */
bool plan_provision(struct plan_subject *subject, struct error *error);

/* Takes over the value; NULL stands for running out of memory. */
bool plan_put(json_t *object, const char *key, json_t *value, struct error *error);
/* What a path such as "tiers.0.name" leads to. When it is missing: "", NAN and "0". */
const char *plan_text(const json_t *object, const char *path);
double plan_number(const json_t *object, const char *path);
struct quantity plan_count(const json_t *object, const char *path);
/* "2.5:1", and a figure in Gb/s with its unit. */
struct quantity plan_ratio(const json_t *object, const char *path);
struct quantity plan_rate(const json_t *object, const char *path);

#endif
