#include "emulator/inside/agent/terminal.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "emulator/inside/agent/agent.h"

static_assert(NCCS == TERMINAL_KEYS, "every control character must travel");

enum {
    EXIT_SIGNALLED = 128,
    LEADER_REPORTS = STDERR_FILENO + 1,
};

static void copy_modes(int slave, const struct terminal_setup *setup)
{
    struct termios modes;
    must(tcgetattr(slave, &modes) == 0, "read a terminal's modes");
    modes.c_iflag |= IUTF8;
    if (setup->has_modes) {
        modes.c_iflag = setup->input_modes;
        modes.c_lflag = setup->local_modes;
        memcpy(modes.c_cc, setup->keys, sizeof modes.c_cc);
    }
    (void)tcsetattr(slave, TCSANOW, &modes);
}

bool terminal_open(const char *root, const struct terminal_setup *setup, int *master, int *slave)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    *master = open(path_join(root, "dev/pts/ptmx").text, flags | O_NONBLOCK);
    if (*master < 0)
        return false;
    *slave = ioctl(*master, TIOCSPTLCK, &(int){0}) == 0 ? ioctl(*master, TIOCGPTPEER, flags) : -1;
    if (*slave < 0) {
        close(*master);
        return false;
    }
    copy_modes(*slave, setup);
    terminal_resize(*master, setup->size);
    return true;
}

void terminal_resize(int master, struct terminal_size size)
{
    (void)ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = size.rows, .ws_col = size.columns});
}

char terminal_end_key(int master)
{
    struct termios modes;
    return (char)(tcgetattr(master, &modes) == 0 ? modes.c_cc[VEOF] : CEOF);
}

_Noreturn static void lead_session(pid_t job, int reports)
{
    /* It never calls exec, and would hold the pipes of other programs open. */
    dup2(reports, LEADER_REPORTS);
    closefrom(LEADER_REPORTS + 1);
    int status = 0;
    while (waitpid(job, &status, WUNTRACED) == job && WIFSTOPPED(status))
        must(write(LEADER_REPORTS, "", 1) == 1, "report a stop");
    /* The kernel hangs up on the foreground group when the leader exits. Only a killed shell's job deserves
     * that. */
    if (tcgetpgrp(STDIN_FILENO) == job)
        (void)tcsetpgrp(STDIN_FILENO, getpid());
    _exit(WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status));
}

void terminal_start_job(int reports)
{
    must(ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0, "take a terminal");
    pid_t job = fork();
    must(job >= 0, "start a process");
    if (job != 0)
        lead_session(job, reports);
    job = getpid();
    must(setpgid(0, 0) == 0 && tcsetpgrp(STDIN_FILENO, job) == 0 &&
             write(reports, &job, sizeof job) == sizeof job,
         "start a job on a terminal");
}
