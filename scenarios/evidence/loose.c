#include "scenarios/evidence/loose.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_LOOSE_DEVICES = 8192,
    DESCRIPTION_BYTES = 96, /* leaves room for a GUID */
};

struct builder {
    struct fabric *fabric;
    struct index_map devices;
    struct error *error;
};

static void name_device(const struct port_address *address, const char *description,
                        char name[MAX_NAME_BYTES])
{
    if (description[0])
        (void)snprintf(name, MAX_NAME_BYTES, "%.*s", text_cut(description, DESCRIPTION_BYTES), description);
    else if (address->guid)
        (void)snprintf(name, MAX_NAME_BYTES, "0x%" PRIx64, address->guid);
    else
        (void)snprintf(name, MAX_NAME_BYTES, "lid %u", address->lid);
    for (; *name; name++)
        if ((uint8_t)*name < ' ')
            *name = ' ';
}

static const char *description_of(const struct port_growth *port, const struct listing *listed)
{
    const char *name = port->port == NO_INDEX
                           ? NULL
                           : listed->fabric->devices[listed->fabric->ports[port->port].device].name;

    return name ? name : port->address.description;
}

const char *loose_port_name(const struct port_growth *port, const struct listing *listed,
                            char name[PORT_NAME_BYTES])
{
    char device[MAX_NAME_BYTES];

    if (port->port != NO_INDEX)
        return fabric_port_name(listed->fabric, port->port, name);
    name_device(&port->address, port->address.description, device);
    if (port->address.number == ALL_PORTS)
        (void)snprintf(name, PORT_NAME_BYTES, "%s", device);
    else
        (void)snprintf(name, PORT_NAME_BYTES, "%s/%u", device, port->address.number);
    return name;
}

/* NO_INDEX with the error filled. */
static uint32_t add_device(struct builder *builder, const struct port_address *address,
                           const char *description)
{
    struct fabric *fabric = builder->fabric;
    char name[MAX_NAME_BYTES];

    if (builder->devices.count > MAX_LOOSE_DEVICES) {
        error_format(builder->error, ERROR_INPUT,
                     "more than %d devices with errors are in no listing; add the output of ibnetdiscover",
                     MAX_LOOSE_DEVICES);
        return NO_INDEX;
    }
    name_device(address, description, name);
    /* Devices often keep their maker's description. */
    if (name_map_get(&fabric->switch_names, name) != NO_INDEX)
        (void)snprintf(name + strlen(name), sizeof name - strlen(name), " (0x%" PRIx64 ")",
                       address->guid ? address->guid : address->lid);

    const uint32_t device = fabric_add_switch(fabric, name, address->guid, MAX_DEVICE_PORTS, builder->error);

    for (uint32_t i = 0; device != NO_INDEX && i < MAX_DEVICE_PORTS; i++)
        fabric->ports[fabric->devices[device].first_port + i].lid = address->lid;
    return device;
}

static uint32_t port_at(struct builder *builder, const struct port_address *address, const char *description)
{
    struct fabric *fabric = builder->fabric;
    uint32_t device = index_map_add(&builder->devices, address_key(address, 0), fabric->device_count);

    if (device == NO_INDEX)
        (void)error_out_of_memory(builder->error);
    else if (device == fabric->device_count)
        device = add_device(builder, address, description);
    return device == NO_INDEX ? NO_INDEX : fabric->devices[device].first_port + address->number - 1;
}

/* It is a tier above, so that findings are told from the port that was read. */
static uint32_t add_unknown_end(struct builder *builder)
{
    const uint32_t device = fabric_add_adapter(builder->fabric, 0, 1, builder->error);

    if (device == NO_INDEX)
        return NO_INDEX;
    builder->fabric->devices[device].tier = 2;
    return builder->fabric->devices[device].first_port;
}

static bool add_cable(struct builder *builder, const struct port_growth *read, uint32_t port,
                      bool is_unlisted)
{
    struct fabric *fabric = builder->fabric;
    const struct link_info *link = &read->link;

    if (fabric->ports[port].peer == NO_INDEX) {
        uint32_t far = link->far.number ? port_at(builder, &link->far, link->far.description) : port;

        if (far != NO_INDEX && (far == port || fabric->ports[far].peer != NO_INDEX))
            far = add_unknown_end(builder);
        if (far == NO_INDEX)
            return false;
        fabric_connect(fabric, port, far, LINK_SDR, FULL_WIDTH);
        fabric->ports[port].rate_bps = fabric->ports[port].nominal_bps = 0;
        fabric->ports[far].rate_bps = fabric->ports[far].nominal_bps = 0;
    }
    cabling_apply(fabric, port, link);
    if (is_unlisted && !link->width && read->gained[COUNTER_LINK_DOWNED])
        fabric_link_enable(fabric, port, false);
    return true;
}

static bool is_loose(const struct port_growth *port, const struct listing *listed)
{
    return growth_is_single_port(port) &&
           (port->port == NO_INDEX || listed->fabric->ports[port->port].peer == NO_INDEX) &&
           (growth_gains(port, LINK_ERROR_COUNTERS) || port->link.width);
}

struct fabric *loose_fabric(const struct growth *growth, const struct listing *listed, uint32_t *ports,
                            struct error *error)
{
    const struct fabric_settings settings = fabric_settings_default(LINK_LAYER_INFINIBAND);
    struct builder builder = {.fabric = fabric_create("loose", &settings, error), .error = error};
    bool ok = builder.fabric != NULL;

    for (uint32_t i = 0; ok && i < growth->count; i++) {
        const struct port_growth *port = &growth->ports[i];

        if (!is_loose(port, listed))
            continue;
        ports[i] = port_at(&builder, &port->address, description_of(port, listed));
        ok = ports[i] != NO_INDEX &&
             add_cable(&builder, port, ports[i], port->port != NO_INDEX && !listed->is_partial);
    }
    index_map_free(&builder.devices);
    if (ok)
        return builder.fabric;
    fabric_destroy(builder.fabric);
    return NULL;
}
