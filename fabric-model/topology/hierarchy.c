#include "fabric-model/topology/hierarchy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/sets.h"

static const char *const level_names[LEVEL_COUNT] = {"fabric", "POD", "SU", "node"};

static bool append_entry(struct hierarchy *hierarchy, uint32_t level, const char *name, uint32_t parent)
{
    struct hierarchy_entries *entries = &hierarchy->levels[level];
    const uint32_t index = entries->count;
    char *copy = ARRAY_RESERVE(entries->items, entries->capacity, index + 1) ? strdup(name) : NULL;

    if (!copy)
        return false;
    entries->items[entries->count++] = (struct hierarchy_entry){.name = copy, .parent = parent};
    return name_map_put(&entries->names, copy, index) &&
           (level == LEVEL_FABRIC ||
            index_list_add(&hierarchy->levels[level - 1].items[parent].children, index));
}

static size_t printable_length(const char *name)
{
    size_t length = 0;

    while ((uint8_t)name[length] >= ' ')
        length++;
    return length;
}

bool hierarchy_add(struct hierarchy *hierarchy, const char *const names[LEVEL_COUNT], struct error *error)
{
    uint32_t parent = NO_INDEX;

    for (uint32_t level = 0; level < LEVEL_COUNT; level++) {
        const struct hierarchy_entries *entries = &hierarchy->levels[level];
        const uint32_t known = name_map_get(&entries->names, names[level]);

        if (!names[level][0] || strlen(names[level]) >= MAX_NAME_BYTES)
            return error_set(error, ERROR_INPUT, "the %s name \"%.40s\" must have 1 to %d bytes",
                             level_names[level], names[level], MAX_NAME_BYTES - 1);
        if (names[level][printable_length(names[level])])
            return error_set(error, ERROR_INPUT, "the %s name that starts \"%.*s\" holds a control character",
                             level_names[level], (int)printable_length(names[level]), names[level]);
        if (level > LEVEL_FABRIC && known != NO_INDEX && entries->items[known].parent != parent)
            return error_set(error, ERROR_INPUT, "%s \"%s\" is in both %s \"%s\" and \"%s\"; keep one",
                             level_names[level], names[level], level_names[level - 1],
                             hierarchy->levels[level - 1].items[entries->items[known].parent].name,
                             names[level - 1]);
        if (known == NO_INDEX && !append_entry(hierarchy, level, names[level], parent))
            return error_out_of_memory(error);
        parent = known == NO_INDEX ? entries->count - 1 : known;
    }
    return true;
}

static void free_levels(struct hierarchy *hierarchy)
{
    for (uint32_t level = 0; level < LEVEL_COUNT; level++) {
        struct hierarchy_entries *entries = &hierarchy->levels[level];

        for (uint32_t i = 0; i < entries->count; i++) {
            free(entries->items[i].name);
            index_list_free(&entries->items[i].children);
        }
        free(entries->items);
        name_map_free(&entries->names);
    }
}

void hierarchy_free(struct hierarchy *hierarchy)
{
    free_levels(hierarchy);
    if (hierarchy->racks)
        free_levels(hierarchy->racks);
    free(hierarchy->racks);
    text_free(&hierarchy->omissions);
    *hierarchy = (struct hierarchy){0};
}

bool hierarchy_list_sus(const struct hierarchy *hierarchy, struct index_list *sus)
{
    for (uint32_t root = 0; root < hierarchy->levels[LEVEL_FABRIC].count; root++) {
        const struct index_list *pods = &hierarchy->levels[LEVEL_FABRIC].items[root].children;

        for (uint32_t i = 0; i < pods->count; i++) {
            const struct index_list *members = &hierarchy->levels[LEVEL_POD].items[pods->items[i]].children;

            for (uint32_t j = 0; j < members->count; j++)
                if (!index_list_add(sus, members->items[j]))
                    return false;
        }
    }
    return true;
}

uint32_t hierarchy_su_group(const struct hierarchy *hierarchy, uint32_t su, enum hierarchy_level level)
{
    uint32_t index = su;

    for (uint32_t at = LEVEL_SU; at > level; at--)
        index = hierarchy->levels[at].items[index].parent;
    return index;
}

