/* Forks and executes, and gathers what a program prints. */
#include "emulator/host/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "emulator/host/interrupt.h"
#include "fabric-model/base/array.h"

enum {
    EXIT_CANNOT_RUN = 126,
    QUOTED_OUTPUT_BYTES = 400,
    TIDYING_MS = 5000,
};

/* The parent may have threads, so this makes only calls that are safe in a signal handler. */
_Noreturn static void become_child(const struct host_child *child, pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_CANNOT_RUN);
    setsid();
    interrupt_release_all();
    dup2(child->output, STDOUT_FILENO);
    dup2(child->output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    for (uint32_t i = 0; i < child->shared_count; i++)
        fcntl(child->shared[i], F_SETFD, 0);
    if (child->directory == NULL || chdir(child->directory) == 0)
        execv(child->arguments[0], (char *const *)child->arguments);
    _exit(EXIT_CANNOT_RUN);
}

pid_t host_spawn(const struct host_child *child, struct error *error)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0)
        become_child(child, parent);
    if (pid < 0)
        error_format(error, ERROR_MACHINE, "cannot start %s: %s", child->arguments[0], strerror(errno));
    return pid;
}

uint32_t host_processors(void)
{
    cpu_set_t allowed;
    const int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                              : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (uint32_t)count : 1;
}

int host_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* The child leads a session, which no Ctrl-C reaches. Its output ends once all that it started have tidied
 * up. */
static void end_session(pid_t child, int output)
{
    kill(-child, SIGTERM);
    poll(&(struct pollfd){.fd = output}, 1, TIDYING_MS);
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
}

static bool read_until_interrupt(pid_t child, int file, struct text *output, struct error *error)
{
    char chunk[4096];
    while (interrupt_await_input(file, error)) {
        ssize_t got = read(file, chunk, sizeof chunk);
        if (got <= 0)
            return got == 0 && !output->failed;
        text_append(output, chunk, (size_t)got);
    }
    end_session(child, file);
    return false;
}

static bool run(const char *const *arguments, const char *directory, bool interruptible, struct text *output,
                struct error *error)
{
    /* env finds the program, and has it answer in English. */
    const char *line[16] = {"/usr/bin/env", "LC_ALL=C"};
    for (uint32_t i = 0; arguments[i] != NULL && i + 3 < ARRAY_LENGTH(line); i++)
        line[i + 2] = arguments[i];
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, ERROR_MACHINE, "cannot run %s: %s", arguments[0], strerror(errno));
    pid_t pid = host_spawn(&(struct host_child){line, directory, ends[1], NULL, 0}, error);
    close(ends[1]);
    bool complete = pid > 0 && (interruptible ? read_until_interrupt(pid, ends[0], output, error)
                                              : host_read_to_end(ends[0], output));
    close(ends[0]);
    if (pid < 0)
        return false;
    if (host_wait(pid) == 0 && complete)
        return true;
    uint32_t length = output->length;
    while (length > 0 && output->bytes[length - 1] == '\n')
        length--;
    uint32_t start = length > QUOTED_OUTPUT_BYTES ? length - QUOTED_OUTPUT_BYTES : 0;
    return error_set(error, ERROR_MACHINE, "`%s %s` failed: %.*s", arguments[0], arguments[1],
                     (int)(length - start), text_string(output) + start);
}

bool host_run(const char *const *arguments, const char *directory, struct text *output, struct error *error)
{
    return run(arguments, directory, false, output, error);
}

bool host_run_interruptibly(const char *const *arguments, const char *directory, struct text *output,
                            struct error *error)
{
    const sigset_t before = interrupt_hold();
    bool ok = interrupt_check(error) && run(arguments, directory, true, output, error);
    ok = interrupt_check(error) && ok;
    interrupt_release(&before);
    return ok;
}
