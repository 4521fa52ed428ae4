#include "fabric-model/topology/layout.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

enum {
    DEFAULT_RADIX = 64, /* a Quantum-2 QM9700 */
};

/* How many switches with `room` ports each take an equal share of `uplinks` cables from each one below. */
static uint32_t switches_above(uint32_t below, uint32_t uplinks, uint32_t room)
{
    uint32_t count = 1;

    while (count < uplinks && (uplinks % count != 0 || (uint64_t)below * (uplinks / count) > room))
        count++;
    return count;
}

static bool check_ranges(const struct fabric_design *design, struct error *error)
{
    if (design->radix < 2 || design->radix > MAX_DEVICE_PORTS)
        return error_set(error, ERROR_INPUT, "radix must be from 2 to %d, not %u", MAX_DEVICE_PORTS,
                         design->radix);
    if (design->rails > MAX_DESIGN_RAILS)
        return error_set(error, ERROR_INPUT, "rails must be from 1 to %d, not %u", MAX_DESIGN_RAILS,
                         design->rails);
    if (design->nodes > MAX_DESIGN_NODES || design->grow_to > MAX_DESIGN_NODES)
        return error_set(error, ERROR_INPUT, "%s must be at most %d",
                         design->nodes > MAX_DESIGN_NODES ? "nodes" : "grow_to", MAX_DESIGN_NODES);
    if (design->grow_to && design->grow_to < design->nodes)
        return error_set(error, ERROR_INPUT, "grow_to must be at least nodes (%u), not %u", design->nodes,
                         design->grow_to);
    if (!(design->oversubscription * (design->radix - 1) >= 1))
        return error_set(error, ERROR_INPUT,
                         "oversubscription %g leaves no port for a node; 1 is non-blocking",
                         design->oversubscription);
    if (!(design->spine_oversubscription * (design->radix - 1) >= 1))
        return error_set(error, ERROR_INPUT,
                         "a spine's oversubscription of %g leaves no port for a leaf; 1 is non-blocking",
                         design->spine_oversubscription);
    return true;
}

static bool plan_planes(struct layout *layout, struct error *error)
{
    struct fabric_design *design = &layout->design;

    if (design->wiring == WIRING_RAIL_ONLY && design->planes > 1 && design->planes != design->rails)
        return error_set(
            error, ERROR_INPUT,
            "rail-only wiring already makes each of the %u rails a plane; remove planes or wiring",
            design->rails);
    design->planes = design->wiring == WIRING_RAIL_ONLY ? design->rails : MAX(design->planes, 1);
    if (design->rails % design->planes != 0) {
        uint32_t fewer = MIN(design->planes, design->rails);

        while (design->rails % fewer != 0)
            fewer--;
        return error_set(error, ERROR_INPUT,
                         "%u planes cannot share a node's NICs evenly, as rails is %u; set planes to %u, or "
                         "rails to a multiple of %u",
                         design->planes, design->rails, fewer, design->planes);
    }

    const uint32_t rails = design->rails / design->planes;

    layout->rails_per_leaf = design->wiring == WIRING_TOP_OF_RACK ? rails : 1;
    layout->leaves_per_su = rails / layout->rails_per_leaf;
    return true;
}

static uint32_t uplinks_for(uint32_t downlinks, double oversubscription)
{
    return (uint32_t)fmax(1, round(downlinks / oversubscription));
}

/* The most downlinks that leave a switch room for their uplinks. */
static uint32_t most_downlinks(uint32_t radix, double oversubscription)
{
    uint32_t most = radix;

    while (most + uplinks_for(most, oversubscription) > radix)
        most--;
    return most;
}

/* Divides an SU into the fewest equal racks that fit under a leaf each. */
static bool plan_racks(struct layout *layout, uint32_t downlinks, struct error *error)
{
    struct fabric_design *design = &layout->design;

    if (layout->rails_per_leaf > downlinks)
        return error_set(error, ERROR_INPUT,
                         "a top-of-rack leaf of radix %u has no room for a node's %u NICs and their uplinks; "
                         "raise radix, oversubscription or planes",
                         design->radix, layout->rails_per_leaf);
    while (design->nodes_per_su % layout->racks_per_su != 0 ||
           design->nodes_per_su / layout->racks_per_su * layout->rails_per_leaf > downlinks)
        layout->racks_per_su++;
    design->nodes_per_su /= layout->racks_per_su;
    design->sus_per_pod = (uint32_t)MIN((uint64_t)design->sus_per_pod * layout->racks_per_su, UINT32_MAX);
    return true;
}

