/* Starts one program as the host's user, with the host's environment and a writable working directory. */
#include "emulator/inside/agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_NOT_FOUND = 127
};

static char *next_string(char **cursor)
{
    char *string = *cursor;
    *cursor += strlen(string) + 1;
    return string;
}

static void set_environment(char *cursor, const char *end, const char *directory)
{
    clearenv();
    while (cursor < end)
        must(putenv(next_string(&cursor)) == 0, "set the environment");
    must(setenv("PWD", directory, 1) == 0 && setenv("PATH", _PATH_DEFPATH, 0) == 0, "set PWD and PATH");
}

_Noreturn static void execute(const struct agent *agent, const struct message *run, char *payload)
{
    char *cursor = payload;
    const char *directory = next_string(&cursor);
    char **arguments = calloc((size_t)run->value + 1, sizeof *arguments);
    must(arguments != NULL && run->value > 0, "hold the arguments");
    for (uint32_t i = 0; i < run->value; i++)
        arguments[i] = next_string(&cursor);
    set_environment(cursor, payload + run->payload_bytes, directory);
    variable_append("PATH", agent->setup.own_folder);
    agent->enter(agent, directory);

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(arguments[0], arguments);
    must(errno == ENOENT, "run %s", arguments[0]);
    dprintf(STDERR_FILENO, "railyard: %s: command not found\n", arguments[0]);
    _exit(EXIT_NOT_FOUND);
}

pid_t spawn_program(const struct agent *agent, const struct message *run, char *payload, int pipes[3])
{
    int child_ends[3];
    for (int stream = 0; stream < 3; stream++) {
        int ends[2];
        must(pipe2(ends, O_CLOEXEC) == 0, "make a pipe");
        child_ends[stream] = ends[stream != STDIN_FILENO];
        pipes[stream] = ends[stream == STDIN_FILENO];
        fcntl(pipes[stream], F_SETFL, O_NONBLOCK);
    }
    if (agent->prepare != NULL)
        agent->prepare(payload);
    pid_t pid = fork();
    must(pid >= 0, "start a process");
    if (pid == 0) {
        setsid();
        for (int stream = 0; stream < 3; stream++)
            dup2(child_ends[stream], stream);
        execute(agent, run, payload);
    }
    for (int stream = 0; stream < 3; stream++)
        close(child_ends[stream]);
    return pid;
}
