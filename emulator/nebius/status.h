/* How a Nebius command fails: a gRPC code and the exit status that docs.nebius.com/cli/exit-codes gives it.
 */
#ifndef EMULATOR_NEBIUS_STATUS_H
#define EMULATOR_NEBIUS_STATUS_H

#include <stdint.h>

#include "fabric-model/base/error.h"

enum {
    NEBIUS_ID_BYTES = 96,
    NEBIUS_LAST_GENERAL_EXIT = 10,
    NEBIUS_EXTRA_CALL_EXIT = 40, /* added to any above that when the wait for an operation is what failed */
};

enum nebius_status {
    NEBIUS_INTERNAL,
    NEBIUS_USAGE,
    NEBIUS_INVALID_ARGUMENT,
    NEBIUS_UNIMPLEMENTED,
    NEBIUS_DEADLINE_EXCEEDED,
    NEBIUS_NOT_FOUND,
    NEBIUS_ALREADY_EXISTS,
    NEBIUS_RESOURCE_EXHAUSTED,
    NEBIUS_FAILED_PRECONDITION,
    NEBIUS_ABORTED,
    NEBIUS_UNAVAILABLE,
    NEBIUS_TOO_MANY_REQUESTS,
    NEBIUS_UNAUTHENTICATED,
    NEBIUS_STATUS_COUNT,
};

struct nebius_code {
    const char *name; /* NULL for a failure that never reaches the service */
    int32_t number;   /* in google.rpc.Code */
    int32_t exit_status;
};

extern const struct nebius_code nebius_codes[NEBIUS_STATUS_COUNT];

/* Start from zero: then a failure that fills only `cause`, such as the store's, is an internal error. */
struct nebius_error {
    enum nebius_status status;
    struct error cause;
    char missing_id[NEBIUS_ID_BYTES]; /* of a resource that was not found by its id */
};

#define nebius_refuse(error, why, ...)                                                                       \
    ((error)->status = (why), error_set(&(error)->cause, ERROR_INPUT, __VA_ARGS__))
#define nebius_out_of_memory(error) error_out_of_memory(&(error)->cause)

#endif
