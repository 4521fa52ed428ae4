/*
 * The shared memory is a sparse file that is read and written, never mapped. Its first half has a region for
 * a reduction's result and two for each rank's input. The inputs alternate: once the ranks have all made one
 * call, none is still reading the call before. The second half has a stream of messages for each pair of
 * ranks, whose reader frees what it has read.
 */
#include "emulator/inside/dropin/nccl/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "emulator/inside/dropin/gpu/gpu.h"

enum {
    /* What is reduced at a time, and the unit in which memory is freed. */
    CHUNK_BYTES = 16 << 10,
    /* If all the inputs come to less, reducing them whole is quicker than waiting for the others' slices. */
    WHOLE_REDUCTION_BYTES = 64 << 10,
    /* A larger input's memory is freed once it has been read. */
    KEPT_INPUT_BYTES = 8 << 20,
    /* The mark of a rank whose input is missing, or too large to move. */
    MARK_NO_DATA = 1,
};

#define HALF_BYTES (NCCL_MOST_SHARED_BYTES / 2)
#define RESULT_AT 0

static uint64_t share_of_half(uint64_t shares)
{
    return HALF_BYTES / shares / CHUNK_BYTES * CHUNK_BYTES;
}

static uint64_t input_at(ncclComm_t comm, uint32_t rank, uint64_t collective)
{
    return (1 + 2 * (uint64_t)rank + collective % 2) * share_of_half(1 + 2 * (uint64_t)comm->join.ranks);
}

static uint64_t stream_bytes(ncclComm_t comm)
{
    return share_of_half((uint64_t)comm->join.ranks * comm->join.ranks);
}

static uint64_t stream_at(ncclComm_t comm, uint32_t from, uint32_t to)
{
    return HALF_BYTES + ((uint64_t)from * comm->join.ranks + to) * stream_bytes(comm);
}

enum direction {
    GET,
    PUT
};

static ncclResult_t move(ncclComm_t comm, enum direction direction, uint64_t at, void *address, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        uint8_t *next = (uint8_t *)address + done;
        const off_t offset = (off_t)(at + done);
        const ssize_t count = direction == PUT ? pwrite(comm->shared, next, bytes - done, offset)
                                               : pread(comm->shared, next, bytes - done, offset);

        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return comm_fail(comm, debug_fail(ncclSystemError, "rank %u cannot %s %zu bytes at %p: %s",
                                              comm->join.rank, direction == PUT ? "send" : "receive", bytes,
                                              address, strerror(errno)));
    }
    return ncclSuccess;
}

static void free_shared(ncclComm_t comm, uint64_t at, uint64_t bytes)
{
    if (bytes > 0)
        (void)fallocate(comm->shared, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)at, (off_t)bytes);
}

static bool is_on_host(struct buffer buffer)
{
    return buffer.bytes > 0 && gpu_memory_place(buffer.address, buffer.bytes) == GPU_PLACE_HOST;
}

static void say_only_timed(ncclComm_t comm)
{
    static atomic_flag was_said = ATOMIC_FLAG_INIT;

    if (comm->join.rank == 0 && !atomic_flag_test_and_set(&was_said))
        debug_notice("calls of more than %" PRIu64
                     " bytes are only timed: their data is not moved or checked, and "
                     "reading it back is an error. " GPU_DATA_LIMIT_VARIABLE " sets the size.",
                     gpu_data_limit_bytes());
}

static ncclResult_t leave_without_data(ncclComm_t comm, struct buffer output)
{
    if (is_on_host(output))
        return comm_fail(comm,
                         debug_fail(ncclInvalidUsage,
                                    "rank %u receives into host memory what holds no data, because a call on "
                                    "device memory was only timed; raise " GPU_DATA_LIMIT_VARIABLE,
                                    comm->join.rank));
    gpu_memory_discard(output.address, output.bytes);
    return ncclSuccess;
}

static void say_copy_is_untimed(ncclComm_t comm, uint64_t bytes)
{
    static atomic_flag was_said = ATOMIC_FLAG_INIT;

    if (comm->join.ranks == 1 && bytes > 0 && !atomic_flag_test_and_set(&was_said))
        debug_notice("a communicator of one rank copies in no time here, so its bandwidth means nothing");
}

/* The same size again gets the same choice. */
static void say_choice(ncclComm_t comm, enum nccl_collective kind, uint64_t bytes,
                       const struct nccl_reply *reply)
{
    struct choice *last = &comm->choices[kind];

    if (comm->join.rank == 0 && !(last->was_said && last->bytes == bytes))
        debug_info("%s: %" PRIu64 " Bytes -> Algo %.*s proto %.*s time %.2f us",
                   kind == NCCL_BARRIER ? "SendRecv" : collective_titles[kind], bytes, NCCL_NAME_BYTES,
                   reply->algorithm, NCCL_NAME_BYTES, reply->protocol, (double)reply->time_ps / 1e6);
    *last = (struct choice){bytes, true};
}

