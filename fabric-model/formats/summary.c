/* A fabric for people to read: its tiers, its kinds of cable, its SUs, and what is down. */
#include "fabric-model/formats/format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/analysis/capacity.h"
#include "fabric-model/analysis/tiers.h"
#include "fabric-model/base/hostlist.h"
#include "fabric-model/base/units.h"

enum {
    MAX_WIDTH = 12,
    LIST_COLUMNS = 72,
};

static void write_heading(const struct fabric *fabric, struct text *out)
{
    const uint32_t switches = fabric_switch_count(fabric);
    const uint32_t cables = fabric_cable_count(fabric);

    text_print(out, "%s: %s, MTU %u\n", fabric->name,
               fabric->settings.link_layer == LINK_LAYER_ROCE ? "RoCEv2" : "InfiniBand",
               fabric->settings.mtu_bytes);
    text_print(out, "%u node%s with %u NIC%s, in %u SU%s and %u POD%s; %u switch%s, %u cable%s\n",
               fabric->node_count, plural(fabric->node_count), fabric->nic_count, plural(fabric->nic_count),
               fabric->su_count, plural(fabric->su_count), fabric->pod_count, plural(fabric->pod_count),
               switches, switches == 1 ? "" : "es", cables, plural(cables));
    if (fabric->plane_count > 1)
        text_print(out, "%u planes, which no cable joins\n", fabric->plane_count);
    if (hardware_has_racks(&fabric->hardware)) {
        const struct hardware *hardware = &fabric->hardware;
        const uint32_t racks = hardware_domain_of(hardware, fabric->node_count - 1) + 1;

        text_print(out, "%u rack%s: NVLink joins every %u nodes, with %u GPUs\n", racks, plural(racks),
                   hardware->nvlink.domain_nodes, hardware->nvlink.domain_nodes * hardware->gpu.per_node);
    }
    if (fabric->settings.sharp)
        text_print(out, "SHARP is on\n");
}

static void write_tier(uint32_t number, const struct tier *tier, double oversubscription, struct text *out)
{
    text_print(out, "%-2u %-5s  %8u  %11u  %9u  %6u", number, tier_name(number), tier->switches,
               tier->cables_down, tier->cables_up, tier->cables_across);
    if (isinf(oversubscription))
        text_print(out, "  %16s", "cut off");
    else if (oversubscription > 0)
        text_print(out, "  %14.2f:1", oversubscription);
    text_print(out, "\n");
}

static bool write_tiers(const struct fabric *fabric, struct text *out)
{
    const uint32_t top = tiers_top(fabric);
    struct tier *tiers = tiers_count(fabric);
    struct capacity capacity;
    struct error error;
    const bool ok = capacity_build(&capacity, fabric, &error) && tiers;

    if (ok && top > 0)
        text_print(out, "\nTier      Switches  Cables down  Cables up  Across  Oversubscription\n");
    for (uint32_t number = top; ok && number > 0; number--)
        write_tier(number, &tiers[number], capacity_of_tier(&capacity, number).oversubscription, out);
    capacity_free(&capacity);
    free(tiers);
    return ok;
}

static void write_cables(const struct fabric *fabric, struct text *out)
{
    struct {
        uint32_t count;
        uint64_t total_bps;
    } kinds[LINK_SPEED_COUNT][MAX_WIDTH + 1] = {0};

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const struct port *near = &fabric->ports[port];

        if (fabric_port_leads_cable(fabric, port)) {
            kinds[near->speed][near->width].count++;
            kinds[near->speed][near->width].total_bps += near->rate_bps;
        }
    }
    text_print(out, "\nLink        Cables    Data rate\n");
    for (uint32_t speed = LINK_SPEED_COUNT; speed-- > 0;)
        for (uint32_t width = MAX_WIDTH; width > 0; width--)
            if (kinds[speed][width].count)
                text_print(out, "%ux%-*s  %8u  %11s\n", width, width < 10 ? 6 : 5,
                           link_speed_name((enum link_speed)speed), kinds[speed][width].count,
                           units_rate(kinds[speed][width].total_bps / kinds[speed][width].count).text);
}

static void write_names(const char *const *names, uint32_t count, struct text *out)
{
    struct text list = {0};

    hostlist_compress(&list, names, count);
    if (list.length <= LIST_COLUMNS)
        text_print(out, "%s\n", text_string(&list));
    else
        text_print(out, "%s ... %s\n", names[0], names[count - 1]);
    out->failed |= list.failed;
    text_free(&list);
}

