/* Streams, events and graphs, which are the shared library's own. */
#include <stdlib.h>
#include <string.h>

#include "emulator/inside/dropin/cudart/cudart.h"
#include "fabric-model/base/time.h"

static struct gpu_event *event_of(cudaEvent_t event)
{
    return (struct gpu_event *)event;
}

static void *duplicate(const void *bytes, size_t count)
{
    void *copy = malloc(count);
    return copy ? memcpy(copy, bytes, count) : NULL;
}

enum gpu_status enqueue_copy(cudaStream_t stream, enum gpu_status (*run)(void *context), const void *context,
                             size_t context_bytes)
{
    const struct gpu_work work = {run, free, .context = duplicate(context, context_bytes)};
    return work.context ? gpu_stream_enqueue_brief(stream_of(stream), &work) : GPU_OUT_OF_MEMORY;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    struct gpu_stream *made = NULL;
    if (!stream || flags > cudaStreamNonBlocking)
        return result_of(GPU_INVALID_VALUE);
    const enum gpu_status status = gpu_stream_create(&made, flags != cudaStreamNonBlocking);
    *stream = (cudaStream_t)made;
    return result_of(status);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    (void)priority;
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return result_of(gpu_stream_destroy(stream_of(stream)));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return result_of(gpu_stream_query(stream_of(stream)));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return result_of(gpu_stream_synchronize(stream_of(stream)));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return result_of(flags == 0 ? gpu_stream_wait(stream_of(stream), event_of(event)) : GPU_NOT_SUPPORTED);
}

struct host_call {
    cudaHostFn_t function;
    void *context;
};

static enum gpu_status run_host_call(void *context)
{
    const struct host_call *call = context;
    call->function(call->context);
    return GPU_OK;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *context)
{
    if (!function)
        return result_of(GPU_INVALID_VALUE);
    const struct host_call call = {function, context};
    const struct gpu_work work = {run_host_call, free, .context = duplicate(&call, sizeof call)};
    return result_of(work.context ? gpu_stream_enqueue(stream_of(stream), &work) : GPU_OUT_OF_MEMORY);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    struct gpu_event *made = NULL;
    if (!event)
        return result_of(GPU_INVALID_VALUE);
    if (flags & ~(cudaEventBlockingSync | cudaEventDisableTiming))
        return result_of(GPU_NOT_SUPPORTED);
    const enum gpu_status status = gpu_event_create(&made, !(flags & cudaEventDisableTiming));
    *event = (cudaEvent_t)made;
    return result_of(status);
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return result_of(gpu_event_destroy(event_of(event)));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return result_of(gpu_event_record(event_of(event), stream_of(stream)));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return result_of(gpu_event_query(event_of(event)));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return result_of(gpu_event_synchronize(event_of(event)));
}

cudaError_t cudaEventElapsedTime(float *time_ms, cudaEvent_t start, cudaEvent_t end)
{
    int64_t elapsed_ps = 0;
    if (!time_ms)
        return result_of(GPU_INVALID_VALUE);
    const enum gpu_status status = gpu_event_elapsed_ps(event_of(start), event_of(end), &elapsed_ps);
    if (status == GPU_OK)
        *time_ms = (float)((double)elapsed_ps / (double)PS_PER_MS);
    return result_of(status);
}

/* Every mode is the relaxed one. */
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    const bool known = (uint32_t)mode <= cudaStreamCaptureModeRelaxed;
    return result_of(known ? gpu_capture_begin(stream_of(stream)) : GPU_INVALID_VALUE);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    struct gpu_graph *captured = NULL;
    if (!graph)
        return result_of(GPU_INVALID_VALUE);
    const enum gpu_status status = gpu_capture_end(stream_of(stream), &captured);
    *graph = (cudaGraph_t)captured;
    return result_of(status);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    enum gpu_capture capture = GPU_CAPTURE_NONE;
    if (!status)
        return result_of(GPU_INVALID_VALUE);
    const enum gpu_status result = gpu_capture_state(stream_of(stream), &capture);
    *status = (enum cudaStreamCaptureStatus)capture;
    return result_of(result);
}

/* A graph never changes, so it is its own executable form. */
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, uint64_t flags)
{
    (void)flags;
    if (!executable)
        return result_of(GPU_INVALID_VALUE);
    *executable = (cudaGraphExec_t)graph;
    return result_of(gpu_graph_retain((struct gpu_graph *)graph));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, uint64_t flags)
{
    return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    return result_of(gpu_graph_launch((struct gpu_graph *)executable, stream_of(stream)));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    return result_of(gpu_graph_release((struct gpu_graph *)executable));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    return result_of(gpu_graph_release((struct gpu_graph *)graph));
}
