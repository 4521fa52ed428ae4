/* As in NCCL, a group's collectives run in order, and then its sends and receives all at once. */
#include "emulator/inside/dropin/nccl/batch.h"

#include <stdlib.h>

#include "emulator/inside/dropin/gpu/gpu.h"
#include "fabric-model/base/array.h"

struct batch *batch_create(ncclComm_t comm)
{
    struct batch *batch = calloc(1, sizeof *batch);

    if (!batch)
        return NULL;
    batch->comm = comm;
    batch->references = 1;
    comm_retain(comm);
    return batch;
}

void batch_release(struct batch *batch)
{
    if (--batch->references > 0)
        return;
    comm_release(batch->comm);
    free(batch->collectives);
    free(batch->messages);
    free(batch->streams);
    free(batch);
}

ncclResult_t batch_add(struct batch *batch, cudaStream_t stream, const struct collective_work *collective,
                       const struct message *message)
{
    uint32_t known = 0;

    if (message && batch->message_count == NCCL_MOST_PARTS)
        return debug_fail(ncclInvalidUsage, "a group holds at most %d sends and receives of a rank",
                          NCCL_MOST_PARTS);
    while (known < batch->stream_count && batch->streams[known] != stream)
        known++;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers
    if (!ARRAY_RESERVE(batch->streams, batch->stream_capacity, known + 1) ||
        !ARRAY_RESERVE(batch->collectives, batch->collective_capacity, batch->collective_count + !message) ||
        !ARRAY_RESERVE(batch->messages, batch->message_capacity, batch->message_count + !collective))
        return OUT_OF_MEMORY();
    if (known == batch->stream_count)
        batch->streams[batch->stream_count++] = stream;
    if (collective)
        batch->collectives[batch->collective_count++] = *collective;
    if (message)
        batch->messages[batch->message_count++] = *message;
    return ncclSuccess;
}

static void discard_outputs(const struct batch *batch)
{
    for (uint32_t i = 0; i < batch->collective_count; i++)
        gpu_memory_discard(batch->collectives[i].output.address, batch->collectives[i].output.bytes);
    for (uint32_t i = 0; i < batch->message_count; i++)
        if (!batch->messages[i].is_send)
            gpu_memory_discard(batch->messages[i].buffer.address, batch->messages[i].buffer.bytes);
}

/* A batch on a stream. One in a graph gets there once for each launch. */
struct queued_batch {
    struct batch *batch;
    struct turn turn;
};

static enum gpu_status run(void *context)
{
    struct queued_batch *queued = context;
    const struct batch *batch = queued->batch;
    ncclComm_t comm = batch->comm;

    (void)gpu_device_select(comm->device);

    ncclResult_t result = turn_begin(comm, &queued->turn);

    for (uint32_t i = 0; !result && i < batch->collective_count; i++)
        result = exchange_collective(comm, &batch->collectives[i]);
    if (!result && batch->message_count > 0)
        result = exchange_messages(comm, batch->messages, batch->message_count);
    if (result)
        discard_outputs(batch);

    /* After an abort the stream goes on, as a GPU's does. */
    const bool fails = result && !comm->is_stopped;

    turn_end(comm, &queued->turn);
    return fails ? GPU_LAUNCH_FAILURE : GPU_OK;
}

static void release_queued(void *context)
{
    struct queued_batch *queued = context;

    turn_end(queued->batch->comm, &queued->turn);
    batch_release(queued->batch);
    free(queued);
}

static void release_captured(void *context)
{
    batch_release(context);
}

/* The batch takes its turn now, so that it runs before any call that the program makes later. */
static enum gpu_status queue_on(void *context, struct gpu_stream *stream)
{
    struct batch *batch = context;

    if (gpu_stream_is_capturing(stream)) {
        batch->references++;
        return gpu_stream_enqueue(
            stream, &(struct gpu_work){.launch = queue_on, .release = release_captured, .context = batch});
    }

    struct queued_batch *queued = calloc(1, sizeof *queued);

    if (!queued)
        return GPU_OUT_OF_MEMORY;
    queued->batch = batch;
    batch->references++;
    turn_queue(batch->comm, &queued->turn);
    return gpu_stream_enqueue(stream, &(struct gpu_work){run, release_queued, queued, .owner = batch->comm});
}

static struct gpu_stream *as_stream(cudaStream_t stream)
{
    return (struct gpu_stream *)stream;
}

static enum gpu_status enqueue(struct batch *batch)
{
    struct gpu_stream *first = as_stream(batch->streams[0]);
    enum gpu_status status = GPU_OK;

    for (uint32_t i = 1; !status && i < batch->stream_count; i++)
        status = gpu_stream_follow(first, as_stream(batch->streams[i]));
    if (!status)
        status = queue_on(batch, first);
    for (uint32_t i = 1; !status && i < batch->stream_count; i++)
        status = gpu_stream_follow(as_stream(batch->streams[i]), first);
    return status;
}

ncclResult_t batch_launch(struct batch *batch)
{
    const int32_t callers_device = gpu_device_current();

    /* A default stream is that of the communicator's device. */
    (void)gpu_device_select(batch->comm->device);

    const enum gpu_status status = enqueue(batch);

    (void)gpu_device_select(callers_device);
    batch_release(batch);
    return status
               ? debug_fail(ncclUnhandledCudaError, "the stream refused the call, with CUDA error %d", status)
               : ncclSuccess;
}
