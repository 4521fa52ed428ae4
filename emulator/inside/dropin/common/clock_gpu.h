/*
 * The model clock for the GPU libraries. A process has one clock, in libibverbs, which exports these calls.
 * Any thread may make them, with or without a lock. None blocks, and under the wall clock they do nothing.
 *
 * A program that uses a GPU has the model clock unless RAILYARD_CLOCK=wall. Its clocks then move with the
 * fabric's work alone: computing, copying and waiting for a processor or for a slower rank take no time.
 */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_GPU_H
#define EMULATOR_INSIDE_DROPIN_COMMON_CLOCK_GPU_H

#include <stdbool.h>
#include <stdint.h>

/* Before a stream, an event or a communicator is made; again is cheap. False under the wall clock, of which
 * it warns once. From then on clock_gettime() is model time, also in the deadline of a timed wait. */
bool railyard_clock_join(void);

/*
 * The model stands still from a hold to its release, however long that is. Holds are counted, and another
 * thread may release one. Take it before waking a worker, and release it when the worker runs out of work
 * or is about to wait for the service.
 */
void railyard_clock_hold(void);
void railyard_clock_release(void);

/* Before each request to the NCCL service is written. */
void railyard_clock_sent(void);
/* After each reply is read, and after the hold for the work that follows from it. */
void railyard_clock_handled(void);

/* A thread of the program has given the GPU work, or has found that work has ended. */
void railyard_clock_seen(void);
/* It is about to sleep until work ends, or its query has found work unfinished. Call it under the lock that
 * guards that finding. A query should then sleep for some milliseconds or until the work ends. */
void railyard_clock_waiting(void);
/* A worker has ended work that the program may be waiting for. Call it under the same lock, before the
 * release. */
void railyard_clock_woken(void);

/* The time for an event: model time alone, without what the program's readings add to its clocks. Under the
 * wall clock, the machine's monotonic time. Only differences mean anything. */
uint64_t railyard_clock_event_ps(void);

#endif
