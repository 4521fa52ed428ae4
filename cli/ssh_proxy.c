/* railyard ssh-proxy: the standard streams as a TCP connection to an instance's public address. */
#include "cli/command.h"
#include "cli/exec.h"
#include "emulator/inside/protocol/holder.h"

/* RFC 7600's dummy address, which is neither private nor given to an instance. */
#define DEFAULT_SOURCE "192.0.0.8"

static bool run(struct invocation *invocation, struct error *error)
{
    const char *from = invocation_option(invocation, "from");
    uint64_t port = SSH_PORT;
    return invocation_number(invocation, "port", 1, UINT16_MAX, &port, error) &&
           exec_stream("connect",
                       json_pack("{s:s, s:I, s:s}", "address", invocation->operands[0], "port",
                                 (json_int_t)port, "from", from ? from : DEFAULT_SOURCE),
                       &invocation->exit_status, error);
}

static const struct command_option options[] = {
    {"port", "N", "The TCP port (default 22)"},
    {"from", "ADDRESS", "Your address, as security groups and ACLs see it (default " DEFAULT_SOURCE ")"},
    {0},
};

const struct command ssh_proxy_command = {
    .name = "ssh-proxy",
    .summary = "Connect standard input and output to an instance's public address",
    .operands = "ADDRESS",
    .details =
        "It is the proxy command of `railyard ssh-config`. The bytes go through the testbed's unix socket,\n"
        "never the host's network. If the connection cannot be made, it says why and exits with 1.",
    .example = "railyard ssh-proxy 203.0.113.1 --port 8080 </dev/null || echo 'not reachable'",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
