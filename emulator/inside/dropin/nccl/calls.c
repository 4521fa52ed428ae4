/* The collectives, send and receive, and their operators: the arguments are checked, and the call joins its
 * group. */
#include <stdio.h>
#include <string.h>

#include "emulator/inside/dropin/gpu/gpu.h"
#include "emulator/inside/dropin/nccl/group.h"
#include "fabric-model/base/array.h"

/* How many blocks a buffer has, and on which ranks. */
enum extent {
    ONE,
    ALL,
    ONE_AT_ROOT,
    ALL_AT_ROOT
};

static const struct shape {
    enum extent input, output;
    bool reduces;
} shapes[NCCL_COLLECTIVES] = {
    [NCCL_ALL_REDUCE] = {ONE, ONE, true},         [NCCL_REDUCE] = {ONE, ONE_AT_ROOT, true},
    [NCCL_REDUCE_SCATTER] = {ALL, ONE, true},     [NCCL_ALL_GATHER] = {ONE, ALL, false},
    [NCCL_BROADCAST] = {ONE_AT_ROOT, ONE, false}, [NCCL_GATHER] = {ONE, ALL_AT_ROOT, false},
    [NCCL_SCATTER] = {ALL_AT_ROOT, ONE, false},   [NCCL_ALLTOALL] = {ALL, ALL, false},
};

static const char *const op_names[ncclNumOps] = {"ncclSum", "ncclProd", "ncclMax", "ncclMin", "ncclAvg"};

struct arguments {
    const char *call;
    const void *send;
    void *receive;
    size_t count;
    ncclDataType_t type;
    ncclRedOp_t op;
    int rank; /* the root, or the peer */
    ncclComm_t comm;
    cudaStream_t stream;
};

static ncclResult_t check_type(const char *call, ncclDataType_t type)
{
    return (unsigned)type < ncclNumTypes
               ? ncclSuccess
               : debug_fail(ncclInvalidArgument, "%s: %d is not a data type", call, type);
}

static ncclResult_t check(const struct arguments *given)
{
    TRY(comm_check_ready(given->comm, given->call));
    TRY(check_type(given->call, given->type));
    if ((uint32_t)given->rank >= given->comm->join.ranks)
        return debug_fail(ncclInvalidArgument, "%s: rank %d is not among 0 to %u", given->call, given->rank,
                          given->comm->join.ranks - 1);

    int32_t device = given->comm->device;

    gpu_stream_find_device((struct gpu_stream *)given->stream, &device);
    if (device != given->comm->device)
        return debug_fail(ncclInvalidArgument,
                          "%s: the stream is on device %d, but the communicator on device %d", given->call,
                          device, given->comm->device);
    return ncclSuccess;
}

static ncclResult_t check_reach(const struct arguments *given, const char *name, const void *address)
{
    static atomic_flag was_said = ATOMIC_FLAG_INIT;
    int32_t device = 0;
    const enum gpu_memory_kind kind = gpu_memory_kind_of(address, &device);

    if (kind == GPU_MEMORY_DEVICE && device != given->comm->device)
        return debug_fail(ncclInvalidArgument,
                          "%s: the %s buffer is on device %d, but the communicator on device %d", given->call,
                          name, device, given->comm->device);
    if (kind == GPU_MEMORY_PAGEABLE && given->comm->join.rank == 0 && !atomic_flag_test_and_set(&was_said))
        debug_notice(
            "%s: the %s buffer is ordinary host memory. That works here, but most GPUs cannot reach it.",
            given->call, name);
    return ncclSuccess;
}

static ncclResult_t find_buffer(const struct arguments *given, bool is_input, enum extent extent,
                                struct buffer *buffer)
{
    const struct nccl_join *join = &given->comm->join;
    const size_t row_bytes =
        data_types[given->type].bytes * (extent == ALL || extent == ALL_AT_ROOT ? join->ranks : 1);
    const char *name = is_input ? "send" : "receive";

    if (given->count > NCCL_MOST_CALL_BYTES / row_bytes)
        return debug_fail(ncclInvalidArgument, "%s: a count of %zu makes a buffer of more than 1 TiB",
                          given->call, given->count);
    *buffer = (struct buffer){0};
    if (given->count == 0 || (extent >= ONE_AT_ROOT && join->rank != (uint32_t)given->rank))
        return ncclSuccess;
    *buffer = (struct buffer){is_input ? (void *)given->send : given->receive, given->count * row_bytes};
    if (!buffer->address)
        return debug_fail(ncclInvalidArgument, "%s: the %s buffer is NULL", given->call, name);
    if (gpu_memory_place(buffer->address, buffer->bytes) == GPU_PLACE_OVERRUN)
        return debug_fail(ncclInvalidArgument,
                          "%s: the %s buffer's %zu bytes run past the end of its allocation", given->call,
                          name, buffer->bytes);
    return check_reach(given, name, buffer->address);
}

/* In place, the buffers are the same, or the smaller is the rank's own block of the larger. */
static ncclResult_t check_overlap(const struct arguments *given, struct buffer input, struct buffer output)
{
    const struct buffer part = input.bytes < output.bytes ? input : output;
    const struct buffer whole = input.bytes < output.bytes ? output : input;
    const uintptr_t part_at = (uintptr_t)part.address, whole_at = (uintptr_t)whole.address;
    const size_t offset = part.bytes == whole.bytes ? 0 : given->comm->join.rank * part.bytes;

    if (part.bytes == 0 || part_at + part.bytes <= whole_at || whole_at + whole.bytes <= part_at ||
        part_at == whole_at + offset)
        return ncclSuccess;
    return debug_fail(
        ncclInvalidArgument,
        "%s: rank %u's buffers overlap but are not in place, where one starts %zu bytes into the other",
        given->call, given->comm->join.rank, offset);
}

