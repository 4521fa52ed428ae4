#include "fabric-model/base/index_map.h"

#include <stdlib.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/random.h"

enum {
    FIRST_CAPACITY = 64
};

struct index_slot {
    uint64_t key;
    uint32_t index;
    bool used;
};

static struct index_slot *find_slot(const struct index_map *map, uint64_t key)
{
    uint64_t at = random_mix(key) & (map->capacity - 1);

    while (map->slots[at].used && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static bool grow(struct index_map *map)
{
    struct index_map larger = {.count = map->count,
                               .capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY};

    larger.slots = larger.capacity ? calloc(larger.capacity, sizeof *larger.slots) : NULL;
    if (!larger.slots)
        return false;
    for (uint32_t i = 0; i < map->capacity; i++)
        if (map->slots[i].used)
            *find_slot(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

uint32_t index_map_add(struct index_map *map, uint64_t key, uint32_t index)
{
    if (map->count >= map->capacity / 2 && !grow(map))
        return NO_INDEX;

    struct index_slot *slot = find_slot(map, key);

    if (!slot->used) {
        *slot = (struct index_slot){key, index, true};
        map->count++;
    }
    return slot->index;
}

uint32_t index_map_find(const struct index_map *map, uint64_t key)
{
    const struct index_slot *slot = map->capacity ? find_slot(map, key) : NULL;

    return slot && slot->used ? slot->index : NO_INDEX;
}

void index_map_free(struct index_map *map)
{
    free(map->slots);
    *map = (struct index_map){0};
}
