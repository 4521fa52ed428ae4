/*
 * The two rings of frames that a verbs client shares with the relay. Each has one writer and one reader.
 *
 * Neither end trusts the other: it keeps its own count, checks the other's, and copies a slot before looking
 * at it. An end that goes to sleep raises its flag, and the other then sends it a byte on the socket, so a
 * busy pair makes no system calls.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_RING_H
#define EMULATOR_INSIDE_PROTOCOL_RING_H

#include <stdalign.h>
#include <stdatomic.h>

#include "emulator/inside/protocol/verbs.h"

enum {
    RING_SLOTS = 512, /* a power of two, since the counts wrap */
    RING_LINE_BYTES = 64,
};

/* What one end has done, and whether the other waits to hear of more. */
struct ring_count {
    alignas(RING_LINE_BYTES) _Atomic uint32_t slots;
    _Atomic uint32_t awaited;
};

struct wire_ring {
    struct ring_count written, read;
    struct wire_slot slots[RING_SLOTS];
};

struct wire_rings {
    struct wire_ring to_relay, to_client;
};

/* One end's private view. */
struct ring_end {
    struct wire_slot *slots;
    struct ring_count *own, *other;
    uint32_t next;      /* the count of slots that it has written or read */
    uint32_t published; /* how many of them the other end can know of */
    uint32_t limit;     /* how far `next` may go */
    uint32_t lead;      /* of the limit over the other end's count */
};

static inline struct ring_end ring_writer(struct wire_ring *ring)
{
    return (struct ring_end){.slots = ring->slots,
                             .own = &ring->written,
                             .other = &ring->read,
                             .limit = RING_SLOTS,
                             .lead = RING_SLOTS};
}

static inline struct ring_end ring_reader(struct wire_ring *ring)
{
    return (struct ring_end){.slots = ring->slots, .own = &ring->read, .other = &ring->written};
}

/* Takes in the other end's count. False when that has gone back, or further than it can. */
static inline bool ring_refresh(struct ring_end *end)
{
    uint32_t limit = atomic_load(&end->other->slots) + end->lead;
    if (limit - end->limit > end->published + RING_SLOTS - end->limit)
        return false;
    end->limit = limit;
    return true;
}

/* A reader has a slot to read, or a writer one to fill. */
static inline bool ring_is_ready(const struct ring_end *end)
{
    return end->next != end->limit;
}

static inline const struct wire_slot *ring_peek(const struct ring_end *end)
{
    return &end->slots[end->next % RING_SLOTS];
}

static inline struct wire_slot *ring_take(struct ring_end *end)
{
    return &end->slots[end->next++ % RING_SLOTS];
}

/* For a writer: whether the slot that it took when `next` was `position` has been read. */
static inline bool ring_was_read(const struct ring_end *end, uint32_t position)
{
    return end->limit - position > RING_SLOTS;
}

/* Gives the slots taken to the other end. True when that must be woken. */
static inline bool ring_publish(struct ring_end *end)
{
    if (end->published == end->next)
        return false;
    end->published = end->next;
    atomic_store(&end->own->slots, end->next);
    return atomic_load(&end->own->awaited) && atomic_exchange(&end->own->awaited, 0);
}

/* Asks to be woken when the other end moves. False when it has moved since the last refresh. */
static inline bool ring_await(struct ring_end *end)
{
    atomic_store(&end->other->awaited, 1);
    return atomic_load(&end->other->slots) + end->lead == end->limit;
}

static inline void ring_stop_awaiting(struct ring_end *end)
{
    atomic_store_explicit(&end->other->awaited, 0, memory_order_relaxed);
}

#endif
