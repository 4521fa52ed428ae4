/* Describes a node to the guest layer. */
#include "emulator/node/boot.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "emulator/node/ethernet.h"
#include "emulator/node/management.h"

enum {
    MAX_RAILS = GUEST_MAX_INTERFACES - 1,
    ROCE_HEADER_ROOM_BYTES = GUEST_RAIL_MTU - 4096,
    NAME_BYTES = 16,
};

struct interfaces {
    struct guest_interface items[GUEST_MAX_INTERFACES];
    char names[MAX_RAILS][NAME_BYTES];
    char rdma_devices[MAX_RAILS][NAME_BYTES];
    uint32_t count;
};

static bool add_rail(struct interfaces *list, const struct guests *guests, const struct interface *interface,
                     struct error *error)
{
    if (list->count == MAX_RAILS)
        return error_set(error, ERROR_INPUT, "it has more than the %d NICs that a guest holds", MAX_RAILS);
    int socket = vswitch_connect_rail(guests->vswitch, interface, error);
    if (socket < 0)
        return false;
    const struct subnet *subnet = networks_subnet_of(guests->networks, interface);
    struct ipv4_prefix network = guests->networks->items[interface->network].prefix;
    uint32_t rail = list->count++;
    (void)snprintf(list->names[rail], NAME_BYTES, "rail%" PRIu32, rail);
    (void)snprintf(list->rdma_devices[rail], NAME_BYTES, "mlx5_%" PRIu32, rail);
    list->items[rail] =
        (struct guest_interface){.name = list->names[rail],
                                 .rdma_device = list->rdma_devices[rail],
                                 .mtu = guests->fabric->settings.mtu_bytes + ROCE_HEADER_ROOM_BYTES,
                                 .address = interface->address,
                                 .prefix_length = subnet->prefix.length,
                                 .gateway = subnet->gateway,
                                 .route_address = network.address,
                                 .route_prefix_length = network.length,
                                 .socket = socket};
    memcpy(list->items[rail].mac, interface->mac, MAC_BYTES);
    return true;
}

/* On an instance it is the VPC interface, which has the default route. */
static struct guest_interface describe_management(const struct guests *guests, uint32_t node)
{
    struct guest_interface management = {.name = "mgmt0", .mtu = MANAGEMENT_MTU};
    const struct machine_interface *vpc = tenancy_vpc_interface(guests->tenancy, node);
    if (vpc) {
        management.address = vpc->address;
        management.prefix_length = vpc->subnet.length;
        management.gateway = subnet_from_prefix(vpc->subnet).gateway;
        memcpy(management.mac, vpc->mac, MAC_BYTES);
    } else {
        management.address = management_address(guests->networks, node);
        management.prefix_length = MANAGEMENT_PREFIX_LENGTH;
        ethernet_make_mac(MAC_OF_MANAGEMENT, node, management.mac);
    }
    return management;
}

static bool add_interfaces(struct interfaces *list, const struct guests *guests, uint32_t node,
                           struct error *error)
{
    for (const struct interface *next; (next = networks_attachment(guests->networks, node, list->count));)
        if (!add_rail(list, guests, next, error))
            return false;
    struct guest_interface management = describe_management(guests, node);
    management.socket = vswitch_connect_management(guests->vswitch, node, error);
    if (management.socket < 0)
        return false;
    list->items[list->count++] = management;
    return true;
}

void boot_write_hosts(const struct guests *guests, uint32_t node, struct text *hosts)
{
    const struct tenancy *tenancy = guests->tenancy;
    if (!tenancy_vpc_interface(tenancy, node)) {
        management_write_hosts(guests->networks, node, hosts);
        return;
    }
    tenancy->write_hosts(tenancy->context, node, hosts);
    if (tenancy->endpoints)
        text_print(hosts, "%s", tenancy->endpoints->hosts);
}

static bool write_logins(const struct tenancy *tenancy, uint32_t node, struct text *logins,
                         struct error *error)
{
    struct text notes = {0};
    const bool ok = !tenancy_vpc_interface(tenancy, node) ||
                    tenancy->write_logins(tenancy->context, node, logins, &notes, error);
    text_free(&notes);
    return ok;
}

struct guest *boot_node(struct guests *guests, uint32_t node, const struct guest_config *callbacks,
                        struct error *error)
{
    const struct tenancy *tenancy = guests->tenancy;
    struct interfaces interfaces = {0};
    struct text hosts = {0};
    struct text logins = {0};
    struct text disk = {0};
    struct guest *guest = NULL;
    if (tenancy->folder && tenancy_vpc_interface(tenancy, node))
        text_print(&disk, "%s/%s/disk", tenancy->folder, tenancy->instance_id(tenancy->context, node));
    boot_write_hosts(guests, node, &hosts);
    if (hosts.failed || disk.failed) {
        (void)error_out_of_memory(error);
    } else if (write_logins(tenancy, node, &logins, error) &&
               add_interfaces(&interfaces, guests, node, error)) {
        struct guest_config config = *callbacks;
        config.host_name = tenancy_vpc_interface(tenancy, node) ? tenancy->host_name(tenancy->context, node)
                                                                : guests->fabric->nodes[node].name;
        config.hosts = text_string(&hosts);
        config.logins = text_string(&logins);
        if (tenancy->endpoints && tenancy_vpc_interface(tenancy, node))
            config.cloud = &tenancy->endpoints->setup;
        config.disk = disk.bytes;
        config.interfaces = interfaces.items;
        config.interface_count = interfaces.count;
        guest = guests->start(guests, node, &config, error);
    }
    for (uint32_t i = 0; i < interfaces.count; i++)
        close(interfaces.items[i].socket);
    text_free(&hosts);
    text_free(&logins);
    text_free(&disk);
    if (!guest)
        vswitch_disconnect(guests->vswitch, node);
    return guest;
}
