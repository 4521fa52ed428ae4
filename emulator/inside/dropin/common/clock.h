/*
 * The program's side of the model clock. Under RAILYARD_CLOCK=model its clocks follow model time, and the
 * model stands still until the program has nothing left to do; these calls are how it knows. They do nothing
 * under the wall clock, and any thread may make them.
 *
 * Under the model clock clock_gettime() is model time in the library too.
 */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_H
#define EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* The program has asked for a device. Every process of a node loads the library, and until this call its
 * clocks keep the wall clock's pace and the model does not wait for it. */
void clock_join(void);

/* Once for each WIRE_MESSAGE, before it is written or queued for writing. */
void clock_sent(void);
/*
 * Once for each frame read that wire_is_clocked(), even a dropped one: after its completions
 * and events are visible and its replies have had their clock_sent(). Hold no lock.
 */
void clock_handled(void);

/* The program has posted work, or its poll has found a completion. */
void clock_seen(void);
/* The program's poll has found nothing. Hold no lock: it may nap. False under the wall clock. */
bool clock_idle(void);
/* The program is about to sleep until this descriptor is readable. */
void clock_blocked(int descriptor);

/* The machine's monotonic clock, for the library's own timeouts. */
uint64_t clock_wall_ns(void);

#endif
