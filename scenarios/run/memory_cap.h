/*
 * Linux grants memory that it does not have, and kills the process that then touches it. Under this cap an
 * allocation fails instead, and the run ends with a message.
 */
#ifndef SCENARIOS_RUN_MEMORY_CAP_H
#define SCENARIOS_RUN_MEMORY_CAP_H

#include <stdbool.h>

/* False when nothing changed, as when the user has set `ulimit -d`. Programs started meanwhile inherit it. */
bool memory_cap_set(void);
/* Only after memory_cap_set() gave true. */
void memory_cap_lift(void);

#endif
