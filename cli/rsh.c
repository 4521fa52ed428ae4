/* railyard rsh: exec in the shape that launchers expect of ssh. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/help.h"
#include "cli/ssh_options.h"
#include "cli/terminal.h"

static bool run_words(struct exec_request request, int32_t *exit_status, struct error *error)
{
    struct text line = {0};
    for (char *const *word = request.words; *word; word++)
        text_print(&line, "%s ", *word);
    request.words = (char *[]){"/bin/sh", "-c", line.bytes, NULL};
    bool ran = line.failed ? error_out_of_memory(error) : exec_run(&request, exit_status, error);
    text_free(&line);
    return ran;
}

/* It is no login shell, whose profile would replace the PATH that the node has added to. */
static bool run_shell(struct ssh_options options, int32_t *exit_status, struct error *error)
{
    char *shell = getenv("SHELL");
    options.request.words = (char *[]){shell && *shell ? shell : "/bin/sh", NULL};
    if (!options.terminal_chosen)
        options.request.terminal = EXEC_TERMINAL_IF_FREE;
    return exec_run(&options.request, exit_status, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct ssh_options options;
    if (!ssh_options_read(invocation->operands, &options, error))
        return false;
    if (options.wants_help)
        help_print_command(invocation->command, stdout);
    else if (options.wants_version)
        (void)fputs("railyard " RAILYARD_VERSION "\n", stderr);
    else if (options.request.node && options.request.words[0])
        return run_words(options.request, &invocation->exit_status, error);
    else if (options.request.node && (options.terminal_chosen || terminal_is_every_stream()))
        return run_shell(options, &invocation->exit_status, error);
    else
        return error_set(error, ERROR_INPUT, "rsh needs NODE WORD...; see `railyard rsh --help`");
    return true;
}

const struct command rsh_command = {
    .name = "rsh",
    .summary = "Run a shell command on a node, in place of ssh for mpirun",
    .operands = "[USER@]NODE [WORD...]",
    .details =
        "As with ssh, the words are joined with spaces and given to a shell on the node, and on a terminal "
        "no\n"
        "words give you a shell there. It takes ssh's flags. -t, -tt and -T choose a terminal, -n gives no\n"
        "input, and a user must be yourself. Flags about the connection, such as -x, -p, -i and most of -o, "
        "do\n"
        "nothing. Those that it cannot honour, such as -L, are refused. In all else this is `railyard "
        "exec`.\n"
        "On the soft data path it also works from inside a node. `railyard-rsh` is the same in one word.",
    .example = "railyard exec node0001 -- mpirun --mca plm_rsh_agent 'railyard rsh' --host node0001,node0002 "
               "hostname",
    .max_operands = ANY_OPERANDS,
    .program_operand = 2,
    .stands_alone = true,
    .run = run,
};
