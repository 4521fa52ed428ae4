/* What a node's devices are, what their addresses are, and who may reach whom. */
#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "emulator/mad/mad.h"
#include "emulator/soft/relay.h"

enum {
    FULL_MEMBER = 0x8000, /* of a partition key */
    DEFAULT_PKEY = 0xffff,
    /* As mlx5 lists them: the link-local address for RoCE v1 and v2, then the IPv4 address for each. */
    ROCE_GIDS = 4,
    ROCE_FIRST_IPV4_GID = 2,
};

static bool is_roce(const struct relay *relay)
{
    return relay->fabric->settings.link_layer == LINK_LAYER_ROCE;
}

static uint32_t port_of(const struct relay *relay, uint32_t nic)
{
    return relay->fabric->nics[nic].port;
}

/* RFC 4291, appendix A. */
static uint64_t eui64_of(const uint8_t mac[MAC_BYTES])
{
    const uint8_t bytes[] = {mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]};
    uint64_t eui64;
    memcpy(&eui64, bytes, sizeof eui64);
    return be64toh(eui64);
}

static void make_gid(const struct relay *relay, const struct interface *interface, uint32_t index,
                     uint8_t gid[WIRE_GID_BYTES])
{
    uint64_t prefix = MAD_DEFAULT_GID_PREFIX;
    uint64_t suffix = relay->fabric->ports[port_of(relay, interface->nic)].guid;
    if (is_roce(relay) && index < ROCE_FIRST_IPV4_GID) {
        suffix = eui64_of(interface->mac);
    } else if (is_roce(relay)) {
        prefix = 0;
        suffix = UINT64_C(0xffff) << 32 | interface->address;
    }
    memcpy(gid, (const uint64_t[]){htobe64(prefix), htobe64(suffix)}, WIRE_GID_BYTES);
}

static void list_pkeys(const struct relay *relay, uint32_t nic, uint16_t keys[MAD_PARTITION_KEYS])
{
    memset(keys, 0, MAD_PARTITION_KEYS * sizeof *keys);
    if (is_roce(relay))
        keys[0] = DEFAULT_PKEY;
    else
        mad_partition_keys(relay->subnet, port_of(relay, nic), keys);
}

static void describe_addresses(const struct relay *relay, const struct interface *interface,
                               struct wire_device *device)
{
    uint32_t port = port_of(relay, interface->nic);
    device->gid_count = is_roce(relay) ? ROCE_GIDS : 1;
    for (uint32_t i = 0; i < device->gid_count; i++) {
        make_gid(relay, interface, i, device->gids[i]);
        device->gid_types[i] = (uint8_t)(is_roce(relay) ? WIRE_GID_ROCE_V1 + i % 2 : WIRE_GID_INFINIBAND);
    }
    uint16_t keys[MAD_PARTITION_KEYS];
    list_pkeys(relay, interface->nic, keys);
    memcpy(device->pkeys, keys, sizeof device->pkeys);
    device->pkey_count = is_roce(relay) ? 1 : WIRE_MAX_PKEYS;
    if (is_roce(relay))
        return;
    device->lid = mad_lid_of_nic(relay->subnet, interface->nic);
    device->sm_lid = mad_manager_lid(relay->subnet, port);
    device->state = (uint8_t)mad_port_state(relay->subnet, port);
}

bool relay_describe_device(const struct relay *relay, uint32_t node, uint32_t number,
                           struct wire_device *device)
{
    const struct interface *interface = networks_attachment(relay->networks, node, number);
    if (!interface)
        return false;
    const struct fabric *fabric = relay->fabric;
    const struct port *port = &fabric->ports[port_of(relay, interface->nic)];
    const struct device *adapter = &fabric->devices[port->device];
    *device = (struct wire_device){
        .node_guid = adapter->guid,
        .port_guid = port->guid,
        .system_guid = adapter->product.system_guid,
        .rate_bps = port->rate_bps,
        .vendor_id = adapter->product.vendor_id,
        .device_id = adapter->product.device_id,
        .mtu_bytes = fabric->settings.mtu_bytes,
        .roce = is_roce(relay),
        .state = port->active ? WIRE_PORT_ACTIVE : WIRE_PORT_DOWN,
        .speed = (uint8_t)port->speed,
        .lanes = port->width,
    };
    (void)snprintf(device->name, sizeof device->name, "mlx5_%u", number);
    describe_addresses(relay, interface, device);
    return true;
}

struct wire_address relay_address_of(const struct relay *relay, const struct relay_qp *qp, uint32_t gid_index)
{
    struct wire_address address = {.qpn = qp->qpn};
    const struct interface *interface = networks_attachment(relay->networks, qp->client->node, qp->device);
    if (interface)
        make_gid(relay, interface, gid_index, address.gid);
    if (!is_roce(relay))
        address.lid = mad_lid_of_nic(relay->subnet, qp->nic);
    return address;
}

static bool has_gid(const struct relay *relay, const struct relay_qp *qp, uint32_t index, const uint8_t *gid)
{
    return memcmp(relay_address_of(relay, qp, index).gid, gid, WIRE_GID_BYTES) == 0;
}

bool relay_address_names(const struct relay *relay, const struct wire_address *address,
                         const struct relay_qp *qp)
{
    if (!is_roce(relay) && address->lid)
        return mad_nic_of_lid(relay->subnet, address->lid) == qp->nic;
    return has_gid(relay, qp, ROCE_FIRST_IPV4_GID, address->gid) || has_gid(relay, qp, 0, address->gid);
}

/* The port's own key for a partition, or 0. */
static uint16_t membership(const uint16_t keys[MAD_PARTITION_KEYS], uint16_t pkey)
{
    uint16_t found = 0;
    for (uint32_t i = 0; i < MAD_PARTITION_KEYS; i++)
        if ((keys[i] | FULL_MEMBER) == (pkey | FULL_MEMBER))
            found |= keys[i];
    return found;
}

/* Both must be members, and one a full member (InfiniBand specification, volume 1, section 10.9.3). */
static bool share_partition(const struct relay *relay, uint16_t pkey, uint32_t from_nic, uint32_t to_nic)
{
    uint16_t from_keys[MAD_PARTITION_KEYS];
    uint16_t to_keys[MAD_PARTITION_KEYS];
    list_pkeys(relay, from_nic, from_keys);
    list_pkeys(relay, to_nic, to_keys);
    if (!pkey)
        pkey = from_keys[0];
    uint16_t from = membership(from_keys, pkey);
    uint16_t to = membership(to_keys, pkey);
    return from && to && ((from | to) & FULL_MEMBER);
}

bool relay_admits(const struct relay *relay, uint16_t pkey, uint32_t from_nic, uint32_t to_nic)
{
    return from_nic == to_nic || (networks_connected(relay->networks, from_nic, to_nic) &&
                                  share_partition(relay, pkey, from_nic, to_nic));
}
