/* What one group asks of one communicator: a single piece of work on a stream. */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_BATCH_H
#define EMULATOR_INSIDE_DROPIN_NCCL_BATCH_H

#include "emulator/inside/dropin/nccl/exchange.h"

struct batch {
    ncclComm_t comm;
    _Atomic uint32_t references;
    struct collective_work *collectives;
    struct message *messages;
    cudaStream_t *streams; /* it runs on the first, and the others wait for it */
    uint32_t collective_count, collective_capacity;
    uint32_t message_count, message_capacity;
    uint32_t stream_count, stream_capacity;
    STAILQ_ENTRY(batch) link;
};

/* NULL when memory runs out. */
struct batch *batch_create(ncclComm_t comm);
void batch_release(struct batch *batch);
/* Adds one call, which is either a collective or a message. */
ncclResult_t batch_add(struct batch *batch, cudaStream_t stream, const struct collective_work *collective,
                       const struct message *message);
/* Gives it to its stream and releases it. */
ncclResult_t batch_launch(struct batch *batch);

#endif
