/*
 * The emulated GPUs of one process, in librailyard-gpu.so.1: devices, their memory and their streams. Both
 * versions of libcudart and libnccl share it, and any thread may call it.
 *
 * Device memory is a lazy mapping, whose bytes may be a recipe that has not been carried out, or missing
 * because the call that wrote them was only timed. So whoever touches a program's buffer first calls
 * gpu_memory_read() or gpu_memory_write(), from the stream's work and not when queueing it.
 */
#ifndef EMULATOR_INSIDE_DROPIN_GPU_GPU_H
#define EMULATOR_INSIDE_DROPIN_GPU_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_DATA_LIMIT_VARIABLE "RAILYARD_GPU_DATA_LIMIT"

/* The numbers are those of cudaError_t. */
enum gpu_status {
    GPU_OK = 0,
    GPU_INVALID_VALUE = 1,
    GPU_OUT_OF_MEMORY = 2,
    GPU_INITIALIZATION_ERROR = 3,
    GPU_INVALID_DIRECTION = 21,
    GPU_MISSING_CONFIGURATION = 52,
    GPU_INVALID_FUNCTION = 98,
    GPU_NO_DEVICE = 100,
    GPU_INVALID_DEVICE = 101,
    GPU_NO_KERNEL_IMAGE = 209,
    GPU_INVALID_HANDLE = 400,
    GPU_ILLEGAL_STATE = 401,
    GPU_NOT_READY = 600,
    GPU_ILLEGAL_ADDRESS = 700,
    GPU_LAUNCH_FAILURE = 719,
    GPU_NOT_SUPPORTED = 801,
    GPU_CAPTURE_UNSUPPORTED = 900,
    GPU_CAPTURE_INVALIDATED = 901,
    GPU_CAPTURE_UNMATCHED = 903,
    GPU_CAPTURE_ISOLATION = 905,
    GPU_CAPTURED_EVENT = 907,
};

/* A device is a number from 0, among those that CUDA_VISIBLE_DEVICES leaves. */
enum gpu_status gpu_device_count(int32_t *count);
/* The calling thread's device. */
int32_t gpu_device_current(void);
enum gpu_status gpu_device_select(int32_t device);
/* Which of the node's GPUs a valid device is. */
uint32_t gpu_device_index(int32_t device);

/* A collective on device memory whose larger buffer is past this size is timed, and moves nothing. */
uint64_t gpu_data_limit_bytes(void);
/* The same as the user wrote it. It may be called before main(), since it settles nothing. */
const char *gpu_data_limit_text(void);

/* On the calling thread's device. */
enum gpu_status gpu_memory_allocate(void **address, size_t bytes);
enum gpu_status gpu_memory_free(void *address);

/* The numbers are those of cudaMemoryType. A program may touch all but device memory itself. */
enum gpu_memory_kind {
    GPU_MEMORY_PAGEABLE = 0,
    GPU_MEMORY_PINNED = 1,
    GPU_MEMORY_DEVICE = 2,
    GPU_MEMORY_MANAGED = 3,
};

/* Sets the device unless the memory is pageable. */
enum gpu_memory_kind gpu_memory_kind_of(const void *address, int32_t *device);

enum gpu_place {
    GPU_PLACE_HOST,
    GPU_PLACE_DEVICE,
    GPU_PLACE_OVERRUN, /* starts in an allocation and runs past its end */
};

enum gpu_place gpu_memory_place(const void *address, size_t bytes);

/* These three do nothing to host memory. */

/* Makes the bytes readable. False if any of them holds no data; whatever is computed from them holds none. */
bool gpu_memory_read(const void *address, size_t bytes);
/* Makes the bytes writable. The caller then writes all of them. */
void gpu_memory_write(void *address, size_t bytes);
/* The bytes hold no data from now on, and copying them to the host is an error. */
void gpu_memory_discard(void *address, size_t bytes);

/* A cudaStream_t. NULL, 1 and 2 are default streams of the calling thread's device. */
struct gpu_stream;

struct gpu_work {
    /*
     * Runs on the stream's own thread, after the stream's earlier work, and may block. In a graph it runs
     * once for each launch. After a result other than GPU_OK the stream goes on, but whoever waits for it
     * gets that result. It is entered, and must return, under one hold of the model's clock.
     */
    enum gpu_status (*run)(void *context);
    /* Once, after the last run, or at once if the work is refused. May be NULL. */
    void (*release)(void *context);
    void *context;
    /*
     * With an owner, such as a communicator, a failure lasts until gpu_forgive(owner), and polling the stream
     * first gives GPU_NOT_READY for a while, so that the program asks the owner. Without one, it is told
     * once.
     */
    const void *owner;
    /* Only in a capture, in place of `run`: each launch of the graph calls it to queue the work anew. */
    enum gpu_status (*launch)(void *context, struct gpu_stream *stream);
};

enum gpu_status gpu_stream_enqueue(struct gpu_stream *stream, const struct gpu_work *work);
/* Later work on `stream` waits for what `other` holds now. */
enum gpu_status gpu_stream_follow(struct gpu_stream *stream, struct gpu_stream *other);
enum gpu_status gpu_stream_synchronize(struct gpu_stream *stream);
/* Sets the device if the handle is a stream that the program made. */
void gpu_stream_find_device(struct gpu_stream *stream, int32_t *device);
bool gpu_stream_is_capturing(struct gpu_stream *stream);
void gpu_forgive(const void *owner);

#endif
