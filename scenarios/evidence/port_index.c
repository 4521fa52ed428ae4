#include "scenarios/evidence/port_index.h"

#include "fabric-model/base/random.h"

static uint64_t port_key(uint64_t guid, uint32_t lid, uint32_t number)
{
    return random_mix(guid ? guid : ~(uint64_t)lid) + number;
}

uint64_t address_key(const struct port_address *address, uint32_t number)
{
    return port_key(address->guid, address->lid, number) + (address->guid ? 0 : random_mix(address->host));
}

static bool add(struct port_index *index, uint64_t guid, uint32_t lid, uint32_t number, uint32_t port)
{
    return (!guid && !lid) || index_map_add(&index->map, port_key(guid, lid, number), port) != NO_INDEX;
}

/* `ibqueryerrors --counters` names an adapter's port by the adapter's own GUID, and `perfquery LID` as port
 * 0. */
bool port_index_build(struct port_index *index, const struct fabric *fabric)
{
    bool ok = true;

    for (uint32_t i = 0; ok && i < fabric->port_count; i++)
        ok = add(index, fabric->ports[i].guid, 0, fabric_port_number(fabric, i), i) &&
             add(index, 0, fabric->ports[i].lid, fabric_port_number(fabric, i), i);
    for (uint32_t i = 0; ok && i < fabric->port_count; i++)
        ok = add(index, fabric->devices[fabric->ports[i].device].guid, 0, fabric_port_number(fabric, i), i);
    for (uint32_t i = 0; ok && i < fabric->port_count; i++)
        if (fabric->devices[fabric->ports[i].device].kind == DEVICE_ADAPTER &&
            fabric->ports[i].peer != NO_INDEX)
            ok = add(index, 0, fabric->ports[i].lid, 0, i);
    return ok;
}

void port_index_free(struct port_index *index)
{
    index_map_free(&index->map);
}

uint32_t port_index_find(const struct port_index *index, uint64_t guid, uint32_t lid, uint32_t number)
{
    return index_map_find(&index->map, port_key(guid, lid, number));
}
