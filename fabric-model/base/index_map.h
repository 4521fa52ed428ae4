/* Finds an index by a 64-bit key in constant time. Zero is a valid empty map. */
#ifndef FABRIC_MODEL_BASE_INDEX_MAP_H
#define FABRIC_MODEL_BASE_INDEX_MAP_H

#include <stdint.h>

struct index_map {
    struct index_slot *slots;
    uint32_t count;
    uint32_t capacity; /* a power of two, at least twice the count */
};

/* Returns the index that the key has already, or else gives it this one. NO_INDEX when memory runs out. */
uint32_t index_map_add(struct index_map *map, uint64_t key, uint32_t index);
/* NO_INDEX when the key has none. */
uint32_t index_map_find(const struct index_map *map, uint64_t key);
/* Leaves it empty. */
void index_map_free(struct index_map *map);

#endif
