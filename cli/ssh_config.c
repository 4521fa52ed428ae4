/* railyard ssh-config: what OpenSSH's client needs to reach instances. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "emulator/control/state.h"

/* ssh expands the % signs, and gives the rest to a shell. */
static bool print_path(struct text *config, const char *given, struct error *error)
{
    char path[PATH_MAX];
    if (!realpath(given, path))
        return error_set(error, ERROR_INPUT, "cannot find %s: %s; start a testbed with `railyard up`", given,
                         strerror(errno));
    if (strpbrk(path, "\r\n"))
        return error_set(error, ERROR_INPUT, "ssh's configuration cannot hold the line break in %s", path);
    text_print(config, "'");
    for (const char *next = path; *next; next++) {
        if (*next == '\'')
            text_print(config, "'\\''");
        else if (*next == '%')
            text_print(config, "%%%%");
        else
            text_append(config, next, 1);
    }
    text_print(config, "' ");
    return true;
}

static bool run(struct invocation *invocation, struct error *error)
{
    const char *from = invocation_option(invocation, "from");
    if (from && inet_pton(AF_INET, from, &(struct in_addr){0}) != 1)
        return error_set(error, ERROR_INPUT, "--from %s is not an IPv4 address", from);
    struct state state;
    if (!state_open(&state, false, error))
        return false;
    struct text config = {0};
    text_print(&config,
               "# For `ssh -F`. Every host is looked for in the testbed, and none on a real network.\n"
               "Host *\n"
               "    ProxyCommand env RAILYARD_STATE=");
    const bool ok = print_path(&config, state.path, error) && print_path(&config, "/proc/self/exe", error);
    state_close(&state);
    if (!ok) {
        text_free(&config);
        return false;
    }
    text_print(
        &config,
        "ssh-proxy%s%s --port %%p -- '%%h'\n"
        "    # An instance has a new host key at each boot, and only you can open the proxy's socket.\n"
        "    StrictHostKeyChecking no\n"
        "    UserKnownHostsFile /dev/null\n"
        "    LogLevel ERROR\n",
        from ? " --from " : "", from ? from : "");
    return command_print(&config, error);
}

static const struct command_option options[] = {
    {"from", "ADDRESS", "Your address, as security groups and ACLs see it"},
    {0},
};

const struct command ssh_config_command = {
    .name = "ssh-config",
    .summary = "Print an ssh configuration that reaches instances by their public addresses",
    .details =
        "Give it to ssh, scp or sftp with -F. It holds for every instance of this testbed, now and later.",
    .example = "railyard ssh-config >ssh_config",
    .options = options,
    .run = run,
};
