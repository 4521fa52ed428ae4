/*
 * Reads a command line as OpenSSH's client does. What concerns only the connection, such as keys, ports and
 * time limits, is passed over, because there is no connection. What cannot be honoured is refused by name.
 */
#ifndef CLI_SSH_OPTIONS_H
#define CLI_SSH_OPTIONS_H

#include "cli/exec.h"

struct ssh_options {
    struct exec_request request; /* the node may be NULL, and the words none */
    bool terminal_chosen;
    bool wants_help, wants_version;
};

/* `arguments` ends in NULL. The result points into them. */
bool ssh_options_read(char *const *arguments, struct ssh_options *options, struct error *error);

#endif
