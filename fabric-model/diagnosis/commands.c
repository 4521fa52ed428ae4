/* An Ethernet switch's ports are named as Cumulus Linux and switchdev name them: swp1 and up. */
#include "fabric-model/diagnosis/commands.h"

#include <inttypes.h>

#include "fabric-model/diagnosis/inquiry.h"

static bool on_roce(const struct fabric *fabric)
{
    return fabric->settings.link_layer == LINK_LAYER_ROCE;
}

/* Names come from dumps, and one with a line break in it would end the comment. */
void command_run_on(struct text *command, const char *name)
{
    text_print(command, "  # on ");
    for (; *name; name++)
        text_append(command, (uint8_t)*name < ' ' ? " " : name, 1);
}

/* The adapter's number on its node. */
static uint32_t rail_of(const struct fabric *fabric, uint32_t port)
{
    const uint32_t nic = fabric->ports[port].nic;

    return nic - fabric->nodes[fabric->nics[nic].node].first_nic;
}

static void ethtool(struct text *command, const struct fabric *fabric, const char *options, uint32_t port)
{
    if (fabric->ports[port].nic == NO_INDEX && fabric_peer_switch(fabric, port) != NO_INDEX &&
        port_device(fabric, port)->kind == DEVICE_ADAPTER)
        port = fabric->ports[port].peer;

    const uint32_t nic = fabric->ports[port].nic;

    if (nic != NO_INDEX) {
        text_print(command, "ethtool %s$(ls /sys/class/infiniband/mlx5_%u/device/net)", options,
                   rail_of(fabric, port));
        command_run_on(command, fabric->nodes[fabric->nics[nic].node].name);
        return;
    }
    text_print(command, "ethtool %sswp%u", options, fabric_port_number(fabric, port));
    if (port_device(fabric, port)->name)
        command_run_on(command, port_device(fabric, port)->name);
}

/* A port that the subnet manager has given no LID is addressed by its GUID. */
static void address(struct text *command, const struct fabric *fabric, const char *tool, uint32_t port)
{
    if (fabric->ports[port].lid)
        text_print(command, "%s %u", tool, fabric->ports[port].lid);
    else
        text_print(command, "%s -G 0x%016" PRIx64, tool, fabric->ports[port].guid);
}

static void address_port(struct text *command, const struct fabric *fabric, const char *tool, uint32_t port)
{
    address(command, fabric, tool, port);
    text_print(command, " %u", fabric_port_number(fabric, port));
}

/* A switch answers for a port that is down; an adapter cannot. */
static uint32_t switch_end(const struct fabric *fabric, uint32_t port)
{
    const struct device *device = port_device(fabric, port);

    return device->kind == DEVICE_SWITCH && device->up ? port : fabric->ports[port].peer;
}

void command_show_link(struct text *command, const struct fabric *fabric, uint32_t port)
{
    if (on_roce(fabric)) {
        ethtool(command, fabric, "", port);
        return;
    }
    address_port(command, fabric, "ibportstate", switch_end(fabric, port));
    text_print(command, " query");
}

void command_show_switch(struct text *command, const struct fabric *fabric, uint32_t device)
{
    if (!on_roce(fabric)) {
        text_print(command, "iblinkinfo -S 0x%016" PRIx64, fabric->devices[device].guid);
        return;
    }
    text_print(command, "lldpctl");
    command_run_on(command, fabric->devices[device].name);
}

void command_show_links_down(struct text *command, const struct fabric *fabric, uint32_t port)
{
    if (on_roce(fabric))
        ethtool(command, fabric, "", fabric->ports[port].peer);
    else
        text_print(command, "iblinkinfo --down");
}

void command_show_errors(struct text *command, const struct fabric *fabric, uint32_t port)
{
    if (on_roce(fabric))
        ethtool(command, fabric, "-S ", port);
    else
        address_port(command, fabric, "perfquery", port);
}

void command_show_traffic(struct text *command, const struct fabric *fabric, uint32_t port)
{
    if (on_roce(fabric))
        ethtool(command, fabric, "-S ", port);
    else
        address_port(command, fabric, "perfquery -x", port);
}

void command_show_switch_traffic(struct text *command, const struct fabric *fabric, uint32_t device)
{
    if (!on_roce(fabric)) {
        address(command, fabric, "perfquery -x -l -a", fabric->devices[device].first_port);
        return;
    }
    text_print(command, "ip -s link");
    command_run_on(command, fabric->devices[device].name);
}
