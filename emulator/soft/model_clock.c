/* Governs the pacer for programs whose clocks follow the model, and tells them the time. */
#include "emulator/soft/model_clock.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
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
    LIST_ENTRY(clocked_program) link;
};

struct model_clock {
    struct pacer *pacer;
    LIST_HEAD(, clocked_program) programs;
    uint64_t in_flight;
    uint64_t published_ps;
    bool in_barrier;
    uint64_t barrier_since_ms;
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
    return (atomic_load(&page->activity) & CLOCK_IDLE) && atomic_load(&page->sent) <= program->received;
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

static enum pace choose_pace(void *context)
{
    struct model_clock *clock = context;
    struct clocked_program *program;
    publish_time(clock);
    clock->in_barrier = clock->in_barrier && barrier_holds(clock);
    bool wait = clock->in_barrier;
    LIST_FOREACH(program, &clock->programs, link)
    {
        program->was_idle = is_idle(program);
        if (program->was_idle)
            program->last_seen_ms = now_ms(clock);
        else if (now_ms(clock) - program->last_seen_ms < STALL_TIMEOUT_MS)
            wait = true;
    }
    if (wait)
        return PACE_WAIT;
    return clock->in_flight > 0 ? PACE_AHEAD : PACE_USUAL;
}

void model_clock_received(struct model_clock *clock, pid_t pid)
{
    struct clocked_program *program = find_program(clock, pid);
    if (!program)
        return;
    program->received++;
    program->last_seen_ms = now_ms(clock);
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

/* This and the tick only have to wake the loop: the pacer asks on every turn. */
static void on_doorbell(uv_poll_t *poll, int status, int events)
{
    struct clocked_program *program = poll->data;
    uint8_t rings[256];
    (void)events;
    if (status < 0 || read(program->socket, rings, sizeof rings) == 0)
        remove_program(program);
}

static void on_tick(uv_timer_t *timer)
{
    (void)timer;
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
