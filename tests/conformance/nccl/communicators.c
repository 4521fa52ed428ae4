/* The ways to make, divide and end a communicator, the order of its work, and what it refuses. */
#include <stdio.h>
#include <string.h>

#include "tests/conformance/nccl/job.h"

/* Each rank of `comms`, by device, gives its number in the job; they must come in this order. */
static void expect_members(struct job *job, const ncclComm_t *comms,
                           int32_t (*member)(int32_t own, int32_t place), int32_t count)
{
    int32_t members[MOST_RANKS][MOST_RANKS];

    must(ncclGroupStart());
    EACH_RANK (rank, job)
        if (comms[rank - job->local])
            must(ncclAllGather(&rank->number, members[rank->number], 1, ncclInt32, comms[rank - job->local],
                               rank->stream));
    EXPECT(ncclGroupEnd() == ncclSuccess);
    job_wait(job);
    EACH_RANK (rank, job) {
        ncclComm_t comm = comms[rank - job->local];
        int ranks, own, device;

        if (!comm)
            continue;
        must(ncclCommCount(comm, &ranks));
        must(ncclCommUserRank(comm, &own));
        must(ncclCommCuDevice(comm, &device));
        EXPECT(ranks == count && members[rank->number][own] == rank->number && device == rank - job->local);
        for (int32_t place = 0; place < count; place++)
            EXPECT(members[rank->number][place] == member(rank->number, place));
    }
}

static void destroy(struct job *job, const ncclComm_t *comms)
{
    for (int32_t device = 0; device < job->local_count; device++)
        must(ncclCommDestroy(comms[device]));
}

static int32_t everyone(int32_t own, int32_t place)
{
    (void)own;
    return place;
}

static int32_t all_but_the_first(int32_t own, int32_t place)
{
    return everyone(own, place) + 1;
}

static int32_t same_parity_backwards(int32_t own, int32_t place)
{
    return own % 2 + 2 - 2 * place;
}

static int32_t same_process(int32_t own, int32_t place)
{
    return own / 2 * 2 + place;
}

static void divide(struct job *job)
{
    ncclComm_t parts[MOST_RANKS] = {0};

    must(ncclGroupStart());
    EACH_RANK (rank, job)
        must(ncclCommSplit(rank->comm, rank->number % 2, -rank->number, &parts[rank - job->local], NULL));
    must(ncclGroupEnd());
    expect_members(job, parts, same_parity_backwards, 2);
    destroy(job, parts);

    must(ncclGroupStart());
    EACH_RANK (rank, job)
        must(ncclCommSplit(rank->comm, rank->number ? 0 : NCCL_SPLIT_NOCOLOR, 0, &parts[rank - job->local],
                           NULL));
    must(ncclGroupEnd());
    EXPECT((parts[0] == NULL) == (job->process == 0));
    expect_members(job, parts, all_but_the_first, 3);
    destroy(job, parts);

    must(ncclGroupStart());
    EACH_RANK (rank, job)
        if (rank->number)
            must(ncclCommShrink(rank->comm, &(int){0}, 1, &parts[rank - job->local], NULL,
                                NCCL_SHRINK_DEFAULT));
    must(ncclGroupEnd());
    expect_members(job, parts, all_but_the_first, 3);
    destroy(job, parts);

    must(ncclCommInitAll(parts, 2, NULL));
    expect_members(job, parts, same_process, 2);
    destroy(job, parts);
}

static ncclResult_t settled_state(ncclComm_t comm)
{
    ncclResult_t state = ncclInProgress;

    while (state == ncclInProgress)
        must(ncclCommGetAsyncError(comm, &state));
    return state;
}

/* One thread makes two ranks with no group, which only works if neither call waits. */
static void do_not_block(struct job *job)
{
    ncclUniqueId id = share_id(job, "second-id");
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclComm_t comms[MOST_RANKS] = {0};

    config.blocking = 0;
    EACH_RANK (rank, job) {
        EXPECT(ncclCommInitRankScalable(&comms[rank - job->local], job->ranks, rank->number, 1, &id,
                                        &config) == ncclInProgress);
        if (rank == job->local)
            EXPECT(ncclSend(&id, 1, ncclChar, 0, comms[0], NULL) == ncclInvalidArgument);
    }
    EACH_RANK (rank, job)
        must(settled_state(comms[rank - job->local]));
    expect_members(job, comms, everyone, 4);
    EACH_RANK (rank, job) {
        EXPECT(ncclCommFinalize(comms[rank - job->local]) == ncclInProgress);
        must(settled_state(comms[rank - job->local]));
    }
    destroy(job, comms);
}

