/* One host's GPUs, size by size. As in nccl-tests, a time is the mean over the hosts of their time for a
 * call. */
#include "emulator/inside/tools/all_reduce/all_reduce.h"

#include <cuda_runtime.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "emulator/inside/dropin/gpu/gpu.h"
#include "fabric-model/base/text.h"
#include "fabric-model/base/units.h"
#include "fabric-model/hardware/hardware.h"

enum {
    /* The inputs are whole numbers below this prime, so their sums are exact in any order. */
    PERIOD = 61,
};

struct rank {
    ncclComm_t communicator;
    cudaStream_t stream;
    float *input, *output;
};

struct host {
    const struct settings *settings;
    int32_t gpus, first_rank, all_ranks;
    float *staged; /* on the host, for the largest size that is checked */
    struct rank ranks[MAX_GPUS_PER_NODE];
};

struct totals {
    double bus_gbs, columns, wrong;
    uint64_t checked_bytes; /* the largest size that was checked */
};

static void check_cuda(cudaError_t result)
{
    if (result != cudaSuccess)
        fail(ERROR_FAILED, "CUDA: %s", cudaGetErrorString(result));
}

static void join(struct host *host, uint32_t place, ncclUniqueId id)
{
    const struct settings *settings = host->settings;
    check_cuda(cudaGetDeviceCount(&host->gpus));
    if (settings->gpus > (uint64_t)host->gpus)
        fail(ERROR_INPUT, "-g asks for %" PRIu64 " GPUs, and there are %" PRId32, settings->gpus, host->gpus);
    if (settings->gpus)
        host->gpus = (int32_t)settings->gpus;
    host->first_rank = (int32_t)place * host->gpus;
    host->all_ranks = (int32_t)MAX(settings->host_count, 1) * host->gpus;
    host->staged = malloc(MAX(MIN(settings->most_bytes, gpu_data_limit_bytes()), 1));
    if (!host->staged)
        fail(ERROR_MACHINE, "out of memory");
    check_nccl(ncclGroupStart());
    for (int32_t gpu = 0; gpu < host->gpus; gpu++) {
        struct rank *rank = &host->ranks[gpu];
        check_cuda(cudaSetDevice(gpu));
        check_cuda(cudaStreamCreate(&rank->stream));
        check_cuda(cudaMalloc((void **)&rank->input, settings->most_bytes));
        check_cuda(cudaMalloc((void **)&rank->output, settings->most_bytes));
        check_nccl(ncclCommInitRank(&rank->communicator, host->all_ranks, id, host->first_rank + gpu));
    }
    check_nccl(ncclGroupEnd());
}

static void synchronize(const struct host *host)
{
    for (const struct rank *rank = host->ranks; rank < host->ranks + host->gpus; rank++) {
        const cudaError_t waited = cudaStreamSynchronize(rank->stream);
        ncclResult_t state = ncclSuccess;
        check_nccl(ncclCommGetAsyncError(rank->communicator, &state));
        check_nccl(state);
        check_cuda(waited);
    }
}

static void all_reduce(const struct host *host, size_t count, bool in_place, uint64_t calls)
{
    for (uint64_t call = 0; call < calls; call++) {
        check_nccl(ncclGroupStart());
        for (const struct rank *rank = host->ranks; rank < host->ranks + host->gpus; rank++)
            check_nccl(ncclAllReduce(in_place ? rank->output : rank->input, rank->output, count, ncclFloat,
                                     ncclSum, rank->communicator, rank->stream));
        check_nccl(ncclGroupEnd());
    }
    synchronize(host);
}

