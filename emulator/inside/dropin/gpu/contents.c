#include "emulator/inside/dropin/gpu/contents.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fabric-model/base/array.h"

/* To go on would be to give wrong bytes. */
static void require(bool done)
{
    if (done)
        return;
    gpu_complain("cannot keep track of device memory: %s", strerror(errno));
    abort();
}

static void repeat_byte(const struct gpu_recipe *recipe, uint64_t offset, uint8_t *out, size_t bytes)
{
    (void)offset;
    memset(out, (uint8_t)recipe->terms[0], bytes);
}

struct gpu_recipe recipe_of_byte(uint8_t value)
{
    return (struct gpu_recipe){repeat_byte, {value}};
}

/* The index of the extent that holds this byte. */
static uint32_t find(const struct contents *contents, uint64_t offset)
{
    uint32_t low = 0;
    for (uint32_t high = contents->count - 1; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (contents->extents[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    assert(contents->extents[low].start <= offset && offset < contents->extents[low].end);
    return low;
}

static struct extent clip(struct extent extent, uint64_t start, uint64_t end)
{
    if (start > extent.start) {
        extent.recipe_offset += start - extent.start;
        extent.start = start;
    }
    if (end < extent.end)
        extent.end = end;
    return extent;
}

/* What lies from `start` to the end of its extent or to `end`. */
static struct extent piece_at(const struct contents *contents, uint64_t start, uint64_t end)
{
    return clip(contents->extents[find(contents, start)], start, end);
}

/* A page is inaccessible only if it holds no data at all. */
static void set_access(const struct contents *contents, const struct extent *extent)
{
    const uint64_t mask = (uint64_t)getpagesize() - 1;
    if (extent->kind == EXTENT_DATA) {
        const uint64_t start = extent->start & ~mask;
        require(mprotect(contents->base + start, extent->end - start, PROT_READ | PROT_WRITE) == 0);
        return;
    }
    const uint64_t start = (extent->start + mask) & ~mask;
    const uint64_t end = extent->end & ~mask;
    const bool large = extent->end - extent->start > gpu_data_limit_bytes();
    if (start >= end || (!large && extent->kind != EXTENT_MISSING))
        return;
    require(mprotect(contents->base + start, end - start, PROT_NONE) == 0);
    if (large)
        madvise(contents->base + start, end - start, MADV_DONTNEED);
}

void contents_start(struct contents *contents, void *base, uint64_t bytes)
{
    *contents = (struct contents){.base = base, .count = 1};
    require(ARRAY_RESERVE(contents->extents, contents->capacity, 1U));
    const enum extent_kind kind = bytes > gpu_data_limit_bytes() ? EXTENT_UNTOUCHED : EXTENT_DATA;
    contents->extents[0] = (struct extent){.end = bytes, .kind = kind};
    set_access(contents, &contents->extents[0]);
}

void contents_free(struct contents *contents)
{
    free(contents->extents);
}

static void append(struct extent *list, uint32_t *count, struct extent extent)
{
    if (extent.start >= extent.end)
        return;
    if (*count > 0 && list[*count - 1].kind == extent.kind && extent.kind != EXTENT_RECIPE)
        list[*count - 1].end = extent.end;
    else
        list[(*count)++] = extent;
}

void contents_put(struct contents *contents, const struct extent *extent)
{
    assert(extent->start < extent->end);
    const struct extent present = piece_at(contents, extent->start, extent->end);
    if (present.end == extent->end && present.kind == extent->kind && extent->kind != EXTENT_RECIPE)
        return;
    set_access(contents, extent);

    /* The bytes on either side are rewritten too, so that like neighbours merge. */
    const uint64_t size = contents->extents[contents->count - 1].end;
    const uint32_t first = find(contents, extent->start > 0 ? extent->start - 1 : 0);
    const uint32_t last = find(contents, extent->end < size ? extent->end : size - 1);
    struct extent fresh[3];
    uint32_t count = 0;
    append(fresh, &count, clip(contents->extents[first], 0, extent->start));
    append(fresh, &count, *extent);
    append(fresh, &count, clip(contents->extents[last], extent->end, size));

    const uint32_t later = contents->count - last - 1;
    require(ARRAY_RESERVE(contents->extents, contents->capacity, first + count + later));
    memmove(contents->extents + first + count, contents->extents + last + 1, later * sizeof *fresh);
    memcpy(contents->extents + first, fresh, count * sizeof *fresh);
    contents->count = first + count + later;
}

static void put_data(struct contents *contents, uint64_t start, uint64_t end)
{
    contents_put(contents, &(struct extent){.start = start, .end = end, .kind = EXTENT_DATA});
}

bool contents_read(struct contents *contents, uint64_t start, uint64_t end)
{
    for (uint32_t i = find(contents, start); i < contents->count && contents->extents[i].start < end; i++) {
        if (contents->extents[i].kind == EXTENT_MISSING)
            return false;
    }
    while (start < end) {
        const struct extent piece = piece_at(contents, start, end);
        put_data(contents, start, piece.end);
        if (piece.kind == EXTENT_RECIPE)
            piece.recipe.fill(&piece.recipe, piece.recipe_offset, contents->base + start, piece.end - start);
        start = piece.end;
    }
    return true;
}

void contents_copy(struct contents *to, uint64_t to_start, const struct contents *from, uint64_t from_start,
                   uint64_t bytes)
{
    if (to == from && to_start == from_start)
        return;
    for (uint64_t done = 0; done < bytes;) {
        struct extent piece = piece_at(from, from_start + done, from_start + bytes);
        const uint64_t length = piece.end - piece.start;
        piece.start = to_start + done;
        piece.end = piece.start + length;
        if (piece.kind == EXTENT_UNTOUCHED) {
            piece.kind = EXTENT_RECIPE;
            piece.recipe = recipe_of_byte(0);
        }
        contents_put(to, &piece);
        if (piece.kind == EXTENT_DATA)
            memmove(to->base + piece.start, from->base + from_start + done, length);
        done += length;
    }
}
