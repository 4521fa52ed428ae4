/*
 * Arenas are the shared memory in which payloads wait: a device's own, which it writes, and its peers', which
 * it reads. Only as much of each is mapped as has been used, so an address holds until the next call.
 */
#ifndef RAILYARD_DROPIN_VERBS_ARENA_H
#define RAILYARD_DROPIN_VERBS_ARENA_H

#include <stddef.h>

#include "emulator/inside/protocol/verbs.h"

enum {
    ARENA_SIZES = 15, /* of blocks: the powers of two from WIRE_BLOCK_BYTES to WIRE_MAX_PAYLOAD_BYTES */
};

struct mapping {
    uint8_t *bytes; /* NULL for none */
    size_t length;
};

struct block_stack {
    uint32_t *blocks;
    uint32_t count, capacity;
    uint32_t made; /* blocks of this size, for all of which there is capacity */
};

/* The block freed last is taken first, while it is still in the cache. Zero is a closed arena. */
struct arena {
    struct mapping mapping;
    uint64_t used_bytes; /* nothing beyond has been given out */
    uint32_t taken_blocks;
    struct block_stack spare[ARENA_SIZES];
};

/* Zero is an empty set. */
struct peer_arenas {
    struct mapping *numbered;
    uint32_t numbered_capacity;
    struct mapping *expected; /* received ahead of the frames that give their numbers, the oldest first */
    uint32_t expected_count, expected_capacity;
};

/* Closes the descriptor. */
bool arena_open(struct arena *arena, int memory);
void arena_close(struct arena *arena);
/* NULL when memory runs out. */
uint8_t *arena_take(struct arena *arena, uint32_t bytes, uint32_t *block);
/* Ignores a block that cannot be one of those taken. */
void arena_give(struct arena *arena, uint32_t block, uint32_t bytes);

/* Closes the descriptor. False when memory runs out. */
bool peer_arenas_expect(struct peer_arenas *peers, int memory);
/* Gives the oldest expected arena its number. False when there is none, or memory runs out. */
bool peer_arenas_adopt(struct peer_arenas *peers, uint32_t number);
/* The frame's payload. NULL when it lies in no known arena, or memory runs out. */
const uint8_t *peer_arenas_find(const struct peer_arenas *peers, const struct wire_frame *frame);
void peer_arenas_forget(const struct peer_arenas *peers, uint32_t number);
void peer_arenas_close(struct peer_arenas *peers);

#endif
