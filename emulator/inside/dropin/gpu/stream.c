#include "emulator/inside/dropin/gpu/stream.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

#include "emulator/inside/dropin/common/clock_gpu.h"
#include "emulator/inside/dropin/common/thread.h"
#include "emulator/inside/dropin/gpu/failures.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/time.h"

enum {
    LAST_DEFAULT_HANDLE = 2, /* cudaStreamPerThread */
};

/* After each poll in vain. Spinning would starve the ranks that the program waits for. */
static const uint32_t naps_ns[] = {0, 100000, 1000000, 5000000, 20000000};

struct queued_task {
    STAILQ_ENTRY(queued_task) entry;
    struct task *task;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static struct gpu_stream *streams;
static struct gpu_stream *default_streams[MAX_GPUS_PER_NODE];
static _Thread_local uint32_t vain_polls;

struct task *task_create(const struct gpu_work *work, bool brief)
{
    struct task *task = malloc(sizeof *task);
    if (task)
        *task = (struct task){*work, brief, 1};
    else if (work->release)
        work->release(work->context);
    return task;
}

void task_release(struct task *task)
{
    if (--task->references > 0)
        return;
    if (task->work.release)
        task->work.release(task->work.context);
    free(task);
}

void streams_lock(void)
{
    pthread_mutex_lock(&lock);
}

void streams_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static struct stream_point end_of(struct gpu_stream *stream)
{
    return (struct stream_point){stream, stream->queued};
}

static bool is_idle(const struct gpu_stream *stream)
{
    return stream->done == stream->queued;
}

static void wake_waiters(struct gpu_stream *stream)
{
    for (struct gpu_stream *other = streams; other; other = other->next) {
        if (other->blocker.stream == stream && other->blocker.count <= stream->done) {
            other->blocker.stream = NULL;
            railyard_clock_hold();
            pthread_cond_signal(&other->has_work);
        }
    }
    if (stream->awaited != 0 && stream->awaited <= stream->done) {
        stream->awaited = 0;
        railyard_clock_woken();
        pthread_cond_broadcast(&progress);
    }
}

static void run_task(struct gpu_stream *stream, struct task *task, bool is_queued)
{
    stream->running = true;
    streams_unlock();
    const enum gpu_status status = task->work.run(task->work.context);
    streams_lock();
    if (status != GPU_OK)
        failures_add((struct stream_point){stream, stream->done + 1}, status, task->work.owner);
    if (is_queued) {
        streams_unlock();
        task_release(task);
        streams_lock();
    }
    stream->running = false;
    stream->done++;
    wake_waiters(stream);
    if (is_idle(stream))
        railyard_clock_release();
}

static _Noreturn void *serve(void *context)
{
    struct gpu_stream *stream = context;
    gpu_device_select(stream->device);
    streams_lock();
    for (;;) {
        while (stream->running || STAILQ_EMPTY(&stream->queue))
            pthread_cond_wait(&stream->has_work, &lock);
        struct queued_task *first = STAILQ_FIRST(&stream->queue);
        STAILQ_REMOVE_HEAD(&stream->queue, entry);
        run_task(stream, first->task, true);
        free(first);
    }
}

static bool start_thread(struct gpu_stream *stream)
{
    pthread_t thread;
    stream->has_thread = dropin_start_thread(&thread, serve, stream) == 0;
    return stream->has_thread;
}

static enum gpu_status push(struct gpu_stream *stream, struct task *task)
{
    struct queued_task *queued = NULL;
    if (!task->brief || !is_idle(stream)) {
        queued = stream->has_thread || start_thread(stream) ? malloc(sizeof *queued) : NULL;
        if (!queued)
            return GPU_OUT_OF_MEMORY;
        task->references++;
        queued->task = task;
        STAILQ_INSERT_TAIL(&stream->queue, queued, entry);
    }
    railyard_clock_seen();
    if (is_idle(stream))
        railyard_clock_hold();
    stream->queued++;
    if (!queued)
        run_task(stream, task, false);
    if (!is_idle(stream))
        pthread_cond_signal(&stream->has_work);
    return GPU_OK;
}

/* For the program's threads. False once the point is reached. */
static bool ask_for(struct stream_point point)
{
    struct gpu_stream *stream = point.stream;
    if (stream->done >= point.count) {
        railyard_clock_seen();
        return false;
    }
    if (stream->awaited == 0 || point.count < stream->awaited)
        stream->awaited = point.count;
    railyard_clock_waiting();
    return true;
}

static void sleep_until(struct stream_point point)
{
    while (ask_for(point))
        pthread_cond_wait(&progress, &lock);
}

struct wait {
    struct stream_point point;
    struct gpu_stream *waiter;
};

static enum gpu_status run_wait(void *context)
{
    const struct wait *wait = context;
    struct gpu_stream *waiter = wait->waiter;
    streams_lock();
    if (wait->point.stream->done < wait->point.count) {
        waiter->blocker = wait->point;
        railyard_clock_release();
    }
    while (waiter->blocker.stream)
        pthread_cond_wait(&waiter->has_work, &lock);
    failures_inherit((struct stream_point){waiter, waiter->done + 1}, wait->point);
    streams_unlock();
    return GPU_OK;
}

enum gpu_status stream_add_wait(struct gpu_stream *stream, struct stream_point point)
{
    if (point.stream == stream)
        return GPU_OK;
    if (point.stream->done >= point.count) {
        failures_inherit(end_of(stream), point);
        return GPU_OK;
    }
    struct wait *wait = malloc(sizeof *wait);
    if (!wait)
        return GPU_OUT_OF_MEMORY;
    *wait = (struct wait){point, stream};
    struct task *task = task_create(&(struct gpu_work){run_wait, free, .context = wait}, false);
    if (!task)
        return GPU_OUT_OF_MEMORY;
    const enum gpu_status status = push(stream, task);
    task_release(task);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): the queue has its own reference */
}

