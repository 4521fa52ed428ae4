#include "emulator/inside/dropin/verbs/arena.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabric-model/base/array.h"

enum {
    FIRST_MAPPING_BYTES = 1 << 20,
    /* An arena that has grown beyond this gives its pages back when it is next empty. */
    KEPT_BYTES = 64 << 20,
    MOST_ARENAS = 1 << 20, /* each takes a descriptor in the emulator */
};

static_assert(WIRE_BLOCK_BYTES << (ARENA_SIZES - 1) == WIRE_MAX_PAYLOAD_BYTES, "every payload has a size");

static bool map(struct mapping *mapping, int memory, int protection)
{
    void *bytes = mmap(NULL, FIRST_MAPPING_BYTES, protection, MAP_SHARED, memory, 0);
    close(memory);
    if (bytes == MAP_FAILED)
        return false;
    /* A core dump would otherwise allocate every page, and hold other programs' data. */
    madvise(bytes, FIRST_MAPPING_BYTES, MADV_DONTDUMP);
    *mapping = (struct mapping){bytes, FIRST_MAPPING_BYTES};
    return true;
}

static void unmap(struct mapping *mapping)
{
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->length);
    *mapping = (struct mapping){0};
}

static bool reach(struct mapping *mapping, uint64_t end)
{
    if (end <= mapping->length)
        return true;
    if (!mapping->bytes || end > WIRE_ARENA_BYTES)
        return false;
    size_t length = mapping->length;
    while (length < end)
        length *= 2;
    void *bytes = mremap(mapping->bytes, mapping->length, length, MREMAP_MAYMOVE);
    if (bytes != MAP_FAILED)
        *mapping = (struct mapping){bytes, length};
    return bytes != MAP_FAILED;
}

bool arena_open(struct arena *arena, int memory)
{
    return map(&arena->mapping, memory, PROT_READ | PROT_WRITE);
}

void arena_close(struct arena *arena)
{
    unmap(&arena->mapping);
    for (uint32_t size = 0; size < ARENA_SIZES; size++)
        free(arena->spare[size].blocks);
    *arena = (struct arena){0};
}

static uint32_t size_for(uint32_t bytes)
{
    assert(bytes <= WIRE_MAX_PAYLOAD_BYTES);
    uint32_t size = 0;
    while ((uint32_t)WIRE_BLOCK_BYTES << size < bytes)
        size++;
    return size;
}

static bool make_block(struct arena *arena, uint32_t size)
{
    struct block_stack *spare = &arena->spare[size];
    uint64_t end = arena->used_bytes + ((uint64_t)WIRE_BLOCK_BYTES << size);
    if (!reach(&arena->mapping, end) || !ARRAY_RESERVE(spare->blocks, spare->capacity, spare->made + 1))
        return false;
    spare->made++;
    spare->blocks[spare->count++] = (uint32_t)(arena->used_bytes / WIRE_BLOCK_BYTES);
    arena->used_bytes = end;
    return true;
}

uint8_t *arena_take(struct arena *arena, uint32_t bytes, uint32_t *block)
{
    uint32_t size = size_for(bytes);
    struct block_stack *spare = &arena->spare[size];
    if (spare->count == 0 && !make_block(arena, size))
        return NULL;
    arena->taken_blocks++;
    *block = spare->blocks[--spare->count];
    return arena->mapping.bytes + (size_t)*block * WIRE_BLOCK_BYTES;
}

void arena_give(struct arena *arena, uint32_t block, uint32_t bytes)
{
    if (bytes > WIRE_MAX_PAYLOAD_BYTES)
        return;
    uint32_t size = size_for(bytes);
    struct block_stack *spare = &arena->spare[size];
    if (spare->count == spare->made ||
        ((uint64_t)block + (1U << size)) * WIRE_BLOCK_BYTES > arena->used_bytes)
        return;
    spare->blocks[spare->count++] = block;
    if (--arena->taken_blocks > 0 || arena->used_bytes <= KEPT_BYTES)
        return;
    madvise(arena->mapping.bytes, arena->mapping.length, MADV_REMOVE);
    arena->used_bytes = 0;
    for (size = 0; size < ARENA_SIZES; size++)
        arena->spare[size].count = arena->spare[size].made = 0;
}

bool peer_arenas_expect(struct peer_arenas *peers, int memory)
{
    if (!ARRAY_RESERVE(peers->expected, peers->expected_capacity, peers->expected_count + 1)) {
        close(memory);
        return false;
    }
    if (!map(&peers->expected[peers->expected_count], memory, PROT_READ))
        return false;
    peers->expected_count++;
    return true;
}

bool peer_arenas_adopt(struct peer_arenas *peers, uint32_t number)
{
    if (peers->expected_count == 0 || number >= MOST_ARENAS ||
        !ARRAY_RESERVE(peers->numbered, peers->numbered_capacity, number + 1))
        return false;
    unmap(&peers->numbered[number]);
    peers->numbered[number] = peers->expected[0];
    memmove(peers->expected, peers->expected + 1, --peers->expected_count * sizeof *peers->expected);
    return true;
}

const uint8_t *peer_arenas_find(const struct peer_arenas *peers, const struct wire_frame *frame)
{
    if (frame->arena >= peers->numbered_capacity || frame->payload_bytes > WIRE_MAX_PAYLOAD_BYTES)
        return NULL;
    struct mapping *mapping = &peers->numbered[frame->arena];
    return reach(mapping, wire_payload_end(frame)) ? mapping->bytes + (size_t)frame->block * WIRE_BLOCK_BYTES
                                                   : NULL;
}

void peer_arenas_forget(const struct peer_arenas *peers, uint32_t number)
{
    if (number < peers->numbered_capacity)
        unmap(&peers->numbered[number]);
}

void peer_arenas_close(struct peer_arenas *peers)
{
    for (uint32_t number = 0; number < peers->numbered_capacity; number++)
        unmap(&peers->numbered[number]);
    for (uint32_t i = 0; i < peers->expected_count; i++)
        unmap(&peers->expected[i]);
    free(peers->numbered);
    free(peers->expected);
    *peers = (struct peer_arenas){0};
}
