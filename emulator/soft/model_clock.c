/* Governs the pacer for programs whose clocks follow the model, and tells them the time. */
#include "emulator/soft/model_clock.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "emulator/inside/protocol/clock.h"
#include "emulator/soft/shared_memory.h"

enum {
    /*
     * A benchmark is over in milliseconds of model time, so programs started together would miss each other.
     * A program's first message therefore waits at a barrier: briefly for programs that have yet to start,
     * and longer for those that have started and have yet to send or receive.
     */
    BARRIER_MIN_MS = 300,
    BARRIER_MAX_MS = 3000,
    /* The model goes on without a program that is neither idle nor heard from: a debugger has stopped it. */
    STALL_TIMEOUT_MS = 2000,
    TICK_MS = 1,

    /* A GPU program is dormant once it has slept for so long, or has made no GPU call for so long. */
    DORMANT_ASLEEP_MS = 500,
    DORMANT_AWAKE_MS = 10000,
    /* It is awake when it uses so much processor time from one sample to the next, beyond what its naps cost:
     * one that polls between naps may be waiting for a timer. */
    SAMPLE_MS = 100,
    AWAKE_CPU_NS = 1000000,
    NAP_CPU_NS = 100000,
    LONGEST_HOLD_MS = 120000, /* of its libraries' copying and adding, for one call */
};

struct clocked_program {
    struct model_clock *clock;
    pid_t pid;
    uv_poll_t poll;
    int socket;
    struct clock_page *page;
    uint64_t received, handed;
    uint64_t elapsed_ps;
    uint64_t last_seen_ms;
    bool held, has_sent;
    bool awaited; /* it has neither sent nor received, and no start barrier has timed out on it */
    bool was_idle;
    uint64_t gpu_calls, cpu_ns, naps; /* when last looked at */
    uint64_t last_call_ms, last_awake_ms;
    uint32_t ranks, wanted; /* that it holds in communicators, and those of them that others wait for */
    LIST_ENTRY(clocked_program) link;
};

struct model_clock {
    struct pacer *pacer;
    LIST_HEAD(, clocked_program) programs;
    uint64_t in_flight;
    uint64_t published_ps;
    bool in_barrier;
    bool carries_frames; /* time moves only for IP frames, which the ranks' clocks leave out */
    uint64_t barrier_since_ms, sampled_ms;
    uv_timer_t tick;
};

static uint64_t now_ms(const struct model_clock *clock)
{
    return uv_now(clock->pacer->loop);
}

static struct clocked_program *find_program(const struct model_clock *clock, pid_t pid)
{
    struct clocked_program *program;
    LIST_FOREACH(program, &clock->programs, link)
    if (program->pid == pid)
        return program;
    return NULL;
}

/* In the reverse of the order in which the program writes, so that no work is missed in between. */
static bool is_idle(const struct clocked_program *program)
{
    const struct clock_page *page = program->page;
    if (atomic_load(&page->handled) < program->handed)
        return false;
    if (program->held)
        return true;
    return atomic_load(&page->holds) == 0 && (atomic_load(&page->activity) & CLOCK_IDLE) &&
           atomic_load(&page->sent) <= program->received;
}

/* A program that woke while the model followed the wall clock has read the time, so its clock skips this
 * step. */
static void publish_time(struct model_clock *clock)
{
    uint64_t step_ps = clock->pacer->simulation->timeline.now_ps - clock->published_ps;
    struct clocked_program *program;
    if (step_ps == 0)
        return;
    clock->published_ps += step_ps;
    LIST_FOREACH(program, &clock->programs, link)
    {
        if (clock->carries_frames && program->ranks > 0)
            continue;
        if (!clock->pacer->governed && program->was_idle && !is_idle(program))
            continue;
        program->elapsed_ps += step_ps;
        atomic_store(&program->page->elapsed_ps, program->elapsed_ps);
    }
}

static bool barrier_holds(struct model_clock *clock)
{
    uint64_t waited_ms = now_ms(clock) - clock->barrier_since_ms;
    struct clocked_program *program;
    if (waited_ms < BARRIER_MIN_MS)
        return true;
    LIST_FOREACH(program, &clock->programs, link)
    {
        if (program->awaited && waited_ms < BARRIER_MAX_MS)
            return true;
        program->awaited = false;
    }
    return false;
}

static bool is_awake(const struct clocked_program *program)
{
    return program->gpu_calls > 0 && now_ms(program->clock) - program->last_awake_ms < DORMANT_ASLEEP_MS;
}

