#include "emulator/inside/dropin/cudart/pattern.h"

#include <assert.h>
#include <string.h>

#include "fabric-model/base/random.h"

enum {
    MOST_TERM_BITS = 15,
    MOST_DOUBLINGS = 4, /* 3 times 2 to this power fits every type */
    EXTREME_BAND = 4,   /* 8 is the largest whole number up to which every type has all */
};

static_assert(sizeof(struct pattern) <= sizeof((struct gpu_recipe *)NULL)->terms, "a pattern fits a recipe");

/* Chance picks a first rank for each element. A rank's turn is how far after that one it comes. */
struct element {
    uint64_t chance;
    uint32_t turn;
};

/* The first `count` turns each add a term of at most `mask + 1`, and the odd ones a second. */
struct terms {
    uint32_t count;
    uint64_t mask;
};

/* A narrow type has fewer terms, so that they can still differ from one element to the next. */
static struct terms terms_of(const struct pattern *pattern)
{
    const uint64_t room = (UINT64_C(1) << pattern->type->exact_bits) / 4;
    const uint64_t most_count = room > 2 ? room / 2 : 2;
    struct terms terms = {(uint32_t)(most_count < pattern->rank_count ? most_count : pattern->rank_count), 0};
    for (uint32_t bits = 1; bits <= MOST_TERM_BITS && (uint64_t)terms.count << bits <= room; bits++)
        terms.mask = (UINT64_C(1) << bits) - 1;
    return terms;
}

static int64_t sum_of(const struct pattern *pattern, struct terms terms, struct element element)
{
    const int64_t sign = pattern->type->kind == NUMBER_UNSIGNED ? 1 : 1 - (int64_t)(element.chance >> 30 & 2);
    const int64_t each = sign * (1 + (int64_t)(element.chance & terms.mask));
    const int64_t extra = sign * (1 + (int64_t)(element.chance >> MOST_TERM_BITS & terms.mask));
    const bool is_scaled = pattern->reduction == PATTERN_SCALED_SUM;
    if (pattern->rank == PATTERN_RESULT)
        return (each * terms.count + extra * (terms.count / 2)) * (is_scaled ? 2 : 1);
    if (element.turn >= terms.count)
        return 0;
    return (each + extra * (element.turn % 2)) * (is_scaled && pattern->rank % 2 == 0 ? 2 : 1);
}

/* The sum is a multiple of the ranks if the type can hold one, so that any missing term lowers the quotient.
 */
static uint64_t whole_average_of(const struct pattern *pattern, struct element element)
{
    const uint64_t largest = UINT64_MAX >> (63 - pattern->type->exact_bits);
    const uint64_t most = largest / pattern->rank_count;
    if (most == 0)
        return pattern->rank != PATTERN_RESULT && element.turn == 0;
    const uint64_t average = 1 + (uint32_t)element.chance % most;
    if (pattern->rank == PATTERN_RESULT || pattern->rank_count == 1 || element.turn > 1)
        return average;
    return element.turn == 0 ? 2 * average : 0;
}

static int64_t product_of(const struct pattern *pattern, struct element element)
{
    const int64_t odd = element.chance & 1 ? 3 : 1;
    const uint32_t doublings =
        pattern->rank_count <= MOST_DOUBLINGS ? pattern->rank_count - 1 : MOST_DOUBLINGS;
    if (pattern->rank == PATTERN_RESULT)
        return odd << doublings;
    if (element.turn == 0)
        return odd;
    return element.turn <= doublings ? 2 : 1;
}

/* The first turn has the extreme, in one band, and the others lie in the other band. */
static int64_t extreme_of(const struct pattern *pattern, struct element element)
{
    const bool wins = pattern->rank == PATTERN_RESULT || element.turn == 0;
    const int64_t within = 1 + (int64_t)((element.chance + (wins ? 0 : element.turn)) % EXTREME_BAND);
    const int64_t number = wins == (pattern->reduction == PATTERN_MAX) ? EXTREME_BAND + within : within;
    return pattern->type->kind == NUMBER_UNSIGNED ? number : number - EXTREME_BAND - 1;
}

