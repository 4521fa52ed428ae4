/* A thread's calls between ncclGroupStart() and ncclGroupEnd(). A call outside a group is a group of its own.
 */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_GROUP_H
#define EMULATOR_INSIDE_DROPIN_NCCL_GROUP_H

#include "emulator/inside/dropin/nccl/exchange.h"
#include "emulator/inside/dropin/nccl/setup.h"

/* Every call that a group can hold returns this of its result. One failure fails the whole group. */
ncclResult_t group_settle(ncclResult_t result);

/* The call is either a collective or a message. */
ncclResult_t group_add_call(ncclComm_t comm, cudaStream_t stream, const struct collective_work *collective,
                            const struct message *message);
void group_add_setup(struct setup *setup);

#endif
