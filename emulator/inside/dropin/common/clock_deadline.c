/*
 * Waits that end at a time on the program's clock. The kernel knows only the wall clock, so each deadline is
 * moved by the distance between the two, and the wait lasts as long as the program meant it to.
 */
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "emulator/inside/dropin/common/clock_parts.h"
#include "fabric-model/base/time.h"

STAND_IN(clock_nanosleep);
STAND_IN(pthread_cond_clockwait);
STAND_IN(pthread_cond_timedwait);
STAND_IN(sem_clockwait);
STAND_IN(sem_timedwait);

#ifdef __x86_64__
/* Before glibc 2.36, dlsym() finds the version for an older kind of condition variable. */
__attribute__((constructor)) static void find_current_timedwait(void)
{
    next_pthread_cond_timedwait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
}
#endif

/* One that is invalid, or stands for never, is left as it is. */
static const struct timespec *on_wall_clock(const struct timespec *deadline, struct timespec *moved)
{
    const int64_t second_ns = (int64_t)NS_PER_S;
    if (!clock_follows_model() || !deadline || deadline->tv_sec < 0 || deadline->tv_sec > UINT32_MAX ||
        deadline->tv_nsec < 0 || deadline->tv_nsec >= second_ns)
        return deadline;
    const int64_t time_ns = deadline->tv_sec * second_ns + deadline->tv_nsec + clock_lag_ns();
    *moved = time_ns > 0 ? (struct timespec){time_ns / second_ns, time_ns % second_ns} : (struct timespec){0};
    return moved;
}

int own_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    struct timespec moved;
    const bool is_deadline = flags & TIMER_ABSTIME && clock_is_modelled(clock);
    return HIDDEN(clock_nanosleep)(clock, flags, is_deadline ? on_wall_clock(time, &moved) : time, left);
}

int own_pthread_cond_clockwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
                               clockid_t clock, const struct timespec *restrict deadline)
{
    struct timespec moved;
    return HIDDEN(pthread_cond_clockwait)(condition, mutex, clock, on_wall_clock(deadline, &moved));
}

int own_pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
                               const struct timespec *restrict deadline)
{
    struct timespec moved;
    return HIDDEN(pthread_cond_timedwait)(condition, mutex, on_wall_clock(deadline, &moved));
}

int own_sem_clockwait(sem_t *restrict semaphore, clockid_t clock, const struct timespec *restrict deadline)
{
    struct timespec moved;
    return HIDDEN(sem_clockwait)(semaphore, clock, on_wall_clock(deadline, &moved));
}

int own_sem_timedwait(sem_t *restrict semaphore, const struct timespec *restrict deadline)
{
    struct timespec moved;
    return HIDDEN(sem_timedwait)(semaphore, on_wall_clock(deadline, &moved));
}
