#include "emulator/inside/agent/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/agent/terminal.h"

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

static void open_pipe(int stream, int child_ends[3], int pipes[3])
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC) == 0, "make a pipe");
    child_ends[stream] = ends[stream != STDIN_FILENO];
    pipes[stream] = ends[stream == STDIN_FILENO];
    fcntl(pipes[stream], F_SETFL, O_NONBLOCK);
}

static bool open_terminal(const struct agent *agent, const char *payload, int child_ends[3], int pipes[3])
{
    struct terminal_setup setup;
    memcpy(&setup, payload, sizeof setup);
    if (!terminal_open(agent->root ? agent->root : "", &setup, &pipes[STDIN_FILENO],
                       &child_ends[STDIN_FILENO]))
        return false;
    pipes[STDOUT_FILENO] = fcntl(pipes[STDIN_FILENO], F_DUPFD_CLOEXEC, 0);
    child_ends[STDOUT_FILENO] = fcntl(child_ends[STDIN_FILENO], F_DUPFD_CLOEXEC, 0);
    must(pipes[STDOUT_FILENO] >= 0 && child_ends[STDOUT_FILENO] >= 0, "share a terminal");
    return true;
}

/* The wait also keeps a first Ctrl-C from being typed before the job is there to get it. */
static pid_t await_job(int reports, pid_t leader)
{
    pid_t job = 0;
    poll(&(struct pollfd){reports, POLLIN, 0}, 1, -1);
    return read(reports, &job, sizeof job) == sizeof job ? job : leader;
}

struct spawned spawn_program(const struct agent *agent, struct message run, char *payload)
{
    struct spawned spawned = {0};
    int child_ends[3];
    int terminal_error = 0;
    if (run.kind == MESSAGE_RUN_ON_TERMINAL) {
        spawned.on_terminal = open_terminal(agent, payload, child_ends, spawned.pipes);
        terminal_error = spawned.on_terminal ? 0 : errno;
        payload += sizeof(struct terminal_setup);
        run.payload_bytes -= (uint32_t)sizeof(struct terminal_setup);
    }
    for (int stream = spawned.on_terminal ? STDERR_FILENO : 0; stream < 3; stream++)
        open_pipe(stream, child_ends, spawned.pipes);
    if (agent->prepare != NULL)
        agent->prepare(payload);
    spawned.pid = fork();
    must(spawned.pid >= 0, "start a process");
    if (spawned.pid == 0) {
        setsid();
        for (int stream = 0; stream < 3; stream++)
            dup2(child_ends[spawned.on_terminal ? STDIN_FILENO : stream], stream);
        errno = terminal_error;
        must(terminal_error == 0, "open a terminal");
        if (spawned.on_terminal)
            terminal_start_job(child_ends[STDERR_FILENO]);
        execute(agent, &run, payload);
    }
    for (int stream = 0; stream < 3; stream++)
        close(child_ends[stream]);
    spawned.group = spawned.on_terminal ? await_job(spawned.pipes[STDERR_FILENO], spawned.pid) : spawned.pid;
    return spawned;
}
