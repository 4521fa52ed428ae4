/*
 * Performance management: the model's counters as PortCounters, PortCountersExtended and PortRcvErrorDetails.
 * The model's counters only grow. Clearing one records a baseline, so a run's results are unaffected.
 */
#include <infiniband/mad.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/mad/attributes.h"
#include "fabric-model/engine/engine.h"

/* From the InfiniBand specification, volume 1, section 16.1.3.1. */
enum {
    HAS_ALL_PORT_SELECT = 1 << 8,
    HAS_EXTENDED_WIDTH = 1 << 9,
    HAS_XMIT_WAIT = 1 << 12,
    HAS_EXTENDED_ERRORS = 1 << 1, /* in the second mask, which lies above the response time */
    RESPONSE_TIME_BITS = 5,
    RESPONSE_TIME = 16,
    ALL_PORTS = 0xff,
};

enum {
    /* While traffic moves, a sweep's many MADs share a pass over the ports for this long. */
    FRESH_NS = 2000000,
};

#define MEMBER(name) offsetof(struct port_counters, name)

/* A select bit counts on from CounterSelect into CounterSelect2. */
static const struct counter {
    size_t offset;
    uint8_t unit; /* data is counted in words of 4 bytes */
    uint8_t bits;
    enum MAD_FIELDS field, extended_field;
    uint8_t select_bit, extended_select_bit;
} counters[] = {
    {MEMBER(symbol_errors), 1, 16, IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F, 0, 16},
    {MEMBER(link_downed), 1, 8, IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F, 2, 18},
    {MEMBER(rcv_errors), 1, 16, IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F, 3, 19},
    {MEMBER(relay_errors), 1, 16, IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F, 5, 21},
    {MEMBER(xmit_discards), 1, 16, IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F, 6, 22},
    {MEMBER(xmit_bytes), 4, 32, IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F, 12, 0},
    {MEMBER(rcv_bytes), 4, 32, IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F, 13, 1},
    {MEMBER(xmit_packets), 1, 32, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F, 14, 2},
    {MEMBER(rcv_packets), 1, 32, IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F, 15, 3},
    {MEMBER(xmit_wait), 1, 32, IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F, 16, 28},
};

struct mad_baseline {
    struct port_counters values, details;
    uint64_t traffic_cleared_ps;
};

struct port_range {
    uint32_t first, end;
};

static void refresh_counters(struct mad_subnet *subnet)
{
    struct simulation *simulation = subnet->simulation;
    const bool moving = simulation->engine->ops->next_ps(simulation->engine) != TIME_NEVER;
    const uint64_t now_ns = uv_hrtime();

    if (moving == subnet->counted.moving &&
        (moving ? now_ns - subnet->counted.at_ns < FRESH_NS : simulation->steps == subnet->counted.steps))
        return;
    (void)simulation_counters(simulation);
    subnet->counted.moving = moving;
    subnet->counted.steps = simulation->steps;
    subnet->counted.at_ns = uv_hrtime();
}

static uint64_t value_at(const struct port_counters *values, size_t offset)
{
    uint64_t value;

    memcpy(&value, (const char *)values + offset, sizeof value);
    return value;
}

static uint64_t since_cleared(const struct mad_subnet *subnet, uint32_t port, size_t offset)
{
    const struct mad_baseline *baseline = subnet->ports[port].baseline;
    const uint64_t value = value_at(&subnet->simulation->counters[port], offset);
    const uint64_t cleared = baseline ? value_at(&baseline->values, offset) : 0;

    return value > cleared ? value - cleared : 0;
}

void mad_port_counters(const struct mad_subnet *subnet, uint32_t port, struct port_counters *values)
{
    *values = subnet->simulation->counters[port];
    for (size_t offset = 0; subnet->ports[port].baseline && offset < sizeof *values;
         offset += sizeof(uint64_t)) {
        const uint64_t value = since_cleared(subnet, port, offset);

        memcpy((char *)values + offset, &value, sizeof value);
    }
}

