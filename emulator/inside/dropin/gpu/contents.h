/*
 * What the bytes of one device allocation hold: a sorted list of extents that covers it. Only data takes
 * memory. The pages of other large extents are given back and made inaccessible, so a program that goes round
 * the library faults, as it does on a GPU. The caller locks.
 */
#ifndef EMULATOR_INSIDE_DROPIN_GPU_CONTENTS_H
#define EMULATOR_INSIDE_DROPIN_GPU_CONTENTS_H

#include "emulator/inside/dropin/gpu/runtime.h"

enum extent_kind {
    EXTENT_DATA,
    EXTENT_UNTOUCHED, /* zeros that nothing has written */
    EXTENT_RECIPE,
    EXTENT_MISSING,
};

struct extent {
    uint64_t start, end;
    enum extent_kind kind;
    uint64_t recipe_offset; /* of the first byte */
    struct gpu_recipe recipe;
};

struct contents {
    uint8_t *base;
    struct extent *extents;
    uint32_t count, capacity;
};

struct gpu_recipe recipe_of_byte(uint8_t value);

/* For a new private mapping. */
void contents_start(struct contents *contents, void *base, uint64_t bytes);
void contents_free(struct contents *contents);
void contents_put(struct contents *contents, const struct extent *extent);
/* Turns the range into data. False, and nothing is done, if some is missing. */
bool contents_read(struct contents *contents, uint64_t start, uint64_t end);
void contents_copy(struct contents *to, uint64_t to_start, const struct contents *from, uint64_t from_start,
                   uint64_t bytes);

#endif
