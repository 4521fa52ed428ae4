/*
 * railyard-allreduce: times and checks NCCL's all-reduce over a range of sizes, and prints the columns of
 * nccl-tests. It needs no MPI: it starts a copy of itself on each host, and each copy drives that host's
 * GPUs.
 */
#ifndef EMULATOR_INSIDE_TOOLS_ALL_REDUCE_ALL_REDUCE_H
#define EMULATOR_INSIDE_TOOLS_ALL_REDUCE_ALL_REDUCE_H

#include <nccl.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

#define PROGRAM "railyard-allreduce"

enum {
    MOST_HOSTS = 512,
};

struct settings {
    uint64_t least_bytes, most_bytes, factor;
    uint64_t iterations, warm_ups;
    uint64_t gpus;       /* on each host; 0 for all that it has */
    uint32_t host_count; /* 0 for this node alone */
    char *hosts[MOST_HOSTS];
};

_Noreturn void fail(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2);
void check_nccl(ncclResult_t result);

/* Both return the exit status. */

/* Runs the program on each host with these `arguments`, and waits for them. */
int launch(const struct settings *settings, ncclUniqueId id, char **arguments);
/* The part of the host at `place` in the list. The first prints the table. */
int sweep(const struct settings *settings, uint32_t place, ncclUniqueId id);

/* In a copy that launch() started: which host it is, and the communicator's id. False in any other. */
bool is_launched(uint32_t *host, ncclUniqueId *id);

#endif
