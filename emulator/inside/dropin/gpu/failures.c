#include "emulator/inside/dropin/gpu/failures.h"

#include "fabric-model/base/array.h"

enum {
    POLLS_BEFORE_FAILURE = 32
};

struct failure {
    struct stream_point point;
    enum gpu_status status;
    const void *owner;
    uint32_t polls;
};

static enum gpu_status device_failures[MAX_GPUS_PER_NODE];
static struct failure *failures;
static uint32_t failure_count, failure_capacity;

void failures_add(struct stream_point point, enum gpu_status status, const void *owner)
{
    for (uint32_t i = 0; i < failure_count; i++) {
        if (failures[i].point.stream == point.stream && failures[i].owner == owner)
            return;
    }
    if (ARRAY_RESERVE(failures, failure_capacity, failure_count + 1))
        failures[failure_count++] = (struct failure){point, status, owner, 0};
    else
        device_failures[point.stream->device] = status;
}

static bool precedes(const struct failure *failure, struct stream_point point)
{
    return failure->point.stream == point.stream && failure->point.count <= point.count;
}

static struct failure *find_failure(struct stream_point point)
{
    for (uint32_t i = 0; i < failure_count; i++) {
        if (precedes(&failures[i], point))
            return &failures[i];
    }
    return NULL;
}

enum gpu_status failures_take(struct stream_point point)
{
    struct failure *failure = find_failure(point);
    if (!failure)
        return device_failures[point.stream->device];
    const enum gpu_status status = failure->status;
    if (!failure->owner)
        *failure = failures[--failure_count];
    return status;
}

enum gpu_status failures_poll(struct stream_point point)
{
    struct failure *failure = find_failure(point);
    if (failure && failure->owner && failure->polls < POLLS_BEFORE_FAILURE) {
        failure->polls++;
        return GPU_NOT_READY;
    }
    return failures_take(point);
}

void failures_inherit(struct stream_point heir, struct stream_point point)
{
    for (uint32_t i = 0; i < failure_count; i++) {
        if (failures[i].owner && precedes(&failures[i], point))
            failures_add(heir, failures[i].status, failures[i].owner);
    }
}

static void forget(bool (*matches)(const struct failure *failure, const void *key), const void *key)
{
    for (uint32_t i = failure_count; i-- > 0;) {
        if (matches(&failures[i], key))
            failures[i] = failures[--failure_count];
    }
}

static bool is_on_stream(const struct failure *failure, const void *stream)
{
    return failure->point.stream == stream;
}

static bool is_on_device(const struct failure *failure, const void *device)
{
    return failure->point.stream->device == *(const int32_t *)device;
}

static bool belongs_to(const struct failure *failure, const void *owner)
{
    return failure->owner == owner;
}

void failures_forget(const struct gpu_stream *stream)
{
    forget(is_on_stream, stream);
}

void failures_reset(int32_t device)
{
    device_failures[device] = GPU_OK;
    forget(is_on_device, &device);
}

enum gpu_status failure_of_device(int32_t device)
{
    return device_failures[device];
}

void gpu_forgive(const void *owner)
{
    streams_lock();
    forget(belongs_to, owner);
    streams_unlock();
}

void gpu_device_fail(enum gpu_status status)
{
    streams_lock();
    device_failures[gpu_device_current()] = status;
    streams_unlock();
}
