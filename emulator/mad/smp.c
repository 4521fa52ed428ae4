/* Subnet management: the attributes of a device, and the built-in manager's SMInfo. */
#include <infiniband/mad.h>
#include <string.h>

#include "emulator/mad/attributes.h"
#include "emulator/mad/programming.h"

enum {
    SWITCH_LIFETIME = 18, /* opensm's default: 4.096 us times 2^18, about a second */
};

uint32_t mad_numbered_port(const struct mad *request, uint32_t number)
{
    const struct device *device = &request->subnet->fabric->devices[request->device];

    if (number == 0)
        return request->port;
    return number <= device->port_count ? device->first_port + number - 1 : NO_INDEX;
}

void mad_describe_node(const struct mad_subnet *subnet, uint32_t device, uint8_t data[UMAD_LEN_SMP_DATA])
{
    char buffer[PORT_NAME_BYTES];
    const char *description = fabric_description(subnet->fabric, device, buffer);

    memset(data, 0, UMAD_LEN_SMP_DATA);
    memcpy(data, description, strnlen(description, UMAD_LEN_SMP_DATA));
}

void mad_node_info(const struct mad_subnet *subnet, uint32_t port, uint8_t data[UMAD_LEN_SMP_DATA])
{
    const struct fabric *fabric = subnet->fabric;
    const struct device *device = &fabric->devices[fabric->ports[port].device];

    memset(data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field(data, 0, IB_NODE_BASE_VERS_F, UMAD_BASE_VERSION);
    mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_TYPE_F, device->kind == DEVICE_SWITCH ? IB_NODE_SWITCH : IB_NODE_CA);
    mad_set_field(data, 0, IB_NODE_NPORTS_F, device->port_count);
    mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, device->product.system_guid);
    mad_set_field64(data, 0, IB_NODE_GUID_F, device->guid);
    mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, fabric->ports[port].guid);
    mad_set_field(data, 0, IB_NODE_PARTITION_CAP_F, MAD_PARTITION_KEYS);
    mad_set_field(data, 0, IB_NODE_DEVID_F, device->product.device_id);
    mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, fabric_port_number(fabric, port));
    mad_set_field(data, 0, IB_NODE_VENDORID_F, device->product.vendor_id);
}

void mad_switch_info(const struct mad_subnet *subnet, uint32_t device, uint8_t data[UMAD_LEN_SMP_DATA])
{
    memset(data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_CAP_F, MAD_UNICAST_LIDS);
    mad_set_field(data, 0, IB_SW_MCAST_FDB_CAP_F, MULTICAST_LIDS);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, subnet->top_lid);
    mad_set_field(data, 0, IB_SW_LIFE_TIME_F, SWITCH_LIFETIME);
    mad_set_field(data, 0, IB_SW_OPT_SLTOVL_MAPPING_F, 1);
    mad_set_field(data, 0, IB_SW_ENHANCED_PORT0_F, 1);
    switch_info_overlay(subnet, device, data);
}

/* Its activity count is a heartbeat, which others watch to know that it lives. */
void mad_manager_info(struct mad_subnet *subnet, uint32_t port, uint8_t data[UMAD_LEN_SMP_DATA])
{
    memset(data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field64(data, 0, IB_SMINFO_GUID_F, subnet->fabric->ports[mad_manager_port(subnet, port)].guid);
    mad_set_field(data, 0, IB_SMINFO_ACT_F, ++subnet->manager_activity);
    mad_set_field(data, 0, IB_SMINFO_STATE_F, subnet->manager_state);
}

static uint16_t get_description(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    (void)modifier;
    mad_describe_node(request->subnet, request->device, data);
    return UMAD_STATUS_SUCCESS;
}

static uint16_t get_node_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    (void)modifier;
    mad_node_info(request->subnet, request->port, data);
    return UMAD_STATUS_SUCCESS;
}

static uint16_t get_switch_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    (void)modifier;
    if (!mad_on_switch(request->subnet->fabric, request->port))
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    mad_switch_info(request->subnet, request->device, data);
    return UMAD_STATUS_SUCCESS;
}

static uint16_t get_guids(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    if (modifier != 0)
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    mad_set_field64(data, 0, IB_GUID_GUID0_F, request->subnet->fabric->ports[request->port].guid);
    return UMAD_STATUS_SUCCESS;
}

static uint16_t get_manager_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    (void)modifier;
    mad_manager_info(request->subnet, request->subnet->fabric->devices[request->device].first_port, data);
    return UMAD_STATUS_SUCCESS;
}

static bool serve_manager(const struct mad *request)
{
    static const struct mad_attribute manager_info = {UMAD_SM_ATTR_SM_INFO, get_manager_info, NULL};
    const struct umad_hdr *header = mad_header(request);

    if (be16toh(header->attr_id) != manager_info.id || header->method != UMAD_METHOD_GET ||
        !mad_hosts_manager(request->subnet, request->device))
        return false;
    mad_answer(request, &manager_info);
    return true;
}

static const struct mad_attribute attributes[] = {
    {UMAD_SM_ATTR_NODE_DESC, get_description, NULL},
    {UMAD_SM_ATTR_NODE_INFO, get_node_info, NULL},
    {UMAD_SM_ATTR_SWITCH_INFO, get_switch_info, switch_info_set},
    {UMAD_SM_ATTR_GUID_INFO, get_guids, NULL},
    {UMAD_SM_ATTR_PORT_INFO, mad_get_port_info, mad_set_port_info},
    {UMAD_SM_ATTR_PKEY_TABLE, mad_get_partition_table, partition_table_set},
    {UMAD_SM_ATTR_SLVL_TABLE, mad_get_lane_map, lane_map_set},
    {UMAD_SM_ATTR_VL_ARB_TABLE, mad_get_lane_arbitration, arbitration_set},
    {UMAD_SM_ATTR_LINEAR_FT, mad_get_forwarding_table, forwarding_table_set},
    {UMAD_SM_ATTR_MCAST_FT, multicast_table_get, multicast_table_set},
    {UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, mad_get_vendor_port_info, NULL},
};

const struct mad_class mad_subnet_management_class = {UMAD_CLASS_SUBN_LID_ROUTED, attributes,
                                                      ARRAY_LENGTH(attributes), serve_manager};
