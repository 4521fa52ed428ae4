/* The codes are those of the InfiniBand specification, volume 1, section 14.2.5.6. */
#include "emulator/mad/link.h"

#include <infiniband/mad.h>

/* Hardware takes seconds to train. The model's choice is short, so that the next command finds the link up.
 */
#define TRAINING_PS PS_PER_MS

enum {
    ALL_WIDTHS = 255,
    NO_EXTENDED_SPEEDS = 30,
    ALL_EXTENDED_SPEEDS = 31,
    XDR_BYTE = 56, /* older libibmad has no name for LinkSpeedExt2's three fields */
    XDR_ACTIVE = 0x20,
    XDR_SUPPORTED_AND_ENABLED = 0x09,
};

/* Narrowest first. */
static const struct {
    uint8_t lanes, code;
} widths[] = {{1, 1}, {2, 16}, {4, 2}, {8, 4}, {12, 8}};

/* A tool that knows nothing of FDR10 or XDR sees QDR or NDR. */
static const struct {
    uint8_t code, extended_code;
    uint32_t lane_mbps; /* nominal */
} speeds[LINK_SPEED_COUNT] = {
    [LINK_SDR] = {1, 0, 2500},    [LINK_DDR] = {2, 0, 5000},   [LINK_QDR] = {4, 0, 10000},
    [LINK_FDR10] = {4, 0, 10000}, [LINK_FDR] = {4, 1, 14000},  [LINK_EDR] = {4, 2, 25000},
    [LINK_HDR] = {4, 4, 50000},   [LINK_NDR] = {4, 8, 100000}, [LINK_XDR] = {4, 8, 200000},
};

/* A bit for each code. */
struct modes {
    uint32_t widths, speeds, extended_speeds;
};

uint32_t mad_link_rate_mbps(const struct port *port)
{
    return speeds[port->speed].lane_mbps * port->width;
}

static uint32_t width_code(uint32_t lanes)
{
    for (size_t i = 0; i < ARRAY_LENGTH(widths); i++)
        if (widths[i].lanes == lanes)
            return widths[i].code;
    return 0;
}

/* Every width and speed up to the cable's original ones, or those that an event has raised it to. */
static struct modes supported_modes(const struct mad_subnet *subnet, uint32_t port)
{
    const struct port *cable = &subnet->fabric->ports[port];
    const struct mad_port *own = &subnet->ports[port];
    struct modes modes = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(widths); i++)
        if (widths[i].lanes <= (own->full_width ? own->full_width : FULL_WIDTH) ||
            widths[i].lanes <= cable->width)
            modes.widths |= widths[i].code;
    for (uint32_t speed = 0; speed <= own->full_speed || speed <= cable->speed; speed++) {
        modes.speeds |= speeds[speed].code;
        modes.extended_speeds |= speeds[speed].extended_code;
    }
    return modes;
}

static struct modes enabled_modes(const struct mad_subnet *subnet, uint32_t port)
{
    const struct mad_port *own = &subnet->ports[port];
    const struct modes all = supported_modes(subnet, port);

    return (struct modes){all.widths & ~(uint32_t)own->barred_widths,
                          all.speeds & ~(uint32_t)own->barred_speeds,
                          all.extended_speeds & ~(uint32_t)own->barred_extended_speeds};
}

static enum mad_physical_state physical_state(const struct mad_subnet *subnet, uint32_t port)
{
    if (subnet->fabric->ports[port].active)
        return MAD_LINK_UP;
    return subnet->ports[port].disabled ? MAD_LINK_DISABLED : MAD_LINK_POLLING;
}

void mad_link_describe(const struct mad_subnet *subnet, uint32_t port, uint8_t *data)
{
    const struct port *cable = &subnet->fabric->ports[port];
    const struct modes supported = supported_modes(subnet, port);
    const struct modes enabled = enabled_modes(subnet, port);

    mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, physical_state(subnet, port));
    mad_set_field(data, 0, IB_PORT_LINK_DOWN_DEF_F, MAD_LINK_POLLING);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, supported.widths);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F, enabled.widths);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, width_code(cable->width ? cable->width : FULL_WIDTH));
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, supported.speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F, enabled.speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F, speeds[cable->speed].code);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, supported.extended_speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, enabled.extended_speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, speeds[cable->speed].extended_code);
    data[XDR_BYTE] = cable->speed == LINK_XDR ? XDR_ACTIVE | XDR_SUPPORTED_AND_ENABLED : 0;
}

