#include "fabric-model/base/array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool array_extend(void *items_address, size_t count, size_t new_count, size_t item_bytes)
{
    char *items;

    if (new_count <= count)
        return true;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, new_count * item_bytes);
    if (!items)
        return false;
    memset(items + count * item_bytes, 0, (new_count - count) * item_bytes);
    memcpy(items_address, &items, sizeof items);
    return true;
}

bool array_grow(void *items_address, uint32_t *capacity, uint64_t needed, size_t item_bytes)
{
    uint64_t wanted = *capacity ? 2 * (uint64_t)*capacity : 4;

    wanted = MAX(needed, wanted);
    if (wanted >= NO_INDEX || !array_extend(items_address, *capacity, wanted, item_bytes))
        return false;
    *capacity = (uint32_t)wanted;
    return true;
}

uint32_t *indices_create(size_t count)
{
    uint32_t *indices = malloc(count * sizeof *indices);

    return indices ? memset(indices, 0xff, count * sizeof *indices) : NULL;
}

bool index_list_add(struct index_list *list, uint32_t index)
{
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    list->items[list->count++] = index;
    return true;
}

void index_list_free(struct index_list *list)
{
    free(list->items);
    *list = (struct index_list){0};
}