static bool gpu_program_holds(struct clocked_program *program)
{
    const struct model_clock *clock = program->clock;
    const uint64_t calls = atomic_load(&program->page->gpu_calls);
    if (calls != program->gpu_calls)
        program->last_call_ms = program->last_awake_ms = program->last_seen_ms = now_ms(clock);
    program->gpu_calls = calls;
    if (!is_awake(program))
        return false;
    const uint64_t silent_ms = now_ms(clock) - program->last_call_ms;
    if (atomic_load(&program->page->holds) > 0 && silent_ms < LONGEST_HOLD_MS)
        program->last_seen_ms = now_ms(clock);
    return program->ranks > 0 && silent_ms < DORMANT_AWAKE_MS &&
           (clock->in_flight == 0 || (program->wanted > 0 && !atomic_load(&program->page->waiting)));
}

/* Wall time is about to come in. */
static void note_overrun(const struct model_clock *clock)
{
    struct clocked_program *program;
    bool any_awake = false;
    LIST_FOREACH(program, &clock->programs, link)
    any_awake |= program->ranks > 0 && is_awake(program);
    LIST_FOREACH(program, &clock->programs, link)
    if (any_awake && program->ranks > 0)
        atomic_store(&program->page->overran, 1);
}

static enum pace choose_pace(void *context)
{
    struct model_clock *clock = context;
    struct clocked_program *program;
    publish_time(clock);
    clock->in_barrier = clock->in_barrier && barrier_holds(clock);
    bool wait = clock->in_barrier;
    bool verbs_wait = false;
    bool ranks_hold = false;
    LIST_FOREACH(program, &clock->programs, link)
    {
        program->was_idle = is_idle(program);
        ranks_hold |= gpu_program_holds(program);
        if (program->was_idle) {
            program->last_seen_ms = now_ms(clock);
        } else if (now_ms(clock) - program->last_seen_ms < STALL_TIMEOUT_MS) {
            wait = true;
            verbs_wait |= program->gpu_calls == 0;
        }
    }
    /* The ranks' barriers may run over TCP on a rail, which needs the model to move. */
    const bool has_frames = ranks_hold && clock->pacer->frames > 0;
    clock->carries_frames = has_frames && clock->in_flight == 0 && !verbs_wait;
    if (clock->carries_frames)
        return PACE_AHEAD;
    if (wait || (ranks_hold && !has_frames))
        return PACE_WAIT;
    if (clock->in_flight > 0)
        return PACE_AHEAD;
    note_overrun(clock);
    return PACE_USUAL;
}

void model_clock_received(struct model_clock *clock, pid_t pid)
{
    struct clocked_program *program = find_program(clock, pid);
    if (!program)
        return;
    program->received++;
    program->last_call_ms = program->last_awake_ms = program->last_seen_ms = now_ms(clock);
    if (program->has_sent)
        return;
    if (program->handed == 0) {
        clock->in_barrier = true;
        clock->barrier_since_ms = now_ms(clock);
    }
    program->has_sent = true;
    program->awaited = false;
}

void model_clock_handed(struct model_clock *clock, pid_t pid)
{
    struct clocked_program *program = find_program(clock, pid);
    if (!program)
        return;
    program->handed++;
    clock->pacer->simulation->timeline.interrupted = true;
}

void model_clock_hold_back(struct model_clock *clock, pid_t pid, bool held)
{
    struct clocked_program *program = find_program(clock, pid);
    if (program)
        program->held = held;
}

/* The program may have joined the clock after the first of a pair of calls. */
static void count(uint32_t *counter, bool is_up)
{
    if (is_up)
        ++*counter;
    else if (*counter > 0)
        --*counter;
}

void model_clock_count_rank(struct model_clock *clock, pid_t pid, bool has_come)
{
    struct clocked_program *program = find_program(clock, pid);
    if (program)
        count(&program->ranks, has_come);
}

void model_clock_want(struct model_clock *clock, pid_t pid, bool is_wanted)
{
    struct clocked_program *program = find_program(clock, pid);
    if (program)
        count(&program->wanted, is_wanted);
}

/* Frames that were in the socket will never be counted by the other side. */
void model_clock_disconnected(struct model_clock *clock, pid_t pid)
{
    struct clocked_program *program = find_program(clock, pid);
    if (!program)
        return;
    program->received = atomic_load(&program->page->sent);
    program->handed = atomic_load(&program->page->handled);
    program->held = false;
}

bool model_clock_launched(struct model_clock *clock, pid_t from, pid_t to)
{
    struct clocked_program *sender = find_program(clock, from);
    struct clocked_program *receiver = find_program(clock, to);
    if (!sender && !receiver)
        return false;
    if (receiver)
        receiver->awaited = false;
    if (!sender || !receiver)
        atomic_store(&(sender ? sender : receiver)->page->met_wall_clock, 1);
    clock->in_flight++;
    return true;
}

