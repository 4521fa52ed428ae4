/* A device's one port: its attributes, GIDs and P_Keys as the emulator last described them, and its events.
 */
#include <endian.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/inside/dropin/verbs/device.h"
#include "fabric-model/topology/link_speed.h"

/* PortInfo's encodings (IBTA volume 1, 14.2.5.6), and what a ConnectX-7 reports under OpenSM's defaults. */
enum {
    PHYSICAL_POLLING = 2,
    PHYSICAL_DISABLED = 3,
    PHYSICAL_LINK_UP = 5,
    FOUR_DATA_VLS = 3,
    SUBNET_TIMEOUT = 18,
    SMALLEST_MTU_BYTES = 256,
    INFINIBAND_CAPABILITIES = IBV_PORT_TRAP_SUP | IBV_PORT_SL_MAP_SUP | IBV_PORT_SYS_IMAGE_GUID_SUP |
                              IBV_PORT_EXTENDED_SPEEDS_SUP | IBV_PORT_CAP_MASK2_SUP | IBV_PORT_CM_SUP,
    INFINIBAND_CAPABILITIES_2 =
        IBV_PORT_LINK_WIDTH_2X_SUP | IBV_PORT_LINK_SPEED_HDR_SUP | IBV_PORT_LINK_SPEED_NDR_SUP,
    ROCE_CAPABILITIES = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
    XDR_SUPPORTED = 1 << 12, /* of CapabilityMask2 */
    PORT_SPEED_UNIT_BPS = 100000000,
    /* Where active_speed_ex is, which an older verbs.h lacks. */
    EXTENDED_SPEED_OFFSET = offsetof(struct ibv_port_attr, port_cap_flags2) + sizeof(uint32_t),
};

struct hca_port {
    struct wire_device description;
    struct ibv_port_attr attr;
};

/* It came with version 1.16 of libibverbs. */
int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed);

static uint8_t width_code(uint8_t lanes)
{
    static const uint8_t codes[] = {[1] = 1, [4] = 2, [8] = 4, [12] = 8, [2] = 16};
    return lanes < sizeof codes ? codes[lanes] : 0;
}

/* A bit for each generation. The field is too narrow for XDR, which it reports as NDR and active_speed_ex in
 * full. */
static uint8_t speed_code(uint8_t speed)
{
    return (uint8_t)(1U << MIN(speed, LINK_NDR));
}

static enum ibv_mtu mtu_code(uint32_t mtu_bytes)
{
    enum ibv_mtu code = IBV_MTU_256;
    for (uint32_t next = 2 * SMALLEST_MTU_BYTES; next <= mtu_bytes && code < IBV_MTU_4096; next *= 2)
        code++;
    return code;
}

static void port_describe(struct hca_port *port, const struct wire_device *description)
{
    bool roce = description->roce;
    uint8_t physical_down = roce ? PHYSICAL_DISABLED : PHYSICAL_POLLING;
    port->description = *description;
    port->attr = (struct ibv_port_attr){
        .state = (enum ibv_port_state)description->state,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = mtu_code(description->mtu_bytes),
        .gid_tbl_len = description->gid_count,
        .port_cap_flags = roce ? ROCE_CAPABILITIES : INFINIBAND_CAPABILITIES,
        .max_msg_sz = HCA_MAX_MESSAGE_BYTES,
        .pkey_tbl_len = description->pkey_count,
        .lid = description->lid,
        .sm_lid = description->sm_lid,
        .max_vl_num = roce ? 0 : FOUR_DATA_VLS,
        .subnet_timeout = roce ? 0 : SUBNET_TIMEOUT,
        .active_width = width_code(description->lanes),
        .active_speed = speed_code(description->speed),
        .phys_state = description->state == WIRE_PORT_DOWN ? physical_down : PHYSICAL_LINK_UP,
        .link_layer = roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = roce ? IBV_QPF_GRH_REQUIRED : 0,
        .port_cap_flags2 =
            roce ? 0 : INFINIBAND_CAPABILITIES_2 | (description->speed >= LINK_XDR ? XDR_SUPPORTED : 0),
    };
}

int port_open(struct hca *hca, const struct wire_device *description)
{
    hca->port = malloc(sizeof *hca->port);
    if (!hca->port)
        return ENOMEM;
    port_describe(hca->port, description);
    return 0;
}

void port_close(struct hca *hca)
{
    free(hca->port);
}

static void port_raise(struct hca *hca, enum ibv_event_type type)
{
    async_raise(hca, (struct ibv_async_event){.element.port_num = HCA_PORT, .event_type = type});
}