static struct premultiplier *find_premultiplier(const char *call, ncclComm_t comm, ncclRedOp_t op)
{
    const uint32_t index = (uint32_t)op - ncclNumOps;

    if (index < comm->premultiplier_capacity && comm->premultipliers[index].exists)
        return &comm->premultipliers[index];
    debug_fail(ncclInvalidArgument, "%s: %d is not a reduction that was made for this communicator", call,
               op);
    return NULL;
}

static ncclResult_t find_reduction(const struct arguments *given, struct collective_work *work)
{
    const bool is_built_in = (unsigned)given->op < ncclNumOps;

    (void)snprintf(work->call.reduction, NCCL_NAME_BYTES, "%s",
                   is_built_in ? op_names[given->op] : "PreMulSum");
    work->op = is_built_in ? given->op : ncclSum;
    if (is_built_in)
        return ncclSuccess;

    const struct premultiplier *premultiplier = find_premultiplier(given->call, given->comm, given->op);

    if (!premultiplier)
        return ncclInvalidArgument;
    if (premultiplier->type != given->type)
        return debug_fail(ncclInvalidArgument, "%s: the reduction was made for %s, not %s", given->call,
                          data_types[premultiplier->type].name, data_types[given->type].name);
    work->premultiplier = *premultiplier;
    return ncclSuccess;
}

static ncclResult_t add_collective(enum nccl_collective kind, const struct arguments *given)
{
    TRY(check(given));

    const struct data_type *type = &data_types[given->type];
    struct collective_work work = {.call = {.count = given->count,
                                            .element_bytes = (uint32_t)type->bytes,
                                            .collective = kind,
                                            .root = (uint32_t)given->rank},
                                   .type = given->type};

    (void)snprintf(work.call.type, NCCL_NAME_BYTES, "%s", type->name);
    TRY(find_buffer(given, true, shapes[kind].input, &work.input));
    TRY(find_buffer(given, false, shapes[kind].output, &work.output));
    TRY(check_overlap(given, work.input, work.output));
    if (shapes[kind].reduces)
        TRY(find_reduction(given, &work));
    /* As in NCCL, an empty collective is no call at all. */
    if (given->count == 0)
        return ncclSuccess;
    TRY(settings_allow(&given->comm->settings, given->comm->nodes, &work.call));
    return group_add_call(given->comm, given->stream, &work, NULL);
}

static ncclResult_t add_message(bool is_send, const struct arguments *given)
{
    struct message message = {.peer = (uint32_t)given->rank, .is_send = is_send};

    TRY(check(given));
    TRY(find_buffer(given, is_send, ONE, &message.buffer));
    return group_add_call(given->comm, given->stream, NULL, &message);
}

#define GIVEN(send, receive, op, rank)                                                                       \
    &(struct arguments)                                                                                      \
    {                                                                                                        \
        __func__, send, receive, count, type, op, rank, comm, stream                                         \
    }

ncclResult_t ncclAllReduce(const void *send, void *receive, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_ALL_REDUCE, GIVEN(send, receive, op, 0)));
}

ncclResult_t ncclReduce(const void *send, void *receive, size_t count, ncclDataType_t type, ncclRedOp_t op,
                        int root, ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_REDUCE, GIVEN(send, receive, op, root)));
}

ncclResult_t ncclReduceScatter(const void *send, void *receive, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_REDUCE_SCATTER, GIVEN(send, receive, op, 0)));
}

ncclResult_t ncclAllGather(const void *send, void *receive, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_ALL_GATHER, GIVEN(send, receive, ncclSum, 0)));
}

ncclResult_t ncclBroadcast(const void *send, void *receive, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_BROADCAST, GIVEN(send, receive, ncclSum, root)));
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_BROADCAST, GIVEN(buffer, buffer, ncclSum, root)));
}

ncclResult_t ncclAlltoAll(const void *send, void *receive, size_t count, ncclDataType_t type, ncclComm_t comm,
                          cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_ALLTOALL, GIVEN(send, receive, ncclSum, 0)));
}

ncclResult_t ncclGather(const void *send, void *receive, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_GATHER, GIVEN(send, receive, ncclSum, root)));
}

ncclResult_t ncclScatter(const void *send, void *receive, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream)
{
    return group_settle(add_collective(NCCL_SCATTER, GIVEN(send, receive, ncclSum, root)));
}

ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return group_settle(add_message(true, GIVEN(send, NULL, ncclSum, peer)));
}

ncclResult_t ncclRecv(void *receive, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return group_settle(add_message(false, GIVEN(NULL, receive, ncclSum, peer)));
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm)
{
    struct premultiplier premultiplier = {.exists = true, .type = type};
    uint32_t index = 0;

    TRY(comm_check_ready(comm, __func__));
    TRY(check_type(__func__, type));
    NEED(op);
    NEED(scalar);
    if (residence == ncclScalarHostImmediate)
        memcpy(premultiplier.factor.bytes, scalar, data_types[type].bytes);
    else
        premultiplier.device_factor = scalar;
    while (index < comm->premultiplier_capacity && comm->premultipliers[index].exists)
        index++;
    if (!ARRAY_RESERVE(comm->premultipliers, comm->premultiplier_capacity, index + 1))
        return OUT_OF_MEMORY();
    comm->premultipliers[index] = premultiplier;
    *op = (ncclRedOp_t)(ncclNumOps + index);
    return ncclSuccess;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm)
{
    TRY(comm_check(comm, __func__));

    struct premultiplier *premultiplier = find_premultiplier(__func__, comm, op);

    if (!premultiplier)
        return ncclInvalidArgument;
    premultiplier->exists = false;
    return ncclSuccess;
}
