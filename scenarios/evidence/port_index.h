/* Finds a fabric's ports by the GUIDs and LIDs that the tools print. Zero is an index of no fabric. */
#ifndef SCENARIOS_EVIDENCE_PORT_INDEX_H
#define SCENARIOS_EVIDENCE_PORT_INDEX_H

#include "fabric-model/base/index_map.h"
#include "scenarios/evidence/readings.h"

struct port_index {
    struct index_map map;
};

/* False when memory runs out. Free it either way. */
bool port_index_build(struct port_index *index, const struct fabric *fabric);
void port_index_free(struct port_index *index);
/* By the GUID or, when that is 0, by the LID. NO_INDEX when there is no such port. */
uint32_t port_index_find(const struct port_index *index, uint64_t guid, uint32_t lid, uint32_t number);
/* A key for a number at the address's device. Hosts may be on several subnets, so each has LIDs of its own.
 */
uint64_t address_key(const struct port_address *address, uint32_t number);

#endif
