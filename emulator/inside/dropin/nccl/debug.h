/* What the library says, as NCCL_DEBUG and NCCL_DEBUG_FILE ask. Any thread may call these. */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_DEBUG_H
#define EMULATOR_INSIDE_DROPIN_NCCL_DEBUG_H

#include "emulator/inside/dropin/nccl/include/nccl.h"
#include "fabric-model/base/error.h"

enum {
    DEBUG_LINE_BYTES = 1024
};

/* Says why a call fails, whatever NCCL_DEBUG is, and keeps the words for ncclGetLastError(). Returns
 * `result`. */
ncclResult_t debug_fail(ncclResult_t result, const char *format, ...) PRINTF_LIKE(2);
ncclResult_t debug_unsupported(const char *call);
/* The words of this thread's last debug_fail(). */
const char *debug_thread_error(void);
/* Makes words that were said before the last error again. */
void debug_recall(const char *words);
/* What a user must not miss: said whatever NCCL_DEBUG is. */
void debug_notice(const char *format, ...) PRINTF_LIKE(1);
void debug_info(const char *format, ...) PRINTF_LIKE(1);

/* Returns from the caller unless the result is ncclSuccess. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const ncclResult_t tried = (call);                                                                   \
        if (tried != ncclSuccess)                                                                            \
            return tried;                                                                                    \
    } while (0)

/* The same, for an argument that may not be NULL. */
#define NEED(pointer)                                                                                        \
    do {                                                                                                     \
        if (!(pointer)) {                                                                                    \
            debug_fail(ncclInvalidArgument, "%s: " #pointer " is NULL", __func__);                           \
            return ncclInvalidArgument;                                                                      \
        }                                                                                                    \
    } while (0)

#define OUT_OF_MEMORY() (debug_fail(ncclSystemError, "out of memory"), ncclSystemError)

#endif
