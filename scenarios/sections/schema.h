/* The JSON Schema of scenarios, made from schema/scenario.yaml and the table of job kinds. */
#ifndef SCENARIOS_SECTIONS_SCHEMA_H
#define SCENARIOS_SECTIONS_SCHEMA_H

#include <jansson.h>

#include "fabric-model/base/error.h"

/* The caller releases it. */
json_t *schema_load(struct error *error);
/* The names that a key of the loaded schema chooses from; NULL when it has none. */
const json_t *schema_choices(const json_t *key);

#endif