/* A call comes after the graphs that were launched before it, which here cannot have ended yet. */
static void follow_a_graph(struct job *job)
{
    int32_t sums[MOST_RANKS];

    EACH_RANK (rank, job) {
        int32_t *sum = &sums[rank->number];
        cudaGraph_t graph;
        cudaGraphExec_t executable;

        *sum = 1;
        CUDA(cudaStreamBeginCapture(rank->stream, cudaStreamCaptureModeThreadLocal));
        must(ncclAllReduce(sum, sum, 1, ncclInt32, ncclSum, rank->comm, rank->stream));
        CUDA(cudaStreamEndCapture(rank->stream, &graph));
        CUDA(cudaGraphInstantiate(&executable, graph, 0));
        CUDA(cudaGraphLaunch(executable, rank->stream));
        CUDA(cudaGraphLaunch(executable, rank->stream));
        CUDA(cudaGraphExecDestroy(executable));
        CUDA(cudaGraphDestroy(graph));
        must(ncclAllReduce(sum, sum, 1, ncclInt32, ncclProd, rank->comm, rank->stream));
    }
    job_wait(job);
    EACH_RANK (rank, job)
        EXPECT(sums[rank->number] == 16 * 16 * 16 * 16);
}

/* Calls keep their order though their streams differ, and finalizing waits for them all. */
static void keep_order(struct job *job)
{
    enum {
        ROUNDS = 20
    };
    int64_t sums[MOST_RANKS], handed[MOST_RANKS][2], factor = 3;
    void *factors[MOST_RANKS] = {0};

    EACH_RANK (rank, job) {
        const int32_t own = rank->number;
        ncclRedOp_t triple;

        sums[own] = 1;
        must(ncclMemAlloc(&factors[own], sizeof factor));
        must(ncclRedOpCreatePreMulSum(&triple, factors[own], ncclInt64, ncclScalarDevice, rank->comm));
        CUDA(cudaMemcpy(factors[own], &factor, sizeof factor, cudaMemcpyHostToDevice));
        for (int32_t round = 0; round < ROUNDS; round++)
            must(ncclAllReduce(&sums[own], &sums[own], 1, ncclInt64, round ? ncclSum : triple, rank->comm,
                               round % 2 ? rank->stream : NULL));
        /* Two sends on their own meet one group's two receives. */
        if (own % 2 == 0) {
            must(ncclSend(&sums[own], 1, ncclInt64, (own + 3) % 4, rank->comm, NULL));
            must(ncclSend(&factor, 1, ncclInt64, (own + 3) % 4, rank->comm, rank->stream));
            continue;
        }
        must(ncclGroupStart());
        must(ncclRecv(&handed[own][0], 1, ncclInt64, (own + 1) % 4, rank->comm, NULL));
        must(ncclRecv(&handed[own][1], 1, ncclInt64, (own + 1) % 4, rank->comm, rank->stream));
        must(ncclGroupEnd());
    }
    EACH_RANK (rank, job) {
        const int32_t own = rank->number;

        must(ncclCommFinalize(rank->comm));
        EXPECT(sums[own] == INT64_C(3) << 2 * ROUNDS);
        EXPECT(own % 2 == 0 || (handed[own][0] == sums[own] && handed[own][1] == factor));
        must(ncclMemFree(factors[own]));
    }
}

/* For two processes of two GPUs. */
void case_communicators(struct job *job)
{
    EXPECT(job->ranks == 4 && job->local_count == 2);
    job_join(job);

    const ncclComm_t whole[] = {job->local[0].comm, job->local[1].comm};

    expect_members(job, whole, everyone, 4);
    divide(job);
    do_not_block(job);
    follow_a_graph(job);
    keep_order(job);
    job_leave(job);
}

#define REFUSED(call, result, words) EXPECT((call) == (result) && strstr(ncclGetLastError(NULL), words))

