/* What libcudart needs of the emulated GPUs beyond gpu.h. */
#ifndef EMULATOR_INSIDE_DROPIN_GPU_RUNTIME_H
#define EMULATOR_INSIDE_DROPIN_GPU_RUNTIME_H

#include "emulator/inside/dropin/gpu/gpu.h"
#include "emulator/inside/protocol/gpus.h"
#include "fabric-model/base/error.h"

/* A line on the standard error, after the program's name. */
void gpu_complain(const char *format, ...) PRINTF_LIKE(1);

enum gpu_status gpu_device_check(int32_t device);
const struct node_gpus *gpu_node(void);
/* The next three act on the calling thread's device. */
enum gpu_status gpu_device_synchronize(void);
/* All its work is refused with this status until it is reset. */
void gpu_device_fail(enum gpu_status status);
enum gpu_status gpu_device_reset(void);

enum gpu_status gpu_memory_allocate_kind(void **address, size_t bytes, enum gpu_memory_kind kind);
/* What this process has allocated. */
uint64_t gpu_memory_used_bytes(int32_t device);

/* Bytes that can be computed when they are needed. */
struct gpu_recipe {
    void (*fill)(const struct gpu_recipe *recipe, uint64_t offset, uint8_t *out, size_t bytes);
    uint64_t terms[5];
};

void gpu_memory_fill(void *address, size_t bytes, const struct gpu_recipe *recipe);
void gpu_memory_set(void *address, size_t bytes, uint8_t value);
/* False when the host would get bytes that hold no data. Within device memory they are copied as such. */
bool gpu_memory_copy(void *to, const void *from, size_t bytes);

/* A blocking stream keeps order with the default stream. */
enum gpu_status gpu_stream_create(struct gpu_stream **stream, bool blocking);
enum gpu_status gpu_stream_destroy(struct gpu_stream *stream);
/* For work that never blocks, which an idle stream runs on the calling thread. */
enum gpu_status gpu_stream_enqueue_brief(struct gpu_stream *stream, const struct gpu_work *work);
/* Naps when it is called over and over in vain, as does gpu_event_query(). */
enum gpu_status gpu_stream_query(struct gpu_stream *stream);

struct gpu_event;

enum gpu_status gpu_event_create(struct gpu_event **event, bool timed);
enum gpu_status gpu_event_destroy(struct gpu_event *event);
enum gpu_status gpu_event_record(struct gpu_event *event, struct gpu_stream *stream);
enum gpu_status gpu_event_query(struct gpu_event *event);
enum gpu_status gpu_event_synchronize(struct gpu_event *event);
enum gpu_status gpu_event_elapsed_ps(struct gpu_event *start, struct gpu_event *end, int64_t *elapsed_ps);
enum gpu_status gpu_stream_wait(struct gpu_stream *stream, struct gpu_event *event);

/* Captured work, which a launch runs in the order of capture. It never changes afterwards. */
struct gpu_graph;

/* The numbers are those of cudaStreamCaptureStatus. */
enum gpu_capture {
    GPU_CAPTURE_NONE = 0,
    GPU_CAPTURE_ACTIVE = 1,
    GPU_CAPTURE_SPOILED = 2,
};

enum gpu_status gpu_capture_begin(struct gpu_stream *stream);
enum gpu_status gpu_capture_end(struct gpu_stream *stream, struct gpu_graph **graph);
enum gpu_status gpu_capture_state(struct gpu_stream *stream, enum gpu_capture *state);
enum gpu_status gpu_graph_retain(struct gpu_graph *graph);
enum gpu_status gpu_graph_release(struct gpu_graph *graph);
enum gpu_status gpu_graph_launch(struct gpu_graph *graph, struct gpu_stream *stream);

#endif