/* The best that both ends allow. False when they share no width or no speed. */
static bool negotiate(const struct mad_subnet *subnet, uint32_t port, uint8_t *lanes, enum link_speed *speed)
{
    const struct modes near = enabled_modes(subnet, port);
    const struct modes far = enabled_modes(subnet, subnet->fabric->ports[port].peer);

    *lanes = 0;
    *speed = LINK_SPEED_COUNT;
    for (size_t i = 0; i < ARRAY_LENGTH(widths); i++)
        if (widths[i].code & near.widths & far.widths)
            *lanes = widths[i].lanes;
    for (uint32_t i = 0; i <= subnet->ports[port].full_speed; i++)
        if (speeds[i].extended_code ? speeds[i].extended_code & near.extended_speeds & far.extended_speeds
                                    : speeds[i].code & near.speeds & far.speeds)
            *speed = i;
    return *lanes > 0 && *speed != LINK_SPEED_COUNT;
}

/* Takes one of the Enabled fields, in which 0 asks for no change. True when it makes one. */
static bool bar_others(uint8_t *barred, uint32_t supported, uint32_t asked)
{
    const uint8_t before = *barred;

    if (asked)
        *barred = (uint8_t)(supported & ~asked);
    return *barred != before;
}

/* Adds to the fault what the Enabled fields change. A manager that writes back what it read changes nothing.
 */
static bool choose_modes(struct mad_subnet *subnet, uint8_t *data, struct fault *fault)
{
    struct mad_port *own = &subnet->ports[fault->port];
    const struct port *cable = &subnet->fabric->ports[fault->port];
    const struct modes all = supported_modes(subnet, fault->port);
    const uint32_t width = mad_get_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F);
    const uint32_t extended = mad_get_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F);
    const bool new_width = bar_others(&own->barred_widths, all.widths, width) || width == ALL_WIDTHS;
    const bool new_speed =
        bar_others(&own->barred_speeds, all.speeds, mad_get_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F));
    const bool new_extended = bar_others(&own->barred_extended_speeds, all.extended_speeds,
                                         extended == NO_EXTENDED_SPEEDS ? ~all.extended_speeds : extended);
    enum link_speed speed;

    if (!negotiate(subnet, fault->port, &fault->width, &speed))
        return false;
    if (new_width && fault->width != cable->width)
        fault->changes |= FAULT_WIDTH;
    if ((new_speed || new_extended || extended == ALL_EXTENDED_SPEEDS) && speed != cable->speed) {
        fault->changes |= FAULT_RATE;
        fault->rate_bps = link_speed_lane_bps(speed) * (new_width ? fault->width : cable->width);
    }
    return true;
}

static uint16_t change_cable(struct mad_subnet *subnet, uint32_t port, uint32_t state, uint8_t *data)
{
    const struct port *cable = &subnet->fabric->ports[port];
    struct fault faults[] = {
        {.port = port, .device = NO_INDEX},
        {.port = port, .device = NO_INDEX, .at_ps = TRAINING_PS, .changes = FAULT_STATE, .up = true},
    };

    if (!choose_modes(subnet, data, &faults[0]))
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    if (state == MAD_LINK_POLLING && !cable->enabled && !subnet->ports[cable->peer].disabled)
        faults[0].up = true;
    if (faults[0].up || (state && cable->enabled))
        faults[0].changes |= FAULT_STATE;
    if (!faults[0].changes)
        return UMAD_STATUS_SUCCESS;
    const uint32_t count = state == MAD_LINK_POLLING && cable->enabled ? 2 : 1;
    struct error error;

    return changes_add_faults(&subnet->pacer->changes, faults, count, &error) ? UMAD_STATUS_SUCCESS
                                                                              : UMAD_STATUS_BUSY;
}

uint16_t mad_link_change(struct mad_subnet *subnet, uint32_t port, uint8_t *data)
{
    const struct port *cable = &subnet->fabric->ports[port];
    const uint32_t state = mad_get_field(data, 0, IB_PORT_PHYS_STATE_F);

    if (state && state != MAD_LINK_POLLING && state != MAD_LINK_DISABLED)
        return UMAD_STATUS_INVALID_ATTR_VALUE;
    if (cable->enabled) /* an event may have enabled it */
        subnet->ports[port].disabled = subnet->ports[cable->peer].disabled = false;

    const struct mad_port before = subnet->ports[port];
    const uint16_t status =
        cable->peer == NO_INDEX ? UMAD_STATUS_SUCCESS : change_cable(subnet, port, state, data);

    if (status != UMAD_STATUS_SUCCESS)
        subnet->ports[port] = before;
    else if (state)
        subnet->ports[port].disabled = state == MAD_LINK_DISABLED;
    return status;
}
