/*
 * Lets the model clock fall behind the wall clock, and then waits in each way that takes a deadline. Prints
 * the real milliseconds of the lag, and of each wait for a deadline 20 ms away.
 */
#include <nccl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum {
    LAG_US = 100000,
    WAIT_NS = 20000000,
    NS_PER_S = 1000000000,
};

/* `call` may use `deadline`. */
#define TIME(clock, call)                                                                                    \
    do {                                                                                                     \
        const double since_ms = kernel_ms();                                                                 \
        const struct timespec deadline = soon(clock);                                                        \
        (void)(call);                                                                                        \
        printf("%.3f %s\n", kernel_ms() - since_ms, #call);                                                  \
    } while (0)

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static mtx_t held_in_c11;
static sem_t semaphore;

static double kernel_ms(void)
{
    struct timespec time = {0};

    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static struct timespec soon(clockid_t clock)
{
    struct timespec time = {0};

    clock_gettime(clock, &time);
    time.tv_nsec += WAIT_NS;
    return (struct timespec){time.tv_sec + time.tv_nsec / NS_PER_S, time.tv_nsec % NS_PER_S};
}

static void *hold_locks(void *unused)
{
    pthread_mutex_lock(&held);
    pthread_rwlock_wrlock(&written);
    (void)mtx_lock(&held_in_c11);
    sem_post(&semaphore);
    pause();
    return unused;
}

static ssize_t await_timer(struct timespec deadline)
{
    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    uint64_t expirations;

    timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = deadline}, NULL);
    return read(timer, &expirations, sizeof expirations);
}

static void time_conditions(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    static mtx_t c11_mutex;
    static cnd_t c11_condition;

    if (pthread_mutex_lock(&mutex) != 0 || mtx_init(&c11_mutex, mtx_plain) != thrd_success ||
        mtx_lock(&c11_mutex) != thrd_success || cnd_init(&c11_condition) != thrd_success)
        exit(1);
    TIME(CLOCK_REALTIME, pthread_cond_timedwait(&condition, &mutex, &deadline));
    TIME(CLOCK_MONOTONIC, pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &deadline));
    TIME(CLOCK_REALTIME, cnd_timedwait(&c11_condition, &c11_mutex, &deadline));
}

static void time_locks(void)
{
    TIME(CLOCK_REALTIME, pthread_mutex_timedlock(&held, &deadline));
    TIME(CLOCK_MONOTONIC, pthread_mutex_clocklock(&held, CLOCK_MONOTONIC, &deadline));
    TIME(CLOCK_REALTIME, pthread_rwlock_timedrdlock(&written, &deadline));
    TIME(CLOCK_MONOTONIC, pthread_rwlock_clockrdlock(&written, CLOCK_MONOTONIC, &deadline));
    TIME(CLOCK_REALTIME, pthread_rwlock_timedwrlock(&written, &deadline));
    TIME(CLOCK_MONOTONIC, pthread_rwlock_clockwrlock(&written, CLOCK_MONOTONIC, &deadline));
    TIME(CLOCK_REALTIME, mtx_timedlock(&held_in_c11, &deadline));
}

int main(void)
{
    ncclComm_t comm;
    pthread_t holder;

    if (ncclCommInitAll(&comm, 1, NULL) != ncclSuccess || sem_init(&semaphore, 0, 0) != 0 ||
        mtx_init(&held_in_c11, mtx_timed) != thrd_success ||
        pthread_create(&holder, NULL, hold_locks, NULL) != 0 || sem_wait(&semaphore) != 0)
        return 1;
    usleep(LAG_US);

    const struct timespec seen = soon(CLOCK_MONOTONIC);

    printf("%.3f lag\n", kernel_ms() - (double)seen.tv_sec * 1e3 - (double)(seen.tv_nsec - WAIT_NS) / 1e6);
    time_conditions();
    time_locks();
    TIME(CLOCK_REALTIME, sem_timedwait(&semaphore, &deadline));
    TIME(CLOCK_MONOTONIC, sem_clockwait(&semaphore, CLOCK_MONOTONIC, &deadline));
    TIME(CLOCK_REALTIME, pthread_timedjoin_np(holder, NULL, &deadline));
    TIME(CLOCK_MONOTONIC, pthread_clockjoin_np(holder, NULL, CLOCK_MONOTONIC, &deadline));
    TIME(CLOCK_MONOTONIC, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL));
    TIME(CLOCK_MONOTONIC, await_timer(deadline));
    return ncclCommDestroy(comm) != ncclSuccess;
}