/* Each of these hangs, faults or gives wrong numbers on GPUs. */
static void misuse_two_devices(void)
{
    ncclComm_t comms[2];
    cudaStream_t stream;
    void *first, *second;

    must(ncclCommInitAll(comms, 2, NULL));
    CUDA(cudaSetDevice(1));
    must(ncclMemAlloc(&second, 64));
    CUDA(cudaSetDevice(0));
    must(ncclMemAlloc(&first, 64));
    CUDA(cudaStreamCreate(&stream));
    REFUSED(ncclBcast(second, 8, ncclChar, 0, comms[1], stream), ncclInvalidArgument,
            "stream is on device 0");
    REFUSED(ncclSend(first, 8, ncclChar, 0, comms[1], NULL), ncclInvalidArgument, "buffer is on device 0");
    REFUSED(ncclAllGather(second, second, 8, ncclChar, comms[1], NULL), ncclInvalidArgument,
            "starts 8 bytes");
    REFUSED(ncclAllReduce(first, (char *)first + 7, 8, ncclChar, ncclSum, comms[0], NULL),
            ncclInvalidArgument, "overlap");
    must(ncclBcast(first, 8, ncclChar, 0, comms[0], stream));
    REFUSED(ncclBcast(second, 8, ncclChar, 0, comms[1], NULL), ncclInvalidUsage,
            "rank 0 and then for rank 1");
    must(ncclCommAbort(comms[0]));
    must(ncclCommAbort(comms[1]));
    CUDA(cudaStreamDestroy(stream));
    must(ncclMemFree(first));
    must(ncclMemFree(second));
}

/* For one rank. */
void case_misuse(struct job *job)
{
    ncclUniqueId id = {0};
    ncclComm_t comm;
    ncclRedOp_t op;
    float one = 1, result = 0;
    void *device;

    REFUSED(ncclCommInitRank(&comm, 1, id, 0), ncclInvalidArgument, "ncclGetUniqueId");
    must(ncclGetUniqueId(&id));
    REFUSED(ncclCommInitRank(&comm, 2, id, 2), ncclInvalidArgument, "rank 2");
    REFUSED(ncclCommInitRankConfig(&comm, 1, id, 0, &(ncclConfig_t){0}), ncclInvalidArgument, "INITIALIZER");
    REFUSED(ncclCommInitAll(&comm, 1, &(int){99}), ncclInvalidArgument, "device 99");
    REFUSED(ncclCommInitAll((ncclComm_t[2]){0}, 2, (int[]){0, 0}), ncclInvalidUsage, "GPU");
    REFUSED(ncclGroupEnd(), ncclInvalidUsage, "no group");
    must(ncclGroupStart());
    REFUSED(ncclGroupSimulateEnd(NULL), ncclInvalidUsage, "ncclGroupSimulateEnd is not supported");
    misuse_two_devices();

    job_join(job);
    comm = job->local[0].comm;
    must(ncclMemAlloc(&device, 4096));
    must(ncclRedOpCreatePreMulSum(&op, &one, ncclFloat, ncclScalarHostImmediate, comm));
    REFUSED(ncclAllReduce(&one, &result, 1, ncclInt32, op, comm, NULL), ncclInvalidArgument, "ncclFloat32");
    must(ncclRedOpDestroy(op, comm));
    REFUSED(ncclAllReduce(&one, &result, 1, ncclFloat, op, comm, NULL), ncclInvalidArgument,
            "not a reduction");
    REFUSED(ncclAllGather(&one, &result, 1, ncclNumTypes, comm, NULL), ncclInvalidArgument, "data type");
    REFUSED(ncclAllGather(NULL, &result, 1, ncclFloat, comm, NULL), ncclInvalidArgument,
            "send buffer is NULL");
    REFUSED(ncclBcast(device, 1025, ncclFloat, 0, comm, NULL), ncclInvalidArgument, "past the end");
    REFUSED(ncclBcast(device, SIZE_MAX, ncclFloat, 0, comm, NULL), ncclInvalidArgument, "1 TiB");

    /* One bad call undoes its group. */
    must(ncclGroupStart());
    must(ncclAllReduce(&one, &result, 1, ncclFloat, ncclSum, comm, job->local[0].stream));
    REFUSED(ncclSend(&one, 1, ncclFloat, -1, comm, NULL), ncclInvalidArgument, "rank -1");
    EXPECT(ncclGroupEnd() == ncclInvalidArgument);
    job_wait(job);
    EXPECT(result == 0);
    must(ncclAllReduce(&one, &result, 1, ncclFloat, ncclSum, comm, job->local[0].stream));
    job_leave(job);
    EXPECT(result == 1);
    REFUSED(ncclBcast(device, 1, ncclFloat, 0, comm, NULL), ncclInvalidArgument, "destroyed");
    must(ncclMemFree(device));
}
