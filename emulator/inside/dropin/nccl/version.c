/* The version that the library follows, and the calls of it and of later ones that a program can link but not
 * use. */
#include "emulator/inside/dropin/nccl/debug.h"

ncclResult_t ncclGetVersion(int *version)
{
    NEED(version);
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

#define UNSUPPORTED(name)                                                                                    \
    ncclResult_t name(void);                                                                                 \
    ncclResult_t name(void)                                                                                  \
    {                                                                                                        \
        return debug_unsupported(#name);                                                                     \
    }

/* These serve kernels that communicate for themselves. */
UNSUPPORTED(ncclDevCommCreate)
UNSUPPORTED(ncclDevCommDestroy)
UNSUPPORTED(ncclCommQueryProperties)
UNSUPPORTED(ncclGetLsaDevicePointer)
UNSUPPORTED(ncclGetLsaMultimemDevicePointer)
UNSUPPORTED(ncclGetMultimemDevicePointer)
UNSUPPORTED(ncclGetPeerDevicePointer)

/* These came after 2.28. */
UNSUPPORTED(ncclCommGetUniqueId)
UNSUPPORTED(ncclCommGrow)
UNSUPPORTED(ncclCommSuspend)
UNSUPPORTED(ncclCommResume)
UNSUPPORTED(ncclCommMemStats)
UNSUPPORTED(ncclWinGetUserPtr)
UNSUPPORTED(ncclPutSignal)
UNSUPPORTED(ncclSignal)
UNSUPPORTED(ncclWaitSignal)
