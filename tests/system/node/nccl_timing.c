/*
 * Usage: mpirun nccl-timing GPUS_A_NODE BYTES... Times all-reduces as nccl-tests does, with this machine's
 * delays put where they would show: each rank computes, sleeps and meets the others inside the timed loop.
 * For each size, rank 0 prints the slowest rank's microseconds for a call, by the clock and by events.
 *
 * With the size 0, it prints the real and the seen seconds of a sleep to a deadline one second away.
 */
#include <cuda_runtime.h>
#include <mpi.h>
#include <nccl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    CALLS = 6,
    COMPUTE_US = 15000,
    SLEEP_US = 30000,
};

#define MUST(call) must((int)(call), #call)

static void must(int status, const char *call)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s gave %d\n", call, status);
    exit(1);
}

static double microseconds(struct timespec time)
{
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static double now_us(clockid_t clock)
{
    struct timespec time;

    MUST(clock_gettime(clock, &time));
    return microseconds(time);
}

static double kernel_us(void)
{
    struct timespec time;

    MUST(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time));
    return microseconds(time);
}

static void delay(int turn)
{
    const double since_us = now_us(CLOCK_THREAD_CPUTIME_ID);

    if (turn % 3 == 0)
        usleep(SLEEP_US);
    while (turn % 3 == 1 && now_us(CLOCK_THREAD_CPUTIME_ID) - since_us < COMPUTE_US)
        continue;
}

static void time_calls(ncclComm_t comm, cudaStream_t stream, int rank, size_t bytes)
{
    cudaEvent_t start;
    cudaEvent_t end;
    void *buffer;
    float events_ms;

    MUST(cudaMalloc(&buffer, bytes));
    MUST(cudaEventCreate(&start));
    MUST(cudaEventCreate(&end));
    MPI_Barrier(MPI_COMM_WORLD);

    const double since_us = now_us(CLOCK_MONOTONIC);

    MUST(cudaEventRecord(start, stream));
    for (int call = 0; call < CALLS; call++) {
        delay(rank + call);
        MUST(ncclAllReduce(buffer, buffer, bytes, ncclInt8, ncclSum, comm, stream));
        while (call % 2 && cudaStreamQuery(stream) == cudaErrorNotReady)
            (void)now_us(CLOCK_MONOTONIC);
        if (call == 1)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    MUST(cudaEventRecord(end, stream));
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaEventElapsedTime(&events_ms, start, end));

    double times_us[] = {(now_us(CLOCK_MONOTONIC) - since_us) / CALLS, (double)events_ms * 1e3 / CALLS};

    MPI_Allreduce(MPI_IN_PLACE, times_us, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%zu %.3f %.3f\n", bytes, times_us[0], times_us[1]);
    MUST(cudaFree(buffer));
}

static void time_sleep(int rank)
{
    const double since_us = kernel_us();
    struct timespec until;

    MUST(clock_gettime(CLOCK_MONOTONIC, &until));

    const double seen_since_us = microseconds(until);

    until.tv_sec++;
    MUST(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
    if (rank == 0)
        printf("0 %.3f %.3f\n", (kernel_us() - since_us) / 1e6,
               (now_us(CLOCK_MONOTONIC) - seen_since_us) / 1e6);
}

int main(int count, char **words)
{
    ncclUniqueId id;
    ncclComm_t comm;
    cudaStream_t stream;
    int rank;
    int ranks;

    MPI_Init(&count, &words);
    MUST(count < 3);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MUST(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    MUST(cudaSetDevice(rank % (int)strtol(words[1], NULL, 10)));
    MUST(cudaStreamCreate(&stream));
    MUST(ncclCommInitRank(&comm, ranks, id, rank));
    for (int i = 2; i < count; i++) {
        const size_t bytes = strtoull(words[i], NULL, 10);

        if (bytes > 0)
            time_calls(comm, stream, rank, bytes);
        else
            time_sleep(rank);
    }
    MPI_Finalize(); /* its messages must pass while there is a communicator */
    MUST(ncclCommDestroy(comm));
    return 0;
}
