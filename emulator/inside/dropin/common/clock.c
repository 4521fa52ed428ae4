/*
 * Tells the emulator whether the program is idle, and keeps the program's time. Polling in vain, or reading
 * the clock over and over, is idleness that the program declares itself. A watcher thread finds the rest: it
 * looks whether the thread that last used the library sleeps, or spins without a call.
 */
#include "emulator/inside/dropin/common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/clock_gpu.h"
#include "emulator/inside/dropin/common/clock_parts.h"
#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/dropin/common/thread.h"
#include "emulator/inside/protocol/clock.h"
#include "fabric-model/base/time.h"

/* No two readings are equal, and a program that only waits for its clock sees it run. */
#define READING_PS UINT64_C(100)
#define SPINNING_READING_PS PS_PER_US
/* MPI reads the clock all through a barrier, which may stand in a timed loop. */
#define GPU_READING_PS UINT64_C(1)

enum {
    IDLE_POLLS = 16, /* in a row: enough to have tried each of the program's queues */
    SPINNING_READINGS = 64,
    SPINNING_CPU_NS = 500000,
    WATCH_NS = 200000,
    WATCHES_BEFORE_PARKING = 50,
    NAP_NS = 1000000,
    /* A send is late when it follows such a step of an idle program's clock, and no message came between. */
    LATE_STEP_NS = NAP_NS / 4,
    LATE_SENDS_TO_WARN = 3,
    /* A program that uses GPUs says when it waits, so its watcher can be patient and cheap. */
    GPU_SPINNING_CPU_NS = 10000000,
    GPU_WATCH_NS = 10000000,
};

/* What a forked child keeps. */
static struct {
    bool wants_model, traps_cycles;
    uint64_t start_ns;
} process;

static struct clock_state {
    struct clock_page *_Atomic page; /* NULL under the wall clock */
    pthread_once_t joining, joining_for_gpus;
    _Atomic bool uses_gpus;
    uint64_t joined_ps; /* since the process started */
    int socket;
    _Atomic pid_t thread; /* the last of the program's to call */
    _Atomic clockid_t thread_clock;
    _Atomic uint32_t empty_polls, readings; /* since anything happened */
    _Atomic uint32_t nappers, parked;       /* futexes: 1 while somebody waits */
    _Atomic uint64_t now_ps, page_ps;
    _Atomic bool is_late;
    _Atomic uint64_t late_sends;
    _Atomic int64_t sleeps; /* of the thread that spins on its clock */
} state = {.joining = PTHREAD_ONCE_INIT, .joining_for_gpus = PTHREAD_ONCE_INIT};
static _Thread_local pid_t thread_id;

static uint64_t kernel_clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

uint64_t clock_wall_ns(void)
{
    return kernel_clock_ns(CLOCK_MONOTONIC);
}

bool clock_follows_model(void)
{
    return state.page != NULL;
}

bool clock_traps_cycles(void)
{
    return process.traps_cycles;
}

