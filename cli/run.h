/* Running a scenario as `railyard run` does, for the commands that build on it. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include <jansson.h>

#include "cli/command.h"
#include "scenarios/report/report.h"

/* Runs the scenario that the first operand names, with whichever of run's options are given. `files` may be
 * NULL. */
json_t *invocation_run_scenario(const struct invocation *invocation, struct report_files *files,
                                struct error *error);

#endif