void model_clock_landed(struct model_clock *clock)
{
    assert(clock->in_flight > 0);
    clock->in_flight--;
    publish_time(clock);
    clock->pacer->simulation->timeline.interrupted = true;
}

static void on_closed(uv_handle_t *handle)
{
    struct clocked_program *program = handle->data;
    close(program->socket);
    munmap(program->page, sizeof *program->page);
    free(program);
}

static void remove_program(struct clocked_program *program)
{
    struct model_clock *clock = program->clock;
    LIST_REMOVE(program, link);
    uv_close((uv_handle_t *)&program->poll, on_closed);
    if (!LIST_EMPTY(&clock->programs))
        return;
    clock->in_barrier = false;
    clock->pacer->governor = (struct pacer_governor){0};
    uv_timer_stop(&clock->tick);
}

/* It only has to wake the loop, as the tick does too: the pacer asks on every turn. */
static void on_doorbell(uv_poll_t *poll, int status, int events)
{
    struct clocked_program *program = poll->data;
    uint8_t rings[256];
    (void)events;
    if (status < 0 || read(program->socket, rings, sizeof rings) == 0)
        remove_program(program);
}

/* The times that its main thread has gone to sleep. */
static uint64_t count_naps(pid_t pid)
{
    static const char key[] = "voluntary_ctxt_switches:";
    char line[256];
    uint64_t naps = 0;
    (void)snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    if (!status)
        return 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            naps = strtoull(line + strlen(key), NULL, 10);
    (void)fclose(status);
    return naps;
}

static void sample_cpu(struct clocked_program *program)
{
    clockid_t cpu_clock;
    struct timespec used;
    if (program->gpu_calls == 0 || clock_getcpuclockid(program->pid, &cpu_clock) != 0 ||
        clock_gettime(cpu_clock, &used) != 0)
        return;
    const uint64_t cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
    const uint64_t naps = cpu_ns == program->cpu_ns ? program->naps : count_naps(program->pid);
    if (cpu_ns - program->cpu_ns >= AWAKE_CPU_NS + (naps - program->naps) * NAP_CPU_NS)
        program->last_awake_ms = now_ms(program->clock);
    program->cpu_ns = cpu_ns;
    program->naps = naps;
}

static void on_tick(uv_timer_t *timer)
{
    struct model_clock *clock = timer->data;
    struct clocked_program *program;
    if (now_ms(clock) - clock->sampled_ms < SAMPLE_MS)
        return;
    clock->sampled_ms = now_ms(clock);
    LIST_FOREACH(program, &clock->programs, link)
    sample_cpu(program);
}

static void accept_program(void *state, const struct service_client *client)
{
    struct model_clock *clock = state;
    struct clocked_program *program = malloc(sizeof *program);
    struct clock_page *page =
        program ? shared_memory_offer(client->socket, "railyard-clock", sizeof *page) : NULL;
    if (page)
        *program = (struct clocked_program){.clock = clock,
                                            .pid = client->pid,
                                            .socket = client->socket,
                                            .page = page,
                                            .last_seen_ms = now_ms(clock),
                                            .awaited = true};
    if (!page || uv_poll_init(clock->pacer->loop, &program->poll, client->socket) < 0) {
        if (page)
            munmap(page, sizeof *page);
        free(program);
        close(client->socket);
        return;
    }
    program->poll.data = program;
    uv_poll_start(&program->poll, UV_READABLE, on_doorbell);
    publish_time(clock);
    LIST_INSERT_HEAD(&clock->programs, program, link);
    clock->pacer->governor = (struct pacer_governor){choose_pace, clock};
    uv_timer_start(&clock->tick, on_tick, TICK_MS, TICK_MS);
}

static void *create(const struct services *services, struct error *error)
{
    struct model_clock *clock = calloc(1, sizeof *clock);
    if (!clock) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    clock->pacer = services->pacer;
    uv_timer_init(clock->pacer->loop, &clock->tick);
    clock->tick.data = clock;
    return clock;
}

static void stop(void *state)
{
    struct model_clock *clock = state;
    while (!LIST_EMPTY(&clock->programs))
        remove_program(LIST_FIRST(&clock->programs));
    uv_close((uv_handle_t *)&clock->tick, NULL);
}

const struct service model_clock_service = {
    .name = CLOCK_SERVICE, .create = create, .accept = accept_program, .stop = stop, .destroy = free};
