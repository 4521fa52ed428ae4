/* Errors' names, and each thread's last error. */
#include "emulator/inside/dropin/cudart/cudart.h"
#include "fabric-model/base/array.h"

#define ERROR(name, text)                                                                                    \
    {                                                                                                        \
        name, #name, text                                                                                    \
    }

static const struct description {
    cudaError_t error;
    const char *name, *text;
} descriptions[] = {
    ERROR(cudaSuccess, "no error"),
    ERROR(cudaErrorInvalidValue, "invalid argument"),
    ERROR(cudaErrorMemoryAllocation, "out of memory"),
    ERROR(cudaErrorInitializationError, "initialization error"),
    ERROR(cudaErrorInvalidMemcpyDirection, "invalid direction for a copy"),
    ERROR(cudaErrorMissingConfiguration, "the launch has no configuration"),
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    ERROR(cudaErrorNoKernelImageForDevice, "an emulated GPU cannot run a kernel that the program launched"),
    ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    ERROR(cudaErrorIllegalState, "the call is not allowed in the present state"),
    ERROR(cudaErrorNotReady, "device not ready"),
    ERROR(cudaErrorIllegalAddress,
          "the device memory holds no data, since its call was only timed or failed"),
    ERROR(cudaErrorLaunchFailure, "an NCCL call on the stream failed"),
    ERROR(cudaErrorNotSupported, "not supported by an emulated GPU"),
    ERROR(cudaErrorStreamCaptureUnsupported, "the call is not allowed in a capture"),
    ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture"),
    ERROR(cudaErrorStreamCaptureUnmatched, "the capture began on another stream"),
    ERROR(cudaErrorStreamCaptureIsolation, "a capture cannot wait for work outside it"),
    ERROR(cudaErrorCapturedEvent, "the event was last recorded in a capture"),
};
static const struct description unknown = {.name = "unrecognized error code",
                                           .text = "unrecognized error code"};

static _Thread_local cudaError_t last_error;

cudaError_t result_of(enum gpu_status status)
{
    if (status != GPU_OK && status != GPU_NOT_READY)
        last_error = (cudaError_t)status;
    return (cudaError_t)status;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

static const struct description *describe(cudaError_t error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(descriptions); i++) {
        if (descriptions[i].error == error)
            return &descriptions[i];
    }
    return &unknown;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return describe(error)->name;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return describe(error)->text;
}
