/* Builds a fabric piece by piece, and changes the state of its cables and switches. */
#include "fabric-model/topology/fabric.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/topology/hierarchy.h"

/* A device is a Quantum-2 switch or a ConnectX-7 adapter unless a dump says otherwise. */
enum {
    MELLANOX_VENDOR_ID = 0x2c9,
    QUANTUM_2_DEVICE_ID = 0xd2f2,
    CONNECTX_7_DEVICE_ID = 0x1021,
};

static uint32_t no_memory(struct error *error)
{
    (void)error_out_of_memory(error);
    return NO_INDEX;
}

struct fabric *fabric_create(const char *name, const struct fabric_settings *settings, struct error *error)
{
    struct fabric *fabric = calloc(1, sizeof *fabric);

    if (fabric)
        fabric->name = strdup(name);
    if (!fabric || !fabric->name) {
        free(fabric);
        no_memory(error);
        return NULL;
    }
    fabric->settings = *settings;
    fabric->pod_count = 1;
    fabric->su_count = 1;
    fabric->plane_count = 1;
    return fabric;
}

void fabric_destroy(struct fabric *fabric)
{
    if (!fabric)
        return;
    for (uint32_t i = 0; i < fabric->device_count; i++) {
        free(fabric->devices[i].name);
        free(fabric->devices[i].description);
    }
    for (uint32_t i = 0; i < fabric->node_count; i++)
        free(fabric->nodes[i].name);
    name_map_free(&fabric->node_names);
    name_map_free(&fabric->switch_names);
    if (fabric->hierarchy)
        hierarchy_free(fabric->hierarchy);
    free(fabric->hierarchy);
    free(fabric->design);
    free(fabric->devices);
    free(fabric->ports);
    free(fabric->nics);
    free(fabric->nodes);
    text_free(&fabric->import_notes);
    free(fabric->name);
    free(fabric);
}

static bool reserve_device(struct fabric *fabric, uint32_t port_count, struct error *error)
{
    if (port_count < 1 || port_count > MAX_DEVICE_PORTS)
        return error_set(error, ERROR_INPUT, "a device has 1 to %d ports, not %u", MAX_DEVICE_PORTS,
                         port_count);
    if (fabric->port_count + port_count > MAX_FABRIC_PORTS)
        return error_set(error, ERROR_INPUT, "a fabric has at most %d ports", MAX_FABRIC_PORTS);
    if (!ARRAY_RESERVE(fabric->devices, fabric->device_capacity, fabric->device_count + 1) ||
        !ARRAY_RESERVE(fabric->ports, fabric->port_capacity, (uint64_t)fabric->port_count + port_count))
        return error_out_of_memory(error);
    return true;
}

static uint32_t append_device(struct fabric *fabric, struct device device)
{
    const uint32_t index = fabric->device_count++;

    device.first_port = fabric->port_count;
    device.lid = index + 1;
    device.up = true;
    device.product = (struct product){
        .vendor_id = MELLANOX_VENDOR_ID,
        .device_id = device.kind == DEVICE_SWITCH ? QUANTUM_2_DEVICE_ID : CONNECTX_7_DEVICE_ID,
        .system_guid = device.guid,
    };
    if (device.kind == DEVICE_ADAPTER && fabric->hardware.nic.device_id)
        device.product.device_id = fabric->hardware.nic.device_id;
    fabric->devices[index] = device;
    for (uint32_t i = 0; i < device.port_count; i++)
        fabric->ports[fabric->port_count++] = (struct port){
            .device = index,
            .peer = NO_INDEX,
            .nic = NO_INDEX,
            .lid = device.lid,
            .guid = device.guid + (device.kind == DEVICE_ADAPTER ? i : 0),
        };
    return index;
}

/* Enters a copy of the name, which the caller then owns. */
static char *claim_name(struct name_map *names, const char *name, uint32_t index, struct error *error)
{
    if (strlen(name) >= MAX_NAME_BYTES) {
        error_format(error, ERROR_INPUT, "the name \"%.40s...\" is longer than %d bytes", name,
                     MAX_NAME_BYTES - 1);
        return NULL;
    }
    if (name_map_get(names, name) != NO_INDEX) {
        error_format(error, ERROR_INPUT, "the name \"%s\" is used twice", name);
        return NULL;
    }

    char *copy = strdup(name);

    if (copy && name_map_put(names, copy, index))
        return copy;
    free(copy);
    no_memory(error);
    return NULL;
}

uint32_t fabric_add_switch(struct fabric *fabric, const char *name, uint64_t guid, uint32_t port_count,
                           struct error *error)
{
    struct device device = {.kind = DEVICE_SWITCH, .guid = guid, .port_count = port_count, .tier = 1};

    if (!reserve_device(fabric, port_count, error))
        return NO_INDEX;
    device.name = claim_name(&fabric->switch_names, name, fabric->device_count, error);
    if (!device.name)
        return NO_INDEX;

    const uint32_t index = append_device(fabric, device);

    return fabric_describe(fabric, index, name, error) ? index : NO_INDEX;
}

