/*
 * Reaches the program's registered memory. An adapter pins those pages, so programs are free to unmap or
 * protect them first and deregister later. Here that makes an access return false, where a plain one would
 * crash.
 *
 * Call these with a device's lock held.
 */
#ifndef RAILYARD_DROPIN_VERBS_GUARD_H
#define RAILYARD_DROPIN_VERBS_GUARD_H

#include <stdbool.h>
#include <stdint.h>

bool guard_read(uint8_t *to, const uint8_t *registered, uint32_t bytes);
/* The last byte lands last, for programs that poll on it. */
bool guard_write(uint8_t *registered, const uint8_t *from, uint32_t bytes);
/* `value` brings what to add or to compare with, and gets what the word held. */
bool guard_fetch_add(uint64_t *registered, uint64_t *value);
bool guard_compare_swap(uint64_t *registered, uint64_t *value, uint64_t swap);

/* The thread is leaving the lock, and the program may change its handling of signals. */
void guard_forget(void);
/* In the child of a fork. */
void guard_forked(void);

#endif
