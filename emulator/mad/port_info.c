/* PortInfo. A switch has its address and capabilities on port 0, and its links on the others. */
#include <infiniband/mad.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/mad/attributes.h"
#include "emulator/mad/link.h"
#include "emulator/mad/programming.h"

/* From the InfiniBand specification, volume 1, section 14.2.5.6. */
enum {
    IS_MANAGER = 1 << 1,
    HAS_TRAPS = 1 << 3,
    HAS_LANE_MAP = 1 << 6,
    HAS_SYSTEM_GUID = 1 << 11,
    HAS_EXTENDED_SPEEDS = 1 << 14,
    HAS_SECOND_MASK = 1 << 15,
    HAS_CONNECTION_MANAGER = 1 << 16,
    CAPABILITIES = HAS_TRAPS | HAS_LANE_MAP | HAS_SYSTEM_GUID | HAS_EXTENDED_SPEEDS | HAS_SECOND_MASK,

    HAS_WIDTH_2X = 1 << 4,
    HAS_HDR = 1 << 5,
    HAS_NDR = 1 << 10,
    HAS_XDR = 3 << 11,
    SECOND_CAPABILITIES = HAS_WIDTH_2X | HAS_HDR | HAS_NDR | HAS_XDR,

    SMALLEST_MTU_BYTES = 256,
    SUBNET_TIMEOUT = 18, /* opensm's default; times are 4.096 us times a power of two */
    RESPONSE_TIME = 16,
};

/* The code is 1 for `first`, and counts doublings. */
static uint32_t doubling_code(uint32_t first, uint32_t value)
{
    uint32_t code = 1;

    for (; first < value; first *= 2)
        code++;
    return code;
}

static void describe_defaults(const struct fabric_settings *settings, uint8_t *data)
{
    memset(data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field64(data, 0, IB_PORT_GID_PREFIX_F, MAD_DEFAULT_GID_PREFIX);
    mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F, doubling_code(SMALLEST_MTU_BYTES, settings->mtu_bytes));
    mad_set_field(data, 0, IB_PORT_MTU_CAP_F, doubling_code(SMALLEST_MTU_BYTES, settings->mtu_bytes));
    mad_set_field(data, 0, IB_PORT_VL_CAP_F, doubling_code(1, settings->lane_count));
    mad_set_field(data, 0, IB_PORT_OPER_VLS_F, doubling_code(1, settings->lane_count));
    mad_set_field(data, 0, IB_PORT_VL_HIGH_LIMIT_F, UNLIMITED_HIGH_PRIORITY);
    mad_set_field(data, 0, IB_PORT_VL_ARBITRATION_HIGH_CAP_F, MAD_LANE_ARBITRATION_ENTRIES);
    mad_set_field(data, 0, IB_PORT_VL_ARBITRATION_LOW_CAP_F, MAD_LANE_ARBITRATION_ENTRIES);
    mad_set_field(data, 0, IB_PORT_GUID_CAP_F, 1);
    mad_set_field(data, 0, IB_PORT_SUBN_TIMEOUT_F, SUBNET_TIMEOUT);
    mad_set_field(data, 0, IB_PORT_RESP_TIME_VAL_F, RESPONSE_TIME);
}

static void describe_address(struct mad_subnet *subnet, uint32_t port, uint8_t *data)
{
    const struct fabric *fabric = subnet->fabric;
    const bool hosts_builtin = subnet->manager_state != MAD_MANAGER_NOT_ACTIVE &&
                               mad_hosts_manager(subnet, fabric->ports[port].device);
    uint32_t capabilities = CAPABILITIES;

    if (hosts_builtin || mad_port_runs_manager(subnet, port))
        capabilities |= IS_MANAGER;
    if (fabric->ports[port].nic != NO_INDEX)
        capabilities |= HAS_CONNECTION_MANAGER;
    if (mad_on_switch(fabric, port) || fabric->ports[port].peer != NO_INDEX)
        mad_set_field(data, 0, IB_PORT_LID_F, fabric->ports[port].lid);
    mad_set_field(data, 0, IB_PORT_LMC_F, mad_end_port(subnet, port)->lmc);
    mad_set_field(data, 0, IB_PORT_SMLID_F, mad_manager_lid(subnet, port));
    mad_set_field(data, 0, IB_PORT_CAPMASK_F, capabilities);
    mad_set_field(data, 0, IB_PORT_CAPMASK2_F, SECOND_CAPABILITIES);
}

