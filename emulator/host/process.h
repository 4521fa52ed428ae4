/* Programs on the host. Every call but host_spawn() blocks. */
#ifndef EMULATOR_HOST_PROCESS_H
#define EMULATOR_HOST_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "fabric-model/base/error.h"
#include "fabric-model/base/text.h"

struct host_child {
    const char *const *arguments; /* the first is a path */
    const char *directory;        /* NULL to stay */
    int output;                   /* becomes its standard output and error */
    const int *shared;            /* the other descriptors that it keeps */
    uint32_t shared_count;
};

/* Starts a process that ignores the terminal, and that the kernel kills when the calling thread ends. Returns
 * -1 on failure. */
pid_t host_spawn(const struct host_child *child, struct error *error);
/* How many processors this process may use; at least 1. */
uint32_t host_processors(void);
/* Returns the status from waitpid(). */
int host_wait(pid_t pid);
/* Runs a program from $PATH to its end and appends what it prints; fails with that, unless it exits with 0.
 */
bool host_run(const char *const *arguments, const char *directory, struct text *output, struct error *error);
/* The same, but a signal that would end this process first ends the program and all that it started. */
bool host_run_interruptibly(const char *const *arguments, const char *directory, struct text *output,
                            struct error *error);

#endif
