/* Names files that were given in place of one that Railyard reads, and says what to give instead. */
#ifndef SCENARIOS_INPUT_FOREIGN_H
#define SCENARIOS_INPUT_FOREIGN_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric-model/base/error.h"

/* Such as "the output of ibstat", from the first 64 KiB. NULL for a scenario, and for text of no known kind.
 */
const char *foreign_kind(const char *text);
/* Whether a text is of no such kind, and is meant as YAML or JSON, with or without mistakes. */
bool foreign_is_yaml(const char *text);
/* Whether it has a section of a scenario, and starts as one does after its comments. */
bool foreign_is_scenario(const char *text);
/* Always false. The error starts with `name`, and serves for text of no known kind too. */
bool foreign_refuse(const char *text, const char *name, struct error *error);

/* False, with such an error, for an archive, a picture and the like. */
bool foreign_check_bytes(const char *bytes, size_t length, const char *name, struct error *error);

#endif
