/* The subnet's addresses, its ports' states and the built-in manager's place. */
#include <stdlib.h>
#include <string.h>

#include "emulator/mad/client.h"
#include "emulator/mad/takeover.h"
#include "fabric-model/network/network.h"
#include "fabric-model/topology/planes.h"

enum {
    LIMITED_DEFAULT_KEY = 0x7fff,
};

_Static_assert((int)MAD_PARTITION_KEYS == (int)PARTITION_KEYS, "ports show the model's whole table");

static uint32_t addressed_port(const struct fabric *fabric, uint32_t port)
{
    return mad_on_switch(fabric, port) ? fabric->devices[fabric->ports[port].device].first_port : port;
}

static bool needs_lid(const struct fabric *fabric, uint32_t port)
{
    if (mad_on_switch(fabric, port))
        return port == addressed_port(fabric, port);
    return fabric->ports[port].peer != NO_INDEX;
}

struct mad_port *mad_end_port(const struct mad_subnet *subnet, uint32_t port)
{
    if (mad_on_switch(subnet->fabric, port))
        return &subnet->switches[subnet->fabric->ports[port].device].port_zero;
    return &subnet->ports[port];
}

uint32_t mad_port_of_lid(const struct mad_subnet *subnet, uint32_t lid)
{
    return lid < MAD_UNICAST_LIDS ? subnet->port_of_lid[lid] : NO_INDEX;
}

uint32_t mad_nic_of_lid(const struct mad_subnet *subnet, uint32_t lid)
{
    const uint32_t port = mad_port_of_lid(subnet, lid);

    return port == NO_INDEX ? NO_INDEX : subnet->fabric->ports[port].nic;
}

uint16_t mad_lid_of_nic(const struct mad_subnet *subnet, uint32_t nic)
{
    return (uint16_t)subnet->fabric->ports[subnet->fabric->nics[nic].port].lid;
}

static void release_lids(struct mad_subnet *subnet, uint32_t port)
{
    const uint32_t base = subnet->fabric->ports[port].lid;

    for (uint32_t lid = base; lid < base + (1U << mad_end_port(subnet, port)->lmc); lid++)
        if (mad_port_of_lid(subnet, lid) == port)
            subnet->port_of_lid[lid] = NO_INDEX;
}

void mad_assign_lid(struct mad_subnet *subnet, uint32_t port, uint16_t lid, uint8_t lmc)
{
    struct fabric *fabric = subnet->fabric;
    struct device *device = &fabric->devices[fabric->ports[port].device];

    port = addressed_port(fabric, port);
    release_lids(subnet, port);
    mad_end_port(subnet, port)->lmc = lmc;
    for (uint32_t i = 0; i < (device->kind == DEVICE_SWITCH ? device->port_count : 1); i++)
        fabric->ports[port + i].lid = lid;
    if (port == device->first_port)
        device->lid = lid;
    for (uint32_t own = lid; lid && own < lid + (1U << lmc) && own < MAD_UNICAST_LIDS; own++) {
        subnet->port_of_lid[own] = port;
        if (own > subnet->top_lid)
            subnet->top_lid = (uint16_t)own;
    }
}

/* Assigns LIDs to the ports from `first` on. LIDs imported from a dump are kept. Ports beyond the last LID
 * get none. */
static void assign_lids(struct mad_subnet *subnet, uint32_t first)
{
    const struct fabric *fabric = subnet->fabric;
    uint16_t vacant = 1;

    for (uint32_t port = first; port < fabric->port_count; port++) {
        const uint32_t lid = fabric->ports[port].lid;

        if (needs_lid(fabric, port) && lid < MAD_UNICAST_LIDS && subnet->port_of_lid[lid] == NO_INDEX)
            mad_assign_lid(subnet, port, (uint16_t)lid, 0);
    }
    for (uint32_t port = first; port < fabric->port_count; port++) {
        if (!needs_lid(fabric, port) || mad_port_of_lid(subnet, fabric->ports[port].lid) == port)
            continue;
        while (mad_port_of_lid(subnet, vacant) != NO_INDEX)
            vacant++;
        mad_assign_lid(subnet, port, vacant < MAD_UNICAST_LIDS ? vacant : 0, 0);
    }
}

static void note_new_cables(struct mad_subnet *subnet)
{
    for (uint32_t port = 0; port < subnet->fabric->port_count; port++) {
        if (subnet->ports[port].full_width)
            continue;
        subnet->ports[port].full_width = subnet->fabric->ports[port].width;
        subnet->ports[port].full_speed = (uint8_t)subnet->fabric->ports[port].speed;
    }
}

struct mad_subnet *mad_subnet_create(struct pacer *pacer, struct error *error)
{
    struct fabric *fabric = pacer->simulation->fabric;
    struct mad_subnet *subnet = malloc(sizeof *subnet);

