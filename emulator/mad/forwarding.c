/*
 * Forwarding by LID. The model's routes lead to NICs alone; switches, and adapters of no node, are reached by
 * a shortest way over live cables, which is worked out for each when it is first wanted.
 */
#include <stdlib.h>
#include <string.h>

#include "emulator/mad/takeover.h"
#include "fabric-model/routing/path.h"
#include "fabric-model/routing/tables.h"

static bool find_ways_in(const struct fabric *fabric, uint32_t target, uint8_t *ports_toward)
{
    uint32_t *queue = malloc(fabric->device_count * sizeof *queue);
    uint32_t count = 0;

    if (!queue)
        return false;
    memset(ports_toward, MAD_NO_ROUTE, fabric->device_count);
    ports_toward[target] = 0;
    queue[count++] = target;
    for (uint32_t next = 0; next < count; next++) {
        const struct device *device = &fabric->devices[queue[next]];

        for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
            const uint32_t neighbour =
                fabric->ports[port].active ? fabric_peer_switch(fabric, port) : NO_INDEX;

            if (neighbour == NO_INDEX || ports_toward[neighbour] != MAD_NO_ROUTE)
                continue;
            ports_toward[neighbour] = (uint8_t)fabric_port_number(fabric, fabric->ports[port].peer);
            queue[count++] = neighbour;
        }
    }
    free(queue);
    return true;
}

/* If memory runs out there is no route, and the MAD is lost. */
static uint8_t port_toward_switch(struct mad_subnet *subnet, uint32_t device, uint32_t target)
{
    struct mad_switch *goal = &subnet->switches[target];
    const uint64_t changes = subnet->simulation->faults_struck;

    if (!goal->ports_toward || goal->ports_toward_faults != changes) {
        if (!goal->ports_toward)
            goal->ports_toward = malloc(subnet->fabric->device_count);
        if (!goal->ports_toward || !find_ways_in(subnet->fabric, target, goal->ports_toward)) {
            free(goal->ports_toward);
            goal->ports_toward = NULL;
            return MAD_NO_ROUTE;
        }
        goal->ports_toward_faults = changes;
    }
    return goal->ports_toward[device];
}

uint8_t mad_forwarding_entry(struct mad_subnet *subnet, uint32_t device, uint32_t lid)
{
    const struct fabric *fabric = subnet->fabric;
    const uint32_t target = mad_port_of_lid(subnet, lid);

    if (subnet->takeover)
        return tables_get(subnet->takeover->tables, device, lid);
    if (target == NO_INDEX)
        return MAD_NO_ROUTE;
    if (mad_on_switch(fabric, target))
        return port_toward_switch(subnet, device, fabric->ports[target].device);
    if (fabric->ports[target].nic != NO_INDEX) {
        const uint32_t port = routes_port(subnet->simulation->routes, device, fabric->ports[target].nic);

        if (port != NO_INDEX)
            return (uint8_t)fabric_port_number(fabric, port);
    }

    const uint32_t leaf = fabric_peer_switch(fabric, target);

    if (leaf == device)
        return (uint8_t)fabric_port_number(fabric, fabric->ports[target].peer);
    return leaf == NO_INDEX ? MAD_NO_ROUTE : port_toward_switch(subnet, device, leaf);
}

uint32_t mad_cross(const struct fabric *fabric, uint32_t device, uint32_t number)
{
    const struct device *from = &fabric->devices[device];

    if (number < 1 || number > from->port_count || !fabric->ports[from->first_port + number - 1].active)
        return NO_INDEX;
    return fabric->ports[from->first_port + number - 1].peer;
}

static bool answers_to(const struct mad_subnet *subnet, uint32_t port, uint32_t lid)
{
    const uint32_t base = subnet->fabric->ports[port].lid;

    return base && lid >= base && lid < base + (1U << mad_end_port(subnet, port)->lmc);
}

uint32_t mad_route(struct mad_subnet *subnet, uint32_t port, uint32_t lid)
{
    const struct fabric *fabric = subnet->fabric;

    if (answers_to(subnet, port, lid))
        return port;
    if (!mad_on_switch(fabric, port))
        port = mad_cross(fabric, fabric->ports[port].device, fabric_port_number(fabric, port));
    for (uint32_t hops = 0; port != NO_INDEX && hops < MAX_PATH_PORTS; hops++) {
        const uint32_t device = fabric->ports[port].device;

        if (answers_to(subnet, port, lid))
            return port;
        if (!mad_on_switch(fabric, port))
            break;
        port = mad_cross(fabric, device, mad_forwarding_entry(subnet, device, lid));
    }
    return NO_INDEX;
}
