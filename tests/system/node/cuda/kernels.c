/* Kernels, registered and launched as nvcc's code does it, under the names that it gives nccl-tests' own. */
#include <stdio.h>
#include <string.h>

#include "emulator/inside/dropin/common/small_float.h"
#include "emulator/inside/dropin/cudart/launch.h"
#include "tests/system/node/cuda/checks.h"

#define PREFIX "_ZN46_GLOBAL__N__cd710b7e_13_verifiable_cu_934c3dfb"

enum {
    COUNT = 600
};

/* nvcc's code registers every kernel before main(). */
__attribute__((constructor)) static void register_a_kernel(void)
{
    static const char name[] = PREFIX "14verifyPreparedIhEEvPKT_S3_ljPl";
    static char image;
    __cudaRegisterFunction(__cudaRegisterFatBinary(&image), name, name, name);
}

static cudaError_t launch(const char *name, void **arguments)
{
    static char image;
    static char stub;
    const dim3 one = {1, 1, 1};
    void **module = __cudaRegisterFatBinary(&image);
    __cudaRegisterFunction(module, &stub, name, name);
    __cudaRegisterFatBinaryEnd(module);
    const cudaError_t error = cudaLaunchKernel(&stub, one, one, arguments, 0, NULL);
    __cudaUnregisterFatBinary(module);
    return error;
}

void prepare(void *elements, int64_t count, const char *type, const char *reduction, int rank_count, int rank)
{
    char name[200];
    uint64_t seed = 99;
    int64_t first = 0;
    void *input[] = {&elements, &count, &rank_count, &rank_count, &rank, &seed, &first};
    void *expected[] = {&elements, &count, &rank_count, &rank_count, &seed, &first};
    (void)snprintf(name, sizeof name, PREFIX "%sI%sNS_%zuReduce%sEEEvPT_lT0_%s",
                   rank < 0 ? "16prepareExpected2" : "13prepareInput2", type,
                   strlen("Reduce") + strlen(reduction), reduction, rank < 0 ? "iml" : "iiml");
    OK(launch(name, rank < 0 ? expected : input));
}

int64_t count_wrong(const void *results, const void *expected, int64_t count, size_t size, unsigned tolerance)
{
    char name[200];
    int64_t wrong = 0;
    int64_t *sum = &wrong;
    (void)snprintf(name, sizeof name, PREFIX "14verifyPreparedI%cEEvPKT_S3_ljPl", "ht-j---m"[size - 1]);
    OK(launch(name, (void *[]){&results, &expected, &count, &tolerance, &sum}));
    OK(cudaDeviceSynchronize());
    return wrong;
}

static const struct type {
    const char *name;
    size_t size;
    bool is_signed, is_float;
    const struct small_float *format;
} types[] = {
    {"a", 1, true, false, NULL},
    {"h", 1, false, false, NULL},
    {"i", 4, true, false, NULL},
    {"j", 4, false, false, NULL},
    {"l", 8, true, false, NULL},
    {"m", 8, false, false, NULL},
    {"f", 4, true, true, NULL},
    {"d", 8, true, true, NULL},
    {"6__half", 2, true, true, &FLOAT_HALF},
    {"13__nv_bfloat16", 2, true, true, &FLOAT_BFLOAT16},
    {"13__nv_fp8_e4m3", 1, true, true, &FLOAT_E4M3},
    {"13__nv_fp8_e5m2", 1, true, true, &FLOAT_E5M2},
};

enum reduction {
    SUM,
    PRODUCT,
    MIN,
    MAX,
    AVERAGE,
    SCALED_SUM
};
static const char *const reductions[] = {"Sum", "Prod", "Min", "Max", "Avg", "PreMulSum"};

union code {
    uint64_t bits;
    float single;
    double twice;
};

static double decode(const struct type *type, union code code)
{
    const size_t spare_bits = 64 - 8 * type->size;
    if (type->format)
        return small_float_decode(*type->format, (uint32_t)code.bits);
    if (type->is_float)
        return type->size == sizeof(float) ? code.single : code.twice;
    if (type->is_signed)
        return (double)((int64_t)(code.bits << spare_bits) >> spare_bits);
    return (double)(code.bits << spare_bits >> spare_bits);
}

static union code encode(const struct type *type, double number)
{
    if (type->format)
        return (union code){small_float_encode(*type->format, (float)number)};
    if (!type->is_float)
        return (union code){(uint64_t)(int64_t)number};
    return type->size == sizeof(float) ? (union code){.single = (float)number}
                                       : (union code){.twice = number};
}

static double rounded(const struct type *type, double number)
{
    return decode(type, encode(type, number));
}

static double combine(enum reduction reduction, double a, double b)
{
    if (reduction == MIN || reduction == MAX)
        return (a < b) == (reduction == MIN) ? a : b;
    return reduction == PRODUCT ? a * b : a + b;
}

