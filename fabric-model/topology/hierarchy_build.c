/*
 * Gives a hierarchy switches and cables. Each of its fabrics gets a regular design whose SUs and PODs are as
 * large as its largest; the nodes fill slots in that template, and what stays empty is left out of the copy.
 * An SU or POD too large for one switch spans several of the template's.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/topology/hierarchy.h"

/* Locally administered EUI-64s, apart from those of built fabrics, with room for an adapter's ports. */
#define GUID_BASE UINT64_C(0x0252590300000000)

enum {
    GUID_STEP = 256,
    LEAST_DOWNLINKS = 32, /* half of a Quantum-2's ports */
    MOST_DOWNLINKS = MAX_DEVICE_PORTS / 2,
};

struct builder {
    const struct hierarchy *hierarchy;
    struct fabric *fabric;
    struct error *error;
    /* The rest describe the fabric that is being built. */
    const struct hierarchy_entry *root;
    struct fabric_design design;
    struct index_list slots; /* for each node of the template, the hierarchy's node or NO_INDEX */
    struct fabric *template;
    uint32_t *copies;                         /* for each device of the template, its copy or NO_INDEX */
    const struct hierarchy_entry *last_group; /* of the switch last named, and that switch's number in it */
    uint32_t last_number;
};

static const struct hierarchy_entry *entry_at(const struct builder *builder, uint32_t level, uint32_t index)
{
    return &builder->hierarchy->levels[level].items[index];
}

static uint32_t widen(uint32_t downlinks, uint32_t needed)
{
    return MAX(downlinks, MIN(needed, MOST_DOWNLINKS));
}

static void size_design(struct builder *builder)
{
    struct fabric_design *design = &builder->design;

    for (uint32_t i = 0; i < builder->root->children.count; i++) {
        const struct index_list *sus =
            &entry_at(builder, LEVEL_POD, builder->root->children.items[i])->children;
        uint32_t leaves = 0;

        for (uint32_t j = 0; j < sus->count; j++) {
            const uint32_t nodes = entry_at(builder, LEVEL_SU, sus->items[j])->children.count;

            design->nodes_per_su = widen(design->nodes_per_su, nodes);
            leaves += (nodes + MOST_DOWNLINKS - 1) / MOST_DOWNLINKS;
        }
        design->sus_per_pod = widen(design->sus_per_pod, leaves);
    }
    design->radix = 2 * MAX(LEAST_DOWNLINKS, MAX(design->nodes_per_su, design->sus_per_pod));
}

static bool add_slot(struct builder *builder, uint32_t node)
{
    if (builder->slots.count == MAX_DESIGN_NODES)
        return error_set(
            builder->error, ERROR_INPUT,
            "with every SU and POD as large as the largest, it has more than %d nodes, the limit",
            MAX_DESIGN_NODES);
    return index_list_add(&builder->slots, node) || error_out_of_memory(builder->error);
}

static bool skip_to_multiple(struct builder *builder, uint32_t slots)
{
    while (builder->slots.count % slots != 0)
        if (!add_slot(builder, NO_INDEX))
            return false;
    return true;
}

static bool place_pod(struct builder *builder, const struct hierarchy_entry *pod)
{
    bool ok = skip_to_multiple(builder, builder->design.nodes_per_su * builder->design.sus_per_pod);

    for (uint32_t i = 0; ok && i < pod->children.count; i++) {
        const struct index_list *nodes = &entry_at(builder, LEVEL_SU, pod->children.items[i])->children;

        ok = skip_to_multiple(builder, builder->design.nodes_per_su);
        for (uint32_t j = 0; ok && j < nodes->count; j++)
            ok = add_slot(builder, nodes->items[j]);
    }
    return ok;
}

/* The SU of the node in a slot; NO_INDEX if it is empty. */
static uint32_t su_at(const struct builder *builder, uint32_t slot)
{
    const uint32_t node = slot < builder->slots.count ? builder->slots.items[slot] : NO_INDEX;

    return node == NO_INDEX ? NO_INDEX : entry_at(builder, LEVEL_NODE, node)->parent;
}

static uint64_t next_guid(const struct fabric *fabric)
{
    return GUID_BASE + (uint64_t)(fabric->device_count + 1) * GUID_STEP;
}

/* "SU" for an SU's only leaf; otherwise "SU-leaf1", "POD-spine1" or "FABRIC-core1" and up. */
static void name_switch(struct builder *builder, uint32_t tier, uint32_t su, char name[MAX_NAME_BYTES])
{
    static const char *const kinds[] = {[1] = "leaf", [2] = "spine", [3] = "core"};
    const enum hierarchy_level level = (enum hierarchy_level)(LEVEL_NODE - tier);
    const struct hierarchy_entry *group =
        entry_at(builder, level, hierarchy_su_group(builder->hierarchy, su, level));
    uint32_t number = group == builder->last_group ? builder->last_number : 0;

    if (level == LEVEL_SU && builder->design.rails == 1 && group->children.count <= MOST_DOWNLINKS)
        (void)snprintf(name, MAX_NAME_BYTES, "%s", group->name);
    else
        (void)snprintf(name, MAX_NAME_BYTES, "%.*s-%s%u", text_cut(group->name, 100), group->name,
                       kinds[tier], ++number);
    while (name_map_get(&builder->fabric->switch_names, name) != NO_INDEX)
        (void)snprintf(name, MAX_NAME_BYTES, "%.*s-%s%u", text_cut(group->name, 100), group->name,
                       kinds[tier], ++number);
    builder->last_group = group;
    builder->last_number = number;
}

