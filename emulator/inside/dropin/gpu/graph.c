/* Capturing a stream's work, and launching it again. */
#include <stdlib.h>

#include "emulator/inside/dropin/gpu/stream.h"

static enum gpu_status begin(struct gpu_stream *stream)
{
    if (stream->is_default)
        return GPU_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return GPU_ILLEGAL_STATE;
    stream->capture = malloc(sizeof *stream->capture);
    if (!stream->capture)
        return GPU_OUT_OF_MEMORY;
    *stream->capture = (struct gpu_graph){.references = 1, .origin = stream};
    return GPU_OK;
}

enum gpu_status gpu_capture_begin(struct gpu_stream *stream)
{
    enum gpu_status status = stream_lock(&stream);
    if (status != GPU_OK)
        return status;
    status = begin(stream);
    streams_unlock();
    return status;
}

enum gpu_status gpu_capture_end(struct gpu_stream *stream, struct gpu_graph **graph)
{
    const enum gpu_status status = graph ? stream_lock(&stream) : GPU_INVALID_VALUE;
    if (status != GPU_OK)
        return status;
    struct gpu_graph *captured = stream->capture;
    *graph = NULL;
    if (!captured || captured->origin != stream) {
        streams_unlock();
        return captured ? GPU_CAPTURE_UNMATCHED : GPU_ILLEGAL_STATE;
    }
    streams_leave_capture(captured);
    captured->origin = NULL;
    streams_unlock();
    if (captured->spoiled) {
        gpu_graph_release(captured);
        return GPU_CAPTURE_INVALIDATED;
    }
    *graph = captured;
    return GPU_OK;
}

enum gpu_status gpu_capture_state(struct gpu_stream *stream, enum gpu_capture *state)
{
    const enum gpu_status status = state ? stream_lock(&stream) : GPU_INVALID_VALUE;
    if (status != GPU_OK)
        return status;
    *state = GPU_CAPTURE_NONE;
    if (stream->capture)
        *state = stream->capture->spoiled ? GPU_CAPTURE_SPOILED : GPU_CAPTURE_ACTIVE;
    streams_unlock();
    return GPU_OK;
}

bool gpu_stream_is_capturing(struct gpu_stream *stream)
{
    enum gpu_capture state = GPU_CAPTURE_NONE;
    return gpu_capture_state(stream, &state) == GPU_OK && state != GPU_CAPTURE_NONE;
}

enum gpu_status gpu_graph_retain(struct gpu_graph *graph)
{
    if (!graph)
        return GPU_INVALID_VALUE;
    graph->references++;
    return GPU_OK;
}

enum gpu_status gpu_graph_release(struct gpu_graph *graph)
{
    if (!graph)
        return GPU_INVALID_VALUE;
    if (--graph->references > 0)
        return GPU_OK;
    for (uint32_t i = 0; i < graph->count; i++)
        task_release(graph->tasks[i]);
    free(graph->tasks);
    free(graph);
    return GPU_OK;
}

/* It needs the lock. */
static enum gpu_status launch_task(struct task *task, struct gpu_stream *stream)
{
    if (!task->work.launch)
        return stream_add(stream, task);
    streams_unlock();
    const enum gpu_status status = task->work.launch(task->work.context, stream);
    streams_lock();
    return status;
}

enum gpu_status gpu_graph_launch(struct gpu_graph *graph, struct gpu_stream *stream)
{
    enum gpu_status status = graph ? stream_lock(&stream) : GPU_INVALID_VALUE;
    if (status != GPU_OK)
        return status;
    for (uint32_t i = 0; i < graph->count && status == GPU_OK; i++)
        status = launch_task(graph->tasks[i], stream);
    streams_unlock();
    return status;
}