    if (subnet)
        *subnet = (struct mad_subnet){
            .pacer = pacer,
            .simulation = pacer->simulation,
            .fabric = fabric,
            .ports = calloc(fabric->port_count, sizeof *subnet->ports),
            .switches = calloc(fabric->device_count, sizeof *subnet->switches),
            .port_of_lid = indices_create(MAD_UNICAST_LIDS),
            .manager_state = MAD_MANAGER_MASTER,
        };
    if (!subnet || !subnet->ports || !subnet->switches || !subnet->port_of_lid) {
        mad_subnet_destroy(subnet);
        (void)error_out_of_memory(error);
        return NULL;
    }
    for (uint32_t plane = 0; plane < MAX_PLANES; plane++)
        subnet->manager_ports[plane] = NO_INDEX;
    note_new_cables(subnet);
    assign_lids(subnet, 0);
    return subnet;
}

bool mad_subnet_grow(struct mad_subnet *subnet, const struct fabric *before)
{
    const struct fabric *fabric = subnet->fabric;

    if (!ARRAY_EXTEND(subnet->ports, before->port_count, fabric->port_count) ||
        !ARRAY_EXTEND(subnet->switches, before->device_count, fabric->device_count))
        return false;
    for (uint32_t i = 0; i < before->device_count; i++) {
        free(subnet->switches[i].ports_toward);
        subnet->switches[i].ports_toward = NULL;
    }
    note_new_cables(subnet);
    assign_lids(subnet, before->port_count);
    return !subnet->takeover || takeover_grow(subnet, before);
}

static void free_port(struct mad_port *port)
{
    free(port->written);
    free(port->baseline);
}

void mad_subnet_destroy(struct mad_subnet *subnet)
{
    if (!subnet)
        return;
    mad_clients_close(subnet, NO_INDEX);
    for (uint32_t i = 0; subnet->ports && i < subnet->fabric->port_count; i++)
        free_port(&subnet->ports[i]);
    for (uint32_t i = 0; subnet->switches && i < subnet->fabric->device_count; i++) {
        free_port(&subnet->switches[i].port_zero);
        free(subnet->switches[i].ports_toward);
    }
    free(subnet->ports);
    free(subnet->switches);
    free(subnet->port_of_lid);
    free(subnet);
}

static uint32_t tier_of(const struct fabric *fabric, uint32_t port)
{
    return fabric->devices[fabric->ports[port].device].tier;
}

static bool has_live_cable(const struct fabric *fabric, uint32_t port)
{
    const struct device *device = &fabric->devices[fabric->ports[port].device];

    for (uint32_t i = 0; i < device->port_count; i++)
        if (fabric->ports[device->first_port + i].active)
            return true;
    return false;
}

static bool suits_manager_better(const struct fabric *fabric, uint32_t port, uint32_t other)
{
    return other == NO_INDEX ||
           (fabric->ports[port].active &&
            (!fabric->ports[other].active || tier_of(fabric, port) > tier_of(fabric, other)));
}

uint32_t mad_manager_port(struct mad_subnet *subnet, uint32_t port)
{
    const struct fabric *fabric = subnet->fabric;
    const uint32_t plane = fabric_port_plane(fabric, port);
    uint32_t *manager = &subnet->manager_ports[plane];
    uint32_t best = NO_INDEX;

    if (*manager != NO_INDEX && has_live_cable(fabric, *manager))
        return *manager;
    for (uint32_t other = 0; other < fabric->port_count; other++)
        if (fabric_port_plane(fabric, other) == plane && suits_manager_better(fabric, other, best))
            best = other;
    *manager = addressed_port(fabric, best);
    return *manager;
}

bool mad_hosts_manager(struct mad_subnet *subnet, uint32_t device)
{
    const struct fabric *fabric = subnet->fabric;

    return fabric->ports[mad_manager_port(subnet, fabric->devices[device].first_port)].device == device;
}

uint16_t mad_manager_lid(struct mad_subnet *subnet, uint32_t port)
{
    const uint16_t written = mad_end_port(subnet, port)->manager_lid;

    return written ? written : (uint16_t)subnet->fabric->ports[mad_manager_port(subnet, port)].lid;
}

enum mad_port_state mad_port_state(const struct mad_subnet *subnet, uint32_t port)
{
    if (!subnet->fabric->ports[port].active)
        return MAD_PORT_DOWN;
    return subnet->ports[port].state ? subnet->ports[port].state : MAD_PORT_ACTIVE;
}

/* A network's key comes first, where programs look for it. Its ports are also limited members of the default
 * partition.
 */
void mad_partition_keys(const struct mad_subnet *subnet, uint32_t port, uint16_t keys[MAD_PARTITION_KEYS])
{
    const uint32_t nic = subnet->fabric->ports[port].nic;

    if (subnet->takeover) {
        memcpy(keys, takeover_partitions(subnet, port)->keys, MAD_PARTITION_KEYS * sizeof *keys);
        return;
    }
    memset(keys, 0, MAD_PARTITION_KEYS * sizeof *keys);
    if (nic == NO_INDEX) {
        keys[0] = PARTITION_DEFAULT_KEY;
        return;
    }

    const struct network *network = networks_network_of(subnet->simulation->networks, nic);

    keys[0] = network ? network->partition_key : LIMITED_DEFAULT_KEY;
    if (network && keys[0] != PARTITION_DEFAULT_KEY)
        keys[1] = LIMITED_DEFAULT_KEY;
}
