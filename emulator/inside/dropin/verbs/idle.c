/* Naps are futex waits, whose relative timeout is real time whatever the program's clocks say. */
#include "emulator/inside/dropin/verbs/idle.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/clock.h"

enum {
    /* A thread that visits many queues in turn naps once in this many polls, not at each. */
    POLLS_PER_NAP = 64,
    NAP_NS = 100000,
};

static _Atomic uint32_t epoch;
static _Atomic uint32_t nappers;
static _Thread_local uint32_t empty_polls;

uint32_t idle_epoch(void)
{
    return epoch;
}

void idle_pause(uint32_t seen_epoch)
{
    if (clock_idle() || ++empty_polls < POLLS_PER_NAP)
        return;
    empty_polls = 0;
    int saved = errno;
    nappers++;
    syscall(SYS_futex, &epoch, FUTEX_WAIT_PRIVATE, seen_epoch, &(struct timespec){.tv_nsec = NAP_NS});
    nappers--;
    errno = saved;
}

void idle_reset(void)
{
    clock_seen();
    empty_polls = 0;
}

void idle_wake(void)
{
    epoch++;
    if (nappers > 0)
        syscall(SYS_futex, &epoch, FUTEX_WAKE_PRIVATE, INT_MAX);
}
