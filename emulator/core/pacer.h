/*
 * Moves a simulation's time on from a libuv loop. Real programs need model time to follow the wall clock, and
 * links slow enough for a guest to fill; they say so by taking holds. With no hold the model runs ahead at
 * true rates, a few milliseconds' work each turn of the loop.
 */
#ifndef EMULATOR_CORE_PACER_H
#define EMULATOR_CORE_PACER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <uv.h>

#include "emulator/core/changes.h"
#include "fabric-model/simulation/simulation.h"

enum pacer_hold {
    PACER_SLOW_LINKS, /* rates are divided, but time may still run ahead */
    PACER_REAL_TIME,  /* rates are divided and time follows the wall clock */
    PACER_PUNCTUAL,   /* a program waits for the model, so events do not wait to share a wake-up */
    PACER_HOLD_KINDS,
};

enum pace {
    PACE_USUAL, /* as the holds say */
    PACE_WAIT,  /* time stands still, until the governor wakes the loop */
    PACE_AHEAD, /* as fast as it goes, until the timeline is interrupted */
};

/* Overrules the holds, for programs whose own clocks follow the model. It is asked before time moves. */
struct pacer_governor {
    enum pace (*pace)(void *context);
    void *context;
};

/* Called every turn of the loop, after time has moved on. It may remove itself, but no other watcher. */
struct pacer_watcher {
    void (*turned)(void *context);
    void *context;
    LIST_ENTRY(pacer_watcher) link;
};

struct pacer {
    uv_loop_t *loop;
    struct simulation *simulation;
    uint64_t rate_divisor;
    uint64_t holds[PACER_HOLD_KINDS];
    uint64_t frames;                /* real ones on the fabric, for a governor to read */
    uint64_t origin_ns, origin_ps;  /* one moment, on the monotonic clock and on the model's */
    struct pacer_governor governor; /* zero for none */
    bool governed;                  /* since the origin was set */
    bool advancing;
    struct error failure; /* of the simulation; it stops the loop */
    LIST_HEAD(, pacer_watcher) watchers;
    struct changes changes;

    uv_prepare_t before_sleep;
    uv_idle_t stay_awake;
    uv_poll_t alarm_poll;
    int alarm; /* a timerfd: libuv's timers count whole milliseconds */
    bool alarm_is_set;
};

bool pacer_start(struct pacer *pacer, uv_loop_t *loop, struct simulation *simulation, uint64_t rate_divisor,
                 struct error *error);
/* The loop must run once more before the pacer's memory goes. */
void pacer_stop(struct pacer *pacer);

void pacer_hold(struct pacer *pacer, enum pacer_hold hold);
void pacer_release(struct pacer *pacer, enum pacer_hold hold);
/* Call it before acting on the model from outside: model time stands still while the loop sleeps. Jobs may
 * start and end within it. */
void pacer_catch_up(struct pacer *pacer);
/* The model's present as nanoseconds since 1970, under a real-time hold. */
uint64_t pacer_calendar_ns(const struct pacer *pacer);

void pacer_watch(struct pacer *pacer, struct pacer_watcher *watcher);
void pacer_unwatch(struct pacer_watcher *watcher);

#endif
