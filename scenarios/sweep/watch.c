/* Signals are blocked and then waited for, so none can slip in between a check and a sleep. */
#include "scenarios/sweep/watch.h"

#include <time.h>

#include "emulator/host/interrupt.h"

void watch_begin(struct sweep_watch *watch)
{
    watch->held = interrupt_signals();
    (void)signal(SIGCHLD, SIG_DFL);
    (void)sigaddset(&watch->held, SIGCHLD);
    (void)sigprocmask(SIG_BLOCK, &watch->held, &watch->held_before);
}

bool watch_wait(struct sweep_watch *watch, uint32_t time_ms)
{
    const struct timespec limit = {.tv_sec = time_ms / 1000, .tv_nsec = time_ms % 1000 * 1000000L};
    const int32_t caught = sigtimedwait(&watch->held, NULL, &limit);

    if (caught > 0 && caught != SIGCHLD)
        watch->stop_signal = caught;
    return watch->stop_signal == 0;
}

void watch_end(const struct sweep_watch *watch)
{
    (void)sigprocmask(SIG_SETMASK, &watch->held_before, NULL);
}
