/* Nebius's side of the cloud: runs the commands of its CLI and its gRPC calls, each as one transaction. */
#ifndef EMULATOR_NEBIUS_SERVICE_H
#define EMULATOR_NEBIUS_SERVICE_H

#include "emulator/cloud/cloud.h"
#include "emulator/control/server.h"
#include "emulator/nebius/commands.h"

/*
 * {"words", "file"} as nebius_request_read() takes them, and "await" with an operation's id to look at that
 * instead of running the command again. Gives {"output", "operation", "warning"}, each only where there is
 * one, or {"failure": an enum nebius_status, "message"}.
 */
extern const struct control_handler nebius_command_request;

/*
 * Runs a command as a scenario's step: no call is throttled and its operation finishes at once. Gives the
 * resource or whatever else it would print, or JSON's null; NULL when it is refused.
 */
json_t *nebius_run_step(struct cloud *cloud, const json_t *words, json_t *file, struct error *error);

/* A gRPC call. It runs, and is recorded in the history, as its command with the request as the file. */
struct nebius_rpc {
    const struct nebius_command *command;
    json_t *body;
    const char *idempotency_key; /* NULL without the header */
    const char *reset_mask;      /* likewise */
};

/* Gives {"output", "operation"}, each only where there is one; NULL when it is refused. */
json_t *nebius_run_rpc(struct cloud *cloud, const struct nebius_rpc *rpc, struct nebius_error *error);
/* The command with this verb for the kind of resource that an operation's or a resource's id leads to. For an
 * id that leads nowhere, any such command. */
const struct nebius_command *nebius_operation_command(struct cloud *cloud, enum nebius_verb verb,
                                                      const char *id);
/* The message in whole characters: one that was cut to length may end inside a character. */
json_t *nebius_error_text(const struct nebius_error *error);

#endif