void fabric_node_path(const struct fabric *fabric, uint32_t node, struct hierarchy_path *path)
{
    const struct hierarchy *given = fabric->hierarchy;
    const struct node *own = &fabric->nodes[node];

    (void)snprintf(path->names[LEVEL_FABRIC], MAX_NAME_BYTES, "%s", fabric->name);
    fabric_pod_name(own->pod, path->names[LEVEL_POD]);
    fabric_su_name(own->su, path->names[LEVEL_SU]);
    (void)snprintf(path->names[LEVEL_NODE], MAX_NAME_BYTES, "%s", own->name);
    for (enum hierarchy_level level = LEVEL_FABRIC; given && level < LEVEL_NODE; level++)
        (void)snprintf(path->names[level], MAX_NAME_BYTES, "%s",
                       given->levels[level].items[hierarchy_su_group(given, own->su, level)].name);
}

const char *fabric_rack_name(const struct fabric *fabric, uint32_t node, char name[MAX_NAME_BYTES])
{
    (void)snprintf(name, MAX_NAME_BYTES, "rack%03u", hardware_domain_of(&fabric->hardware, node) + 1);
    return name;
}

static uint32_t adapter_of(const struct fabric *fabric, uint32_t nic)
{
    return fabric->ports[fabric->nics[nic].port].device;
}

/* Sets of the devices that cables or nodes join. */
static uint32_t *find_islands(const struct fabric *fabric)
{
    uint32_t *islands = sets_create(fabric->device_count);

    for (uint32_t port = 0; islands && port < fabric->port_count; port++)
        if (fabric_port_leads_cable(fabric, port))
            sets_join(islands, fabric->ports[port].device, fabric->ports[fabric->ports[port].peer].device);
    for (uint32_t nic = 0; islands && nic < fabric->nic_count; nic++)
        sets_join(islands, adapter_of(fabric, nic),
                  adapter_of(fabric, fabric->nodes[fabric->nics[nic].node].first_nic));
    return islands;
}

static uint32_t island_of(const struct fabric *fabric, uint32_t *islands, uint32_t node)
{
    return sets_find(islands, adapter_of(fabric, fabric->nodes[node].first_nic));
}

static bool add_named(struct hierarchy *hierarchy, const struct fabric *fabric, uint32_t *islands,
                      struct named_node entry, struct error *error)
{
    const uint32_t island = island_of(fabric, islands, entry.node);
    struct hierarchy_path path;
    const char *const names[LEVEL_COUNT] = {path.names[LEVEL_FABRIC], path.names[LEVEL_POD],
                                            path.names[LEVEL_SU], entry.name};

    fabric_node_path(fabric, entry.node, &path);
    if (!fabric->hierarchy && island != island_of(fabric, islands, 0))
        (void)snprintf(path.names[LEVEL_FABRIC], MAX_NAME_BYTES, "%.*s-part%u", text_cut(fabric->name, 100),
                       fabric->name, island + 1);
    if (!hierarchy_add(hierarchy, names, error))
        return false;
    if (!hierarchy->racks)
        return true;

    /* A rack that spans PODs counts as in that of its first node. */
    struct hierarchy_path first;

    fabric_node_path(fabric, entry.node - entry.node % fabric->hardware.nvlink.domain_nodes, &first);
    memcpy(path.names[LEVEL_POD], first.names[LEVEL_POD], MAX_NAME_BYTES);
    fabric_rack_name(fabric, entry.node, path.names[LEVEL_SU]);
    return hierarchy_add(hierarchy->racks, names, error);
}

bool hierarchy_of_fabric(struct hierarchy *hierarchy, const struct fabric *fabric,
                         const struct named_node *named, uint32_t named_count, struct error *error)
{
    uint32_t *islands = find_islands(fabric);
    const bool has_racks = hardware_has_racks(&fabric->hardware);

    hierarchy->racks = has_racks ? calloc(1, sizeof *hierarchy->racks) : NULL;

    bool ok = (islands && (!has_racks || hierarchy->racks)) || error_out_of_memory(error);

    for (uint32_t i = 0; ok && i < (named ? named_count : fabric->node_count); i++)
        ok = add_named(hierarchy, fabric, islands,
                       named ? named[i] : (struct named_node){i, fabric->nodes[i].name}, error);
    if (fabric->hierarchy && !named) {
        hierarchy->opaque_names = fabric->hierarchy->opaque_names;
        memcpy(hierarchy->cluster_id, fabric->hierarchy->cluster_id, sizeof hierarchy->cluster_id);
        if (hierarchy->racks)
            hierarchy->racks->opaque_names = hierarchy->opaque_names;
    }
    free(islands);
    return ok;
}
