/* Knows each of the program's kernels by name, runs those that have a CPU equivalent, and refuses the rest.
 */
#include "emulator/inside/dropin/cudart/launch.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "emulator/inside/dropin/cudart/cudart.h"
#include "emulator/inside/dropin/cudart/nccl_tests.h"
#include "fabric-model/base/array.h"

enum {
    MOST_NESTED_LAUNCHES = 8 /* within the arguments of another */
};

struct kernel {
    const void *function; /* the program's stub */
    const char *name;
    void **module;
};

struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *kernels;
static uint32_t kernel_count, kernel_capacity;
static _Thread_local struct configuration configurations[MOST_NESTED_LAUNCHES];
static _Thread_local uint32_t configuration_count;

static const char *name_of(const void *function)
{
    const char *name = NULL;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < kernel_count && !name; i++) {
        if (kernels[i].function == function)
            name = kernels[i].name;
    }
    pthread_mutex_unlock(&lock);
    return name;
}

/* Programs seldom look at a launch's result, so the device refuses all later work too. */
static enum gpu_status refuse(const char *name)
{
    char *(*demangle)(const char *name, char *buffer, size_t *size, int *status) =
        __extension__(__typeof__(demangle)) dlsym(RTLD_DEFAULT, "__cxa_demangle");
    char *readable = name && demangle && name[0] == '_' ? demangle(name, NULL, NULL, NULL) : NULL;
    const enum gpu_status status = name ? GPU_NO_KERNEL_IMAGE : GPU_INVALID_FUNCTION;
    if (name)
        gpu_complain("cannot run the kernel %s: an emulated GPU runs only nccl-tests' data kernels",
                     readable ? readable : name);
    else
        gpu_complain("cannot run a kernel that the program has not registered");
    free(readable);
    gpu_device_fail(status);
    return status;
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream)
{
    (void)grid, (void)block, (void)shared_bytes;
    enum gpu_status status = gpu_device_check(gpu_device_current());
    const char *name = name_of(function);
    if (status == GPU_OK && !(name && nccl_tests_launch(name, arguments, stream, &status)))
        status = refuse(name);
    return result_of(status);
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the names are nvcc's */
void **__cudaRegisterFatBinary(void *image)
{
    return image;
}

void __cudaRegisterFatBinaryEnd(void **module)
{
    (void)module;
}

void __cudaUnregisterFatBinary(void **module)
{
    pthread_mutex_lock(&lock);
    for (uint32_t i = kernel_count; i-- > 0;) {
        if (kernels[i].module == module)
            kernels[i] = kernels[--kernel_count];
    }
    pthread_mutex_unlock(&lock);
}

void __cudaRegisterFunction(void **module, const void *function, const char *symbol, const char *name)
{
    (void)symbol;
    nccl_tests_register(name);
    pthread_mutex_lock(&lock);
    if (ARRAY_RESERVE(kernels, kernel_capacity, kernel_count + 1))
        kernels[kernel_count++] = (struct kernel){function, name, module};
    pthread_mutex_unlock(&lock);
}

/* No call here takes a device variable. */
void __cudaRegisterVar(void **module)
{
    (void)module;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (configuration_count < MOST_NESTED_LAUNCHES) {
        configurations[configuration_count++] = (struct configuration){grid, block, shared_bytes, stream};
        return cudaSuccess;
    }
    gpu_device_fail(GPU_MISSING_CONFIGURATION);
    return result_of(GPU_MISSING_CONFIGURATION);
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    if (configuration_count == 0)
        return result_of(GPU_MISSING_CONFIGURATION);
    const struct configuration *last = &configurations[--configuration_count];
    *grid = last->grid;
    *block = last->block;
    *shared_bytes = last->shared_bytes;
    *stream = last->stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *function)
{
    *kernel = function;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