static bool plan_leaves(struct layout *layout, struct error *error)
{
    struct fabric_design *design = &layout->design;
    const uint32_t planned = MAX(design->nodes, design->grow_to);
    const bool may_be_one_leaf =
        layout->leaves_per_su == 1 && design->nodes && planned * layout->rails_per_leaf <= design->radix;

    /* A plane that one switch holds needs no other, which is what a small rail-only fabric saves. */
    if (may_be_one_leaf && design->planes > 1 && !design->nodes_per_su && !design->sus_per_pod &&
        planned * layout->rails_per_leaf > design->radix / 2)
        design->nodes_per_su = design->radix / layout->rails_per_leaf;

    const bool one_leaf = layout->leaves_per_su == 1 && design->nodes && planned <= design->nodes_per_su &&
                          (layout->rails_per_leaf == 1 ||
                           (uint64_t)design->nodes_per_su * layout->rails_per_leaf <= design->radix);
    const uint32_t most = one_leaf ? design->radix : most_downlinks(design->radix, design->oversubscription);

    layout->racks_per_su = 1;
    if (!design->nodes_per_su)
        design->nodes_per_su = MIN(most, design->radix / 2);
    if (layout->rails_per_leaf > 1 && !plan_racks(layout, most, error))
        return false;
    if (design->nodes_per_su > most)
        return error_set(
            error, ERROR_INPUT,
            "a leaf of radix %u has no room for %u nodes and their uplinks; lower nodes_per_su to "
            "%u, or raise radix or oversubscription",
            design->radix, design->nodes_per_su, most);
    layout->leaf_downlinks = design->nodes_per_su * layout->rails_per_leaf;
    layout->leaf_uplinks = uplinks_for(layout->leaf_downlinks, design->oversubscription);
    return true;
}

/* The ports that a spine under a core may give to leaves. */
static uint32_t spine_room(const struct layout *layout)
{
    return most_downlinks(layout->design.radix, layout->design.spine_oversubscription);
}

/* The size of a POD under a core. Oversubscribing the spines leaves it as it is, as the leaves' does an SU.
 */
static uint32_t sus_per_pod_of(const struct layout *layout)
{
    if (layout->design.sus_per_pod)
        return layout->design.sus_per_pod;
    return MAX(1, MIN(spine_room(layout), layout->design.radix / 2) / layout->leaves_per_su);
}

static uint32_t su_leaves_per_group_of(const struct layout *layout)
{
    uint32_t leaves = layout->leaves_per_su;

    assert(leaves > 0);
    while (leaves > 1 && (layout->leaves_per_su % leaves != 0 ||
                          (uint64_t)leaves * sus_per_pod_of(layout) > spine_room(layout)))
        leaves--;
    return leaves;
}

/* The nodes in as many whole PODs as a core with this many ports can join. */
static uint32_t nodes_under_core(const struct layout *layout, uint32_t core_ports)
{
    const uint64_t pods = core_ports / (layout->leaves_per_su / su_leaves_per_group_of(layout));

    return (uint32_t)MIN(MAX(pods, 1) * sus_per_pod_of(layout) * layout->design.nodes_per_su,
                         MAX_DESIGN_NODES);
}

static bool plan_two_tiers(struct layout *layout, struct error *error)
{
    struct fabric_design *design = &layout->design;
    const uint32_t leaves = layout->planned_sus * layout->leaves_per_su;

    if (design->spine_oversubscription != 1)
        return error_set(
            error, ERROR_INPUT,
            "the spines' oversubscription is that of their links to a core, and %u nodes in one "
            "POD have no core; divide them into PODs with sus_per_pod, or oversubscribe the leaves",
            design->grow_to);
    design->sus_per_pod = layout->planned_sus;
    layout->su_leaves_per_group = layout->leaves_per_su;
    layout->groups = 1;
    if (leaves > 1)
        layout->spines_per_group = switches_above(leaves, layout->leaf_uplinks, design->radix);
    else
        layout->leaf_uplinks = 0;
    return true;
}

