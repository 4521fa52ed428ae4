/* Every collective with every type and reduction, in place and not, on device and on host memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/nccl/numbers.h"

enum call {
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    ALL_GATHER,
    BROADCAST,
    GATHER,
    SCATTER,
    ALLTOALL,
    SHIFT,
    CALLS
};
enum {
    UNTOUCHED = 0x5a
};

struct trial {
    enum call call;
    struct numbers numbers;
    size_t count; /* of one block */
    int32_t root;
    bool in_place, on_host;
};

/* One allocation holds both buffers, with a block to spare after them. */
struct layout {
    size_t send_at, send_count, receive_at, receive_count, count;
};

static struct layout lay_out(const struct trial *trial, int32_t rank)
{
    const enum call call = trial->call;
    const size_t all = trial->count * (size_t)trial->numbers.ranks, own = trial->count * (size_t)rank;
    const bool splits = call == REDUCE_SCATTER || call == SCATTER,
               joins = call == ALL_GATHER || call == GATHER;
    const bool receives = rank == trial->root || (call != REDUCE && call != GATHER);

    return (struct layout){
        .send_at = trial->in_place && joins ? own : 0,
        .send_count = splits || call == ALLTOALL ? all : trial->count,
        .receive_at = !trial->in_place ? all : own * splits,
        .receive_count = receives * (joins || call == ALLTOALL ? all : trial->count),
        .count = 2 * all + trial->count,
    };
}

static ncclResult_t call(const struct trial *trial, const struct rank *rank, uint8_t *memory, ncclRedOp_t op)
{
    const struct layout layout = lay_out(trial, rank->number);
    const ncclDataType_t type = trial->numbers.type;
    const void *send = memory + layout.send_at * number_bytes(type);
    void *receive = layout.receive_count ? memory + layout.receive_at * number_bytes(type) : NULL;
    const int32_t ranks = trial->numbers.ranks;

    switch (trial->call) {
    case ALL_REDUCE:
        return ncclAllReduce(send, receive, trial->count, type, op, rank->comm, rank->stream);
    case REDUCE:
        return ncclReduce(send, receive, trial->count, type, op, trial->root, rank->comm, rank->stream);
    case REDUCE_SCATTER:
        return ncclReduceScatter(send, receive, trial->count, type, op, rank->comm, rank->stream);
    case ALL_GATHER:
        return ncclAllGather(send, receive, trial->count, type, rank->comm, rank->stream);
    case BROADCAST:
        if (trial->in_place)
            return ncclBcast(receive, trial->count, type, trial->root, rank->comm, rank->stream);
        return ncclBroadcast(send, receive, trial->count, type, trial->root, rank->comm, rank->stream);
    case GATHER:
        return ncclGather(send, receive, trial->count, type, trial->root, rank->comm, rank->stream);
    case SCATTER:
        return ncclScatter(send, receive, trial->count, type, trial->root, rank->comm, rank->stream);
    case ALLTOALL:
        return ncclAlltoAll(send, receive, trial->count, type, rank->comm, rank->stream);
    default:
        must(ncclSend(send, trial->count, type, (rank->number + trial->root) % ranks, rank->comm,
                      rank->stream));
        return ncclRecv(receive, trial->count, type, (rank->number + ranks - trial->root) % ranks, rank->comm,
                        rank->stream);
    }
}

static bool is_right(const struct trial *trial, int32_t rank, size_t index, uint64_t bits)
{
    const struct numbers *numbers = &trial->numbers;
    const size_t own = trial->count * (size_t)rank, within = index % trial->count;
    const int32_t block = (int32_t)(index / trial->count);

    switch (trial->call) {
    case ALL_REDUCE:
    case REDUCE:
        return number_is_reduction(numbers, index, bits);
    case REDUCE_SCATTER:
        return number_is_reduction(numbers, own + index, bits);
    case ALL_GATHER:
    case GATHER:
        return bits == number_input(numbers, block, within);
    case BROADCAST:
        return bits == number_input(numbers, trial->root, index);
    case SCATTER:
        return bits == number_input(numbers, trial->root, own + index);
    case ALLTOALL:
        return bits == number_input(numbers, block, own + within);
    default:
        return bits == number_input(numbers, (rank + numbers->ranks - trial->root) % numbers->ranks, index);
    }
}

static uint64_t bits_before(const struct trial *trial, const struct layout *layout, int32_t rank,
                            size_t index)
{
    uint64_t bits = 0;

    if (index - layout->send_at < layout->send_count)
        return number_input(&trial->numbers, rank, index - layout->send_at);
    memset(&bits, UNTOUCHED, number_bytes(trial->numbers.type));
    return bits;
}

