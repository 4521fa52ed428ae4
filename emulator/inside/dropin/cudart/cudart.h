/* What the files of libcudart share. */
#ifndef EMULATOR_INSIDE_DROPIN_CUDART_CUDART_H
#define EMULATOR_INSIDE_DROPIN_CUDART_CUDART_H

#include "emulator/inside/dropin/cudart/include/cuda_runtime.h"
#include "emulator/inside/dropin/gpu/runtime.h"

/* Every call returns through this, which keeps an error for cudaGetLastError(). */
cudaError_t result_of(enum gpu_status status);

static inline struct gpu_stream *stream_of(cudaStream_t stream)
{
    return (struct gpu_stream *)stream;
}

/* Queues work that never blocks, with a copy of its context. */
enum gpu_status enqueue_copy(cudaStream_t stream, enum gpu_status (*run)(void *context), const void *context,
                             size_t context_bytes);

/* setenv() for the time before main(). */
void environment_set(const char *name, const char *value);

#endif