uint64_t mad_read_counters(const struct mad_subnet *subnet, struct port_counters *values)
{
    struct simulation *simulation = subnet->simulation;
    uint64_t oldest_ps = simulation->timeline.now_ps;

    (void)simulation_counters(simulation);
    for (uint32_t port = 0; port < subnet->fabric->port_count; port++) {
        const struct mad_baseline *baseline = subnet->ports[port].baseline;
        const uint64_t cleared_ps = baseline ? baseline->traffic_cleared_ps : 0;

        mad_port_counters(subnet, port, &values[port]);
        if (values[port].xmit_bytes && cleared_ps < oldest_ps)
            oldest_ps = cleared_ps;
    }
    return simulation->timeline.now_ps - oldest_ps;
}

static uint64_t sum_since_cleared(const struct mad_subnet *subnet, struct port_range ports, size_t counter)
{
    uint64_t sum = 0;

    for (uint32_t port = ports.first; port < ports.end; port++)
        sum += since_cleared(subnet, port, counters[counter].offset);
    return sum / counters[counter].unit;
}

static uint32_t asked(const struct mad *request, enum MAD_FIELDS field)
{
    return mad_get_field(request->bytes, IB_PC_DATA_OFFS, field);
}

static bool is_extended(const struct mad *request)
{
    return be16toh(mad_header(request)->attr_id) == IB_GSI_PORT_COUNTERS_EXT;
}

/* A switch's port 0 carries no data, so it selects none. */
static bool select_ports(const struct mad *request, struct port_range *ports)
{
    const struct device *device = &request->subnet->fabric->devices[request->device];
    const uint32_t number = asked(request, IB_PC_PORT_SELECT_F);
    const uint32_t port = mad_numbered_port(request, number);

    if (number == ALL_PORTS)
        *ports = (struct port_range){device->first_port, device->first_port + device->port_count};
    else
        *ports = (struct port_range){port, number == 0 && device->kind == DEVICE_SWITCH ? port : port + 1};
    refresh_counters(request->subnet);
    return ports->first != NO_INDEX;
}

static void echo_selection(const struct mad *request, uint8_t *data)
{
    mad_set_field(data, 0, IB_PC_PORT_SELECT_F, asked(request, IB_PC_PORT_SELECT_F));
    mad_set_field(data, 0, IB_PC_COUNTER_SELECT_F, asked(request, IB_PC_COUNTER_SELECT_F));
}

static uint16_t get_counters(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    struct port_range ports;

    (void)modifier;
    if (!select_ports(request, &ports))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    echo_selection(request, data);
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        const uint64_t value = sum_since_cleared(request->subnet, ports, i);
        const uint64_t most = (UINT64_C(1) << counters[i].bits) - 1;

        if (is_extended(request))
            mad_set_field64(data, 0, counters[i].extended_field, value);
        else
            mad_set_field(data, 0, counters[i].field, (uint32_t)MIN(value, most));
    }
    if (is_extended(request)) {
        mad_set_field64(data, 0, IB_PC_EXT_XMT_UPKTS_F, mad_get_field64(data, 0, IB_PC_EXT_XMT_PKTS_F));
        mad_set_field64(data, 0, IB_PC_EXT_RCV_UPKTS_F, mad_get_field64(data, 0, IB_PC_EXT_RCV_PKTS_F));
    }
    return UMAD_STATUS_SUCCESS;
}

/* NULL when memory runs out. */
static struct mad_baseline *baseline_of(const struct mad_subnet *subnet, uint32_t port)
{
    struct mad_port *own = &subnet->ports[port];

    if (!own->baseline)
        own->baseline = calloc(1, sizeof *own->baseline);
    return own->baseline;
}

static void copy_value(struct port_counters *to, const struct port_counters *from, size_t offset)
{
    memcpy((char *)to + offset, (const char *)from + offset, sizeof(uint64_t));
}

/* No MAD shows the counters of congestion control and PFC, so they are cleared with PortXmitWait. */
static void clear_counter(const struct mad_subnet *subnet, uint32_t port, size_t offset)
{
    const struct simulation *simulation = subnet->simulation;
    const struct port_counters *now = &simulation->counters[port];
    struct mad_baseline *baseline = subnet->ports[port].baseline;

    copy_value(&baseline->values, now, offset);
    if (offset == MEMBER(xmit_bytes))
        baseline->traffic_cleared_ps = simulation->timeline.now_ps;
    if (offset == MEMBER(xmit_wait)) {
        baseline->values.marked_packets = now->marked_packets;
        baseline->values.cnps_sent = now->cnps_sent;
        baseline->values.cnps_handled = now->cnps_handled;
        baseline->values.xmit_pauses = now->xmit_pauses;
        baseline->values.rcv_pauses = now->rcv_pauses;
    }
}

