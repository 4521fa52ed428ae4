/* What nccl-tests does for each row, on two GPUs of one process, on either side of the data limit. */
#include <nccl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tests/system/node/cuda/checks.h"

enum {
    RANKS = 2
};

static ncclComm_t communicators[RANKS];
static uint8_t *inputs[RANKS], *outputs[RANKS], *expected;
static cudaEvent_t start, end;

static void print_half(size_t bytes, bool in_place)
{
    const int64_t count = (int64_t)(bytes / sizeof(float));
    uint8_t *const *sent = in_place ? outputs : inputs;
    float time_ms;
    for (int rank = RANKS; rank-- > 0;) {
        OK(cudaSetDevice(rank));
        prepare(sent[rank], count, "f", "Sum", RANKS, rank);
    }
    prepare(expected, count, "f", "Sum", RANKS, -1);
    OK(cudaEventRecord(start, NULL));
    OK(ncclGroupStart());
    for (int rank = 0; rank < RANKS; rank++)
        OK(ncclAllReduce(sent[rank], outputs[rank], (size_t)count, ncclFloat, ncclSum, communicators[rank],
                         NULL));
    OK(ncclGroupEnd());
    OK(cudaEventRecord(end, NULL));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&time_ms, start, end));
    OK(cudaSetDevice(1));
    OK(cudaDeviceSynchronize());
    printf(" %.1f %jd", time_ms * 1000, count_wrong(outputs[1], expected, count, sizeof(float), 0));
}

/* What holds no data stays so when it is copied within the GPU, until something is written over it. */
static void expect_no_data(uint8_t *buffer)
{
    uint8_t value = 1;
    OK(cudaMemcpy(expected, buffer + 5 * GIB, 1, cudaMemcpyDeviceToDevice));
    assert_int_equal(cudaMemcpy(&value, expected, 1, cudaMemcpyDeviceToHost), cudaErrorIllegalAddress);
    assert_int_equal(cudaMemcpy(&value, buffer, 1, cudaMemcpyDeviceToHost), cudaErrorIllegalAddress);
    assert_int_equal(value, 1);
    OK(cudaMemset(buffer, 2, 1));
    assert_int_equal(byte_at(buffer), 2);
}

int print_table(void)
{
    static const size_t sizes[] = {MIB, 8 * GIB, 8 * GIB, MIB};
    struct rusage usage;
    setlinebuf(stdout);
    OK(ncclCommInitAll(communicators, RANKS, NULL));
    for (int rank = RANKS; rank-- > 0;) {
        OK(cudaSetDevice(rank));
        inputs[rank] = on_device(8 * GIB);
        outputs[rank] = on_device(8 * GIB);
    }
    expected = on_device(8 * GIB);
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        printf("%zu", sizes[i]);
        print_half(sizes[i], false);
        print_half(sizes[i], true);
        printf("\n");
        if (sizes[i] > MIB)
            expect_no_data(outputs[1]);
    }
    OK(getrusage(RUSAGE_SELF, &usage));
    assert_in_range(usage.ru_maxrss, 0, 100 * 1024);
    for (int rank = 0; rank < RANKS; rank++)
        OK(ncclCommDestroy(communicators[rank]));
    return 0;
}
