/*
 * The packet engine's event queue: a timing wheel with a slot for each tick of 1,024 ps, and a heap for the
 * few events beyond its 4 us horizon. Adding and taking are constant time. Events of one tick come out in the
 * order they went in, unsorted, but each keeps its exact time, so no rate or latency is rounded.
 */
#ifndef FABRIC_MODEL_PACKET_WHEEL_H
#define FABRIC_MODEL_PACKET_WHEEL_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/engine/timeline.h"

enum {
    WHEEL_TICK_BITS = 10,
    WHEEL_SLOTS = 4096,
    WHEEL_CHUNK_EVENTS = 31,
};

struct event {
    uint64_t at_ps;
    uint32_t kind;
    uint32_t index;
};

struct event_chunk {
    struct event_chunk *next;
    uint32_t count;
    struct event events[WHEEL_CHUNK_EVENTS];
};

struct wheel_slot {
    struct event_chunk *first, *last;
};

/* Zero is a valid empty wheel. */
struct wheel {
    uint64_t tick; /* the slots hold this tick and the WHEEL_SLOTS - 1 after it */
    struct wheel_slot slots[WHEEL_SLOTS];
    uint64_t occupied[WHEEL_SLOTS / 64];
    struct event_chunk *spare;
    struct timeline distant;
    bool out_of_memory;
};

void wheel_add_slowly(struct wheel *wheel, struct event event);
/* The end of the earliest tick that has events, or TIME_NEVER. */
uint64_t wheel_next_ps(const struct wheel *wheel);
/* Takes the events of the tick that wheel_next_ps() gave. Hand each chunk back with wheel_recycle(). */
struct event_chunk *wheel_take(struct wheel *wheel, uint64_t tick_ps);
/* Returns the chunk after it. */
struct event_chunk *wheel_recycle(struct wheel *wheel, struct event_chunk *chunk);
void wheel_free(struct wheel *wheel);

static inline uint64_t wheel_tick_of(uint64_t at_ps)
{
    return (at_ps + (1U << WHEEL_TICK_BITS) - 1) >> WHEEL_TICK_BITS;
}

static inline void wheel_add(struct wheel *wheel, struct event event)
{
    const uint64_t tick = wheel_tick_of(event.at_ps);
    struct event_chunk *chunk = wheel->slots[tick % WHEEL_SLOTS].last;

    if (tick - wheel->tick < WHEEL_SLOTS && chunk && chunk->count < WHEEL_CHUNK_EVENTS)
        chunk->events[chunk->count++] = event;
    else
        wheel_add_slowly(wheel, event);
}

struct wheel_cursor {
    const struct event_chunk *chunk;
    uint64_t tick;
};

/* Moves to the chunk that is due next as things stand. False if there is none within 64 ticks or more. */
static inline bool wheel_look_ahead(const struct wheel *wheel, struct wheel_cursor *cursor)
{
    cursor->chunk = cursor->chunk->next;
    if (cursor->chunk)
        return true;

    uint64_t tick = cursor->tick + 1;
    uint64_t bits = wheel->occupied[tick % WHEEL_SLOTS / 64] >> (tick % 64);

    if (!bits) {
        tick += 64 - tick % 64;
        bits = wheel->occupied[tick % WHEEL_SLOTS / 64];
    }
    if (!bits)
        return false;
    cursor->tick = tick + (uint64_t)__builtin_ctzll(bits);
    cursor->chunk = wheel->slots[cursor->tick % WHEEL_SLOTS].first;
    return true;
}

#endif