/* The default stream waits for its device's blocking streams, and they for it. */
static enum gpu_status keep_default_order(struct gpu_stream *stream)
{
    enum gpu_status status = GPU_OK;
    for (struct gpu_stream *other = streams; other && status == GPU_OK; other = other->next) {
        const bool ordered = stream->is_default ? other->blocking : stream->blocking && other->is_default;
        if (!ordered || other->device != stream->device)
            continue;
        /* A program that polls must not queue the same wait again and again. */
        uint64_t *followed = stream->is_default ? &other->followed_by_default : &stream->follows_default;
        if (*followed < other->queued)
            status = stream_add_wait(stream, end_of(other));
        if (status == GPU_OK)
            *followed = other->queued;
    }
    return status;
}

enum gpu_status stream_add(struct gpu_stream *stream, struct task *task)
{
    struct gpu_graph *graph = stream->capture;
    if (failure_of_device(stream->device) != GPU_OK)
        return failure_of_device(stream->device);
    if (!graph) {
        const enum gpu_status status = keep_default_order(stream);
        return status == GPU_OK ? push(stream, task) : status;
    }
    if (graph->spoiled)
        return GPU_CAPTURE_INVALIDATED;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
    if (!ARRAY_RESERVE(graph->tasks, graph->capacity, graph->count + 1))
        return GPU_OUT_OF_MEMORY;
    task->references++;
    graph->tasks[graph->count++] = task;
    return GPU_OK;
}

static struct gpu_stream *open_stream(int32_t device)
{
    railyard_clock_join();
    struct gpu_stream *stream = streams;
    while (stream && (stream->in_use || stream->device != device || !is_idle(stream)))
        stream = stream->next;
    if (!stream) {
        stream = malloc(sizeof *stream);
        if (!stream)
            return NULL;
        *stream =
            (struct gpu_stream){.next = streams, .device = device, .has_work = PTHREAD_COND_INITIALIZER};
        STAILQ_INIT(&stream->queue);
        streams = stream;
    }
    failures_forget(stream);
    stream->in_use = true;
    stream->blocking = false;
    return stream;
}

static enum gpu_status resolve(struct gpu_stream **handle)
{
    if ((uintptr_t)*handle > LAST_DEFAULT_HANDLE) {
        const struct gpu_stream *stream = streams;
        while (stream && stream != *handle)
            stream = stream->next;
        return stream && stream->in_use ? GPU_OK : GPU_INVALID_HANDLE;
    }
    struct gpu_stream **slot = &default_streams[gpu_device_current()];
    if (!*slot)
        *slot = open_stream(gpu_device_current());
    if (!*slot)
        return GPU_OUT_OF_MEMORY;
    (*slot)->is_default = true;
    *handle = *slot;
    return GPU_OK;
}

enum gpu_status stream_lock(struct gpu_stream **stream)
{
    enum gpu_status status = gpu_device_check(gpu_device_current());
    if (status != GPU_OK)
        return status;
    streams_lock();
    status = resolve(stream);
    if (status != GPU_OK)
        streams_unlock();
    return status;
}

enum gpu_status gpu_stream_create(struct gpu_stream **stream, bool blocking)
{
    const enum gpu_status status = gpu_device_check(gpu_device_current());
    if (status != GPU_OK || !stream)
        return status != GPU_OK ? status : GPU_INVALID_VALUE;
    streams_lock();
    *stream = open_stream(gpu_device_current());
    if (*stream)
        (*stream)->blocking = blocking;
    streams_unlock();
    return *stream ? GPU_OK : GPU_OUT_OF_MEMORY;
}

enum gpu_status gpu_stream_destroy(struct gpu_stream *stream)
{
    enum gpu_status status = stream_lock(&stream);
    if (status != GPU_OK)
        return status;
    if (stream->is_default)
        status = GPU_INVALID_HANDLE;
    else if (stream->capture)
        status = GPU_CAPTURE_UNSUPPORTED;
    else
        stream->in_use = false;
    streams_unlock();
    return status;
}

