#include "fabric-model/packet/wheel.h"

#include <stdlib.h>
#include <sys/param.h>

static void add_to_slot(struct wheel *wheel, uint64_t tick, struct event event)
{
    const uint32_t number = tick % WHEEL_SLOTS;
    struct wheel_slot *slot = &wheel->slots[number];

    if (!slot->last || slot->last->count == WHEEL_CHUNK_EVENTS) {
        struct event_chunk *chunk = wheel->spare;

        if (chunk)
            wheel->spare = chunk->next;
        else
            chunk = malloc(sizeof *chunk);
        if (!chunk) {
            wheel->out_of_memory = true;
            return;
        }
        chunk->next = NULL;
        chunk->count = 0;
        *(slot->last ? &slot->last->next : &slot->first) = chunk;
        slot->last = chunk;
        wheel->occupied[number / 64] |= UINT64_C(1) << (number % 64);
    }
    slot->last->events[slot->last->count++] = event;
}

static void bring_near(void *context, uint64_t kind_and_index)
{
    struct wheel *wheel = context;

    add_to_slot(
        wheel, wheel->tick,
        (struct event){wheel->distant.now_ps, (uint32_t)(kind_and_index >> 32), (uint32_t)kind_and_index});
}

void wheel_add_slowly(struct wheel *wheel, struct event event)
{
    const uint64_t tick = wheel_tick_of(event.at_ps);

    if (tick < wheel->tick + WHEEL_SLOTS) {
        add_to_slot(wheel, MAX(tick, wheel->tick), event);
        return;
    }
    timeline_set(&wheel->distant, event.at_ps - wheel->distant.now_ps, bring_near, wheel,
                 (uint64_t)event.kind << 32 | event.index);
    wheel->out_of_memory |= wheel->distant.out_of_memory;
}

static uint64_t next_near_tick(const struct wheel *wheel)
{
    for (uint64_t tick = wheel->tick; tick < wheel->tick + WHEEL_SLOTS; tick += 64 - tick % 64) {
        const uint64_t bits = wheel->occupied[tick % WHEEL_SLOTS / 64] >> (tick % 64);

        if (bits)
            return tick + (uint64_t)__builtin_ctzll(bits);
    }
    return TIME_NEVER;
}

static uint64_t next_distant_tick(const struct wheel *wheel)
{
    return wheel->distant.count ? wheel_tick_of(timeline_next_ps(&wheel->distant)) : TIME_NEVER;
}

uint64_t wheel_next_ps(const struct wheel *wheel)
{
    const uint64_t near = next_near_tick(wheel);
    const uint64_t distant = next_distant_tick(wheel);
    const uint64_t tick = MIN(near, distant);

    return tick == TIME_NEVER ? TIME_NEVER : tick << WHEEL_TICK_BITS;
}

struct event_chunk *wheel_take(struct wheel *wheel, uint64_t tick_ps)
{
    wheel->tick = tick_ps >> WHEEL_TICK_BITS;
    while (next_distant_tick(wheel) <= wheel->tick)
        timeline_fire_next(&wheel->distant);

    const uint32_t number = wheel->tick % WHEEL_SLOTS;
    struct event_chunk *first = wheel->slots[number].first;

    wheel->slots[number] = (struct wheel_slot){0};
    wheel->occupied[number / 64] &= ~(UINT64_C(1) << (number % 64));
    return first;
}

struct event_chunk *wheel_recycle(struct wheel *wheel, struct event_chunk *chunk)
{
    struct event_chunk *next = chunk->next;

    chunk->next = wheel->spare;
    wheel->spare = chunk;
    return next;
}

static void free_chunks(struct event_chunk *chunk)
{
    while (chunk) {
        struct event_chunk *next = chunk->next;

        free(chunk);
        chunk = next;
    }
}

void wheel_free(struct wheel *wheel)
{
    for (uint32_t i = 0; i < WHEEL_SLOTS; i++)
        free_chunks(wheel->slots[i].first);
    free_chunks(wheel->spare);
    timeline_free(&wheel->distant);
}
