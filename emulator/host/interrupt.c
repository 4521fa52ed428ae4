/* A signal that is blocked stays pending in the kernel, so nothing here needs a handler or a global. */
#include "emulator/host/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

static const int32_t stops[] = {SIGINT, SIGTERM, SIGHUP};

sigset_t interrupt_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_LENGTH(stops); i++) {
        struct sigaction action;
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stops[i]);
    }
    return signals;
}

sigset_t interrupt_hold(void)
{
    sigset_t signals = interrupt_signals();
    sigset_t before;
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &before);
    return before;
}

void interrupt_release(const sigset_t *before)
{
    sigprocmask(SIG_SETMASK, before, NULL);
}

void interrupt_release_all(void)
{
    sigset_t none;
    sigemptyset(&none);
    interrupt_release(&none);
}

int32_t interrupt_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < ARRAY_LENGTH(stops); i++)
        if (sigismember(&pending, stops[i]))
            return stops[i];
    return 0;
}

bool interrupt_check(struct error *error)
{
    return interrupt_pending() == 0 || error_set(error, ERROR_FAILED, "interrupted");
}

bool interrupt_await_input(int file, struct error *error)
{
    const sigset_t signals = interrupt_signals();
    struct pollfd files[] = {{.fd = file, .events = POLLIN},
                             {.fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN}};
    while (!files[0].revents && !interrupt_pending())
        if (poll(files, ARRAY_LENGTH(files), -1) < 0 && errno != EINTR)
            break;
    if (files[1].fd >= 0)
        close(files[1].fd);
    return interrupt_check(error);
}
