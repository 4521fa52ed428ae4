/* Planes: separate fabrics that divide each node's NICs among them. In a rail-only fabric each rail is one.
 */
#ifndef FABRIC_MODEL_TOPOLOGY_PLANES_H
#define FABRIC_MODEL_TOPOLOGY_PLANES_H

#include "fabric-model/topology/fabric.h"

/*
 * Finds an import's planes from its cabling, and numbers them in the order of their first NICs. Parts that no
 * cable joins are planes only if each has most of the nodes; otherwise the fabric is one plane, in pieces.
 */
bool fabric_infer_planes(struct fabric *fabric, struct error *error);

/*
 * The NIC by which a node's GPUs send to another NIC: `from_nic` within a plane, and otherwise the node's NIC
 * in the other's plane, on the same rail if it can. It is `from_nic` too when the node has none there.
 */
uint32_t fabric_nic_toward(const struct fabric *fabric, uint32_t from_nic, uint32_t to_nic);

/* Why no route joins two NICs, as a clause for the user. */
const char *fabric_no_route_cause(const struct fabric *fabric, uint32_t from_nic, uint32_t to_nic);

static inline uint32_t fabric_port_plane(const struct fabric *fabric, uint32_t port)
{
    const struct port *near = &fabric->ports[port];

    return near->nic == NO_INDEX ? fabric->devices[near->device].plane : fabric->nics[near->nic].plane;
}

#endif
