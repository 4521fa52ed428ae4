/*
 * Builds what layout.h works out. Cores and spines are added first, plane by plane, and SUs last, so that a
 * design with `grow_to` is a prefix of the grown one: indexes, names, GUIDs and cables all stay.
 */
#include "fabric-model/topology/design.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/topology/layout.h"

_Static_assert((int32_t)MAX_DESIGN_RAILS <= (int32_t)MAX_PLANES, "each rail may be a plane");

/* Locally administered EUI-64s, which no real device has. */
#define SWITCH_GUID_BASE UINT64_C(0x0252590100000000)
#define ADAPTER_GUID_BASE UINT64_C(0x0252590200000000)

static uint32_t cores_per_plane(const struct layout *layout)
{
    return layout->spines_per_group * layout->cores_per_core_group;
}

static uint32_t core_count(const struct layout *layout)
{
    return layout->design.planes * cores_per_plane(layout);
}

static uint32_t groups_per_pod(const struct layout *layout)
{
    return layout->leaves_per_su / layout->su_leaves_per_group;
}

static uint32_t add_switch(struct fabric *fabric, uint32_t tier, uint32_t number, uint32_t port_count,
                           struct error *error)
{
    static const char *const tier_names[] = {[1] = "leaf", [2] = "spine", [3] = "core"};
    char name[MAX_NAME_BYTES];

    (void)snprintf(name, sizeof name, "%s%03u", tier_names[tier], number + 1);

    const uint64_t guid = SWITCH_GUID_BASE + ((uint64_t)tier << 24) + number + 1;
    const uint32_t device = fabric_add_switch(fabric, name, guid, port_count, error);

    if (device != NO_INDEX)
        fabric->devices[device].tier = tier;
    return device;
}

static void add_cable(struct fabric *fabric, const struct layout *layout, uint32_t port, uint32_t peer)
{
    fabric_connect(fabric, port, peer, link_speed_nearest(layout->design.link_bps), FULL_WIDTH);
    fabric->ports[port].nominal_bps = layout->design.link_bps;
    fabric_link_set_rate(fabric, port, layout->design.link_bps);
}

/* A switch's uplinks: a bundle of cables to each of some consecutive switches, as equal as can be. */
struct fan {
    uint32_t first_port;
    uint32_t cables;
    uint32_t first_parent;
    uint32_t parents;
    uint32_t position; /* among the parents' children */
};

static void add_fan(struct fabric *fabric, const struct layout *layout, struct fan fan)
{
    uint32_t port = fan.first_port;

    for (uint32_t i = 0; i < fan.parents; i++) {
        const uint32_t bundle = fan.cables / fan.parents + (i < fan.cables % fan.parents);
        const struct device *parent = &fabric->devices[fan.first_parent + i];

        for (uint32_t cable = 0; cable < bundle; cable++)
            add_cable(fabric, layout, port++, parent->first_port + fan.position * bundle + cable);
    }
}

static bool add_cores_and_spines(struct fabric *fabric, const struct layout *layout, struct error *error)
{
    for (uint32_t core = 0; core < core_count(layout); core++) {
        if (add_switch(fabric, 3, core, layout->core_ports, error) == NO_INDEX)
            return false;
        fabric->devices[core].plane = core / cores_per_plane(layout);
    }
    for (uint32_t spine = 0; spine < layout->design.planes * layout->groups * layout->spines_per_group;
         spine++) {
        const uint32_t plane = spine / layout->spines_per_group / layout->groups;
        const uint32_t group = spine / layout->spines_per_group % layout->groups;
        const uint32_t device = add_switch(fabric, 2, spine, layout->design.radix, error);

        if (device == NO_INDEX)
            return false;
        fabric->devices[device].plane = plane;
        fabric->devices[device].pod = group / groups_per_pod(layout);
        add_fan(fabric, layout,
                (struct fan){
                    .first_port = fabric->devices[device].first_port + layout->spine_downlinks,
                    .cables = layout->spine_uplinks,
                    .first_parent = plane * cores_per_plane(layout) +
                                    spine % layout->spines_per_group * layout->cores_per_core_group,
                    .parents = layout->cores_per_core_group,
                    .position = group,
                });
    }
    return true;
}

static uint32_t leaves_in_all_planes(const struct layout *layout)
{
    return layout->design.planes * layout->leaves_per_su;
}