static uint8_t *prepare(const struct trial *trial, int32_t rank)
{
    const struct layout layout = lay_out(trial, rank);
    const size_t bytes = number_bytes(trial->numbers.type);
    uint8_t *host = malloc(layout.count * bytes);
    void *device;

    EXPECT(host);
    for (size_t i = 0; i < layout.count; i++)
        memcpy(host + i * bytes, &(uint64_t){bits_before(trial, &layout, rank, i)}, bytes);
    if (trial->on_host)
        return host;
    must(ncclMemAlloc(&device, layout.count * bytes));
    CUDA(cudaMemcpy(device, host, layout.count * bytes, cudaMemcpyHostToDevice));
    free(host);
    return device;
}

/* All but the output must be as it was. */
static void check(const struct trial *trial, int32_t rank, uint8_t *memory)
{
    const struct layout layout = lay_out(trial, rank);
    const size_t bytes = number_bytes(trial->numbers.type);
    uint8_t *host = trial->on_host ? memory : malloc(layout.count * bytes);

    EXPECT(host);
    if (!trial->on_host) {
        CUDA(cudaMemcpy(host, memory, layout.count * bytes, cudaMemcpyDeviceToHost));
        must(ncclMemFree(memory));
    }
    for (size_t i = 0; i < layout.count; i++) {
        uint64_t bits = 0;

        memcpy(&bits, host + i * bytes, bytes);
        if (i - layout.receive_at < layout.receive_count ? !is_right(trial, rank, i - layout.receive_at, bits)
                                                         : bits != bits_before(trial, &layout, rank, i))
            fail("call %d, type %d, op %d, count %zu, in place %d: rank %d has %#lx at %zu", trial->call,
                 trial->numbers.type, trial->numbers.op, trial->count, trial->in_place, rank, bits, i);
    }
    free(host);
}

static void run(struct job *job, const struct trial *trial)
{
    uint8_t *memory[MOST_RANKS] = {0};

    EACH_RANK (rank, job)
        memory[rank->number] = prepare(trial, rank->number);
    must(ncclGroupStart());
    EACH_RANK (rank, job) {
        ncclRedOp_t op = trial->numbers.op;
        uint64_t factor = number_factor(&trial->numbers, rank->number);

        if (trial->numbers.op == PREMULTIPLIED_SUM)
            must(ncclRedOpCreatePreMulSum(&op, &factor, trial->numbers.type, ncclScalarHostImmediate,
                                          rank->comm));
        must(call(trial, rank, memory[rank->number], op));
        if (trial->numbers.op == PREMULTIPLIED_SUM)
            must(ncclRedOpDestroy(op, rank->comm));
    }
    must(ncclGroupEnd());
    job_wait(job);
    EACH_RANK (rank, job)
        check(trial, rank->number, memory[rank->number]);
}

void case_sums(struct job *job)
{
    /* Fewer than the ranks, and counts that they do not divide. */
    static const size_t counts[] = {1, 37, 101, 256, 1031};
    uint64_t done = 0;

    job_join(job);
    for (enum call kind = 0; kind < CALLS; kind++) {
        const uint32_t ops = kind <= REDUCE_SCATTER ? PREMULTIPLIED_SUM + 1 : 1;

        for (uint32_t i = 0; i < ncclNumTypes * ops * 2; i++, done++)
            run(job, &(struct trial){
                         .call = kind,
                         .numbers = {i / 2 % ncclNumTypes, i / 2 / ncclNumTypes, job->ranks, done},
                         .count = counts[done % 5],
                         .root = (int32_t)(done / 2 % (uint64_t)job->ranks),
                         .in_place = i % 2 && kind < ALLTOALL,
                         .on_host = done % 7 < 2,
                     });
    }
    /* Each rank reduces a slice of these. */
    run(job, &(struct trial){REDUCE, {ncclInt32, ncclAvg, job->ranks, 0}, 40001, 1, true, false});
    run(job,
        &(struct trial){ALL_REDUCE, {ncclHalf, PREMULTIPLIED_SUM, job->ranks, 0}, 40001, 0, false, false});
    /* Host memory moves at any size. */
    run(job, &(struct trial){ALL_REDUCE, {ncclUint64, ncclSum, job->ranks, 0}, 300001, 0, true, true});
    printf("%lu calls were right\n", done + 3);
    job_leave(job);
}