static void wake(_Atomic uint32_t *waiting)
{
    if (*waiting && atomic_exchange(waiting, 0))
        syscall(SYS_futex, waiting, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

/* Sleeps until wake(), unless the program's activity has changed already. */
static void doze(_Atomic uint32_t *waiting, uint64_t activity, const struct timespec *timeout)
{
    *waiting = 1;
    if (state.page->activity == activity)
        syscall(SYS_futex, waiting, FUTEX_WAIT_PRIVATE, 1, timeout);
}

static uint64_t become_busy(void)
{
    uint64_t activity = state.page->activity;
    while (!atomic_compare_exchange_weak(&state.page->activity, &activity, (activity | CLOCK_IDLE) + 1)) {
    }
    wake(&state.parked);
    return (activity | CLOCK_IDLE) + 1;
}

static void ring_doorbell(void)
{
    send(state.socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Only if nothing has happened since `activity` was read. */
static void become_idle(uint64_t activity)
{
    if (!(activity & CLOCK_IDLE) &&
        atomic_compare_exchange_strong(&state.page->activity, &activity, activity | CLOCK_IDLE))
        ring_doorbell();
}

static uint64_t note_news(void)
{
    state.empty_polls = 0;
    state.readings = 0;
    return become_busy();
}

static pid_t own_thread(void)
{
    if (!thread_id)
        thread_id = gettid();
    return thread_id;
}

static void watch_this_thread(void)
{
    clockid_t clock;
    if (atomic_exchange(&state.thread, own_thread()) != own_thread() &&
        pthread_getcpuclockid(pthread_self(), &clock) == 0)
        state.thread_clock = clock;
}

/* A thread that waits for a processor or a page counts as awake, and one that has exited as asleep. */
static bool watched_thread_sleeps(void)
{
    char text[64];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", state.thread);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return !name_end || (strncmp(name_end, ") R", 3) != 0 && strncmp(name_end, ") D", 3) != 0);
}

void clock_sent(void)
{
    if (!state.page)
        return;
    state.page->sent++;
    if (state.thread == own_thread() && atomic_exchange(&state.is_late, false))
        state.late_sends++;
    note_news();
}

void clock_handled(void)
{
    if (!state.page)
        return;
    uint64_t activity = note_news();
    state.is_late = false;
    state.page->handled++;
    wake(&state.nappers);
    if (state.page->activity & CLOCK_IDLE)
        ring_doorbell(); /* it fell idle before the frame was counted */
    else if (state.thread != own_thread() && watched_thread_sleeps())
        become_idle(activity);
}

void clock_seen(void)
{
    if (!state.page)
        return;
    watch_this_thread();
    if (state.empty_polls < IDLE_POLLS)
        state.is_late = false; /* an earlier call, such as a poll that found work, ended the pause */
    note_news();
}

bool clock_idle(void)
{
    if (!state.page)
        return false;
    uint64_t activity = state.page->activity;
    watch_this_thread();
    state.readings = 0;
    if (++state.empty_polls < IDLE_POLLS)
        return true;
    become_idle(activity);
    if (state.empty_polls % IDLE_POLLS == 0)
        doze(&state.nappers, activity | CLOCK_IDLE, &(struct timespec){.tv_nsec = NAP_NS});
    return true;
}

void clock_blocked(int descriptor)
{
    if (!state.page)
        return;
    uint64_t activity = state.page->activity;
    if (state.thread == own_thread() && poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) == 0)
        become_idle(activity);
}

static bool has_slept(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return atomic_exchange(&state.sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
}

static uint64_t take_model_step_ps(void)
{
    uint64_t page_ps = state.page->elapsed_ps;
    uint64_t taken_ps = state.page_ps;
    while (taken_ps < page_ps && !atomic_compare_exchange_weak(&state.page_ps, &taken_ps, page_ps)) {
    }
    return taken_ps < page_ps ? page_ps - taken_ps : 0;
}

/* A spinner's clock runs evenly and ignores the model's steps, which would spoil a calibration. */
static uint64_t spinning_step_ps(void)
{
    uint64_t step_ps = take_model_step_ps();
    become_idle(state.page->activity);
    if (step_ps == 0 || !has_slept())
        return SPINNING_READING_PS;
    state.readings = 0;
    return step_ps;
}

uint64_t clock_read_ps(void)
{
    int saved_errno = errno;
    uint64_t step_ps;
    if (state.uses_gpus) {
        /* It may have woken from a long sleep to start a timer. */
        if (state.thread == own_thread() && !state.page->waiting && state.readings < SPINNING_READINGS) {
            state.readings++;
            become_busy();
        }
        step_ps = take_model_step_ps() + GPU_READING_PS;
    } else if (state.readings >= SPINNING_READINGS) {
        step_ps = spinning_step_ps();
    } else {
        if (++state.readings == SPINNING_READINGS)
            has_slept();
        if (state.empty_polls < IDLE_POLLS)
            become_busy();
        step_ps = take_model_step_ps() + READING_PS;
        if (state.empty_polls >= IDLE_POLLS && step_ps >= LATE_STEP_NS * PS_PER_NS)
            state.is_late = true;
    }
    errno = saved_errno;
    return atomic_fetch_add(&state.now_ps, step_ps) + step_ps;
}

static uint64_t wall_age_ps(void)
{
    return (clock_wall_ns() - process.start_ns) * PS_PER_NS;
}

uint64_t clock_age_ps(void)
{
    return state.page ? state.joined_ps + clock_read_ps() : wall_age_ps();
}

int64_t clock_lag_ns(void)
{
    const uint64_t age_ps = state.joined_ps + state.now_ps + (state.page->elapsed_ps - state.page_ps);
    return (int64_t)(wall_age_ps() / PS_PER_NS) - (int64_t)(age_ps / PS_PER_NS);
}

/* Spinning is measured in processor time, so that a crowded machine changes no result. */
static void *watch(void *unused)
{
    uint64_t last_activity = 0;
    uint64_t last_cpu_ns = 0;
    for (uint32_t unchanged = 0;; unchanged++) {
        uint64_t activity = state.page->activity;
        const bool gpus = state.uses_gpus;
        if (activity != last_activity) {
            last_activity = activity;
            last_cpu_ns = kernel_clock_ns(state.thread_clock);
            unchanged = 0;
        } else if (activity & CLOCK_IDLE) {
            if (gpus || unchanged >= WATCHES_BEFORE_PARKING)
                doze(&state.parked, activity, NULL);
        } else if (kernel_clock_ns(state.thread_clock) - last_cpu_ns >
                       (gpus ? GPU_SPINNING_CPU_NS : SPINNING_CPU_NS) ||
                   watched_thread_sleeps()) {
            become_idle(activity);
        }
        nanosleep(&(struct timespec){.tv_nsec = gpus ? GPU_WATCH_NS : WATCH_NS}, NULL);
    }
    return unused;
}

static struct clock_page *receive_page(int socket)
{
    int memory;
    if (!dropin_receive_descriptor(socket, &(char){0}, 1, &memory) || memory < 0)
        return NULL;
    void *page = mmap(NULL, sizeof(struct clock_page), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    close(memory);
    return page == MAP_FAILED ? NULL : page;
}

/* In a forked child, which may join for itself. */
static void return_to_wall_clock(void)
{
    if (state.page)
        close(state.socket);
    state = (struct clock_state){.joining = PTHREAD_ONCE_INIT, .joining_for_gpus = PTHREAD_ONCE_INIT};
    thread_id = 0;
}

static void warn(const char *problem)
{
    fprintf(stderr, "railyard: %s %s\n", program_invocation_short_name, problem);
}

__attribute__((destructor)) static void finish(void)
{
    if (state.page && state.page->met_wall_clock)
        warn("talked to a program on the wall clock, so its figures include this machine's delays; "
             "give both ends --clock model");
    if (state.late_sends >= LATE_SENDS_TO_WARN)
        warn("sends by a timer, and each of its pauses lasted about a millisecond or more of this machine's "
             "time, "
             "so its rates may be too low");
    if (state.page && state.page->overran)
        warn("ran while a program computed or spun for long with no GPU call, so its clocks include some of "
             "this machine's time");
}

static void join(void)
{
    if (!clock_time_start()) {
        warn("keeps the wall clock, because its clock_gettime() is not the C library's");
        return;
    }
    state.joined_ps = wall_age_ps();
    state.socket = dropin_connect(CLOCK_SERVICE);
    state.page = state.socket < 0 ? NULL : receive_page(state.socket);
    watch_this_thread();
    if (!state.page || dropin_start_thread(&(pthread_t){0}, watch, NULL) != 0) {
        state.page = NULL;
        close(state.socket);
        warn("keeps the wall clock, because it cannot reach the testbed's");
    } else if (process.wants_model && !process.traps_cycles) {
        warn("reads the real cycle counter, which this machine cannot trap; figures from it are not the "
             "model's");
    }
}

void clock_join(void)
{
    if (process.wants_model)
        pthread_once(&state.joining, join);
}

static void join_for_gpus(void)
{
    const char *choice = getenv(CLOCK_VARIABLE);
    if (!process.wants_model && choice && strcmp(choice, CLOCK_WALL) == 0) {
        warn("keeps the wall clock, so any time or bandwidth that it prints is this machine's and not the "
             "fabric's; unset " CLOCK_VARIABLE " to measure the fabric");
        return;
    }
    if (!process.start_ns) {
        process.start_ns = clock_wall_ns();
        pthread_atfork(NULL, NULL, return_to_wall_clock);
    }
    pthread_once(&state.joining, join);
    if (!state.page)
        return;
    state.uses_gpus = true;
    railyard_clock_seen();
}

bool railyard_clock_join(void)
{
    pthread_once(&state.joining_for_gpus, join_for_gpus);
    return state.uses_gpus;
}

void railyard_clock_hold(void)
{
    if (state.uses_gpus)
        state.page->holds++;
}

void railyard_clock_release(void)
{
    if (state.uses_gpus && --state.page->holds == 0 && (state.page->activity & CLOCK_IDLE))
        ring_doorbell();
}

void railyard_clock_sent(void)
{
    if (state.uses_gpus)
        state.page->sent++;
}

void railyard_clock_handled(void)
{
    if (!state.uses_gpus)
        return;
    state.page->handled++;
    if (state.page->holds == 0 && (state.page->activity & CLOCK_IDLE))
        ring_doorbell();
}

void railyard_clock_woken(void)
{
    if (!state.uses_gpus)
        return;
    state.page->waiting = 0;
    state.page->gpu_calls++;
    note_news();
}

void railyard_clock_seen(void)
{
    if (state.uses_gpus)
        watch_this_thread();
    railyard_clock_woken();
}

void railyard_clock_waiting(void)
{
    if (!state.uses_gpus)
        return;
    state.page->waiting = 1;
    become_idle(state.page->activity);
}

uint64_t railyard_clock_event_ps(void)
{
    return state.uses_gpus ? state.page->elapsed_ps : clock_wall_ns() * PS_PER_NS;
}

/* The cycle counter is trapped from the start, so that it has one frequency for life and in every thread. */
__attribute__((constructor)) static void start(void)
{
    const char *choice = getenv(CLOCK_VARIABLE);
    if (!choice || strcmp(choice, CLOCK_MODEL) != 0)
        return;
    process.wants_model = true;
    process.start_ns = clock_wall_ns();
    process.traps_cycles = clock_trap_start();
    pthread_atfork(NULL, NULL, return_to_wall_clock);
}
