/* The table of failures. */
#include "emulator/nebius/status.h"

#include <stddef.h>

const struct nebius_code nebius_codes[NEBIUS_STATUS_COUNT] = {
    [NEBIUS_INTERNAL] = {"Internal", 13, 5},
    [NEBIUS_USAGE] = {NULL, 3, 2},
    [NEBIUS_INVALID_ARGUMENT] = {"InvalidArgument", 3, 3},
    [NEBIUS_UNIMPLEMENTED] = {"Unimplemented", 12, 5},
    [NEBIUS_DEADLINE_EXCEEDED] = {"DeadlineExceeded", 4, 12},
    [NEBIUS_NOT_FOUND] = {"NotFound", 5, 13},
    [NEBIUS_ALREADY_EXISTS] = {"AlreadyExists", 6, 14},
    [NEBIUS_RESOURCE_EXHAUSTED] = {"ResourceExhausted", 8, 16},
    [NEBIUS_FAILED_PRECONDITION] = {"FailedPrecondition", 9, 17},
    [NEBIUS_ABORTED] = {"Aborted", 10, 18},
    [NEBIUS_UNAVAILABLE] = {"Unavailable", 14, 20},
    [NEBIUS_TOO_MANY_REQUESTS] = {"ResourceExhausted", 8, 23},
    [NEBIUS_UNAUTHENTICATED] = {"Unauthenticated", 16, 7},
};
