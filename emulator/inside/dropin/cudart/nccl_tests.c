#include "emulator/inside/dropin/cudart/nccl_tests.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>

#include "emulator/inside/dropin/cudart/pattern.h"
#include "fabric-model/base/array.h"

/* By their names in the Itanium C++ ABI. */
static const struct mangled_type {
    const char *name;
    struct number_type type;
} types[] = {
    {"a", {NUMBER_SIGNED, 1, 6, NULL}},
    {"h", {NUMBER_UNSIGNED, 1, 7, NULL}},
    {"t", {NUMBER_UNSIGNED, 2, 15, NULL}},
    {"i", {NUMBER_SIGNED, 4, 30, NULL}},
    {"j", {NUMBER_UNSIGNED, 4, 31, NULL}},
    {"l", {NUMBER_SIGNED, 8, 62, NULL}},
    {"m", {NUMBER_UNSIGNED, 8, 63, NULL}},
    {"f", {NUMBER_FLOAT, 4, 24, NULL}},
    {"d", {NUMBER_FLOAT, 8, 53, NULL}},
    {"6__half", {NUMBER_FLOAT, 2, 11, &FLOAT_HALF}},
    {"13__nv_bfloat16", {NUMBER_FLOAT, 2, 8, &FLOAT_BFLOAT16}},
    {"13__nv_fp8_e4m3", {NUMBER_FLOAT, 1, 4, &FLOAT_E4M3}},
    {"13__nv_fp8_e5m2", {NUMBER_FLOAT, 1, 3, &FLOAT_E5M2}},
};

static const char *const reductions[] = {
    [PATTERN_NONE] = "NS_9ReduceNilE",
    [PATTERN_SUM] = "NS_9ReduceSumE",
    [PATTERN_PRODUCT] = "NS_10ReduceProdE",
    [PATTERN_MIN] = "NS_9ReduceMinE",
    [PATTERN_MAX] = "NS_9ReduceMaxE",
    [PATTERN_AVERAGE] = "NS_9ReduceAvgE",
    [PATTERN_SCALED_SUM] = "NS_15ReducePreMulSumE",
};

#define VERIFY_KERNEL "14verifyPreparedI"
#define ARGUMENT(type, index) (*(type const *)arguments[index])

static bool skip(const char **text, const char *word)
{
    const bool matches = strncmp(*text, word, strlen(word)) == 0;
    if (matches)
        *text += strlen(word);
    return matches;
}

/* The first template argument of the kernel, if the name is that kernel's. */
static const struct number_type *read_type(const char **name, const char *kernel)
{
    const char *rest = strstr(*name, kernel);
    if (!rest)
        return NULL;
    rest += strlen(kernel);
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        if (skip(&rest, types[i].name)) {
            *name = rest;
            return &types[i].type;
        }
    }
    return NULL;
}

static bool read_pattern(const char *name, const char *kernel, const char *signature, struct pattern *pattern)
{
    pattern->type = read_type(&name, kernel);
    for (size_t i = 0; pattern->type && i < ARRAY_LENGTH(reductions); i++) {
        pattern->reduction = (enum pattern_reduction)i;
        if (skip(&name, reductions[i]))
            return strcmp(name, signature) == 0;
    }
    return false;
}

static bool fits(const void *address, int64_t count, uint32_t size)
{
    return address && (uint64_t)count <= SIZE_MAX / size &&
           gpu_memory_place(address, (size_t)count * size) != GPU_PLACE_OVERRUN;
}

struct preparation {
    void *elements;
    size_t bytes;
    struct gpu_recipe recipe;
};

static enum gpu_status run_preparation(void *context)
{
    const struct preparation *preparation = context;
    gpu_memory_fill(preparation->elements, preparation->bytes, &preparation->recipe);
    return GPU_OK;
}

/* The arguments: elements, count, reduction, ranks, the rank for an input, seed, and the first index. */
static enum gpu_status prepare(struct pattern *pattern, bool is_input, void **arguments, cudaStream_t stream)
{
    const int64_t count = ARGUMENT(int64_t, 1);
    const int32_t rank_count = ARGUMENT(int32_t, 3);
    if (!fits(ARGUMENT(void *, 0), count, pattern->type->bytes) || rank_count < 1)
        return GPU_INVALID_VALUE;
    pattern->rank_count = (uint32_t)rank_count;
    pattern->rank = is_input ? ARGUMENT(uint32_t, 4) : PATTERN_RESULT;
    pattern->seed = ARGUMENT(uint64_t, is_input ? 5 : 4);
    pattern->first_index = ARGUMENT(uint64_t, is_input ? 6 : 5);
    const struct preparation preparation = {ARGUMENT(void *, 0), (size_t)count * pattern->type->bytes,
                                            pattern_recipe(pattern)};
    return enqueue_copy(stream, run_preparation, &preparation, sizeof preparation);
}

