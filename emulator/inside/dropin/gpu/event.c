/* An event is a point in a stream, and the model's time when the stream reached it. */
#include <stdlib.h>

#include "emulator/inside/dropin/common/clock_gpu.h"
#include "emulator/inside/dropin/gpu/stream.h"

struct gpu_event {
    bool timed;
    struct stream_point point;
    struct task *stamp;      /* of the last record, with its time as the context */
    struct gpu_graph *graph; /* in its place, when the record was captured */
};

enum gpu_status gpu_event_create(struct gpu_event **event, bool timed)
{
    const enum gpu_status status = gpu_device_check(gpu_device_current());
    if (status != GPU_OK || !event)
        return status != GPU_OK ? status : GPU_INVALID_VALUE;
    *event = calloc(1, sizeof **event);
    if (!*event)
        return GPU_OUT_OF_MEMORY;
    (*event)->timed = timed;
    return GPU_OK;
}

static void release_record(const struct gpu_event *event)
{
    if (event->stamp)
        task_release(event->stamp);
    if (event->graph)
        gpu_graph_release(event->graph);
}

enum gpu_status gpu_event_destroy(struct gpu_event *event)
{
    if (!event)
        return GPU_INVALID_HANDLE;
    release_record(event);
    free(event);
    return GPU_OK;
}

static enum gpu_status stamp_time(void *context)
{
    *(uint64_t *)context = railyard_clock_event_ps();
    return GPU_OK;
}

static enum gpu_status record(struct gpu_event *event, struct gpu_stream *stream)
{
    if (stream->capture) {
        event->graph = stream->capture;
        return gpu_graph_retain(event->graph);
    }
    uint64_t *time_ps = calloc(1, sizeof *time_ps);
    event->stamp =
        time_ps ? task_create(&(struct gpu_work){stamp_time, free, .context = time_ps}, true) : NULL;
    if (!event->stamp)
        return GPU_OUT_OF_MEMORY;
    const enum gpu_status status = stream_add(stream, event->stamp);
    event->point = (struct stream_point){stream, stream->queued};
    return status;
}

enum gpu_status gpu_event_record(struct gpu_event *event, struct gpu_stream *stream)
{
    enum gpu_status status = event ? stream_lock(&stream) : GPU_INVALID_HANDLE;
    if (status != GPU_OK)
        return status;
    struct gpu_event fresh = {.timed = event->timed};
    status = record(&fresh, stream);
    const struct gpu_event unused = status == GPU_OK ? *event : fresh;
    if (status == GPU_OK)
        *event = fresh;
    streams_unlock();
    release_record(&unused);
    return status;
}

static enum gpu_status check_event(const struct gpu_event *event,
                                   enum gpu_status (*check)(struct stream_point))
{
    enum gpu_status status = event ? gpu_device_check(gpu_device_current()) : GPU_INVALID_HANDLE;
    if (status != GPU_OK)
        return status;
    streams_lock();
    if (event->graph)
        status = GPU_CAPTURED_EVENT;
    else if (event->stamp)
        status = check(event->point);
    streams_unlock();
    return status;
}

enum gpu_status gpu_event_query(struct gpu_event *event)
{
    return check_event(event, stream_poll);
}

enum gpu_status gpu_event_synchronize(struct gpu_event *event)
{
    return check_event(event, stream_await);
}

static enum gpu_status read_time(struct gpu_event *event, uint64_t *time_ps)
{
    const enum gpu_status status = gpu_event_query(event);
    if (status != GPU_OK)
        return status;
    if (!event->timed || !event->stamp)
        return GPU_INVALID_HANDLE;
    *time_ps = *(const uint64_t *)event->stamp->work.context;
    return GPU_OK;
}

enum gpu_status gpu_event_elapsed_ps(struct gpu_event *start, struct gpu_event *end, int64_t *elapsed_ps)
{
    uint64_t start_ps = 0;
    uint64_t end_ps = 0;
    enum gpu_status status = read_time(start, &start_ps);
    if (status == GPU_OK)
        status = read_time(end, &end_ps);
    *elapsed_ps = (int64_t)(end_ps - start_ps);
    return status;
}

enum gpu_status gpu_stream_wait(struct gpu_stream *stream, struct gpu_event *event)
{
    enum gpu_status status = event ? stream_lock(&stream) : GPU_INVALID_HANDLE;
    if (status != GPU_OK)
        return status;
    if (event->graph)
        status = event->graph->origin ? stream_join_capture(stream, event->graph) : GPU_CAPTURED_EVENT;
    else if (event->stamp)
        status = stream->capture ? GPU_CAPTURE_ISOLATION : stream_add_wait(stream, event->point);
    streams_unlock();
    return status;
}
