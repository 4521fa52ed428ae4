/*
 * References to earlier steps' answers. In any string, ${vpc.id} stands for that field of the answer to the
 * step named vpc, ${index} for the number of a repetition, and $${ for a plain ${.
 */
#ifndef SCENARIOS_STEPS_REFERENCE_H
#define SCENARIOS_STEPS_REFERENCE_H

#include <jansson.h>
#include <stdbool.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

#define REFERENCE_INDEX "index"

/* What a path such as "zones.0.name" or "zones[0].name" leads to, or NULL. */
json_t *reference_follow(json_t *root, const char *path);

/* Whether every reference starts with one of the keys of `known`. */
bool references_check(json_t *pattern, json_t *known, struct error *error);
/*
 * A copy with the references replaced. A string that is one reference alone takes the type of its target.
 * `unresolved`, unless NULL, says whether it failed for a reference that leads nowhere.
 */
json_t *references_fill(json_t *pattern, json_t *answers, bool *unresolved, struct error *error);

/* Appends a string as it is, and any other value as JSON. */
void reference_print(const json_t *value, struct text *out);
/* Appends text so that nothing in it reads as a reference. */
void references_escape(const char *text, struct text *out);

#endif