/* Leaves in `device` the reduction of every rank's input from `first_rank` on, in the type's own arithmetic.
 */
static void reduce(uint8_t *device, const struct type *type, enum reduction reduction, int ranks,
                   int first_rank)
{
    uint8_t host[COUNT * sizeof(uint64_t)];
    double totals[COUNT] = {0};
    for (int rank = first_rank; rank < ranks; rank++) {
        double factor = reduction == SCALED_SUM ? 1 + rank % 2 : 1;
        if (reduction == AVERAGE && type->is_float)
            factor = rounded(type, 1.0 / ranks);
        prepare(device, COUNT, type->name, reductions[reduction], ranks, rank);
        OK(cudaMemcpy(host, device, COUNT * type->size, cudaMemcpyDeviceToHost));
        for (size_t i = 0; i < COUNT; i++) {
            union code code = {0};
            memcpy(&code, host + i * type->size, type->size);
            const double term = rounded(type, decode(type, code) * factor);
            totals[i] = rank == first_rank ? term : rounded(type, combine(reduction, totals[i], term));
        }
    }
    for (size_t i = 0; i < COUNT; i++) {
        const union code code =
            encode(type, totals[i] / (reduction == AVERAGE && !type->is_float ? ranks : 1));
        memcpy(host + i * type->size, &code, type->size);
    }
    OK(cudaMemcpy(device, host, COUNT * type->size, cudaMemcpyHostToDevice));
}

static void check_reduction(const struct type *type, enum reduction reduction, int ranks)
{
    const unsigned tolerance = reduction == AVERAGE && type->is_float ? 2 : 0;
    uint8_t *results = on_device(COUNT * type->size);
    uint8_t *expected = on_device(COUNT * type->size);
    prepare(expected, COUNT, type->name, reductions[reduction], ranks, -1);
    reduce(results, type, reduction, ranks, 0);
    const int64_t wrong = count_wrong(results, expected, COUNT, type->size, tolerance);
    OK(cudaMemset(results + 7 * type->size, byte_at(results + 7 * type->size) ^ (tolerance ? 8 : 1), 1));
    const int64_t flipped = count_wrong(results, expected, COUNT, type->size, tolerance);
    reduce(results, type, reduction, ranks, 1);
    const int64_t short_of_a_rank = count_wrong(results, expected, COUNT, type->size, tolerance);
    if (wrong != 0 || flipped != 1 || short_of_a_rank == 0)
        fail_msg("%s of %s on %d ranks: %jd wrong, %jd with a flipped bit, %jd without a rank",
                 reductions[reduction], type->name, ranks, wrong, flipped, short_of_a_rank);
    OK(cudaFree(results));
    OK(cudaFree(expected));
}

static void inputs_reduce_to_what_is_expected_and_nothing_else_does(void **state)
{
    (void)state;
    static const int rank_counts[] = {2, 3, 8, 24, 32};
    for (size_t type = 0; type < sizeof types / sizeof *types; type++) {
        for (enum reduction reduction = SUM; reduction <= SCALED_SUM; reduction++) {
            for (size_t i = 0; i < sizeof rank_counts / sizeof *rank_counts; i++)
                check_reduction(&types[type], reduction, rank_counts[i]);
        }
    }
}

static void an_input_is_the_same_however_it_is_read(void **state)
{
    (void)state;
    uint8_t whole[64];
    uint8_t *device = on_device(sizeof whole);
    prepare(device, sizeof whole / sizeof(double), "d", "Nil", 1, 0);
    OK(cudaMemcpy(whole, device, sizeof whole, cudaMemcpyDeviceToHost));
    assert_memory_not_equal(whole, whole + sizeof(double), sizeof(double));
    prepare(device, sizeof whole / sizeof(double), "d", "Nil", 1, 0);
    for (size_t i = sizeof whole; i-- > 0;)
        assert_int_equal(byte_at(device + i), whole[i]);
}

static void any_other_kernel_fails_its_device(void **state)
{
    (void)state;
    static const char *const names[] = {"_Z5saxpyifPfS_",
                                        PREFIX "13prepareInput2IfNS_9ReduceSumEEEvPT_lT0_iimli"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        uint8_t value;
        uint8_t *device = on_device(1);
        assert_int_equal(launch(names[i], NULL), cudaErrorNoKernelImageForDevice);
        assert_int_equal(cudaGetLastError(), cudaErrorNoKernelImageForDevice);
        assert_int_equal(cudaDeviceSynchronize(), cudaErrorNoKernelImageForDevice);
        assert_int_equal(cudaMemcpy(&value, device, 1, cudaMemcpyDefault), cudaErrorNoKernelImageForDevice);
        OK(cudaDeviceReset());
        OK(cudaDeviceSynchronize());
    }
}

int check_kernels(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_reduce_to_what_is_expected_and_nothing_else_does),
        cmocka_unit_test(an_input_is_the_same_however_it_is_read),
        cmocka_unit_test(any_other_kernel_fails_its_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
