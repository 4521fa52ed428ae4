#include "cli/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#include "emulator/host/process.h"

enum {
    DEFAULT_ROWS = 24,
    DEFAULT_COLUMNS = 80,
};

static struct {
    bool claimed, held;
    bool adds_returns; /* to what this process writes to its standard output */
    bool verbatim;
    struct termios saved, raw;
    pid_t guard;
    int guard_pipe;
    int lock;
} terminal;

/* The same however the terminal was opened, even as /dev/tty; 0 for what is no terminal. */
static uint32_t device_of(int stream)
{
    uint32_t device = 0;
    return ioctl(stream, TIOCGDEV, &device) == 0 ? device : 0;
}

/* The lock is an abstract socket's name, which needs no right to any file and ends with its process. */
static bool lock(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "railyard-terminal-%u-%d",
                   device_of(STDIN_FILENO), tcgetsid(STDIN_FILENO));
    terminal.lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(terminal.lock, (const struct sockaddr *)&address, sizeof address) == 0)
        return true;
    close(terminal.lock);
    return false;
}

/* A terminal that is not the controlling one has no foreground to be out of. */
static bool in_background(void)
{
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground >= 0 && foreground != getpgrp();
}

bool terminal_claim(void)
{
    if (!terminal.claimed)
        terminal.claimed = isatty(STDIN_FILENO) && !in_background() && lock() &&
                           tcgetattr(STDIN_FILENO, &terminal.saved) == 0;
    return terminal.claimed;
}

/* Modes that a shell has set since it took the terminal back are left alone. */
static void restore(void)
{
    struct termios now;
    if (tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == terminal.raw.c_lflag &&
        now.c_iflag == terminal.raw.c_iflag)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &terminal.saved);
}

/* In a session of its own, it is spared both the signals to this job and the rules for background jobs. */
_Noreturn static void guard(int pipe)
{
    (void)setsid();
    dup2(pipe, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    if (read(STDOUT_FILENO, &(char){0}, 1) == 0)
        restore();
    _exit(0);
}

static bool start_guard(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    terminal.guard = fork();
    if (terminal.guard == 0)
        guard(ends[0]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    terminal.guard_pipe = ends[1];
    if (terminal.guard < 0)
        close(ends[1]);
    return terminal.guard > 0;
}

static bool is_also(int stream)
{
    return device_of(stream) == device_of(STDIN_FILENO);
}

bool terminal_is_every_stream(void)
{
    return isatty(STDIN_FILENO) && is_also(STDOUT_FILENO) && is_also(STDERR_FILENO);
}

bool terminal_hold(void)
{
    if (terminal.claimed && in_background())
        terminal_release();
    if (terminal.held || !terminal_claim())
        return terminal.held;
    terminal.raw = terminal.saved;
    cfmakeraw(&terminal.raw);
    terminal.raw.c_oflag = terminal.saved.c_oflag;
    terminal.raw.c_cflag = terminal.saved.c_cflag;
    terminal.adds_returns =
        (terminal.raw.c_oflag & (OPOST | ONLCR)) == (OPOST | ONLCR) && is_also(STDOUT_FILENO);
    terminal.held = start_guard();
    if (terminal.held)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &terminal.raw);
    return terminal.held;
}

void terminal_release(void)
{
    if (terminal.held) {
        const sighandler_t before = signal(SIGTTOU, SIG_IGN);
        if (in_background())
            restore();
        else
            (void)tcsetattr(STDIN_FILENO, TCSANOW, &terminal.saved);
        (void)signal(SIGTTOU, before);
        kill(terminal.guard, SIGKILL);
        (void)host_wait(terminal.guard);
        close(terminal.guard_pipe);
    }
    if (terminal.claimed)
        close(terminal.lock);
    terminal.held = terminal.claimed = false;
}

struct terminal_size terminal_size(void)
{
    struct winsize size;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (ioctl(stream, TIOCGWINSZ, &size) == 0)
            return (struct terminal_size){size.ws_row, size.ws_col};
    return (struct terminal_size){DEFAULT_ROWS, DEFAULT_COLUMNS};
}

struct terminal_setup terminal_describe(void)
{
    struct terminal_setup setup = {.size = terminal_size(),
                                   .has_modes = terminal.claimed,
                                   .input_modes = terminal.saved.c_iflag,
                                   .local_modes = terminal.saved.c_lflag};
    memcpy(setup.keys, terminal.saved.c_cc, sizeof setup.keys);
    return setup;
}

int32_t terminal_signal_of_key(uint8_t key)
{
    if (!terminal.held || !(terminal.saved.c_lflag & ISIG) || key == _POSIX_VDISABLE)
        return 0;
    if (key == terminal.saved.c_cc[VINTR])
        return SIGINT;
    return key == terminal.saved.c_cc[VQUIT] ? SIGQUIT : 0;
}

static bool has_bare_line_feed(const uint8_t *bytes, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        if (bytes[i] == '\n' && (i == 0 || bytes[i - 1] != '\r'))
            return true;
    return false;
}

uint32_t terminal_begin_output(uint8_t *bytes, uint32_t length)
{
    if (!terminal.held || !terminal.adds_returns)
        return length;
    /* A full-screen program moves the cursor straight down with it. */
    terminal.verbatim = has_bare_line_feed(bytes, length);
    if (terminal.verbatim) {
        struct termios modes = terminal.raw;
        modes.c_oflag &= ~(tcflag_t)OPOST;
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &modes);
        return length;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < length; i++)
        if (bytes[i] != '\r' || i + 1 == length || bytes[i + 1] != '\n')
            bytes[kept++] = bytes[i];
    return kept;
}

void terminal_end_output(void)
{
    if (terminal.verbatim)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &terminal.raw);
    terminal.verbatim = false;
}
