/* Choosing a device, and asking what it is. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "emulator/inside/dropin/cudart/cudart.h"

/* The same on every GPU that CUDA supports. */
enum {
    WARP_THREADS = 32,
    BLOCK_THREADS = 1024,
};

enum {
    DRIVER_VERSION = 13000
};

static_assert(sizeof(cudaDeviceProp) == (CUDART_VERSION < 13000 ? 1032 : 1008), "CUDA's size");
static_assert(offsetof(cudaDeviceProp, pciBusID) == (CUDART_VERSION < 13000 ? 584 : 568), "CUDA's offset");

static cudaError_t answer(int *out, int value)
{
    if (out)
        *out = value;
    return result_of(out ? GPU_OK : GPU_INVALID_VALUE);
}

static const struct node_gpu *gpu_of(int device)
{
    return &gpu_node()->gpus[gpu_device_index(device)];
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    return answer(version, CUDART_VERSION);
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return answer(version, DRIVER_VERSION);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return result_of(count ? gpu_device_count(count) : GPU_INVALID_VALUE);
}

cudaError_t cudaGetDevice(int *device)
{
    const enum gpu_status status = gpu_device_check(gpu_device_current());
    return status == GPU_OK ? answer(device, gpu_device_current()) : result_of(status);
}

cudaError_t cudaSetDevice(int device)
{
    return result_of(gpu_device_select(device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device)
{
    const enum gpu_status status = properties ? gpu_device_check(device) : GPU_INVALID_VALUE;
    if (status != GPU_OK)
        return result_of(status);
    const struct node_gpu *gpu = gpu_of(device);
    *properties = (cudaDeviceProp){
        .totalGlobalMem = gpu_node()->memory_bytes,
        .warpSize = WARP_THREADS,
        .maxThreadsPerBlock = BLOCK_THREADS,
        .major = (int)gpu_node()->capability,
        .multiProcessorCount = (int)gpu_node()->multiprocessors,
        .canMapHostMemory = 1,
        .pciBusID = gpu->address.bus,
        .pciDeviceID = gpu->address.device,
        .pciDomainID = gpu->address.domain,
        .unifiedAddressing = 1,
    };
    (void)snprintf(properties->name, sizeof properties->name, "%s (emulated)", gpu_node()->name);
    memcpy(properties->uuid.bytes, gpu->uuid, sizeof gpu->uuid);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    cudaDeviceProp properties = {0};
    const cudaError_t error = cudaGetDeviceProperties(&properties, device);
    if (error != cudaSuccess)
        return error;
    switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
        return answer(value, properties.maxThreadsPerBlock);
    case cudaDevAttrWarpSize:
        return answer(value, properties.warpSize);
    case cudaDevAttrMultiProcessorCount:
        return answer(value, properties.multiProcessorCount);
    case cudaDevAttrCanMapHostMemory:
        return answer(value, properties.canMapHostMemory);
    case cudaDevAttrComputeMode:
        return answer(value, 0);
    case cudaDevAttrPciBusId:
        return answer(value, properties.pciBusID);
    case cudaDevAttrPciDeviceId:
        return answer(value, properties.pciDeviceID);
    case cudaDevAttrUnifiedAddressing:
        return answer(value, properties.unifiedAddressing);
    case cudaDevAttrPciDomainId:
        return answer(value, properties.pciDomainID);
    case cudaDevAttrComputeCapabilityMajor:
        return answer(value, properties.major);
    case cudaDevAttrComputeCapabilityMinor:
        return answer(value, properties.minor);
    case cudaDevAttrHostNumaId:
        return answer(value, (int)gpu_of(device)->numa_node);
    }
    gpu_complain("an emulated GPU has no attribute %d", (int)attribute);
    return result_of(GPU_NOT_SUPPORTED);
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device)
{
    const enum gpu_status status = text && size > 0 ? gpu_device_check(device) : GPU_INVALID_VALUE;
    if (status != GPU_OK)
        return result_of(status);
    const struct pci_address address = gpu_of(device)->address;
    const int length =
        snprintf(text, (size_t)size, "%04X:%02X:%02X.0", address.domain, address.bus, address.device);
    return result_of(length < size ? GPU_OK : GPU_INVALID_VALUE);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
    enum gpu_status status = gpu_device_check(device);
    if (status == GPU_OK)
        status = gpu_device_check(peer);
    return status == GPU_OK ? answer(can, device != peer) : result_of(status);
}

/* One address space holds the memory of all. */
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    if (flags != 0)
        return result_of(GPU_INVALID_VALUE);
    return result_of(peer == gpu_device_current() ? GPU_INVALID_DEVICE : gpu_device_check(peer));
}

/* Streams share no processor, so there is one priority. */
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return result_of(gpu_device_synchronize());
}

cudaError_t cudaDeviceReset(void)
{
    return result_of(gpu_device_reset());
}
