/* What the commands that take a scenario share: its overrides going in, and its results coming out. */
#ifndef CLI_SCENARIO_IO_H
#define CLI_SCENARIO_IO_H

#include <jansson.h>

#include "cli/command.h"
#include "scenarios/report/report.h"
#include "scenarios/spec/scenario.h"

/* --set and the options that stand for a key, in the order given. Release them with free(). */
struct scenario_override *invocation_overrides(const struct invocation *invocation, uint32_t *count,
                                               struct error *error);
/* Rows for a command's options. */
#define OPTION_ENGINE                                                                                        \
    {                                                                                                        \
        "engine", "NAME", "Use this engine, whichever the scenario names"                                    \
    }
#define OPTION_SEED                                                                                          \
    {                                                                                                        \
        "seed", "N", "Use this seed"                                                                         \
    }
#define OPTION_DATAPATH                                                                                      \
    {                                                                                                        \
        "datapath", "NAME", "Carry command jobs over this data path"                                         \
    }
#define OPTION_SET                                                                                           \
    {                                                                                                        \
        "set", "KEY=VALUE", "Change a key of the scenario, such as fabric.nodes=128; may repeat"             \
    }
#define OPTION_TRY                                                                                           \
    {                                                                                                        \
        "try", NULL, "Rerun the scenario with each remedy, and rank them by their gain"                      \
    }
#define OPTION_OUT                                                                                           \
    {                                                                                                        \
        "out", "DIR",                                                                                        \
            "Also write report.html, results.json, junit.xml, and every port's counters as ports.csv"        \
    }

/* Both honour whichever of --set, --seed, --engine and --datapath the command has. */
struct scenario *invocation_load_scenario(const struct invocation *invocation, const char *source,
                                          struct error *error);
json_t *invocation_capture_scenario(const struct invocation *invocation, const char *source,
                                    struct error *error);

/* Makes the folder that --out names, if any, so that a bad one is refused before the run. */
bool invocation_prepare_out(const struct invocation *invocation, struct error *error);
/* The `format_name` of a command that calls invocation_report(). */
const char *format_of_results(uint32_t index);
/* Prints the results in the chosen format, honours --out and sets the exit status. */
bool invocation_report(struct invocation *invocation, const json_t *results, const struct report_files *files,
                       struct error *error);

/* Each line goes to standard error as a message of the program's. */
void print_notes(const char *notes);

#endif