struct su {
    uint32_t node, leaves; /* any one of its nodes */
    uint32_t first_name, name_count;
};

/* Sorts the nodes' names by SU, by counting. */
static void gather_sus(const struct fabric *fabric, struct su *sus, const char **names)
{
    for (uint32_t i = 0; i < fabric->device_count; i++)
        sus[fabric->devices[i].su].leaves += fabric->devices[i].tier == 1;
    for (uint32_t i = 0; i < fabric->node_count; i++)
        sus[fabric->nodes[i].su + 1].first_name++;
    for (uint32_t i = 0; i < fabric->su_count; i++)
        sus[i + 1].first_name += sus[i].first_name;
    for (uint32_t i = 0; i < fabric->node_count; i++) {
        struct su *su = &sus[fabric->nodes[i].su];

        su->node = i;
        names[su->first_name + su->name_count++] = fabric->nodes[i].name;
    }
}

/* Of the column of PODs or SUs. */
static int32_t column_width(const struct fabric *fabric, enum hierarchy_level level)
{
    const struct hierarchy *given = fabric->hierarchy;
    size_t width = strlen("su0000");

    for (uint32_t i = 0; given && i < given->levels[level].count; i++)
        if (strlen(given->levels[level].items[i].name) > width)
            width = strlen(given->levels[level].items[i].name);
    return (int32_t)width;
}

static bool write_sus(const struct fabric *fabric, struct text *out)
{
    struct su *sus = calloc(fabric->su_count + 1, sizeof *sus);
    const char **names = (const char **)calloc(fabric->node_count + 1, sizeof *names);
    const bool allocated = sus && names;
    const int32_t pod_width = column_width(fabric, LEVEL_POD);
    const int32_t su_width = column_width(fabric, LEVEL_SU);
    struct hierarchy_path path;

    if (allocated)
        gather_sus(fabric, sus, names);
    text_print(out, "\n%-*s  %-*s  Leaves  Nodes  Names\n", pod_width, "POD", su_width, "SU");
    for (uint32_t i = 0; allocated && i < fabric->su_count; i++) {
        fabric_node_path(fabric, sus[i].node, &path);
        text_print(out, "%-*s  %-*s  %6u  %5u  ", pod_width, path.names[LEVEL_POD], su_width,
                   path.names[LEVEL_SU], sus[i].leaves, sus[i].name_count);
        write_names(&names[sus[i].first_name], sus[i].name_count, out);
    }
    free(sus);
    free((void *)names);
    return allocated;
}

static void write_outages(const struct fabric *fabric, struct text *out)
{
    const char *heading = "\nDown\n";
    char near[PORT_NAME_BYTES];
    char far[PORT_NAME_BYTES];

    for (uint32_t i = 0; i < fabric->device_count; i++) {
        if (fabric->devices[i].kind == DEVICE_SWITCH && !fabric->devices[i].up) {
            text_print(out, "%sswitch %s\n", heading, fabric->devices[i].name);
            heading = "";
        }
    }
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (fabric_port_leads_cable(fabric, port) && !fabric->ports[port].enabled) {
            text_print(out, "%slink %s to %s\n", heading, fabric_port_name(fabric, port, near),
                       fabric_port_name(fabric, fabric->ports[port].peer, far));
            heading = "";
        }
    }
}

static void write_degraded(const struct fabric *fabric, struct text *out)
{
    const char *heading = "\nDegraded\n";
    char near[PORT_NAME_BYTES];
    char far[PORT_NAME_BYTES];

    for (uint32_t i = 0; i < fabric->port_count; i++) {
        const struct port *port = &fabric->ports[i];

        if (fabric_port_leads_cable(fabric, i) && port->rate_bps < port->nominal_bps) {
            text_print(out, "%slink %s to %s: %ux%s, %s of %s\n", heading, fabric_port_name(fabric, i, near),
                       fabric_port_name(fabric, port->peer, far), port->width, link_speed_name(port->speed),
                       units_rate(port->rate_bps).text, units_rate(port->nominal_bps).text);
            heading = "";
        }
    }
}

static bool write_summary(const struct fabric *fabric, struct text *out, struct error *error)
{
    write_heading(fabric, out);
    if (!write_tiers(fabric, out))
        return error_out_of_memory(error);
    write_cables(fabric, out);
    if (!write_sus(fabric, out))
        return error_out_of_memory(error);
    write_outages(fabric, out);
    write_degraded(fabric, out);
    return !out->failed || error_out_of_memory(error);
}

const struct fabric_format fabric_format_text = {"text", .write = write_summary};
