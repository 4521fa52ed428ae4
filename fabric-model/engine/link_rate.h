/* What a link can really carry. */
#ifndef FABRIC_MODEL_ENGINE_LINK_RATE_H
#define FABRIC_MODEL_ENGINE_LINK_RATE_H

#include <stdint.h>

#include "fabric-model/topology/fabric.h"

/*
 * The rate out of a port, headers included: the cable's, or less where a host at either end cannot keep up. A
 * switch port that is held back by its host counts the difference as PortXmitWait.
 */
double link_usable_bps(const struct fabric *fabric, uint32_t port);
/* The slot with each 0 replaced by what an adapter with such a cable is built for. */
struct pcie_slot slot_in_full(struct pcie_slot slot, double cable_bps);
/* The payload that a slot carries for an adapter with such a cable. */
double slot_payload_bps(struct pcie_slot slot, double cable_bps);

#endif
