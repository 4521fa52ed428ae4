/* NCCL's allocator, and registration, which an emulated GPU does not need. */
#include "emulator/inside/dropin/gpu/gpu.h"
#include "emulator/inside/dropin/nccl/communicator.h"

ncclResult_t ncclMemAlloc(void **memory, size_t bytes)
{
    NEED(memory);

    const enum gpu_status status = gpu_memory_allocate(memory, bytes);

    return status ? debug_fail(ncclUnhandledCudaError, "%s: CUDA error %d, for %zu bytes", __func__, status,
                               bytes)
                  : ncclSuccess;
}

ncclResult_t ncclMemFree(void *memory)
{
    const enum gpu_status status = gpu_memory_free(memory);

    return status ? debug_fail(ncclUnhandledCudaError, "%s: CUDA error %d, for %p", __func__, status, memory)
                  : ncclSuccess;
}

static ncclResult_t check_registration(const char *call, ncclComm_t comm, const void *buffer, size_t bytes)
{
    static atomic_flag was_said = ATOMIC_FLAG_INIT;

    TRY(comm_check_ready(comm, call));
    if (gpu_memory_place(buffer, bytes) == GPU_PLACE_OVERRUN)
        return debug_fail(ncclInvalidArgument,
                          "%s: the buffer's %zu bytes run past the end of its allocation", call, bytes);
    if (comm->join.rank == 0 && !atomic_flag_test_and_set(&was_said))
        debug_notice("%s is not modelled: a registered buffer takes the same time as any other", call);
    return ncclSuccess;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void *buffer, size_t bytes, void **handle)
{
    NEED(handle);
    TRY(check_registration(__func__, comm, buffer, bytes));
    *handle = buffer;
    return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void *handle)
{
    (void)handle;
    return comm_check(comm, __func__);
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buffer, size_t bytes, ncclWindow_t *window,
                                    int flags)
{
    (void)flags;
    NEED(window);
    TRY(check_registration(__func__, comm, buffer, bytes));
    *window = buffer;
    return ncclSuccess;
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window)
{
    (void)window;
    return comm_check(comm, __func__);
}
