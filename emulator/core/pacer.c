/* Model time on a libuv loop: in step with the wall clock, or as fast as it goes. */
#include "emulator/core/pacer.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "emulator/host/calendar.h"

/* Events closer together than this share a wake-up, which leaves the processor to the guests. */
#define SHORTEST_SLEEP_PS (200 * PS_PER_US)
/* It is not worth sleeping for less than waking up takes. */
#define WAKE_UP_PS (10 * PS_PER_US)
/* A model that cannot keep up forgets any lag beyond this, or it would later outrun its own link rates. */
#define LONGEST_LAG_PS (100 * PS_PER_MS)
/* How long the model may keep the loop from its clients. */
#define LONGEST_TURN_NS UINT64_C(5000000)

static uint64_t now_ps(const struct pacer *pacer)
{
    return pacer->simulation->timeline.now_ps;
}

static uint64_t wall_ps(const struct pacer *pacer)
{
    return time_after(pacer->origin_ps, (uv_hrtime() - pacer->origin_ns) * PS_PER_NS);
}

static void set_origin(struct pacer *pacer, uint64_t origin_ps)
{
    pacer->origin_ns = uv_hrtime();
    pacer->origin_ps = origin_ps;
}

/* Holds are also released from within the simulation, where rates must not change. */
static void settle_rates(struct pacer *pacer)
{
    bool slow = pacer->holds[PACER_SLOW_LINKS] || pacer->holds[PACER_REAL_TIME];
    uint64_t divisor = slow ? pacer->rate_divisor : 1;
    if (!pacer->advancing && pacer->simulation->rate_divisor != divisor)
        simulation_scale_rates(pacer->simulation, divisor);
}

static void advance(struct pacer *pacer, uint64_t until_ps)
{
    if (pacer->advancing || pacer->failure.kind != ERROR_NONE)
        return;
    pacer->advancing = true;
    const uint64_t deadline_ns = uv_hrtime() + LONGEST_TURN_NS;
    bool more = true;
    while (more)
        more = simulation_step(pacer->simulation, until_ps) && uv_hrtime() < deadline_ns;
    if (pacer->simulation->timeline.out_of_memory) {
        (void)error_out_of_memory(&pacer->failure);
        uv_stop(pacer->loop);
    }
    pacer->advancing = false;
}

/* The model does not catch up on wall time that passed under a governor. */
static enum pace consult_governor(struct pacer *pacer)
{
    enum pace pace = pacer->governor.pace ? pacer->governor.pace(pacer->governor.context) : PACE_USUAL;
    if (pacer->governed || pace != PACE_USUAL)
        set_origin(pacer, now_ps(pacer));
    pacer->governed = pace != PACE_USUAL;
    return pace;
}

void pacer_catch_up(struct pacer *pacer)
{
    if (!pacer->holds[PACER_REAL_TIME] || pacer->advancing || consult_governor(pacer) != PACE_USUAL)
        return;
    uint64_t target_ps = wall_ps(pacer);
    if (target_ps < now_ps(pacer))
        return;
    advance(pacer, target_ps);
    if (target_ps - now_ps(pacer) > LONGEST_LAG_PS)
        set_origin(pacer, now_ps(pacer) + LONGEST_LAG_PS);
}

/* 0 and TIME_NEVER disarm it. Setting a timerfd also clears its expiry, so it is never read. */
static void set_alarm(struct pacer *pacer, uint64_t delay_ps)
{
    uint64_t delay_ns = delay_ps == TIME_NEVER ? 0 : delay_ps / PS_PER_NS;
    struct itimerspec when = {.it_value = {(time_t)(delay_ns / NS_PER_S), (int32_t)(delay_ns % NS_PER_S)}};
    if (delay_ns > 0 || pacer->alarm_is_set)
        timerfd_settime(pacer->alarm, 0, &when, NULL);
    pacer->alarm_is_set = delay_ns > 0;
}

