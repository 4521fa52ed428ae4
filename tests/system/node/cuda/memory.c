/* Memory. The data limit is a few pages here, so that small ranges are recipes too. */
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabric-model/base/random.h"
#include "tests/system/node/cuda/checks.h"

static void a_gpu_holds_its_memory_and_no_more(void **state)
{
    (void)state;
    size_t free_bytes;
    size_t total_bytes;
    void *more;
    uint8_t *most = on_device(79 * GIB);
    OK(cudaMemGetInfo(&free_bytes, &total_bytes));
    assert_int_equal(free_bytes, GIB);
    assert_int_equal(total_bytes, 80 * GIB);
    assert_int_equal(cudaMalloc(&more, GIB + 1), cudaErrorMemoryAllocation);
    assert_int_equal(cudaGetLastError(), cudaErrorMemoryAllocation);
    OK(cudaGetLastError());
    OK(cudaSetDevice(1));
    OK(cudaFree(on_device(80 * GIB)));
    OK(cudaSetDevice(0));
    OK(cudaFree(most));
    OK(cudaFree(on_device(80 * GIB)));
}

static void huge_buffers_are_exact_and_take_no_memory(void **state)
{
    (void)state;
    struct rusage usage;
    uint8_t *from = on_device(16 * GIB);
    uint8_t *to = on_device(16 * GIB);
    OK(cudaMemset(to, 9, 16 * GIB));
    OK(cudaMemset(from + 1, 7, 8 * GIB));
    OK(cudaMemcpy(from + GIB, "x", 1, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(to, from, 16 * GIB - 1, cudaMemcpyDeviceToDevice));
    assert_int_equal(byte_at(to), 0);
    assert_int_equal(byte_at(to + GIB), 'x');
    assert_int_equal(byte_at(to + 8 * GIB), 7);
    assert_int_equal(byte_at(to + 8 * GIB + 1), 0);
    assert_int_equal(byte_at(to + 16 * GIB - 1), 9);
    OK(getrusage(RUSAGE_SELF, &usage));
    assert_in_range(usage.ru_maxrss, 0, 100 * 1024);
    OK(cudaDeviceReset());
}

static void any_sets_and_copies_agree_with_plain_memory(void **state)
{
    (void)state;
    enum {
        SIZE = 70001
    };
    static uint8_t plain[2][SIZE];
    static uint8_t seen[SIZE];
    uint8_t *device[2] = {on_device(SIZE), on_device(SIZE)};
    struct random random = {1};
    for (int step = 0; step < 4000; step++) {
        const uint32_t side = random_below(&random, 2);
        const uint32_t bytes = random_below(&random, SIZE >> random_below(&random, 12));
        const uint32_t at = random_below(&random, SIZE - bytes + 1);
        const uint32_t other = random_below(&random, SIZE - bytes + 1);
        switch (random_below(&random, 4)) {
        case 0:
            OK(cudaMemset(device[side] + at, step, bytes));
            memset(plain[side] + at, step, bytes);
            break;
        case 1:
            OK(cudaMemcpy(device[side] + at, device[!side] + other, bytes, cudaMemcpyDefault));
            memcpy(plain[side] + at, plain[!side] + other, bytes);
            break;
        case 2:
            for (uint32_t i = 0; i < bytes; i++)
                plain[side][at + i] = (uint8_t)random_next(&random);
            OK(cudaMemcpy(device[side] + at, plain[side] + at, bytes, cudaMemcpyHostToDevice));
            break;
        default:
            OK(cudaMemcpy(seen, device[side] + at, bytes, cudaMemcpyDeviceToHost));
            assert_memory_equal(seen, plain[side] + at, bytes);
        }
    }
}

static void bad_ranges_are_refused(void **state)
{
    (void)state;
    uint8_t host[16] = {0};
    struct cudaPointerAttributes attributes;
    uint8_t *device = on_device(8);
    assert_int_equal(cudaMemcpy(device, host, 9, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    assert_int_equal(cudaMemcpy(host, device + 1, 8, cudaMemcpyDefault), cudaErrorInvalidValue);
    assert_int_equal(cudaMemcpy(host, device, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    assert_int_equal(cudaMemcpy(host, device, 8, (enum cudaMemcpyKind)5), cudaErrorInvalidMemcpyDirection);
    assert_int_equal(cudaMemset(host, 0, 8), cudaErrorInvalidValue);
    assert_int_equal(cudaMemset(device, 0, SIZE_MAX), cudaErrorInvalidValue);
    assert_int_equal(cudaFree(device + 1), cudaErrorInvalidValue);
    assert_int_equal(cudaFreeHost(device), cudaErrorInvalidValue);
    OK(cudaPointerGetAttributes(&attributes, device + 7));
    assert_int_equal(attributes.type, cudaMemoryTypeDevice);
    OK(cudaFree(device));
    assert_int_equal(cudaFree(device), cudaErrorInvalidValue);
}

static void a_forked_child_is_refused(void **state)
{
    (void)state;
    int status;
    OK(cudaSetDevice(0));
    if (fork() == 0)
        _exit((int)cudaDeviceSynchronize());
    wait(&status);
    assert_int_equal(WEXITSTATUS(status), cudaErrorInitializationError);
}

int check_memory(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_holds_its_memory_and_no_more),
        cmocka_unit_test(huge_buffers_are_exact_and_take_no_memory),
        cmocka_unit_test(any_sets_and_copies_agree_with_plain_memory),
        cmocka_unit_test(bad_ranges_are_refused),
        cmocka_unit_test(a_forked_child_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
