/* Allocating, setting and copying memory. */
#include <stdlib.h>
#include <string.h>

#include "emulator/inside/dropin/cudart/cudart.h"

static enum gpu_memory_kind kind_of(const void *address)
{
    return gpu_memory_kind_of(address, &(int32_t){0});
}

cudaError_t cudaMalloc(void **address, size_t bytes)
{
    return result_of(gpu_memory_allocate(address, bytes));
}

cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags)
{
    (void)flags;
    return result_of(gpu_memory_allocate_kind(address, bytes, GPU_MEMORY_MANAGED));
}

cudaError_t cudaMallocHost(void **address, size_t bytes)
{
    return result_of(gpu_memory_allocate_kind(address, bytes, GPU_MEMORY_PINNED));
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags)
{
    (void)flags;
    return cudaMallocHost(address, bytes);
}

cudaError_t cudaHostGetDevicePointer(void **device_address, void *address, unsigned flags)
{
    if (!device_address || flags != 0 || kind_of(address) != GPU_MEMORY_PINNED)
        return result_of(GPU_INVALID_VALUE);
    *device_address = address;
    return cudaSuccess;
}

cudaError_t cudaFree(void *address)
{
    return result_of(kind_of(address) == GPU_MEMORY_PINNED ? GPU_INVALID_VALUE : gpu_memory_free(address));
}

cudaError_t cudaFreeHost(void *address)
{
    const bool valid = !address || kind_of(address) == GPU_MEMORY_PINNED;
    return result_of(valid ? gpu_memory_free(address) : GPU_INVALID_VALUE);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    const enum gpu_status status = gpu_device_check(gpu_device_current());
    if (status == GPU_OK && free_bytes)
        *free_bytes = gpu_node()->memory_bytes - gpu_memory_used_bytes(gpu_device_current());
    if (status == GPU_OK && total_bytes)
        *total_bytes = gpu_node()->memory_bytes;
    return result_of(status);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *address)
{
    if (!attributes)
        return result_of(GPU_INVALID_VALUE);
    int32_t device = -2; /* cudaInvalidDeviceId */
    const enum gpu_memory_kind kind = gpu_memory_kind_of(address, &device);
    void *same = (void *)(uintptr_t)address;
    *attributes = (struct cudaPointerAttributes){.type = (enum cudaMemoryType)kind,
                                                 .device = device,
                                                 .devicePointer = kind == GPU_MEMORY_PAGEABLE ? NULL : same,
                                                 .hostPointer = kind == GPU_MEMORY_DEVICE ? NULL : same};
    return cudaSuccess;
}

static bool is_valid(const void *address, size_t bytes)
{
    return address && gpu_memory_place(address, bytes) != GPU_PLACE_OVERRUN;
}

struct setting {
    void *address;
    size_t bytes;
    uint8_t value;
};

static enum gpu_status run_setting(void *context)
{
    const struct setting *setting = context;
    gpu_memory_set(setting->address, setting->bytes, setting->value);
    return GPU_OK;
}

cudaError_t cudaMemsetAsync(void *address, int value, size_t bytes, cudaStream_t stream)
{
    if (bytes == 0)
        return cudaSuccess;
    if (!is_valid(address, bytes) || kind_of(address) == GPU_MEMORY_PAGEABLE)
        return result_of(GPU_INVALID_VALUE);
    const struct setting setting = {address, bytes, (uint8_t)value};
    return result_of(enqueue_copy(stream, run_setting, &setting, sizeof setting));
}

cudaError_t cudaMemset(void *address, int value, size_t bytes)
{
    const cudaError_t error = cudaMemsetAsync(address, value, bytes, NULL);
    return error != cudaSuccess || kind_of(address) == GPU_MEMORY_DEVICE ? error
                                                                         : cudaStreamSynchronize(NULL);
}

struct copy {
    void *to;
    const void *from;
    size_t bytes;
    uint8_t staged[];
};

static enum gpu_status run_copy(void *context)
{
    const struct copy *copy = context;
    if (gpu_memory_copy(copy->to, copy->from, copy->bytes))
        return GPU_OK;
    gpu_complain("cannot copy %zu bytes from the GPU: they hold no data, because the call that wrote them "
                 "failed, or was only timed. A call past %ju bytes is only timed; " GPU_DATA_LIMIT_VARIABLE
                 " sets that size",
                 copy->bytes, (uintmax_t)gpu_data_limit_bytes());
    return GPU_ILLEGAL_ADDRESS;
}

static enum gpu_status check_copy(const struct copy *copy, enum cudaMemcpyKind kind)
{
    if ((uint32_t)kind > cudaMemcpyDefault)
        return GPU_INVALID_DIRECTION;
    const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    const bool valid = is_valid(copy->to, copy->bytes) && is_valid(copy->from, copy->bytes) &&
                       !(to_device && kind_of(copy->to) == GPU_MEMORY_PAGEABLE) &&
                       !(from_device && kind_of(copy->from) == GPU_MEMORY_PAGEABLE);
    return valid || copy->bytes == 0 ? GPU_OK : GPU_INVALID_VALUE;
}

static enum gpu_status enqueue_staged(const struct copy *wanted, cudaStream_t stream)
{
    struct copy *copy = malloc(sizeof *copy + wanted->bytes);
    if (!copy)
        return GPU_OUT_OF_MEMORY;
    *copy = *wanted;
    copy->from = memcpy(copy->staged, wanted->from, wanted->bytes);
    return gpu_stream_enqueue_brief(stream_of(stream), &(struct gpu_work){run_copy, free, .context = copy});
}

static enum gpu_status copy_and_wait(const struct copy *copy, cudaStream_t stream, bool waits)
{
    const enum gpu_status status = enqueue_copy(stream, run_copy, copy, sizeof *copy);
    return status == GPU_OK && waits ? gpu_stream_synchronize(stream_of(stream)) : status;
}

/* As in CUDA, a program may use its pageable memory as soon as the call returns. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const struct copy copy = {to, from, bytes};
    enum gpu_capture capture = GPU_CAPTURE_NONE;
    enum gpu_status status = check_copy(&copy, kind);
    if (status == GPU_OK)
        status = gpu_capture_state(stream_of(stream), &capture);
    if (status != GPU_OK || bytes == 0)
        return result_of(status);
    const bool waits = capture == GPU_CAPTURE_NONE && kind_of(to) == GPU_MEMORY_PAGEABLE;
    if (capture == GPU_CAPTURE_NONE && !waits && kind_of(from) == GPU_MEMORY_PAGEABLE)
        return result_of(enqueue_staged(&copy, stream));
    return result_of(copy_and_wait(&copy, stream, waits));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    const struct copy copy = {to, from, bytes};
    const enum gpu_status status = check_copy(&copy, kind);
    if (status != GPU_OK || bytes == 0)
        return result_of(status);
    const bool within_devices = kind_of(to) == GPU_MEMORY_DEVICE && kind_of(from) == GPU_MEMORY_DEVICE;
    return result_of(copy_and_wait(&copy, NULL, !within_devices));
}
