#include "fabric-model/packet/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_PACKETS = 4
};

_Static_assert(CACHE_LINE_BYTES % sizeof(struct packet) == 0, "a packet lies within one cache line");

/* Packets are read in no order, so one that straddled two cache lines would cost two misses. */
static bool grow_packets(struct packet_engine *engine)
{
    struct pool *pool = &engine->packet_pool;
    const size_t capacity = pool->capacity ? 2 * (size_t)pool->capacity : FIRST_PACKETS;
    const size_t bytes = capacity * sizeof *engine->packets;
    struct packet *packets = capacity < NO_INDEX ? aligned_alloc(CACHE_LINE_BYTES, bytes) : NULL;

    if (!packets)
        return false;
    if (pool->count)
        memcpy(packets, engine->packets, pool->count * sizeof *packets);
    free(engine->packets);
    engine->packets = packets;
    pool->capacity = (uint32_t)capacity;
    return true;
}

uint32_t packets_extend(struct packet_engine *engine)
{
    if (engine->packet_pool.count == engine->packet_pool.capacity && !grow_packets(engine))
        return NO_INDEX;
    return pool_extend(&engine->packet_pool, &engine->packets, sizeof *engine->packets);
}
