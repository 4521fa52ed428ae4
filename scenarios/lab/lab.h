/*
 * A lab is a scenario with one more section, `lab`. The scenario's fabric, steps and events set the problem,
 * its jobs are the workload and its expectations the goal. The section holds what the seed draws, what the
 * student may set, and the texts. Anywhere in the file, ${NAME} stands for a drawn value.
 *
 * A lab travels as its record, which the testbed keeps in its scenario's snapshot:
 *
 *     {"name": "bad-cable", "path": "/.../bad-cable.yaml", "text": "...", "seed": 7, "folder": "/..."}
 */
#ifndef SCENARIOS_LAB_LAB_H
#define SCENARIOS_LAB_LAB_H

#include <jansson.h>
#include <limits.h>

#include "fabric-model/base/text.h"
#include "scenarios/input/document.h"

#define LAB_KEY "lab"
#define LAB_CONCEAL_KEY "conceal" /* true in the record of a lab that has it on */
#define LAB_NO_LIMIT UINT32_MAX

/* The section's `rules`; see rules.h. */
struct lab_rules {
    uint32_t faulty_cables, spares, fabric_changes, setting_changes; /* the most of each, or LAB_NO_LIMIT */
    uint32_t kept;               /* a bit for each of changes_fabric_keys that must stay as it was */
    const struct value *culprit; /* the ports that the student may name, or NULL when none is asked for */
};

struct lab {
    json_t *record;
    const char *name;
    const char *folder; /* of the student's files */
    uint64_t seed;
    char home[PATH_MAX]; /* the folder of the lab's own file */
    struct document document;
    const struct value *root, *section;
    json_t *variables;
    bool rebuilds; /* each check starts the testbed afresh, and the events are part of the workload */
    bool conceals; /* the testbed withholds what would give the answer away */
    struct lab_rules rules;
    uint32_t settings_changed; /* from their first values, once they have been read */
};

enum lab_use {
    LAB_SET_UP,  /* the testbed, with the problem in it */
    LAB_MEASURE, /* the workload and its goal */
};

/* The name and title of each shipped lab. */
json_t *lab_list(struct error *error);
/* The record of a shipped lab or of a file. The student's folder will be in the working one. */
json_t *lab_capture(const char *source, uint64_t seed, struct error *error);

/* Checks the section and draws. It takes over the record, and fails on NULL. Close the lab even then. */
bool lab_open(struct lab *lab, json_t *record, struct error *error);
void lab_close(struct lab *lab);

/* A value of the lab's file with its references replaced. */
json_t *lab_fill(const struct lab *lab, const struct value *value, struct error *error);
/* The same for a key of the section; `absent` is taken over, and stands in if there is no such key. */
json_t *lab_part(const struct lab *lab, const char *key, json_t *absent, struct error *error);

/* A snapshot of the scenario. The variables must have gained the settings and answers (see handout.h). */
json_t *lab_scenario(const struct lab *lab, enum lab_use use, struct error *error);

#endif
