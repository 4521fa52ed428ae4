/* What `exec` and `rsh` share: this process stands in for a program that runs on a node. */
#ifndef CLI_EXEC_H
#define CLI_EXEC_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

#include "fabric-model/base/error.h"

enum exec_terminal {
    EXEC_PIPES,
    EXEC_TERMINAL_IF_FREE, /* if standard input is one that terminal_claim() can have */
    EXEC_TERMINAL,
};

struct exec_request {
    const char *node;
    char *const *words; /* ends in NULL */
    bool model_clock;
    bool no_input;
    enum exec_terminal terminal;
};

bool exec_run(const struct exec_request *request, int32_t *exit_status, struct error *error);
/* The same on pipes, for another request that has a program's streams. Takes over `arguments`. */
bool exec_stream(const char *name, json_t *arguments, int32_t *exit_status, struct error *error);

#endif