struct comparison {
    const uint8_t *results, *expected;
    size_t count;
    uint32_t size, tolerance;
    int64_t *wrong_count;
};

/*
 * nccl-tests can print only a count, and fails unless it is 0, so an unchecked row gets a comment above it.
 * The process that prints the table has the start of the row in its buffer, and less of it with each new row.
 */
static void mark_row(bool checked)
{
    static size_t last_pending_bytes;
    static bool marked;
    flockfile(stdout);
    const size_t pending_bytes = __fpending(stdout);
    if (pending_bytes < last_pending_bytes)
        marked = false;
    last_pending_bytes = pending_bytes;
    if (!checked && !marked && pending_bytes > 0) {
        dprintf(fileno(stdout),
                "# NOT CHECKED: the next row is only timed, and its #wrong means nothing (past %s=%ju)\n",
                GPU_DATA_LIMIT_VARIABLE, (uintmax_t)gpu_data_limit_bytes());
        marked = true;
    }
    funlockfile(stdout);
}

static int64_t count_wrong(const struct comparison *comparison)
{
    int64_t wrong = 0;
    if (memcmp(comparison->results, comparison->expected, comparison->count * comparison->size) == 0)
        return 0;
    for (size_t i = 0; i < comparison->count; i++) {
        uint64_t result = 0;
        uint64_t expected = 0;
        memcpy(&result, comparison->results + i * comparison->size, comparison->size);
        memcpy(&expected, comparison->expected + i * comparison->size, comparison->size);
        wrong += (result < expected ? expected - result : result - expected) > comparison->tolerance;
    }
    return wrong;
}

static enum gpu_status run_comparison(void *context)
{
    const struct comparison *comparison = context;
    const size_t bytes = comparison->count * comparison->size;
    const bool checked = bytes <= gpu_data_limit_bytes() && gpu_memory_read(comparison->results, bytes) &&
                         gpu_memory_read(comparison->expected, bytes);
    mark_row(checked);
    if (!gpu_memory_read(comparison->wrong_count, sizeof *comparison->wrong_count))
        return GPU_ILLEGAL_ADDRESS;
    if (checked)
        *comparison->wrong_count += count_wrong(comparison);
    return GPU_OK;
}

/* The arguments: results, expected results, count, tolerance, and where to add the number that are wrong. */
static enum gpu_status compare(uint32_t size, void **arguments, cudaStream_t stream)
{
    const int64_t count = ARGUMENT(int64_t, 2);
    const struct comparison comparison = {ARGUMENT(uint8_t *, 0), ARGUMENT(uint8_t *, 1), (size_t)count, size,
                                          ARGUMENT(uint32_t, 3),  ARGUMENT(int64_t *, 4)};
    if (!fits(comparison.results, count, size) || !fits(comparison.expected, count, size) ||
        !fits(comparison.wrong_count, 1, sizeof(int64_t)))
        return GPU_INVALID_VALUE;
    return enqueue_copy(stream, run_comparison, &comparison, sizeof comparison);
}

/* The rows of the file that -J writes have no place for a mark, but the file lists the environment. */
void nccl_tests_register(const char *name)
{
    if (strstr(name, VERIFY_KERNEL))
        environment_set("RAILYARD_NWRONG_NOT_CHECKED_PAST", gpu_data_limit_text());
}

bool nccl_tests_launch(const char *name, void **arguments, cudaStream_t stream, enum gpu_status *status)
{
    struct pattern pattern = {0};
    const bool is_input = read_pattern(name, "13prepareInput2I", "EEvPT_lT0_iiml", &pattern);
    if (is_input || read_pattern(name, "16prepareExpected2I", "EEvPT_lT0_iml", &pattern)) {
        *status = prepare(&pattern, is_input, arguments, stream);
        return true;
    }
    const struct number_type *type = read_type(&name, VERIFY_KERNEL);
    if (!type || strcmp(name, "EEvPKT_S3_ljPl") != 0)
        return false;
    *status = compare(type->bytes, arguments, stream);
    return true;
}
