/* railyard down: stops the testbed. */
#include <stdio.h>

#include "cli/command.h"
#include "emulator/control/state.h"

static bool run(struct invocation *invocation, struct error *error)
{
    struct state state;
    if (!state_open(&state, false, error))
        return false;
    pid_t pid;
    bool ok = state_stop_testbed(&state, &pid, error);
    if (ok)
        (void)fprintf(stderr, "railyard: %s in %s\n", pid ? "stopped the testbed" : "no testbed is running",
                      state.path);
    if (ok && state.folder >= 0 && invocation_option(invocation, "purge"))
        ok = state_lock(&state, error) && state_purge(&state, error);
    state_close(&state);
    return ok;
}

static const struct command_option options[] = {
    {"purge", NULL, "Also remove what the testbed has stored; other files in its folder stay"},
    {0},
};

const struct command down_command = {
    .name = "down",
    .summary = "Stop the testbed",
    .details = "It returns when the testbed and its nodes are gone. With none running it does no harm.",
    .example = "railyard down --purge",
    .options = options,
    .run = run,
};
