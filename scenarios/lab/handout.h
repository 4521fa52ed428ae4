/* The student's side of a lab: the files that it hands out, and what it reads back before each measurement.
 */
#ifndef SCENARIOS_LAB_HANDOUT_H
#define SCENARIOS_LAB_HANDOUT_H

#include "scenarios/lab/lab.h"

#define HANDOUT_SETTINGS_FILE "settings.yaml"
/* The line of that file on which the student names a link, if the lab's rules ask for one. */
#define HANDOUT_CULPRIT "culprit"
#define HANDOUT_NO_CULPRIT "unknown"

/* Whether the programs under `needs` are installed. */
bool handout_check_needs(const struct lab *lab, struct error *error);
/*
 * Writes settings.yaml and the lab's `files` to the student's folder, and gives their paths. Without
 * `replace` it writes nothing if a file of other content is in the way.
 */
json_t *handout_write(const struct lab *lab, bool replace, struct error *error);
/* Reads settings.yaml into ${settings}, and runs the commands under `ask` for ${ask}. */
bool handout_read(struct lab *lab, struct error *error);

#endif
