/* Calls whose time, counters or failure the test that runs them judges. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/conformance/nccl/job.h"

static double now_us(void)
{
    struct timespec now;

    EXPECT(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Each byte of `buffers`, by device, becomes the count of ranks. */
static void add_ones(struct job *job, void **buffers, size_t bytes)
{
    EACH_RANK (rank, job) {
        must(ncclMemAlloc(&buffers[rank - job->local], bytes));
        CUDA(cudaMemset(buffers[rank - job->local], 1, bytes));
        CUDA(cudaDeviceSynchronize());
    }
    must(ncclGroupStart());
    EACH_RANK (rank, job)
        must(ncclAllReduce(buffers[rank - job->local], buffers[rank - job->local], bytes, ncclUint8, ncclSum,
                           rank->comm, rank->stream));
    must(ncclGroupEnd());
}

/* BYTES [killed]: one all-reduce, before which the last rank may die. */
void case_timed(struct job *job)
{
    void *buffers[MOST_RANKS] = {0};

    job_join(job);
    if (job->arguments[1] && job->local[0].number == job->ranks - 1)
        EXPECT(raise(SIGKILL) == 0);

    const double start_us = now_us();

    add_ones(job, buffers, strtoull(job->arguments[0], NULL, 10));
    job_wait(job);
    printf("time_us %.3f\n", now_us() - start_us);
    job_leave(job);
}

/* The last rank dies and leaves a child behind, as a data loader does. The others go on without it. */
void case_survive(struct job *job)
{
    struct rank *rank = job->local;
    ncclComm_t broken;
    ncclResult_t state;
    int last = job->ranks - 1, sum = 0;

    job_join(job);
    if (rank->number == last) {
        if (fork() > 0)
            EXPECT(raise(SIGKILL) == 0);
        await_file("aborted");
        _exit(EXIT_SUCCESS);
    }
    broken = rank->comm;
    must(ncclAllReduce(&last, &sum, 1, ncclInt, ncclSum, broken, rank->stream));
    EXPECT(cudaStreamSynchronize(rank->stream) != cudaSuccess && sum == 0);
    must(ncclCommGetAsyncError(broken, &state));
    EXPECT(state == ncclRemoteError && ncclBcast(&sum, 1, ncclInt, 0, broken, NULL) == ncclRemoteError);
    must(ncclCommShrink(broken, &last, 1, &rank->comm, NULL, NCCL_SHRINK_ABORT));
    must(ncclCommDestroy(broken));
    must(ncclAllReduce(&last, &sum, 1, ncclInt, ncclSum, rank->comm, rank->stream));
    job_wait(job);
    EXPECT(sum == last * last && (rank->number > 0 || link("id", "aborted") == 0));
    job_leave(job);
}

/* Checks one all-reduce after another, until one stalls or fails. */
void case_watch(struct job *job)
{
    enum {
        STALL_US = 100000
    };
    const struct rank *rank = job->local;
    double took_us = 0;

    job_join(job);
    printf("joined\n");
    for (int64_t round = 1, sum; took_us < STALL_US; round++) {
        const double start_us = now_us();
        ncclResult_t state;

        must(ncclAllReduce(&round, &sum, 1, ncclInt64, ncclSum, rank->comm, rank->stream));
        (void)cudaStreamSynchronize(rank->stream);
        took_us = now_us() - start_us;
        must(ncclCommGetAsyncError(rank->comm, &state));
        if (state != ncclSuccess || took_us >= STALL_US)
            printf("time_us %.3f\n", took_us);
        job_wait(job);
        EXPECT(sum == round * job->ranks);
    }
    job_leave(job);
}

/* What is too large to move cannot be read back, nor can what is made from it. */
void case_large(struct job *job)
{
    struct rank *rank = job->local;
    void *small[MOST_RANKS] = {0}, *large[MOST_RANKS] = {0};
    uint8_t byte = 0;

    job_join(job);
    add_ones(job, large, (size_t)8 << 30);
    add_ones(job, small, 1024);
    job_wait(job);
    CUDA(cudaMemcpy(&byte, small[0], 1, cudaMemcpyDeviceToHost));
    EXPECT(byte == job->ranks && cudaMemcpy(&byte, large[0], 1, cudaMemcpyDeviceToHost) != cudaSuccess);
    must(ncclBroadcast(large[0], small[0], 1, ncclUint8, 0, rank->comm, rank->stream));
    job_wait(job);
    EXPECT(cudaMemcpy(&byte, small[0], 1, cudaMemcpyDeviceToHost) != cudaSuccess);
    must(ncclBroadcast(large[0], &byte, 1, ncclUint8, 0, rank->comm, rank->stream));
    job_wait(job);
}

/* WHAT: the last rank differs from the others in that. */
void case_mismatch(struct job *job)
{
    const struct rank *rank = job->local;
    const char *what = rank->number == job->ranks - 1 ? job->arguments[0] : "";
    const size_t count = strcmp(what, "count") == 0 || strcmp(what, "message") == 0 ? 24 : 16;
    const ncclDataType_t type = strcmp(what, "type") == 0 ? ncclInt32 : ncclFloat32;
    const ncclRedOp_t op = strcmp(what, "reduction") == 0 ? ncclMax : ncclSum;
    float numbers[24] = {0};

    job_join(job);
    if (strcmp(what, "message") == 0)
        must(ncclRecv(numbers, count, type, 0, rank->comm, rank->stream));
    else if (strcmp(job->arguments[0], "message") == 0)
        must(ncclSend(numbers, count, type, job->ranks - 1, rank->comm, rank->stream));
    else if (strcmp(job->arguments[0], "deadlock") == 0)
        must(ncclRecv(numbers, count, type, (rank->number + 1) % job->ranks, rank->comm, rank->stream));
    else if (strcmp(what, "collective") == 0)
        must(ncclAllReduce(numbers, numbers, count, type, op, rank->comm, rank->stream));
    else
        must(ncclReduce(numbers, numbers, count, type, op, strcmp(what, "root") == 0, rank->comm,
                        rank->stream));
    job_wait(job);
}

/* Rank 0 gives up on calls that rank 1 has not made, and on a communicator that nobody else joins. */
void case_abort(struct job *job)
{
    const struct rank *rank = job->local;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclUniqueId id;
    ncclComm_t lonely;
    float number = 1;

    job_join(job);
    if (rank->number > 0)
        await_file("aborted");
    must(ncclAllReduce(&number, &number, 1, ncclFloat, ncclSum, rank->comm, rank->stream));
    if (rank->number > 0) {
        job_wait(job);
        return;
    }
    must(ncclAllReduce(&number, &number, 1, ncclFloat, ncclSum, rank->comm, NULL));
    must(ncclGetUniqueId(&id));
    config.blocking = 0;
    EXPECT(ncclCommInitRankConfig(&lonely, 2, id, 0, &config) == ncclInProgress);
    EXPECT(cudaStreamQuery(rank->stream) == cudaErrorNotReady);
    must(ncclCommAbort(lonely));
    must(ncclCommAbort(rank->comm));
    CUDA(cudaDeviceSynchronize());
    EXPECT(number == 1 && link("id", "aborted") == 0);
}
