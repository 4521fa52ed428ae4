/* Hands the subnet to a real manager, tells it of link changes, and takes the subnet back. */
#include "emulator/mad/takeover.h"

#include <endian.h>
#include <infiniband/mad.h>
#include <stdlib.h>

#include "emulator/mad/programming.h"
#include "fabric-model/routing/tables.h"

enum {
    NOTICE_URGENT = 1
};

struct partition_table *takeover_partitions(const struct mad_subnet *subnet, uint32_t port)
{
    const struct port *at = &subnet->fabric->ports[port];

    return at->nic != NO_INDEX ? &subnet->takeover->partitions[at->nic]
                               : &subnet->takeover->devices[at->device].partitions;
}

static void send_trap(struct mad_subnet *subnet, const struct device *device)
{
    const uint32_t lid = subnet->fabric->ports[device->first_port].lid;
    struct umad_smp trap = {.base_version = UMAD_BASE_VERSION,
                            .mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
                            .class_version = 1,
                            .method = UMAD_METHOD_TRAP,
                            .tid = htobe64(++subnet->takeover->trap_count),
                            .attr_id = htobe16(UMAD_ATTR_NOTICE)};

    mad_set_field(trap.data, 0, IB_NOTICE_IS_GENERIC_F, 1);
    mad_set_field(trap.data, 0, IB_NOTICE_TYPE_F, NOTICE_URGENT);
    mad_set_field(trap.data, 0, IB_NOTICE_PRODUCER_F, IB_NODE_SWITCH);
    mad_set_field(trap.data, 0, IB_NOTICE_TRAP_NUMBER_F, UMAD_SM_LINK_STATE_CHANGED_TRAP);
    mad_set_field(trap.data, 0, IB_NOTICE_ISSUER_LID_F, lid);
    mad_set_field(trap.data, 0, IB_NOTICE_DATA_LID_F, lid);
    /* It may be lost with the link, but both ends of a cable cannot route to the manager through it. */
    (void)mad_transmit(&(struct mad){.subnet = subnet,
                                     .bytes = (uint8_t *)&trap,
                                     .length = sizeof trap,
                                     .from_port = device->first_port,
                                     .to_lid = mad_manager_lid(subnet, device->first_port)});
}

static uint64_t link_changes(const struct mad_subnet *subnet, uint32_t port)
{
    return 2 * subnet->simulation->counters[port].link_downed + subnet->fabric->ports[port].active;
}

/* A link that comes back waits in Init for the manager. */
static bool note_changed_links(struct mad_subnet *subnet, const struct device *device)
{
    bool changed = false;

    for (uint32_t port = device->first_port; port < device->first_port + device->port_count; port++) {
        if (subnet->takeover->link_changes[port] == link_changes(subnet, port))
            continue;
        subnet->takeover->link_changes[port] = link_changes(subnet, port);
        subnet->ports[port].state = MAD_PORT_INIT;
        changed = true;
    }
    return changed;
}

static void on_changed(void *context)
{
    struct mad_subnet *subnet = context;
    struct takeover *takeover = subnet->takeover;

    for (uint32_t i = 0; i < subnet->fabric->device_count; i++) {
        const struct device *device = &subnet->fabric->devices[i];

        if (note_changed_links(subnet, device) && device->kind == DEVICE_SWITCH && device->up) {
            takeover->devices[i].port_state_changed = true;
            send_trap(subnet, device);
        }
    }
}

static void free_takeover(struct takeover *takeover, const struct fabric *fabric)
{
    for (uint32_t i = 0; takeover->devices && i < fabric->device_count; i++)
        free(takeover->devices[i].multicast);
    tables_destroy(takeover->tables);
    free(takeover->partitions);
    free(takeover->devices);
    free(takeover->link_changes);
    free(takeover);
}

static bool inherit_switch(struct takeover *takeover, struct mad_subnet *subnet, uint32_t device)
{
    mad_switch_info(subnet, device, takeover->devices[device].switch_info);
    for (uint32_t lid = 1; lid <= subnet->top_lid; lid++)
        if (!tables_set(takeover->tables, device, lid, mad_forwarding_entry(subnet, device, lid)))
            return false;
    return true;
}