/* `number` counts the SU's leaves through all the planes. */
static bool add_leaf(struct fabric *fabric, const struct layout *layout, uint32_t su, uint32_t number,
                     struct error *error)
{
    const struct fabric_design *design = &layout->design;
    const uint32_t pod = su / design->sus_per_pod;
    const uint32_t plane = number / layout->leaves_per_su;
    const uint32_t leaf = number % layout->leaves_per_su;
    const uint32_t group =
        plane * layout->groups + pod * groups_per_pod(layout) + leaf / layout->su_leaves_per_group;
    const uint32_t device =
        add_switch(fabric, 1, su * leaves_in_all_planes(layout) + number, design->radix, error);

    if (device == NO_INDEX)
        return false;
    fabric->devices[device].plane = plane;
    fabric->devices[device].pod = pod;
    fabric->devices[device].su = su;
    add_fan(fabric, layout,
            (struct fan){
                .first_port = fabric->devices[device].first_port + layout->leaf_downlinks,
                .cables = layout->leaf_uplinks,
                .first_parent = core_count(layout) + group * layout->spines_per_group,
                .parents = layout->spines_per_group,
                .position = su % design->sus_per_pod * layout->su_leaves_per_group +
                            leaf % layout->su_leaves_per_group,
            });
    return true;
}

static bool add_node(struct fabric *fabric, const struct layout *layout, uint32_t first_leaf,
                     struct error *error)
{
    const uint32_t node = fabric->node_count;
    uint32_t ports[MAX_DESIGN_RAILS];
    char name[MAX_NAME_BYTES];

    for (uint32_t rail = 0; rail < layout->design.rails; rail++) {
        const uint64_t guid = ADAPTER_GUID_BASE + ((uint64_t)(node + 1) << 8) + rail;
        const uint32_t adapter = fabric_add_adapter(fabric, guid, 1, error);

        if (adapter == NO_INDEX)
            return false;
        ports[rail] = fabric->devices[adapter].first_port;
        add_cable(fabric, layout, ports[rail],
                  fabric->devices[first_leaf + rail / layout->rails_per_leaf].first_port +
                      node % layout->design.nodes_per_su * layout->rails_per_leaf +
                      rail % layout->rails_per_leaf);
    }
    (void)snprintf(name, sizeof name, "node%04u", node + 1);
    if (fabric_add_node(fabric, name, ports, layout->design.rails, error) == NO_INDEX)
        return false;
    for (uint32_t rail = 0; rail < layout->design.rails; rail++)
        fabric->nics[fabric->nodes[node].first_nic + rail].plane =
            rail * layout->design.planes / layout->design.rails;
    fabric->nodes[node].pod = fabric->devices[first_leaf].pod;
    fabric->nodes[node].su = fabric->devices[first_leaf].su;
    return true;
}

static bool add_sus(struct fabric *fabric, const struct layout *layout, struct error *error)
{
    const struct fabric_design *design = &layout->design;

    fabric->su_count = howmany(design->nodes, design->nodes_per_su);
    fabric->pod_count = howmany(layout->planned_sus, design->sus_per_pod);
    fabric->plane_count = design->planes;
    for (uint32_t su = 0; su < fabric->su_count; su++) {
        const uint32_t first_leaf = fabric->device_count;

        for (uint32_t leaf = 0; leaf < leaves_in_all_planes(layout); leaf++)
            if (!add_leaf(fabric, layout, su, leaf, error))
                return false;
        for (uint32_t slot = 0; slot < design->nodes_per_su && fabric->node_count < design->nodes; slot++)
            if (!add_node(fabric, layout, first_leaf, error))
                return false;
    }
    return true;
}

bool fabric_keep_design(struct fabric *fabric, const struct fabric_design *design, struct error *error)
{
    fabric->design = malloc(sizeof *design);
    if (!fabric->design)
        return error_out_of_memory(error);
    *fabric->design = *design;
    return true;
}

struct fabric *fabric_build(const char *name, const struct fabric_design *design,
                            const struct fabric_settings *settings, struct error *error)
{
    struct layout layout;

    if (!layout_plan(&layout, design, error))
        return NULL;

    struct fabric *fabric = fabric_create(name, settings, error);

    if (fabric && fabric_keep_design(fabric, design, error) && add_cores_and_spines(fabric, &layout, error) &&
        add_sus(fabric, &layout, error))
        return fabric;
    fabric_destroy(fabric);
    return NULL;
}