static uint64_t time_to_sleep_ps(struct pacer *pacer)
{
    uint64_t next_ps = simulation_next_ps(pacer->simulation);
    enum pace pace = consult_governor(pacer);
    if (next_ps == TIME_NEVER || pace == PACE_WAIT)
        return TIME_NEVER;
    uint64_t present_ps = wall_ps(pacer);
    if (pace == PACE_AHEAD || !pacer->holds[PACER_REAL_TIME])
        return simulation_out_of_time(pacer->simulation) ? TIME_NEVER : 0;
    if (time_after(next_ps, SHORTEST_SLEEP_PS) < present_ps)
        return 0;
    if (pacer->holds[PACER_PUNCTUAL])
        return next_ps > present_ps + WAKE_UP_PS ? next_ps - present_ps : 0;
    return next_ps > present_ps + SHORTEST_SLEEP_PS ? next_ps - present_ps : SHORTEST_SLEEP_PS;
}

/* Both exist only to end the loop's sleep; before_sleep() does the work. */
static void on_idle(uv_idle_t *idle)
{
    (void)idle;
}

static void on_alarm(uv_poll_t *poll, int status, int events)
{
    (void)poll;
    (void)status;
    (void)events;
}

static void before_sleep(uv_prepare_t *prepare)
{
    struct pacer *pacer = prepare->data;
    settle_rates(pacer);
    enum pace pace = consult_governor(pacer);
    if (pace == PACE_AHEAD || (pace == PACE_USUAL && !pacer->holds[PACER_REAL_TIME]))
        advance(pacer, TIME_NEVER);
    else if (pace == PACE_USUAL)
        pacer_catch_up(pacer);

    for (struct pacer_watcher *watcher = LIST_FIRST(&pacer->watchers), *next; watcher; watcher = next) {
        next = LIST_NEXT(watcher, link);
        watcher->turned(watcher->context);
    }
    changes_deliver(&pacer->changes);

    uint64_t sleep_ps = time_to_sleep_ps(pacer);
    set_alarm(pacer, sleep_ps);
    if (sleep_ps == 0)
        uv_idle_start(&pacer->stay_awake, on_idle);
    else
        uv_idle_stop(&pacer->stay_awake);
}

bool pacer_start(struct pacer *pacer, uv_loop_t *loop, struct simulation *simulation, uint64_t rate_divisor,
                 struct error *error)
{
    *pacer = (struct pacer){.loop = loop,
                            .simulation = simulation,
                            .rate_divisor = rate_divisor,
                            .changes = {.simulation = simulation}};
    pacer->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (pacer->alarm < 0)
        return error_set(error, ERROR_MACHINE, "cannot make a timer: %s", strerror(errno));
    int status = uv_poll_init(loop, &pacer->alarm_poll, pacer->alarm);
    if (status < 0) {
        close(pacer->alarm);
        return error_set(error, ERROR_MACHINE, "cannot watch a timer: %s", uv_strerror(status));
    }
    uv_poll_start(&pacer->alarm_poll, UV_READABLE, on_alarm);
    uv_idle_init(loop, &pacer->stay_awake);
    uv_prepare_init(loop, &pacer->before_sleep);
    pacer->before_sleep.data = pacer;
    uv_prepare_start(&pacer->before_sleep, before_sleep);
    return true;
}

void pacer_stop(struct pacer *pacer)
{
    assert(!pacer->advancing);
    uv_close((uv_handle_t *)&pacer->before_sleep, NULL);
    uv_close((uv_handle_t *)&pacer->stay_awake, NULL);
    uv_close((uv_handle_t *)&pacer->alarm_poll, NULL);
    close(pacer->alarm);
}

void pacer_hold(struct pacer *pacer, enum pacer_hold hold)
{
    if (pacer->holds[hold]++ == 0 && hold == PACER_REAL_TIME)
        set_origin(pacer, now_ps(pacer));
    settle_rates(pacer);
}

void pacer_release(struct pacer *pacer, enum pacer_hold hold)
{
    assert(pacer->holds[hold] > 0);
    pacer->holds[hold]--;
}

uint64_t pacer_calendar_ns(const struct pacer *pacer)
{
    uint64_t lag_ns = (wall_ps(pacer) - now_ps(pacer)) / PS_PER_NS;
    return (uint64_t)calendar_now_ns() - lag_ns;
}

void pacer_watch(struct pacer *pacer, struct pacer_watcher *watcher)
{
    LIST_INSERT_HEAD(&pacer->watchers, watcher, link);
}

void pacer_unwatch(struct pacer_watcher *watcher)
{
    LIST_REMOVE(watcher, link);
}