uint32_t fabric_add_adapter(struct fabric *fabric, uint64_t guid, uint32_t port_count, struct error *error)
{
    if (!reserve_device(fabric, port_count, error))
        return NO_INDEX;
    return append_device(fabric,
                         (struct device){.kind = DEVICE_ADAPTER, .guid = guid, .port_count = port_count});
}

uint32_t fabric_add_node(struct fabric *fabric, const char *name, const uint32_t *ports, uint32_t port_count,
                         struct error *error)
{
    const uint32_t index = fabric->node_count;
    struct node node = {
        .first_nic = fabric->nic_count, .nic_count = port_count, .host = fabric->settings.host};

    if (!ARRAY_RESERVE(fabric->nodes, fabric->node_capacity, index + 1) ||
        !ARRAY_RESERVE(fabric->nics, fabric->nic_capacity, (uint64_t)fabric->nic_count + port_count))
        return no_memory(error);
    node.name = claim_name(&fabric->node_names, name, index, error);
    if (!node.name)
        return NO_INDEX;
    for (uint32_t rail = 0; rail < port_count; rail++) {
        fabric->ports[ports[rail]].nic = fabric->nic_count;
        fabric->nics[fabric->nic_count++] =
            (struct nic){.node = index, .port = ports[rail], .pcie = fabric->settings.pcie};
    }
    fabric->nodes[fabric->node_count++] = node;
    return index;
}

bool fabric_describe(struct fabric *fabric, uint32_t device, const char *description, struct error *error)
{
    char *copy = strdup(description);

    if (!copy)
        return error_out_of_memory(error);
    free(fabric->devices[device].description);
    fabric->devices[device].description = copy;
    return true;
}

/* Works out whether the cable carries traffic, and copies its state to the far end. */
static void settle_cable(struct fabric *fabric, uint32_t port)
{
    struct port *near = &fabric->ports[port];

    if (near->peer == NO_INDEX)
        return;

    struct port *far = &fabric->ports[near->peer];

    near->active = near->enabled && fabric->devices[near->device].up && fabric->devices[far->device].up;
    far->speed = near->speed;
    far->width = near->width;
    far->enabled = near->enabled;
    far->active = near->active;
    far->rate_bps = near->rate_bps;
    far->latency_ps = near->latency_ps;
    far->nominal_bps = near->nominal_bps;
    far->loss = near->loss;
    far->bit_error_rate = near->bit_error_rate;
}

void fabric_connect(struct fabric *fabric, uint32_t port, uint32_t peer, enum link_speed speed, uint8_t width)
{
    struct port *near = &fabric->ports[port];

    assert(port != peer && near->peer == NO_INDEX && fabric->ports[peer].peer == NO_INDEX);
    near->peer = peer;
    fabric->ports[peer].peer = port;
    near->speed = speed;
    near->width = width;
    near->enabled = true;
    near->rate_bps = near->nominal_bps = link_speed_lane_bps(speed) * width;
    near->latency_ps = fabric->settings.link_latency_ps;
    settle_cable(fabric, port);
}

void fabric_link_enable(struct fabric *fabric, uint32_t port, bool enabled)
{
    fabric->ports[port].enabled = enabled;
    settle_cable(fabric, port);
}

void fabric_link_set_width(struct fabric *fabric, uint32_t port, uint8_t width)
{
    struct port *near = &fabric->ports[port];

    assert(near->width > 0 && width > 0);
    near->rate_bps = near->rate_bps * width / near->width;
    near->width = width;
    settle_cable(fabric, port);
}

void fabric_link_set_rate(struct fabric *fabric, uint32_t port, uint64_t rate_bps)
{
    struct port *near = &fabric->ports[port];

    assert(near->width > 0);
    near->rate_bps = rate_bps;
    near->speed = link_speed_nearest(rate_bps / near->width * FULL_WIDTH);
    settle_cable(fabric, port);
}

void fabric_link_set_loss(struct fabric *fabric, uint32_t port, double loss)
{
    fabric->ports[port].loss = loss;
    fabric->ports[port].bit_error_rate = 0;
    settle_cable(fabric, port);
}

static double chance_of_a_bad_bit(double bit_error_rate, uint32_t bytes)
{
    return -expm1(8.0 * bytes * log1p(-bit_error_rate));
}

void fabric_link_set_bit_errors(struct fabric *fabric, uint32_t port, double bit_error_rate)
{
    fabric->ports[port].loss = chance_of_a_bad_bit(bit_error_rate, fabric->settings.mtu_bytes);
    fabric->ports[port].bit_error_rate = bit_error_rate;
    settle_cable(fabric, port);
}

double fabric_packet_loss(const struct fabric *fabric, uint32_t port, uint32_t bytes)
{
    const struct port *near = &fabric->ports[port];

    return near->bit_error_rate > 0 ? chance_of_a_bad_bit(near->bit_error_rate, bytes) : near->loss;
}

void fabric_link_set_latency(struct fabric *fabric, uint32_t port, uint64_t latency_ps)
{
    fabric->ports[port].latency_ps = latency_ps;
    settle_cable(fabric, port);
}

void fabric_switch_enable(struct fabric *fabric, uint32_t device, bool up)
{
    struct device *changed = &fabric->devices[device];

    changed->up = up;
    for (uint32_t i = 0; i < changed->port_count; i++)
        settle_cable(fabric, changed->first_port + i);
}
