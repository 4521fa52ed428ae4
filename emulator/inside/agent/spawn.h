/* Starts one program as the host's user, with the host's environment and a writable working directory. */
#ifndef EMULATOR_INSIDE_AGENT_SPAWN_H
#define EMULATOR_INSIDE_AGENT_SPAWN_H

#include "emulator/inside/agent/agent.h"

struct spawned {
    pid_t pid;   /* the child whose exit is the program's */
    pid_t group; /* what its signals go to */
    bool on_terminal;
    /* The agent's ends of the standard streams. A terminal is the first two, and the third then carries the
     * reports of terminal_start_job(). */
    int pipes[3];
};

/* Starts what a MESSAGE_RUN or a MESSAGE_RUN_ON_TERMINAL asks for. */
struct spawned spawn_program(const struct agent *agent, struct message run, char *payload);

#endif