/* Two equal powers of two, so that the only rounding is that of 1 / rank_count. */
static double float_average_of(const struct pattern *pattern, struct element element)
{
    const double each = 4U << (element.chance % 4);
    if (pattern->rank == PATTERN_RESULT)
        return each * (pattern->rank_count > 1 ? 2 : 1) / pattern->rank_count;
    return element.turn < 2 ? each : 0;
}

static inline uint64_t encode_float(const struct number_type *type, double number)
{
    uint64_t code;
    if (type->bytes == sizeof(float))
        return (union float_bits){.value = (float)number}.bits;
    if (type->bytes < sizeof(float))
        return small_float_encode(*type->format, (float)number);
    memcpy(&code, &number, sizeof code);
    return code;
}

static inline uint64_t encode(const struct number_type *type, int64_t number)
{
    return type->kind == NUMBER_FLOAT ? encode_float(type, (double)number) : (uint64_t)number;
}

/* A float is kept normal and finite, since even one rank's reduction may multiply it by 1. */
static uint64_t any_code(const struct number_type *type, uint64_t chance)
{
    const uint64_t top_exponent_bit = UINT64_C(1) << (type->bytes * 8 - 2);
    return type->kind == NUMBER_FLOAT ? (chance & ~top_exponent_bit) | top_exponent_bit >> 1 : chance;
}

static inline uint64_t code_at(const struct pattern *pattern, struct terms terms, uint64_t index)
{
    const struct number_type *type = pattern->type;
    const uint64_t chance = random_mix(pattern->seed + (pattern->first_index + index) * RANDOM_STEP);
    const uint32_t first = (uint32_t)(((chance >> 32) * pattern->rank_count) >> 32);
    const struct element element = {chance, pattern->rank - first +
                                                (pattern->rank < first ? pattern->rank_count : 0)};
    switch (pattern->reduction) {
    case PATTERN_NONE:
        break;
    case PATTERN_SUM:
    case PATTERN_SCALED_SUM:
        return encode(type, sum_of(pattern, terms, element));
    case PATTERN_PRODUCT:
        return encode(type, product_of(pattern, element));
    case PATTERN_MIN:
    case PATTERN_MAX:
        return encode(type, extreme_of(pattern, element));
    case PATTERN_AVERAGE:
        if (type->kind == NUMBER_FLOAT)
            return encode_float(type, float_average_of(pattern, element));
        return whole_average_of(pattern, element);
    }
    return any_code(type, chance);
}

/* The range may begin and end within an element. GPUs are little-endian, like the machines that have them. */
static void fill(const struct gpu_recipe *recipe, uint64_t offset, uint8_t *out, size_t bytes)
{
    struct pattern pattern;
    memcpy(&pattern, recipe->terms, sizeof pattern);
    const struct terms terms = terms_of(&pattern);
    const size_t size = pattern.type->bytes;
    size_t skipped = offset % size;
    for (uint64_t index = offset / size; bytes > 0; index++, skipped = 0) {
        const uint64_t code = code_at(&pattern, terms, index) >> (skipped * 8);
        const size_t length = size - skipped < bytes ? size - skipped : bytes;
        if (bytes >= sizeof code)
            memcpy(out, &code, sizeof code); /* the next element overwrites the excess */
        else
            memcpy(out, &code, length);
        out += length;
        bytes -= length;
    }
}

struct gpu_recipe pattern_recipe(const struct pattern *pattern)
{
    struct gpu_recipe recipe = {.fill = fill};
    struct pattern scrambled = *pattern;
    scrambled.seed = random_mix(pattern->seed + RANDOM_STEP);
    memcpy(recipe.terms, &scrambled, sizeof scrambled);
    return recipe;
}