static bool inherit(struct takeover *takeover, struct mad_subnet *subnet)
{
    const struct fabric *fabric = subnet->fabric;
    struct error error;

    takeover->tables = tables_create(fabric, &error);
    takeover->partitions = calloc(fabric->nic_count, sizeof *takeover->partitions);
    takeover->devices = calloc(fabric->device_count, sizeof *takeover->devices);
    takeover->link_changes = calloc(fabric->port_count, sizeof *takeover->link_changes);
    if (!takeover->tables || !takeover->partitions || !takeover->devices || !takeover->link_changes)
        return false;
    takeover->built_in_settings = fabric->settings;
    takeover->arbitration.high_limit = UNLIMITED_HIGH_PRIORITY;
    for (uint32_t port = 0; port < fabric->port_count; port++)
        takeover->link_changes[port] = link_changes(subnet, port);
    for (uint32_t nic = 0; nic < fabric->nic_count; nic++)
        mad_partition_keys(subnet, fabric->nics[nic].port, takeover->partitions[nic].keys);
    for (uint32_t i = 0; i < fabric->device_count; i++) {
        takeover->devices[i].partitions.keys[0] = PARTITION_DEFAULT_KEY;
        if (fabric->devices[i].kind == DEVICE_SWITCH && !inherit_switch(takeover, subnet, i))
            return false;
    }
    return true;
}

void takeover_begin(struct mad_subnet *subnet)
{
    struct simulation *simulation = subnet->simulation;
    struct takeover *takeover = subnet->takeover ? NULL : calloc(1, sizeof *takeover);

    if (!takeover)
        return;
    if (!inherit(takeover, subnet)) {
        free_takeover(takeover, subnet->fabric);
        return;
    }
    subnet->takeover = takeover;
    subnet->manager_state = MAD_MANAGER_NOT_ACTIVE;
    simulation->partitions = takeover->partitions;
    simulation_use_tables(simulation, takeover->tables);
    /* As the latest subscriber, it puts a returning link in Init before the others look at it. */
    takeover->subscription = (struct subscription){.changed = on_changed, .context = subnet};
    changes_subscribe(&subnet->pacer->changes, &takeover->subscription);
}

bool takeover_grow(struct mad_subnet *subnet, const struct fabric *before)
{
    const struct fabric *fabric = subnet->fabric;
    struct takeover *takeover = subnet->takeover;

    if (!tables_extend(takeover->tables) ||
        !ARRAY_EXTEND(takeover->devices, before->device_count, fabric->device_count) ||
        !ARRAY_EXTEND(takeover->link_changes, before->port_count, fabric->port_count) ||
        !ARRAY_EXTEND(takeover->partitions, before->nic_count, fabric->nic_count))
        return false;
    subnet->simulation->partitions = takeover->partitions;
    for (uint32_t nic = before->nic_count; nic < fabric->nic_count; nic++)
        takeover->partitions[nic].keys[0] = PARTITION_DEFAULT_KEY;
    for (uint32_t i = before->device_count; i < fabric->device_count; i++) {
        takeover->devices[i].partitions.keys[0] = PARTITION_DEFAULT_KEY;
        if (fabric->devices[i].kind == DEVICE_SWITCH)
            mad_switch_info(subnet, i, takeover->devices[i].switch_info);
    }
    return true;
}

/* LIDs stay as the real manager assigned them. */
static void reclaim_ports(struct mad_subnet *subnet)
{
    for (uint32_t port = 0; port < subnet->fabric->port_count; port++) {
        struct mad_port *end = mad_end_port(subnet, port);

        if (end->lmc)
            mad_assign_lid(subnet, port, (uint16_t)subnet->fabric->ports[port].lid, 0);
        end->manager_lid = 0;
        end->state = subnet->ports[port].state = 0;
    }
}

void takeover_end(struct mad_subnet *subnet)
{
    struct simulation *simulation = subnet->simulation;
    struct takeover *takeover = subnet->takeover;

    if (!takeover)
        return;
    changes_unsubscribe(&takeover->subscription);
    changes_publish(&subnet->pacer->changes);
    subnet->takeover = NULL;
    subnet->manager_state = MAD_MANAGER_MASTER;
    /* The manager has written only the lanes; an event may have changed these two since. */
    takeover->built_in_settings.routing = subnet->fabric->settings.routing;
    takeover->built_in_settings.congestion_control = subnet->fabric->settings.congestion_control;
    subnet->fabric->settings = takeover->built_in_settings;
    reclaim_ports(subnet);
    simulation->partitions = NULL;
    simulation_lanes_changed(simulation);
    simulation_use_tables(simulation, NULL);
    free_takeover(takeover, subnet->fabric);
}
