/*
 * Carries out a rank's calls. The service matches and times them, and the bytes go between the ranks through
 * their shared memory, so the fabric counts them once. Each of these runs within a turn, and a failure is the
 * communicator's.
 */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_EXCHANGE_H
#define EMULATOR_INSIDE_DROPIN_NCCL_EXCHANGE_H

#include "emulator/inside/dropin/nccl/communicator.h"

/* A buffer that this rank does not use has no bytes. */
struct buffer {
    uint8_t *address;
    size_t bytes;
};

struct collective_work {
    struct nccl_call call;
    struct buffer input, output;
    ncclDataType_t type;
    ncclRedOp_t op; /* built in; ncclSum with a premultiplier */
    struct premultiplier premultiplier;
    bool is_untimed;
};

struct message {
    struct buffer buffer;
    uint32_t peer;
    bool is_send;
};

ncclResult_t exchange_collective(ncclComm_t comm, const struct collective_work *work);
/* All the sends and receives of a group. */
ncclResult_t exchange_messages(ncclComm_t comm, const struct message *messages, uint32_t count);

#endif