/* Port 0 has no cable, and takes on the switch's fastest. */
static uint32_t fastest_port(const struct fabric *fabric, uint32_t port)
{
    const struct device *device = &fabric->devices[fabric->ports[port].device];
    uint32_t best = device->first_port;

    for (port = best; port < device->first_port + device->port_count; port++)
        if (fabric->ports[port].rate_bps > fabric->ports[best].rate_bps)
            best = port;
    return best;
}

static uint32_t subject_port(const struct fabric *fabric, uint32_t port, uint32_t number)
{
    return number ? fabric->devices[fabric->ports[port].device].first_port + number - 1 : port;
}

void mad_port_info(struct mad_subnet *subnet, uint32_t port, uint32_t number, uint8_t data[UMAD_LEN_SMP_DATA])
{
    const struct fabric *fabric = subnet->fabric;
    const uint32_t subject = subject_port(fabric, port, number);
    const bool is_port_zero = number == 0 && mad_on_switch(fabric, port);
    const struct mad_port *own = is_port_zero ? mad_end_port(subnet, port) : &subnet->ports[subject];

    if (own->written)
        memcpy(data, own->written, UMAD_LEN_SMP_DATA);
    else
        describe_defaults(&fabric->settings, data);
    if (is_port_zero || !mad_on_switch(fabric, port))
        describe_address(subnet, subject, data);
    mad_link_describe(subnet, is_port_zero ? fastest_port(fabric, port) : subject, data);
    if (is_port_zero)
        mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, MAD_LINK_UP);
    mad_set_field(data, 0, IB_PORT_STATE_F, is_port_zero ? MAD_PORT_ACTIVE : mad_port_state(subnet, subject));
    mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, fabric_port_number(fabric, port));
}

uint16_t mad_get_port_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    if (mad_numbered_port(request, (uint8_t)modifier) == NO_INDEX)
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    mad_port_info(request->subnet, request->port, (uint8_t)modifier, data);
    return UMAD_STATUS_SUCCESS;
}

/* These are read back as they were written, and change nothing in the model. */
static bool keep_fields(const struct fabric_settings *settings, struct mad_port *own, uint8_t *data)
{
    static const enum MAD_FIELDS kept[] = {
        IB_PORT_MKEY_LEASE_F,    IB_PORT_MKEY_PROT_BITS_F, IB_PORT_NEIGHBOR_MTU_F,   IB_PORT_SMSL_F,
        IB_PORT_VL_HIGH_LIMIT_F, IB_PORT_VL_STALL_COUNT_F, IB_PORT_HOQ_LIFE_F,       IB_PORT_PART_EN_INB_F,
        IB_PORT_PART_EN_OUTB_F,  IB_PORT_SUBN_TIMEOUT_F,   IB_PORT_LOCAL_PHYS_ERR_F, IB_PORT_OVERRUN_ERR_F,
    };
    const uint32_t lanes = mad_get_field(data, 0, IB_PORT_OPER_VLS_F);

    if (!own->written) {
        own->written = malloc(UMAD_LEN_SMP_DATA);
        if (!own->written)
            return false;
        describe_defaults(settings, own->written);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(kept); i++)
        mad_set_field(own->written, 0, kept[i], mad_get_field(data, 0, kept[i]));
    mad_set_field64(own->written, 0, IB_PORT_MKEY_F, mad_get_field64(data, 0, IB_PORT_MKEY_F));
    mad_set_field64(own->written, 0, IB_PORT_GID_PREFIX_F, mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F));
    if (lanes)
        mad_set_field(own->written, 0, IB_PORT_OPER_VLS_F, lanes);
    return true;
}

