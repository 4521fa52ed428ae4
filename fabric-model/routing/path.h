/* The way from one NIC to another under the present routes and routing policy. */
#ifndef FABRIC_MODEL_ROUTING_PATH_H
#define FABRIC_MODEL_ROUTING_PATH_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/routing/routes.h"

enum {
    MAX_PATH_PORTS = 64 /* InfiniBand's own limit on a directed route */
};

/* The output ports in order, the sender's first. They need not be up. */
struct path {
    uint32_t ports[MAX_PATH_PORTS];
    uint32_t length;
};

/* A switch's output for packets that keep to one route, or NO_INDEX. An adaptive one avoids its own dead
 * ports. */
uint32_t path_next_port(const struct fabric *fabric, const struct routes *routes, uint32_t device,
                        uint32_t to_nic, uint32_t entropy);
/* False when the routes do not lead there. */
bool path_find(struct path *path, const struct fabric *fabric, const struct routes *routes, uint32_t from_nic,
               uint32_t to_nic, uint32_t entropy);
/* Cables and switches only, for a packet of no length. */
uint64_t path_latency_ps(const struct path *path, const struct fabric *fabric);

#endif
