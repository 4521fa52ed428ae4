/* What the operations that NCCL makes of sends and receives have in common. */
#ifndef FABRIC_MODEL_COLLECTIVES_P2P_H
#define FABRIC_MODEL_COLLECTIVES_P2P_H

#include "fabric-model/collectives/algorithms.h"

enum {
    PEERS_PER_BATCH = 8, /* NCCL_MAX_DEV_WORK_P2P_PER_BATCH */
};

void p2p_add_send(struct plan *plan, const struct stream *stream, uint32_t from_nic, uint32_t to_nic);
/* Every GPU of the group sends this many bytes over NVLink. */
void p2p_send_locally(const struct communicator *communicator, double bytes, struct plan *plan);
double p2p_launch_us(const struct hardware *hardware, double size_bytes);

#endif