/* As nccl-tests counts it: the larger buffer of the rank that has most. */
static uint64_t call_bytes(ncclComm_t comm, const struct nccl_call *call)
{
    const bool is_one_block = call->collective == NCCL_ALL_REDUCE || call->collective == NCCL_REDUCE ||
                              call->collective == NCCL_BROADCAST;

    return call->count * call->element_bytes * (is_one_block ? 1 : comm->join.ranks);
}

static bool has_input(ncclComm_t comm, const struct collective_work *work)
{
    const struct premultiplier *premultiplier = &work->premultiplier;

    if (work->input.bytes == 0)
        return true;
    if (call_bytes(comm, &work->call) > gpu_data_limit_bytes() && !is_on_host(work->input) &&
        !is_on_host(work->output))
        return false;
    return gpu_memory_read(work->input.address, work->input.bytes) &&
           (!premultiplier->device_factor ||
            gpu_memory_read(premultiplier->device_factor, work->call.element_bytes));
}

static ncclResult_t put_input(ncclComm_t comm, const struct collective_work *work)
{
    const struct data_type *type = &data_types[work->type];
    const uint64_t at = input_at(comm, comm->join.rank, comm->collectives);
    struct scalar factor = work->premultiplier.factor;

    if (work->op == ncclAvg && type->reciprocal)
        factor = type->reciprocal(comm->join.ranks);
    else if (!work->premultiplier.exists)
        return move(comm, PUT, at, work->input.address, work->input.bytes);
    else if (work->premultiplier.device_factor && work->input.bytes > 0)
        memcpy(factor.bytes, work->premultiplier.device_factor, type->bytes);
    for (size_t done = 0; done < work->input.bytes; done += CHUNK_BYTES) {
        const size_t bytes = MIN(CHUNK_BYTES, work->input.bytes - done);
        uint8_t products[CHUNK_BYTES];

        type->scale(products, work->input.address + done, factor, bytes / type->bytes);
        TRY(move(comm, PUT, at + done, products, bytes));
    }
    return ncclSuccess;
}

/* Reduces this part of every input, in the order of the ranks. Without `output`, into the shared result. */
static ncclResult_t reduce(ncclComm_t comm, const struct collective_work *work, uint64_t start, uint64_t end,
                           uint8_t *output)
{
    const struct data_type *type = &data_types[work->type];

    for (uint64_t at = start; at < end; at += CHUNK_BYTES) {
        const size_t bytes = MIN(CHUNK_BYTES, end - at), count = bytes / type->bytes;
        uint8_t sums[CHUNK_BYTES], terms[CHUNK_BYTES], *totals = output ? output + (at - start) : sums;

        TRY(move(comm, GET, input_at(comm, 0, comm->collectives) + at, totals, bytes));
        for (uint32_t rank = 1; rank < comm->join.ranks; rank++) {
            TRY(move(comm, GET, input_at(comm, rank, comm->collectives) + at, terms, bytes));
            type->combine(work->op == ncclAvg ? ncclSum : work->op, totals, terms, count);
        }
        if (work->op == ncclAvg && type->divide)
            type->divide(totals, comm->join.ranks, count);
        if (!output)
            TRY(move(comm, PUT, RESULT_AT + at, totals, bytes));
    }
    return ncclSuccess;
}

static ncclResult_t reduce_in_slices(ncclComm_t comm, const struct collective_work *work)
{
    const uint64_t count = work->call.count, size = work->call.element_bytes;
    const uint64_t rank = comm->join.rank, ranks = comm->join.ranks;
    const struct nccl_request barrier = {.kind = NCCL_REQUEST_COLLECTIVE,
                                         .call = {.collective = NCCL_BARRIER,
                                                  .element_bytes = 1,
                                                  .algorithms = NCCL_EVERY_ALGORITHM,
                                                  .protocols = NCCL_EVERY_PROTOCOL}};

    TRY(reduce(comm, work, count * rank / ranks * size, count * (rank + 1) / ranks * size, NULL));
    TRY(comm_ask(comm, &barrier, NULL, &(struct nccl_reply){0}));
    return move(comm, GET, RESULT_AT, work->output.address, work->output.bytes);
}

static ncclResult_t get_output(ncclComm_t comm, const struct collective_work *work)
{
    const enum nccl_collective kind = work->call.collective;
    const struct buffer output = work->output;
    const uint64_t block = work->call.count * work->call.element_bytes;
    const bool is_own_block = kind == NCCL_REDUCE_SCATTER || kind == NCCL_SCATTER || kind == NCCL_ALLTOALL;
    const uint64_t start = is_own_block ? comm->join.rank * block : 0;

    gpu_memory_write(output.address, output.bytes);
    if (kind != NCCL_REDUCE_SCATTER && work->call.reduction[0] &&
        block * comm->join.ranks > WHOLE_REDUCTION_BYTES)
        return reduce_in_slices(comm, work);
    if (work->call.reduction[0])
        return reduce(comm, work, start, start + output.bytes, output.address);

    uint32_t source = kind == NCCL_BROADCAST || kind == NCCL_SCATTER ? work->call.root : 0;

    for (size_t done = 0; done < output.bytes; done += block, source++)
        TRY(move(comm, GET, input_at(comm, source, comm->collectives) + start, output.address + done, block));
    return ncclSuccess;
}

