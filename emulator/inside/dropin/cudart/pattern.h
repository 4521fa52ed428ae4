/*
 * Each rank's input to a reduction, and its result, as functions of a seed and an element's index. The result
 * costs the same however many ranks there are. The numbers are whole and small enough for the type that a
 * reduction is exact in any order; only a floating-point average is rounded.
 */
#ifndef EMULATOR_INSIDE_DROPIN_CUDART_PATTERN_H
#define EMULATOR_INSIDE_DROPIN_CUDART_PATTERN_H

#include "emulator/inside/dropin/common/small_float.h"
#include "emulator/inside/dropin/gpu/runtime.h"

enum number_kind {
    NUMBER_SIGNED,
    NUMBER_UNSIGNED,
    NUMBER_FLOAT,
};

struct number_type {
    enum number_kind kind;
    uint32_t bytes;
    uint32_t exact_bits;              /* whole numbers up to 2 to this power fit */
    const struct small_float *format; /* of a float of 1 or 2 bytes */
};

enum pattern_reduction {
    PATTERN_NONE, /* a single rank's bytes, which are only moved */
    PATTERN_SUM,
    PATTERN_PRODUCT,
    PATTERN_MIN,
    PATTERN_MAX,
    PATTERN_AVERAGE,
    PATTERN_SCALED_SUM, /* odd ranks' inputs are doubled first */
};

#define PATTERN_RESULT UINT32_MAX

struct pattern {
    const struct number_type *type;
    enum pattern_reduction reduction;
    uint32_t rank_count;
    uint32_t rank; /* or PATTERN_RESULT */
    uint64_t seed, first_index;
};

struct gpu_recipe pattern_recipe(const struct pattern *pattern);

#endif
