/*
 * The parts of the program's side of the model clock: clock.c knows whether the program is idle, clock_time.c
 * stands in for the C library's clocks, and clock_trap.c for the processor's cycle counter.
 */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_PARTS_H
#define EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_PARTS_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Declares own_NAME, and exports it as NAME with no version, which satisfies a reference to any. It comes
 * before the C library's in a program that links this library itself.
 */
#define EXPORT_AS(name)                                                                                      \
    __typeof__(name) own_##name;                                                                             \
    __asm__(".symver own_" #name ", " #name "@@")

/* The same, for one that calls the function it hides. */
#define STAND_IN(name)                                                                                       \
    static void *_Atomic next_##name;                                                                        \
    EXPORT_AS(name)

/* The function that STAND_IN(name) hides. */
#define HIDDEN(name) (__extension__(__typeof__(name) *) find_hidden(&next_##name, #name))

static inline void *find_hidden(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

bool clock_follows_model(void);
/* The program reads its clock: the time since it started. Safe in a signal handler. */
uint64_t clock_read_ps(void);

/* False when the program's calls go straight to the C library. */
bool clock_time_start(void);

/* For this thread, and those that it makes. False when the cycle counter cannot be trapped. */
bool clock_trap_start(void);
/* In the child of a fork. */
void clock_trap_stop(void);

#endif