ncclResult_t exchange_collective(ncclComm_t comm, const struct collective_work *work)
{
    const bool has_data = has_input(comm, work);
    const uint64_t bytes = call_bytes(comm, &work->call);
    const struct nccl_request request = {.kind = NCCL_REQUEST_COLLECTIVE,
                                         .is_untimed = work->is_untimed,
                                         .marks = has_data ? 0 : MARK_NO_DATA,
                                         .call = work->call};
    struct nccl_reply reply;

    comm->collectives++;
    if (has_data)
        TRY(put_input(comm, work));
    TRY(comm_ask(comm, &request, NULL, &reply));
    if (comm->last_input_bytes > KEPT_INPUT_BYTES)
        free_shared(comm, input_at(comm, comm->join.rank, comm->collectives - 1), comm->last_input_bytes);
    comm->last_input_bytes = has_data ? work->input.bytes : 0;
    if (!work->is_untimed)
        say_choice(comm, work->call.collective, bytes, &reply);
    say_copy_is_untimed(comm, work->is_untimed ? 0 : bytes);
    if (!(reply.marks & MARK_NO_DATA))
        return get_output(comm, work);
    if (bytes > gpu_data_limit_bytes())
        say_only_timed(comm);
    return leave_without_data(comm, work->output);
}

/* In the stream, a message is a byte that says whether it holds data, and then any data. */
static ncclResult_t put_message(ncclComm_t comm, const struct message *message, bool is_past_limit)
{
    const struct buffer buffer = message->buffer;
    const bool stays = is_past_limit && buffer.bytes > 0 && !is_on_host(buffer);
    bool has_data = !stays && gpu_memory_read(buffer.address, buffer.bytes);
    uint64_t *sent = &comm->peers[message->peer].sent_bytes;
    const uint64_t at = stream_at(comm, comm->join.rank, message->peer) + *sent;

    if (stays)
        say_only_timed(comm);
    *sent += sizeof has_data + has_data * buffer.bytes;
    if (*sent > stream_bytes(comm))
        return comm_fail(comm, debug_fail(ncclSystemError,
                                          "one rank can send another at most %" PRIu64 " bytes in all",
                                          stream_bytes(comm)));
    TRY(move(comm, PUT, at, &has_data, sizeof has_data));
    return move(comm, PUT, at + sizeof has_data, buffer.address, has_data * buffer.bytes);
}

static ncclResult_t get_message(ncclComm_t comm, const struct message *message)
{
    const struct buffer buffer = message->buffer;
    uint64_t *received = &comm->peers[message->peer].received_bytes;
    const uint64_t stream = stream_at(comm, message->peer, comm->join.rank);
    const uint64_t freed = *received / CHUNK_BYTES * CHUNK_BYTES;
    bool has_data = false;

    TRY(move(comm, GET, stream + *received, &has_data, sizeof has_data));
    *received += sizeof has_data;
    if (has_data) {
        gpu_memory_write(buffer.address, buffer.bytes);
        TRY(move(comm, GET, stream + *received, buffer.address, buffer.bytes));
        *received += buffer.bytes;
    }
    free_shared(comm, stream + freed, *received / CHUNK_BYTES * CHUNK_BYTES - freed);
    return has_data ? ncclSuccess : leave_without_data(comm, buffer);
}

static ncclResult_t ask_for_messages(ncclComm_t comm, const struct message *messages, uint32_t count,
                                     struct nccl_reply *reply)
{
    struct nccl_part *parts = calloc(count, sizeof *parts);

    if (!parts)
        return comm_fail(comm, OUT_OF_MEMORY());
    for (uint32_t i = 0; i < count; i++)
        parts[i] = (struct nccl_part){messages[i].buffer.bytes, messages[i].peer, messages[i].is_send};

    const ncclResult_t result =
        comm_ask(comm, &(struct nccl_request){.kind = NCCL_REQUEST_SENDS, .part_count = count}, parts, reply);

    free(parts);
    return result;
}

ncclResult_t exchange_messages(ncclComm_t comm, const struct message *messages, uint32_t count)
{
    struct nccl_reply reply = {0};
    uint64_t sent_bytes = 0;

    for (uint32_t i = 0; i < count; i++)
        sent_bytes += messages[i].is_send ? messages[i].buffer.bytes : 0;
    for (uint32_t i = 0; i < count; i++)
        if (messages[i].is_send)
            TRY(put_message(comm, &messages[i], sent_bytes > gpu_data_limit_bytes()));
    TRY(ask_for_messages(comm, messages, count, &reply));
    if (sent_bytes > 0)
        say_choice(comm, NCCL_BARRIER, sent_bytes, &reply);
    for (uint32_t i = 0; i < count; i++)
        if (!messages[i].is_send)
            TRY(get_message(comm, &messages[i]));
    return ncclSuccess;
}
