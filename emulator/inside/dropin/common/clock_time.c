/* clock_gettime() and gettimeofday(): under the model clock, what they showed on joining plus model time.
 */
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/clock_parts.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/time.h"

STAND_IN(clock_gettime);
STAND_IN(gettimeofday);

enum {
    NS_PER_US = 1000
};

static const clockid_t modelled_clocks[] = {CLOCK_REALTIME,        CLOCK_MONOTONIC,
                                            CLOCK_MONOTONIC_RAW,   CLOCK_MONOTONIC_COARSE,
                                            CLOCK_REALTIME_COARSE, CLOCK_BOOTTIME};
static struct timespec origins[ARRAY_LENGTH(modelled_clocks)];
static _Atomic bool was_called;

bool clock_is_modelled(clockid_t clock)
{
    for (size_t i = 0; i < ARRAY_LENGTH(modelled_clocks); i++)
        if (modelled_clocks[i] == clock)
            return true;
    return false;
}

int own_clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!was_called)
        was_called = true;
    for (size_t i = 0; clock_follows_model() && i < ARRAY_LENGTH(modelled_clocks); i++) {
        if (modelled_clocks[i] != clock)
            continue;
        uint64_t past_ns = (uint64_t)origins[i].tv_nsec + clock_read_ps() / PS_PER_NS;
        *time = (struct timespec){origins[i].tv_sec + (time_t)(past_ns / NS_PER_S),
                                  (int32_t)(past_ns % NS_PER_S)};
        return 0;
    }
    /* AddressSanitizer's allocator reads the clock before any constructor has run, and dlsym() would
     * allocate. The vDSO reads the cycle counter, whose trap is fatal while signals are blocked. */
    if (!next_clock_gettime || clock_traps_cycles())
        return (int)syscall(SYS_clock_gettime, clock, time);
    return HIDDEN(clock_gettime)(clock, time);
}

int own_gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    struct timespec precise = {0};
    if (!clock_follows_model() && !clock_traps_cycles())
        return HIDDEN(gettimeofday)(time, zone);
    if (zone && HIDDEN(gettimeofday)(time, zone) != 0)
        return -1;
    own_clock_gettime(CLOCK_REALTIME, &precise);
    *time = (struct timeval){precise.tv_sec, precise.tv_nsec / NS_PER_US};
    return 0;
}

bool clock_time_start(void)
{
    __typeof__(clock_gettime) *programs_own =
        __extension__(__typeof__(clock_gettime) *) dlsym(RTLD_DEFAULT, "clock_gettime");
    was_called = false;
    for (size_t i = 0; i < ARRAY_LENGTH(modelled_clocks); i++)
        programs_own(modelled_clocks[i], &origins[i]);
    return was_called;
}
