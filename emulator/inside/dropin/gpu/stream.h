/*
 * Streams, as events and graphs see them. A stream is a queue of tasks and a thread that runs them, and a
 * point in a stream is the count of tasks queued so far. One lock guards it all; no task runs under it.
 *
 * A stream holds the model's clock from its first task to its last, except while it waits for another stream.
 * Work that waits for the fabric releases that hold, and takes it again.
 */
#ifndef EMULATOR_INSIDE_DROPIN_GPU_STREAM_H
#define EMULATOR_INSIDE_DROPIN_GPU_STREAM_H

#include <pthread.h>
#include <sys/queue.h>

#include "emulator/inside/dropin/gpu/runtime.h"

/* Work that queues and graphs share. */
struct task {
    struct gpu_work work;
    bool brief;
    _Atomic uint32_t references;
};

struct stream_point {
    struct gpu_stream *stream;
    uint64_t count;
};

/* Never freed: a destroyed stream is used again, and its counts go on. */
struct gpu_stream {
    struct gpu_stream *next;
    int32_t device;
    bool in_use, is_default, blocking;
    bool has_thread, running;
    pthread_cond_t has_work;
    STAILQ_HEAD(, queued_task) queue;
    uint64_t queued, done;
    uint64_t awaited;                              /* the earliest point that the program waits for, or 0 */
    struct stream_point blocker;                   /* what its thread waits for, if anything */
    uint64_t follows_default, followed_by_default; /* the points last waited for, either way */
    struct gpu_graph *capture;
};

struct gpu_graph {
    _Atomic uint32_t references;
    struct gpu_stream *origin; /* while it is captured */
    bool spoiled;
    struct task **tasks;
    uint32_t count, capacity;
};

/* Releases the work when it fails. */
struct task *task_create(const struct gpu_work *work, bool brief);
void task_release(struct task *task);

/* Takes the lock and turns a handle into its stream. Without GPU_OK the lock is not held. */
enum gpu_status stream_lock(struct gpu_stream **stream);
void streams_lock(void);
void streams_unlock(void);

/* These need the lock. They may drop it for a while. */

/* Adds a reference to the task. */
enum gpu_status stream_add(struct gpu_stream *stream, struct task *task);
enum gpu_status stream_add_wait(struct gpu_stream *stream, struct stream_point point);
enum gpu_status stream_await(struct stream_point point);
enum gpu_status stream_poll(struct stream_point point);
/* Makes the stream part of a capture that has begun on another. */
enum gpu_status stream_join_capture(struct gpu_stream *stream, struct gpu_graph *graph);
void streams_leave_capture(const struct gpu_graph *graph);

/* These take the lock, and wait for the device's work, failed or not. */
void streams_drain(int32_t device);
void streams_reset(int32_t device);

#endif
