/*
 * The parts of the program's side of the model clock: clock.c knows whether the program is idle, clock_time.c
 * stands in for the C library's clocks, clock_deadline.c for its timed waits, and clock_trap.c for the
 * processor's cycle counter.
 */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_PARTS_H
#define EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_PARTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "emulator/inside/dropin/common/hidden.h"

/*
 * Declares own_NAME, and exports it as NAME with no version, which satisfies a reference to any. It comes
 * before the C library's, since a node preloads this library.
 */
#define EXPORT_AS(name)                                                                                      \
    __typeof__(name) own_##name;                                                                             \
    __asm__(".symver own_" #name ", " #name "@@")

/* The same, for one that calls the function it hides. */
#define STAND_IN(name)                                                                                       \
    HIDES(name)                                                                                              \
    EXPORT_AS(name)

bool clock_follows_model(void);
bool clock_traps_cycles(void);
/* The program reads its clock: the time since it joined. Safe in a signal handler. */
uint64_t clock_read_ps(void);
/* The same since the process started, under either clock. */
uint64_t clock_age_ps(void);

/* How far the program's clocks are behind the machine's. Unlike a reading, it does not move them. */
int64_t clock_lag_ns(void);

bool clock_is_modelled(clockid_t clock);
/* False when the program's calls go straight to the C library. */
bool clock_time_start(void);

/* For this thread, and those that it makes. False when the cycle counter cannot be trapped. */
bool clock_trap_start(void);

#endif
