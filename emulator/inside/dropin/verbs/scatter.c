/* Walks scatter/gather lists. Keys are looked up at each use, since a region may be deregistered at any time.
 */
#include "emulator/inside/dropin/verbs/scatter.h"

#include "emulator/inside/dropin/verbs/guard.h"
#include "emulator/inside/dropin/verbs/objects.h"

#include <sys/param.h>

struct walk {
    const struct scatter *list;
    unsigned access;
    uint32_t skip_bytes, left_bytes;
    uint32_t index;
    uint8_t *span;
    uint32_t span_bytes;
};

/* Moves to the next contiguous span. False at the end and at a bad key, which leaves `left_bytes` above 0. */
static bool walk_next(struct walk *walk)
{
    while (walk->left_bytes > 0 && walk->index < walk->list->count) {
        const struct ibv_sge *entry = &walk->list->entries[walk->index++];
        if (walk->skip_bytes >= entry->length) {
            walk->skip_bytes -= entry->length;
            continue;
        }
        uint32_t available = entry->length - walk->skip_bytes;
        walk->span_bytes = MIN(available, walk->left_bytes);
        if (!key_resolve(walk->list->pd, entry->lkey, entry->addr + walk->skip_bytes, walk->span_bytes,
                         walk->access, &walk->span))
            return false;
        walk->skip_bytes = 0;
        walk->left_bytes -= walk->span_bytes;
        return true;
    }
    return false;
}

uint64_t scatter_bytes(const struct ibv_sge *entries, uint32_t count)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++)
        bytes += entries[i].length;
    return bytes;
}

bool scatter_readable(const struct scatter *list, uint32_t offset, uint32_t bytes)
{
    struct walk walk = {.list = list, .skip_bytes = offset, .left_bytes = bytes};
    while (walk_next(&walk))
        continue;
    return walk.left_bytes == 0;
}

bool scatter_read(const struct scatter *list, uint32_t offset, uint32_t bytes, uint8_t *to)
{
    struct walk walk = {.list = list, .skip_bytes = offset, .left_bytes = bytes};
    for (; walk_next(&walk); to += walk.span_bytes)
        if (!guard_read(to, walk.span, walk.span_bytes))
            return false;
    return walk.left_bytes == 0;
}

bool scatter_write(const struct scatter *list, uint32_t offset, uint32_t bytes, const uint8_t *from)
{
    struct walk walk = {
        .list = list, .access = IBV_ACCESS_LOCAL_WRITE, .skip_bytes = offset, .left_bytes = bytes};
    for (; walk_next(&walk); from += walk.span_bytes)
        if (!guard_write(walk.span, from, walk.span_bytes))
            return false;
    return walk.left_bytes == 0;
}
