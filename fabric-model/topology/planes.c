#include "fabric-model/topology/planes.h"

#include <stdlib.h>

#include "fabric-model/base/sets.h"

/* The switches that cables join, and the nodes on them. */
struct part {
    uint32_t root; /* of its set of devices */
    uint32_t nodes, last_node;
};

struct parts {
    uint32_t *sets;
    struct part items[MAX_PLANES];
    uint32_t count;
};

/* The count of the parts, when none has the switch. */
static uint32_t part_of(const struct parts *parts, uint32_t device)
{
    const uint32_t root = sets_find(parts->sets, device);
    uint32_t part = 0;

    while (part < parts->count && parts->items[part].root != root)
        part++;
    return part;
}

static bool parts_are_planes(const struct fabric *fabric, struct parts *parts)
{
    for (const struct nic *nic = fabric->nics; nic < fabric->nics + fabric->nic_count; nic++) {
        const uint32_t leaf = fabric_peer_switch(fabric, nic->port);
        const uint32_t part = leaf == NO_INDEX ? MAX_PLANES : part_of(parts, leaf);

        if (part == MAX_PLANES)
            return false;
        if (part == parts->count)
            parts->items[parts->count++] = (struct part){sets_find(parts->sets, leaf), 0, NO_INDEX};
        parts->items[part].nodes += parts->items[part].last_node != nic->node;
        parts->items[part].last_node = nic->node;
    }
    for (uint32_t part = 0; part < parts->count; part++)
        if (2 * parts->items[part].nodes <= fabric->node_count)
            return false;
    return parts->count > 1;
}

bool fabric_infer_planes(struct fabric *fabric, struct error *error)
{
    struct parts parts = {.sets = sets_create(fabric->device_count)};

    if (!parts.sets)
        return error_out_of_memory(error);
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const uint32_t near = fabric->ports[port].device;
        const uint32_t far = fabric_peer_switch(fabric, port);

        if (far != NO_INDEX && fabric->devices[near].kind == DEVICE_SWITCH)
            sets_join(parts.sets, near, far);
    }
    if (parts_are_planes(fabric, &parts)) {
        fabric->plane_count = parts.count;
        /* Switches that no NIC reaches count as the first plane's. */
        for (uint32_t device = 0; device < fabric->device_count; device++)
            fabric->devices[device].plane = part_of(&parts, device) % parts.count;
        for (struct nic *nic = fabric->nics; nic < fabric->nics + fabric->nic_count; nic++)
            nic->plane = fabric->devices[fabric_peer_switch(fabric, nic->port)].plane;
    }
    free(parts.sets);
    return true;
}

uint32_t fabric_nic_toward(const struct fabric *fabric, uint32_t from_nic, uint32_t to_nic)
{
    const struct nic *to = &fabric->nics[to_nic];

    if (fabric->nics[from_nic].plane == to->plane)
        return from_nic;

    const struct node *node = &fabric->nodes[fabric->nics[from_nic].node];
    const uint32_t rail = to_nic - fabric->nodes[to->node].first_nic;

    for (uint32_t step = 0; step < node->nic_count; step++) {
        const uint32_t nic = node->first_nic + (rail + step) % node->nic_count;

        if (fabric->nics[nic].plane == to->plane)
            return nic;
    }
    return from_nic;
}

const char *fabric_no_route_cause(const struct fabric *fabric, uint32_t from_nic, uint32_t to_nic)
{
    if (fabric->nics[from_nic].plane == fabric->nics[to_nic].plane)
        return "no route joins them";
    if (fabric->plane_count == fabric->nodes[fabric->nics[from_nic].node].nic_count)
        return "no route joins them, as the fabric is rail-only: each rail is a plane of its own";
    return "no route joins them, as they are in different planes";
}