/* Also a barrier. Pinned memory holds data whatever the data limit is. */
static double sum_over_hosts(const struct host *host, double own)
{
    double *values = NULL;
    check_cuda(cudaMallocHost((void **)&values, sizeof(double[MAX_GPUS_PER_NODE])));
    for (int32_t gpu = 0; gpu < host->gpus; gpu++)
        values[gpu] = gpu == 0 ? own : 0;
    check_nccl(ncclGroupStart());
    for (int32_t gpu = 0; gpu < host->gpus; gpu++)
        check_nccl(ncclAllReduce(&values[gpu], &values[gpu], 1, ncclDouble, ncclSum,
                                 host->ranks[gpu].communicator, host->ranks[gpu].stream));
    check_nccl(ncclGroupEnd());
    synchronize(host);
    const double sum = values[0];
    check_cuda(cudaFreeHost(values));
    return sum;
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_call_us(const struct host *host, size_t count, bool in_place)
{
    const struct settings *settings = host->settings;
    all_reduce(host, count, in_place, settings->warm_ups);
    (void)sum_over_hosts(host, 0);
    const double start_us = now_us();
    all_reduce(host, count, in_place, settings->iterations);
    const double own_us = (now_us() - start_us) / (double)settings->iterations;
    return sum_over_hosts(host, own_us) * host->gpus / host->all_ranks;
}

static float input_of(int32_t rank, size_t element)
{
    return (float)(((size_t)rank + 1) * (element % PERIOD + 1) % PERIOD);
}

/* Over all the ranks. */
static double count_wrong(const struct host *host, size_t count, bool in_place)
{
    const size_t bytes = count * sizeof(float);
    for (int32_t gpu = 0; gpu < host->gpus; gpu++) {
        const struct rank *rank = &host->ranks[gpu];
        for (size_t i = 0; i < count; i++)
            host->staged[i] = i < PERIOD ? input_of(host->first_rank + gpu, i) : host->staged[i - PERIOD];
        if (!in_place)
            check_cuda(cudaMemset(rank->output, UINT8_MAX, bytes));
        check_cuda(
            cudaMemcpy(in_place ? rank->output : rank->input, host->staged, bytes, cudaMemcpyHostToDevice));
    }
    all_reduce(host, count, in_place, 1);

    float sums[PERIOD] = {0};
    for (int32_t rank = 0; rank < host->all_ranks; rank++)
        for (size_t i = 0; i < PERIOD; i++)
            sums[i] += input_of(rank, i);
    uint64_t wrong = 0;
    for (int32_t gpu = 0; gpu < host->gpus; gpu++) {
        check_cuda(cudaMemcpy(host->staged, host->ranks[gpu].output, bytes, cudaMemcpyDeviceToHost));
        for (size_t i = 0; i < count; i++)
            wrong += host->staged[i] != sums[i % PERIOD];
    }
    return sum_over_hosts(host, (double)wrong);
}

/* A row is written whole, so that no warning falls inside it. */
static void measure_size(const struct host *host, size_t count, struct totals *totals)
{
    const size_t bytes = count * sizeof(float);
    const bool is_checked = bytes <= gpu_data_limit_bytes();
    struct text row = {0};
    text_print(&row, "%12zu  %12zu  %8s  %6s  %6d", bytes, count, "float", "sum", -1);
    for (uint32_t in_place = 0; in_place < 2; in_place++) {
        const double time_us = time_call_us(host, count, in_place);
        const double algorithm_gbs = (double)bytes / time_us / 1e3;
        const double bus_gbs = algorithm_gbs * 2 * (host->all_ranks - 1) / host->all_ranks;
        const double wrong = is_checked ? count_wrong(host, count, in_place) : 0;
        text_print(&row, "  %9.2f  %6.2f  %6.2f", time_us, algorithm_gbs, bus_gbs);
        if (is_checked)
            text_print(&row, "  %6.0f", wrong);
        else
            text_print(&row, "  %6s", "N/A");
        totals->bus_gbs += bus_gbs;
        totals->columns++;
        totals->wrong += wrong;
    }
    if (is_checked)
        totals->checked_bytes = bytes;
    if (host->first_rank == 0 && (puts(text_string(&row)) < 0 || fflush(stdout) != 0))
        fail(ERROR_FAILED, "cannot write the table");
    text_free(&row);
}

static void print_heading(const struct host *host)
{
    const struct settings *settings = host->settings;
    cudaDeviceProp device;
    check_cuda(cudaGetDeviceProperties(&device, 0));
    printf("# " PROGRAM " on %" PRId32 " emulated GPUs [%s]. The times are modelled, not measured.\n",
           host->all_ranks, device.name);
    if (settings->host_count > 0)
        printf("# Hosts:");
    for (uint32_t i = 0; i < settings->host_count; i++)
        printf(" %s%s", settings->hosts[i], i + 1 < settings->host_count ? "" : "\n");
    printf("#\n#%63s%35s\n", "out-of-place", "in-place");
    printf("#%11s  %12s  %8s  %6s  %6s", "size", "count", "type", "redop", "root");
    for (uint32_t i = 0; i < 2; i++)
        printf("  %9s  %6s  %6s  %6s", "time", "algbw", "busbw", "#wrong");
    printf("\n#%11s  %12s%26s", "(B)", "(elements)", "");
    for (uint32_t i = 0; i < 2; i++)
        printf("  %9s  %6s  %6s%s", "(us)", "(GB/s)", "(GB/s)", i ? "\n" : "        ");
    (void)fflush(stdout);
}

static void print_ending(const struct totals *totals)
{
    if (totals->checked_bytes)
        printf("# Out of bounds values : %.0f %s, in sizes up to %s\n", totals->wrong,
               totals->wrong > 0 ? "FAILED" : "OK", units_size(totals->checked_bytes).text);
    else
        printf("# Out of bounds values : N/A, since no size was checked\n");
    printf("# Avg bus bandwidth    : %.4f\n", totals->bus_gbs / totals->columns);
}

int sweep(const struct settings *settings, uint32_t place, ncclUniqueId id)
{
    struct host host = {.settings = settings};
    struct totals totals = {0};
    join(&host, place, id);
    if (place == 0)
        print_heading(&host);
    for (uint64_t bytes = settings->least_bytes; bytes <= settings->most_bytes; bytes *= settings->factor)
        measure_size(&host, bytes / sizeof(float), &totals);
    if (place == 0)
        print_ending(&totals);
    for (int32_t gpu = 0; gpu < host.gpus; gpu++)
        check_nccl(ncclCommDestroy(host.ranks[gpu].communicator));
    free(host.staged);
    /* Only the first host fails, since a failure ends the others. */
    return place == 0 && totals.wrong > 0 ? ERROR_FAILED : EXIT_SUCCESS;
}
