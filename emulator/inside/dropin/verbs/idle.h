/*
 * Verbs programs spin on empty completion queues, which costs a real adapter nothing. Here the adapter is
 * another thread and the fabric another process, so a thread that keeps finding nothing gives up its
 * processor. None of these needs a lock.
 */
#ifndef RAILYARD_DROPIN_VERBS_IDLE_H
#define RAILYARD_DROPIN_VERBS_IDLE_H

#include <stdint.h>

/* Changes with each completion in the process. Read it before looking at a queue. */
uint32_t idle_epoch(void);

/* The thread found nothing: after many such polls it naps, unless the epoch has moved on. */
void idle_pause(uint32_t seen_epoch);

/* The thread found or posted work. */
void idle_reset(void);

/* There is a new completion: ends every nap. */
void idle_wake(void);

#endif