void gpu_stream_find_device(struct gpu_stream *stream, int32_t *device)
{
    if ((uintptr_t)stream <= LAST_DEFAULT_HANDLE || stream_lock(&stream) != GPU_OK)
        return;
    *device = stream->device;
    streams_unlock();
}

static enum gpu_status enqueue(struct gpu_stream *stream, const struct gpu_work *work, bool brief)
{
    struct task *task = task_create(work, brief);
    if (!task)
        return GPU_OUT_OF_MEMORY;
    enum gpu_status status = stream_lock(&stream);
    if (status == GPU_OK) {
        status = stream_add(stream, task);
        streams_unlock();
    }
    vain_polls = 0;
    task_release(task);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): the queue has its own reference */
}

enum gpu_status gpu_stream_enqueue(struct gpu_stream *stream, const struct gpu_work *work)
{
    return enqueue(stream, work, false);
}

enum gpu_status gpu_stream_enqueue_brief(struct gpu_stream *stream, const struct gpu_work *work)
{
    return enqueue(stream, work, true);
}

enum gpu_status stream_join_capture(struct gpu_stream *stream, struct gpu_graph *graph)
{
    assert(graph->origin);
    if (stream->capture && stream->capture != graph)
        return GPU_CAPTURE_ISOLATION;
    /* A launch has one thread, on which two devices' halves of a collective would wait for each other. */
    if (stream->is_default || stream->device != graph->origin->device) {
        graph->spoiled = true;
        return GPU_CAPTURE_UNSUPPORTED;
    }
    stream->capture = graph;
    return GPU_OK;
}

void streams_leave_capture(const struct gpu_graph *graph)
{
    for (struct gpu_stream *stream = streams; stream; stream = stream->next) {
        if (stream->capture == graph)
            stream->capture = NULL;
    }
}

enum gpu_status gpu_stream_follow(struct gpu_stream *stream, struct gpu_stream *other)
{
    enum gpu_status status = stream_lock(&stream);
    if (status != GPU_OK)
        return status;
    status = resolve(&other);
    if (status == GPU_OK && other->capture)
        status = stream_join_capture(stream, other->capture);
    else if (status == GPU_OK)
        status = stream->capture ? GPU_CAPTURE_ISOLATION : stream_add_wait(stream, end_of(other));
    streams_unlock();
    return status;
}

enum gpu_status stream_await(struct stream_point point)
{
    sleep_until(point);
    return failures_take(point);
}

/* By the kernel's clock, since the program's may be the model's. */
static void nap(void)
{
    const uint32_t nap_ns = naps_ns[vain_polls];
    if (vain_polls + 1 < ARRAY_LENGTH(naps_ns))
        vain_polls++;
    if (nap_ns == 0)
        return;
    struct timespec until = {0};
    clock_gettime(CLOCK_MONOTONIC, &until);
    const uint64_t past_ns = (uint64_t)until.tv_nsec + nap_ns;
    until = (struct timespec){until.tv_sec + (time_t)(past_ns / NS_PER_S), (int32_t)(past_ns % NS_PER_S)};
    pthread_cond_clockwait(&progress, &lock, CLOCK_MONOTONIC, &until);
}

enum gpu_status stream_poll(struct stream_point point)
{
    if (ask_for(point))
        nap();
    if (ask_for(point))
        return GPU_NOT_READY;
    vain_polls = 0;
    return failures_poll(point);
}

static enum gpu_status check_stream(struct gpu_stream *stream, enum gpu_status (*check)(struct stream_point))
{
    enum gpu_status status = stream_lock(&stream);
    if (status != GPU_OK)
        return status;
    if (stream->capture) {
        stream->capture->spoiled = true;
        status = GPU_CAPTURE_UNSUPPORTED;
    } else if (stream->is_default) {
        status = keep_default_order(stream);
    }
    if (status == GPU_OK)
        status = check(end_of(stream));
    streams_unlock();
    return status;
}

enum gpu_status gpu_stream_synchronize(struct gpu_stream *stream)
{
    return check_stream(stream, stream_await);
}

enum gpu_status gpu_stream_query(struct gpu_stream *stream)
{
    return check_stream(stream, stream_poll);
}

void streams_drain(int32_t device)
{
    streams_lock();
    for (struct gpu_stream *stream = streams; stream; stream = stream->next) {
        if (stream->device == device)
            sleep_until(end_of(stream));
    }
    streams_unlock();
}

enum gpu_status gpu_device_synchronize(void)
{
    const int32_t device = gpu_device_current();
    enum gpu_status status = gpu_device_check(device);
    if (status != GPU_OK)
        return status;
    streams_drain(device);
    streams_lock();
    status = failure_of_device(device);
    for (struct gpu_stream *stream = streams; stream && status == GPU_OK; stream = stream->next) {
        if (stream->device == device)
            status = failures_take(end_of(stream));
    }
    streams_unlock();
    return status;
}

void streams_reset(int32_t device)
{
    streams_drain(device);
    streams_lock();
    failures_reset(device);
    streams_unlock();
}