/*
 * Past `radix` groups the cores are directors, with a port for each group. An oversubscribed spine often has
 * a prime number of uplinks, which only a core for each would divide evenly, so its bundles may differ by
 * one.
 */
static void plan_cores(struct layout *layout)
{
    layout->core_ports = MAX(layout->groups, layout->design.radix);
    layout->cores_per_core_group =
        layout->spine_uplinks == layout->spine_downlinks
            ? switches_above(layout->groups, layout->spine_uplinks, layout->core_ports)
            : howmany(layout->spine_uplinks, layout->core_ports / layout->groups);
}

static bool plan_three_tiers(struct layout *layout, struct error *error)
{
    struct fabric_design *design = &layout->design;
    const uint32_t room = spine_room(layout);

    design->sus_per_pod = sus_per_pod_of(layout);
    if (design->sus_per_pod > room)
        return error_set(
            error, ERROR_INPUT,
            "a spine of radix %u cannot join %u SUs and the core; lower sus_per_pod to %u, or raise "
            "radix",
            design->radix, design->sus_per_pod / layout->racks_per_su, room / layout->racks_per_su);
    layout->su_leaves_per_group = su_leaves_per_group_of(layout);
    layout->groups = howmany(layout->planned_sus, design->sus_per_pod) *
                     (layout->leaves_per_su / layout->su_leaves_per_group);
    if (layout->groups > MAX_DEVICE_PORTS)
        return error_set(
            error, ERROR_INPUT,
            "three tiers of this design hold at most %u nodes, not %u; lower nodes, or raise radix, "
            "nodes_per_su or sus_per_pod",
            nodes_under_core(layout, MAX_DEVICE_PORTS), design->grow_to);

    const uint32_t leaves = design->sus_per_pod * layout->su_leaves_per_group;

    layout->spines_per_group = switches_above(leaves, layout->leaf_uplinks, room);
    layout->spine_downlinks = leaves * layout->leaf_uplinks / layout->spines_per_group;
    layout->spine_uplinks = uplinks_for(layout->spine_downlinks, design->spine_oversubscription);
    plan_cores(layout);
    return true;
}

static struct fabric_design with_defaults(struct fabric_design design)
{
    if (!design.rails)
        design.rails = 1;
    if (!design.radix)
        design.radix = DEFAULT_RADIX;
    if (design.oversubscription == 0)
        design.oversubscription = 1;
    if (design.spine_oversubscription == 0)
        design.spine_oversubscription = 1;
    if (!design.link_bps)
        design.link_bps = FULL_WIDTH * link_speed_lane_bps(LINK_NDR);
    return design;
}

bool layout_plan(struct layout *layout, const struct fabric_design *wanted, struct error *error)
{
    struct fabric_design *design = &layout->design;

    *layout = (struct layout){.design = with_defaults(*wanted)};
    if (!check_ranges(design, error) || !plan_planes(layout, error) || !plan_leaves(layout, error))
        return false;
    if (!design->nodes)
        design->nodes = nodes_under_core(layout, design->radix);
    design->grow_to = MAX(design->grow_to, design->nodes);
    layout->planned_sus = howmany(design->grow_to, design->nodes_per_su);

    const uint32_t leaves = layout->planned_sus * layout->leaves_per_su;

    if ((uint64_t)leaves * design->planes * design->radix > MAX_FABRIC_PORTS / 3)
        return error_set(
            error, ERROR_INPUT,
            "%u leaves of radix %u are too many to model; lower nodes or rails, or raise nodes_per_su",
            leaves * design->planes, design->radix);
    if (leaves > design->radix || (design->sus_per_pod && layout->planned_sus > design->sus_per_pod))
        return plan_three_tiers(layout, error);
    return plan_two_tiers(layout, error);
}