static bool set_address(struct mad_subnet *subnet, uint32_t port, uint8_t *data)
{
    const uint16_t lid = (uint16_t)mad_get_field(data, 0, IB_PORT_LID_F);
    const uint16_t manager_lid = (uint16_t)mad_get_field(data, 0, IB_PORT_SMLID_F);

    if (lid == 0 || lid >= MAD_UNICAST_LIDS || manager_lid >= MAD_UNICAST_LIDS)
        return false;
    if (manager_lid != mad_manager_lid(subnet, port))
        mad_end_port(subnet, port)->manager_lid = manager_lid;
    mad_assign_lid(subnet, port, lid, (uint8_t)mad_get_field(data, 0, IB_PORT_LMC_F));
    return true;
}

/* A port that is sent down comes back to Init, from where the built-in manager activates it at once. */
static bool set_state(struct mad_subnet *subnet, uint32_t port, uint32_t state)
{
    const enum mad_port_state present = mad_port_state(subnet, port);

    if (state == MAD_PORT_DOWN)
        subnet->ports[port].state = subnet->manager_state == MAD_MANAGER_MASTER ? 0 : MAD_PORT_INIT;
    else if (state >= MAD_PORT_ARMED && state <= MAD_PORT_ACTIVE && state == present + 1U)
        subnet->ports[port].state = (uint8_t)state;
    else
        return state == 0 || state == present;
    return true;
}

uint16_t mad_set_port_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    struct mad_subnet *subnet = request->subnet;
    const uint32_t port = mad_numbered_port(request, (uint8_t)modifier);
    const bool on_switch = mad_on_switch(subnet->fabric, request->port);
    const bool is_port_zero = on_switch && (uint8_t)modifier == 0;

    if (port == NO_INDEX || ((is_port_zero || !on_switch) && !set_address(subnet, port, data)))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    if (!keep_fields(&subnet->fabric->settings,
                     is_port_zero ? mad_end_port(subnet, port) : &subnet->ports[port], data))
        return UMAD_STATUS_BUSY;
    if (is_port_zero)
        return UMAD_STATUS_SUCCESS;
    arbitration_set_high_limit(request, (uint8_t)mad_get_field(data, 0, IB_PORT_VL_HIGH_LIMIT_F));
    if (!set_state(subnet, port, mad_get_field(data, 0, IB_PORT_STATE_F)))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    return mad_link_change(subnet, port, data);
}

uint16_t mad_get_vendor_port_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    const uint32_t port = mad_numbered_port(request, (uint8_t)modifier);

    if (port == NO_INDEX)
        return UMAD_STATUS_INVALID_ATTR_VALUE;

    const bool is_fdr10 = request->subnet->fabric->ports[port].speed == LINK_FDR10;

    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, is_fdr10);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, is_fdr10);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, is_fdr10);
    return UMAD_STATUS_SUCCESS;
}

void mad_describe_adapter(struct mad_subnet *subnet, uint32_t port, struct mad_adapter *adapter)
{
    const struct port *own = &subnet->fabric->ports[port];
    const struct device *device = &subnet->fabric->devices[own->device];
    uint8_t data[UMAD_LEN_SMP_DATA];

    mad_port_info(subnet, port, 0, data);
    adapter->node_guid = device->guid;
    adapter->system_guid = device->product.system_guid;
    adapter->port_guid = own->guid;
    adapter->gid_prefix = mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F);
    adapter->device_id = device->product.device_id;
    adapter->rate_gbps = mad_link_rate_mbps(own) / 1000;
    adapter->state = (uint8_t)mad_get_field(data, 0, IB_PORT_STATE_F);
    adapter->physical_state = (uint8_t)mad_get_field(data, 0, IB_PORT_PHYS_STATE_F);
    adapter->is_ethernet = subnet->fabric->settings.link_layer == LINK_LAYER_ROCE;
    mad_partition_keys(subnet, port, adapter->partition_keys);
    if (adapter->is_ethernet) {
        adapter->capabilities = HAS_CONNECTION_MANAGER;
        return;
    }
    adapter->capabilities = mad_get_field(data, 0, IB_PORT_CAPMASK_F);
    adapter->lid = (uint16_t)mad_get_field(data, 0, IB_PORT_LID_F);
    adapter->lmc = (uint8_t)mad_get_field(data, 0, IB_PORT_LMC_F);
    adapter->manager_lid = (uint16_t)mad_get_field(data, 0, IB_PORT_SMLID_F);
    adapter->manager_sl = (uint8_t)mad_get_field(data, 0, IB_PORT_SMSL_F);
}
