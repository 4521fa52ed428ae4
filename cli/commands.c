/* The list of commands, in the order that --help shows them. */
#include <stddef.h>

#include "cli/command.h"

extern const struct command run_command;
extern const struct command topology_command;
extern const struct command up_command;
extern const struct command exec_command;
extern const struct command rsh_command;
extern const struct command ssh_config_command;
extern const struct command ssh_proxy_command;
extern const struct command user_data_command;
extern const struct command apply_command;
extern const struct command capture_command;
extern const struct command history_command;
extern const struct command plan_command;
extern const struct command diagnose_command;
extern const struct command sweep_command;
extern const struct command status_command;
extern const struct command env_command;
extern const struct command down_command;
extern const struct command nebius_command;
extern const struct command perf_command;
extern const struct command lab_command;
extern const struct command doctor_command;
extern const struct command schema_command;

/* clang-format off */
const struct command *const commands[] = {
    &run_command,
    &topology_command,
    &diagnose_command,
    &plan_command,
    &sweep_command,
    &up_command,
    &exec_command,
    &rsh_command,
    &ssh_config_command,
    &ssh_proxy_command,
    &user_data_command,
    &apply_command,
    &capture_command,
    &history_command,
    &status_command,
    &env_command,
    &down_command,
    &nebius_command,
    &perf_command,
    &lab_command,
    &doctor_command,
    &schema_command,
    NULL,
};
/* clang-format on */