static bool copy_switch(struct builder *builder, uint32_t device)
{
    const struct device *original = &builder->template->devices[device];
    const uint32_t template_su =
        original->tier == 1 ? original->su : original->pod * builder->design.sus_per_pod;
    const uint32_t su = su_at(builder, template_su * builder->design.nodes_per_su);
    struct fabric *fabric = builder->fabric;
    char name[MAX_NAME_BYTES];

    if (su == NO_INDEX)
        return true;
    name_switch(builder, original->tier, su, name);

    const uint32_t copy =
        fabric_add_switch(fabric, name, next_guid(fabric), original->port_count, builder->error);

    if (copy == NO_INDEX)
        return false;
    builder->copies[device] = copy;
    fabric->devices[copy].tier = original->tier;
    fabric->devices[copy].su = su;
    fabric->devices[copy].pod = entry_at(builder, LEVEL_SU, su)->parent;
    return true;
}

static bool copy_node(struct builder *builder, uint32_t slot)
{
    const struct fabric *template = builder->template;
    const struct hierarchy_entry *entry = entry_at(builder, LEVEL_NODE, builder->slots.items[slot]);
    struct fabric *fabric = builder->fabric;
    uint32_t ports[MAX_DESIGN_RAILS];

    for (uint32_t rail = 0; rail < builder->design.rails; rail++) {
        const uint32_t port = template->nics[template->nodes[slot].first_nic + rail].port;
        const uint32_t copy = fabric_add_adapter(fabric, next_guid(fabric), 1, builder->error);

        if (copy == NO_INDEX)
            return false;
        builder->copies[template->ports[port].device] = copy;
        ports[rail] = fabric->devices[copy].first_port;
    }

    const uint32_t node = fabric_add_node(fabric, entry->name, ports, builder->design.rails, builder->error);

    if (node == NO_INDEX)
        return false;
    fabric->nodes[node].su = entry->parent;
    fabric->nodes[node].pod = entry_at(builder, LEVEL_SU, entry->parent)->parent;
    return true;
}

static uint32_t copy_of_port(const struct builder *builder, uint32_t port)
{
    const uint32_t copy = builder->copies[builder->template->ports[port].device];

    if (copy == NO_INDEX)
        return NO_INDEX;
    return builder->fabric->devices[copy].first_port + fabric_port_number(builder->template, port) - 1;
}

static void copy_cable(struct builder *builder, uint32_t port)
{
    const struct port *original = &builder->template->ports[port];
    const uint32_t near = copy_of_port(builder, port);
    const uint32_t far = copy_of_port(builder, original->peer);

    if (near == NO_INDEX || far == NO_INDEX)
        return;
    fabric_connect(builder->fabric, near, far, original->speed, original->width);
    builder->fabric->ports[near].nominal_bps = original->nominal_bps;
    fabric_link_set_rate(builder->fabric, near, original->rate_bps);
}

static bool copy_template(struct builder *builder)
{
    const struct fabric *template = builder->template;

    builder->copies = calloc(template->device_count, sizeof *builder->copies);
    if (!builder->copies)
        return error_out_of_memory(builder->error);
    for (uint32_t device = 0; device < template->device_count; device++) {
        builder->copies[device] = NO_INDEX;
        if (template->devices[device].kind == DEVICE_SWITCH && !copy_switch(builder, device))
            return false;
    }
    for (uint32_t slot = 0; slot < builder->slots.count; slot++)
        if (builder->slots.items[slot] != NO_INDEX && !copy_node(builder, slot))
            return false;
    for (uint32_t port = 0; port < template->port_count; port++)
        if (fabric_port_leads_cable(template, port))
            copy_cable(builder, port);
    return true;
}

static bool build_root(struct builder *builder)
{
    bool ok = true;

    size_design(builder);
    for (uint32_t i = 0; ok && i < builder->root->children.count; i++)
        ok = place_pod(builder, entry_at(builder, LEVEL_POD, builder->root->children.items[i]));
    builder->design.nodes = builder->slots.count;
    if (ok)
        builder->template =
            fabric_build("template", &builder->design, &builder->fabric->settings, builder->error);
    ok = builder->template && copy_template(builder);
    fabric_destroy(builder->template);
    index_list_free(&builder->slots);
    free(builder->copies);
    return ok || error_prefix(builder->error, "cannot cable fabric \"%s\": ", builder->root->name);
}

struct fabric *fabric_build_hierarchy(struct hierarchy *hierarchy, const struct fabric_design *design,
                                      const struct fabric_settings *settings, struct error *error)
{
    const struct hierarchy_entries *roots = &hierarchy->levels[LEVEL_FABRIC];
    struct fabric *fabric =
        fabric_create(roots->count == 1 ? roots->items[0].name : "imported", settings, error);

    if (!fabric)
        return NULL;
    fabric->hierarchy = calloc(1, sizeof *fabric->hierarchy);

    bool ok = fabric->hierarchy || error_out_of_memory(error);

    for (uint32_t i = 0; ok && i < roots->count; i++)
        ok = build_root(&(struct builder){
            .hierarchy = hierarchy,
            .fabric = fabric,
            .error = error,
            .root = &roots->items[i],
            .design = {.rails = MAX(design->rails, 1),
                       .nodes_per_su = 1,
                       .sus_per_pod = 1,
                       .oversubscription = design->oversubscription,
                       .spine_oversubscription = design->spine_oversubscription,
                       .link_bps = design->link_bps},
        });
    if (!ok) {
        fabric_destroy(fabric);
        return NULL;
    }
    fabric->pod_count = hierarchy->levels[LEVEL_POD].count;
    fabric->su_count = hierarchy->levels[LEVEL_SU].count;
    *fabric->hierarchy = *hierarchy;
    *hierarchy = (struct hierarchy){0};
    return fabric;
}