void hca_port_changed(struct hca *hca, const struct wire_device *description)
{
    const struct wire_device before = hca->port->description;
    port_describe(hca->port, description);
    bool active = description->state == WIRE_PORT_ACTIVE;
    if (description->lid != before.lid)
        port_raise(hca, IBV_EVENT_LID_CHANGE);
    if (description->sm_lid != before.sm_lid)
        port_raise(hca, IBV_EVENT_SM_CHANGE);
    if (memcmp(description->gids, before.gids, sizeof before.gids) != 0)
        port_raise(hca, IBV_EVENT_GID_CHANGE);
    if (memcmp(description->pkeys, before.pkeys, sizeof before.pkeys) != 0)
        port_raise(hca, IBV_EVENT_PKEY_CHANGE);
    if (active != (before.state == WIRE_PORT_ACTIVE))
        port_raise(hca, active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
}

const struct ibv_port_attr *hca_port_attr(const struct hca *hca)
{
    return &hca->port->attr;
}

bool hca_port_gid(const struct hca *hca, uint32_t index, union ibv_gid *gid)
{
    if (index >= hca->port->description.gid_count)
        return false;
    memcpy(gid->raw, hca->port->description.gids[index], sizeof gid->raw);
    return true;
}

bool hca_port_gid_is_roce_v2(const struct hca *hca, uint32_t index)
{
    const struct wire_device *description = &hca->port->description;
    return index < description->gid_count && description->gid_types[index] == WIRE_GID_ROCE_V2;
}

bool hca_port_pkey(const struct hca *hca, uint32_t index, uint16_t *pkey)
{
    if (index >= hca->port->description.pkey_count)
        return false;
    *pkey = hca->port->description.pkeys[index];
    return true;
}

static struct hca_port port_snapshot(struct ibv_context *context)
{
    struct hca *hca = hca_lock(context);
    struct hca_port port = *hca->port;
    hca_unlock(hca);
    return port;
}

static int query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr, size_t size)
{
    if (port_num != HCA_PORT)
        return verb_result(EINVAL);
    struct hca_port port = port_snapshot(context);
    copy_sized(attr, size, &port.attr, sizeof port.attr);
    uint32_t extended_speed = 1U << port.description.speed;
    if (size >= EXTENDED_SPEED_OFFSET + sizeof extended_speed)
        memcpy((char *)attr + EXTENDED_SPEED_OFFSET, &extended_speed, sizeof extended_speed);
    return 0;
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
    if (port_num != HCA_PORT)
        return verb_result(EINVAL);
    struct hca_port port = port_snapshot(context);
    *port_speed =
        port.description.state == WIRE_PORT_DOWN ? 0 : port.description.rate_bps / PORT_SPEED_UNIT_BPS;
    return 0;
}

/* For programs whose struct ends at `flags`. The parentheses keep off the macro of this name. */
int(ibv_query_port)(struct ibv_context *context, uint8_t port_num, struct _compat_ibv_port_attr *port_attr)
{
    return query_port(context, port_num, (struct ibv_port_attr *)port_attr,
                      offsetof(struct ibv_port_attr, port_cap_flags2));
}

static uint32_t netdev_index(struct ibv_context *context)
{
    char name[IF_NAMESIZE];
    snprintf(name, sizeof name, "rail%u", adapter_of(context->device)->number);
    return if_nametoindex(name);
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    struct hca_port port = port_snapshot(context);
    if (port_num != HCA_PORT || gid_index >= port.description.gid_count || flags ||
        entry_size < sizeof *entry)
        return verb_result(EINVAL);
    *entry = (struct ibv_gid_entry){
        .gid_index = gid_index,
        .port_num = port_num,
        .gid_type = port.description.gid_types[gid_index],
        .ndev_ifindex = port.description.roce ? netdev_index(context) : 0,
    };
    memcpy(entry->gid.raw, port.description.gids[gid_index], sizeof entry->gid.raw);
    return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t max_entries,
                             uint32_t flags, size_t entry_size)
{
    uint32_t count = port_snapshot(context).description.gid_count;
    if (count > max_entries)
        return -EINVAL;
    for (uint32_t i = 0; i < count; i++) {
        void *entry = (char *)entries + i * entry_size;
        int cause = _ibv_query_gid_ex(context, HCA_PORT, i, entry, flags, entry_size);
        if (cause)
            return -cause;
    }
    return count;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry;
    if (ibv_query_gid_ex(context, port_num, (uint32_t)index, &entry, 0) != 0)
        return -1;
    *gid = entry.gid;
    return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    struct hca_port port = port_snapshot(context);
    if (port_num != HCA_PORT || index < 0 || index >= port.description.pkey_count)
        return fail_negative(EINVAL);
    *pkey = htobe16(port.description.pkeys[index]);
    return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    if (port_num != HCA_PORT)
        return fail_negative(EINVAL);
    struct hca_port port = port_snapshot(context);
    for (int index = 0; index < port.description.pkey_count; index++)
        if (port.description.pkeys[index] == be16toh(pkey))
            return index;
    return fail_negative(ENOENT);
}

void port_install(struct verbs_context *verbs)
{
    verbs->query_port = query_port;
    verbs->context.ops._compat_query_port = ibv_query_port;
}
