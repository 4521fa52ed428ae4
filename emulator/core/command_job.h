/* The `command` job: a shell command on a node. It runs only on a testbed's simulation. */
#ifndef EMULATOR_CORE_COMMAND_JOB_H
#define EMULATOR_CORE_COMMAND_JOB_H

#include <sys/queue.h>

#include "emulator/core/program.h"
#include "fabric-model/jobs/job.h"

/* Reports `exit_code` and the job's output. */
extern const struct job_kind command_job_kind;

enum command_clock {
    COMMAND_CLOCK_WALL,
    COMMAND_CLOCK_MODEL,
};

struct command_settings {
    char *run;
    enum command_clock clock;
};

static inline const struct command_settings *command_of(const struct job_spec *spec)
{
    return spec->settings;
}

/* Says whose folder and environment some jobs run with, since several runs can share a testbed. */
struct command_scope {
    const struct job_spec *specs;
    uint32_t spec_count;
    struct program_origin origin;
    LIST_ENTRY(command_scope) link;
};

void command_scope_enter(struct command_scope *scope, struct nodes *nodes);
void command_scope_leave(struct command_scope *scope);

#endif
