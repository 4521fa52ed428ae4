/*
 * Waits that end at a time on the program's clock. The kernel knows only the wall clock, so each deadline is
 * moved by the distance between the two, and the wait lasts as long as the program meant it to.
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <time.h>

#include "emulator/inside/dropin/common/clock_parts.h"
#include "fabric-model/base/time.h"

STAND_IN(clock_nanosleep);
STAND_IN(timerfd_settime);

/* One that is invalid, or stands for never, is left as it is. */
static const struct timespec *on_wall_clock(const struct timespec *deadline, struct timespec *moved)
{
    const int64_t second_ns = (int64_t)NS_PER_S;
    if (!clock_follows_model() || !deadline || deadline->tv_sec < 0 || deadline->tv_sec > UINT32_MAX ||
        deadline->tv_nsec < 0 || deadline->tv_nsec >= second_ns)
        return deadline;
    const int64_t time_ns = deadline->tv_sec * second_ns + deadline->tv_nsec + clock_lag_ns();
    *moved =
        time_ns > 0 ? (struct timespec){time_ns / second_ns, time_ns % second_ns} : (struct timespec){0, 1};
    return moved;
}

int own_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    struct timespec moved;
    const bool is_deadline = flags & TIMER_ABSTIME && clock_is_modelled(clock);
    return HIDDEN(clock_nanosleep)(clock, flags, is_deadline ? on_wall_clock(time, &moved) : time, left);
}

/* A time of zero disarms the timer. */
int own_timerfd_settime(int timer, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    if (!(flags & TFD_TIMER_ABSTIME) || !setting || (!setting->it_value.tv_sec && !setting->it_value.tv_nsec))
        return HIDDEN(timerfd_settime)(timer, flags, setting, old);
    struct timespec moved;
    const struct itimerspec on_wall = {setting->it_interval, *on_wall_clock(&setting->it_value, &moved)};
    return HIDDEN(timerfd_settime)(timer, flags, &on_wall, old);
}

#define LIST(...) __VA_ARGS__

/* A wait whose deadline follows these parameters, which the arguments name. */
#define TIMED_WAIT(name, parameters, ...)                                                                    \
    STAND_IN(name);                                                                                          \
    int own_##name(LIST parameters, const struct timespec *deadline)                                         \
    {                                                                                                        \
        struct timespec moved;                                                                               \
        return HIDDEN(name)(__VA_ARGS__, on_wall_clock(deadline, &moved));                                   \
    }

/* clang-format off */
TIMED_WAIT(cnd_timedwait, (cnd_t *condition, mtx_t *mutex), condition, mutex)
TIMED_WAIT(mtx_timedlock, (mtx_t *mutex), mutex)
TIMED_WAIT(pthread_clockjoin_np, (pthread_t thread, void **result, clockid_t clock), thread, result, clock)
TIMED_WAIT(pthread_cond_clockwait, (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock),
           condition, mutex, clock)
TIMED_WAIT(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *mutex), condition, mutex)
TIMED_WAIT(pthread_mutex_clocklock, (pthread_mutex_t *mutex, clockid_t clock), mutex, clock)
TIMED_WAIT(pthread_mutex_timedlock, (pthread_mutex_t *mutex), mutex)
TIMED_WAIT(pthread_rwlock_clockrdlock, (pthread_rwlock_t *lock, clockid_t clock), lock, clock)
TIMED_WAIT(pthread_rwlock_clockwrlock, (pthread_rwlock_t *lock, clockid_t clock), lock, clock)
TIMED_WAIT(pthread_rwlock_timedrdlock, (pthread_rwlock_t *lock), lock)
TIMED_WAIT(pthread_rwlock_timedwrlock, (pthread_rwlock_t *lock), lock)
TIMED_WAIT(pthread_timedjoin_np, (pthread_t thread, void **result), thread, result)
TIMED_WAIT(sem_clockwait, (sem_t *semaphore, clockid_t clock), semaphore, clock)
TIMED_WAIT(sem_timedwait, (sem_t *semaphore), semaphore)
/* clang-format on */

#ifdef __x86_64__
/* Before glibc 2.36, dlsym() finds the version for an older kind of condition variable. */
__attribute__((constructor)) static void find_current_timedwait(void)
{
    next_pthread_cond_timedwait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
}
#endif