static uint16_t clear_counters(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    const bool extended = is_extended(request);
    const uint32_t selected =
        mad_get_field(data, 0, IB_PC_COUNTER_SELECT_F) |
        mad_get_field(data, 0, extended ? IB_PC_EXT_COUNTER_SELECT2_F : IB_PC_COUNTER_SELECT2_F) << 16;
    struct port_range ports;

    (void)modifier;
    if (!select_ports(request, &ports))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    for (uint32_t port = ports.first; port < ports.end; port++) {
        if (!baseline_of(request->subnet, port))
            return UMAD_STATUS_BUSY;
        for (size_t i = 0; i < ARRAY_LENGTH(counters); i++)
            if (selected >> (extended ? counters[i].extended_select_bit : counters[i].select_bit) & 1)
                clear_counter(request->subnet, port, counters[i].offset);
    }
    changes_publish(&request->subnet->pacer->changes);
    return UMAD_STATUS_SUCCESS;
}

/* The causes of PortRcvErrorDetails that the model has. Each is cleared by its own select bit, apart from the
 * total. */
static const struct detail {
    size_t offset;
    enum MAD_FIELDS field;
    uint8_t select_bit;
} details[] = {
    {MEMBER(rcv_errors), IB_PC_RCV_LOCAL_PHY_ERR_F, 0},
    {MEMBER(relay_errors), IB_PC_RCV_DLID_MAP_ERR_F, 3},
};

static uint16_t get_details(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    const struct mad_subnet *subnet = request->subnet;
    struct port_range ports;

    (void)modifier;
    if (!select_ports(request, &ports))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    echo_selection(request, data);
    for (const struct detail *detail = details; detail < details + ARRAY_LENGTH(details); detail++) {
        uint64_t sum = 0;

        for (uint32_t port = ports.first; port < ports.end; port++) {
            const struct mad_baseline *baseline = subnet->ports[port].baseline;

            sum += value_at(&subnet->simulation->counters[port], detail->offset) -
                   (baseline ? value_at(&baseline->details, detail->offset) : 0);
        }
        mad_set_field(data, 0, detail->field, (uint32_t)MIN(sum, UINT16_MAX));
    }
    return UMAD_STATUS_SUCCESS;
}

static uint16_t clear_details(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    const uint32_t selected = mad_get_field(data, 0, IB_PC_COUNTER_SELECT_F);
    struct port_range ports;

    (void)modifier;
    if (!select_ports(request, &ports))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    for (uint32_t port = ports.first; port < ports.end; port++) {
        struct mad_baseline *baseline = baseline_of(request->subnet, port);

        if (!baseline)
            return UMAD_STATUS_BUSY;
        for (const struct detail *detail = details; detail < details + ARRAY_LENGTH(details); detail++)
            if (selected >> detail->select_bit & 1)
                copy_value(&baseline->details, &request->subnet->simulation->counters[port], detail->offset);
    }
    return UMAD_STATUS_SUCCESS;
}

static uint16_t get_class_info(const struct mad *request, uint32_t modifier, uint8_t *data)
{
    const struct umad_class_port_info info = {
        .base_ver = UMAD_BASE_VERSION,
        .class_ver = 1,
        .cap_mask = htobe16(HAS_ALL_PORT_SELECT | HAS_EXTENDED_WIDTH | HAS_XMIT_WAIT),
        .cap_mask2_resp_time = htobe32(HAS_EXTENDED_ERRORS << RESPONSE_TIME_BITS | RESPONSE_TIME),
    };

    (void)request;
    (void)modifier;
    memcpy(data, &info, sizeof info);
    return UMAD_STATUS_SUCCESS;
}

static const struct mad_attribute attributes[] = {
    {UMAD_ATTR_CLASS_PORT_INFO, get_class_info, NULL},
    {IB_GSI_PORT_COUNTERS, get_counters, clear_counters},
    {IB_GSI_PORT_COUNTERS_EXT, get_counters, clear_counters},
    {IB_GSI_PORT_RCV_ERROR_DETAILS, get_details, clear_details},
};

const struct mad_class mad_performance_class = {UMAD_CLASS_PERF_MGMT, attributes, ARRAY_LENGTH(attributes),
                                                NULL};
