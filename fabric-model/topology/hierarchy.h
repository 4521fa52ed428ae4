/*
 * A cluster as a scheduler sees it: named fabrics, PODs, SUs and nodes, each inside one of the level above,
 * with no switches or cables. A group exists only once a node is in it, so none is empty, and nothing stands
 * above the fabrics. Zero is a valid empty hierarchy.
 */
#ifndef FABRIC_MODEL_TOPOLOGY_HIERARCHY_H
#define FABRIC_MODEL_TOPOLOGY_HIERARCHY_H

#include "fabric-model/base/text.h"
#include "fabric-model/topology/design.h"

enum hierarchy_level {
    LEVEL_FABRIC,
    LEVEL_POD,
    LEVEL_SU,
    LEVEL_NODE,
    LEVEL_COUNT,
};

struct hierarchy_path {
    char names[LEVEL_COUNT][MAX_NAME_BYTES];
};

struct hierarchy_entry {
    char *name;
    uint32_t parent;            /* in the level above; NO_INDEX for a fabric */
    struct index_list children; /* in the level below, in the order they were added */
};

struct hierarchy_entries {
    struct hierarchy_entry *items;
    uint32_t count, capacity;
    struct name_map names;
};

struct hierarchy {
    struct hierarchy_entries levels[LEVEL_COUNT];
    bool opaque_names;               /* a cloud's ids, whose digits count nothing */
    char cluster_id[MAX_NAME_BYTES]; /* of the Nebius GPU cluster that holds every node; may be empty */
    struct hierarchy *racks; /* the same nodes with NVLink domains in the place of SUs; NULL without racks */
    struct text omissions;   /* a line for each thing of its source that it lacks, merged or left apart */
};

/* Adds a node and its groups. Repeating a node is harmless; giving anything a second parent is refused. */
bool hierarchy_add(struct hierarchy *hierarchy, const char *const names[LEVEL_COUNT], struct error *error);
void hierarchy_free(struct hierarchy *hierarchy);
/* Appends the SUs, fabric by fabric and POD by POD. False when memory runs out. */
bool hierarchy_list_sus(const struct hierarchy *hierarchy, struct index_list *sus);
/* The index in `level` of the group that holds an SU. */
uint32_t hierarchy_su_group(const struct hierarchy *hierarchy, uint32_t su, enum hierarchy_level level);

/* The names that an import gave, or else the fabric's own name, "pod01" and "su001". */
void fabric_node_path(const struct fabric *fabric, uint32_t node, struct hierarchy_path *path);

/* "rack001" for the first nodes, where NVLink joins them. Returns `name`. */
const char *fabric_rack_name(const struct fabric *fabric, uint32_t node, char name[MAX_NAME_BYTES]);

/* A node under another name, such as that of the instance on it. */
struct named_node {
    uint32_t node;
    const char *name;
};

/*
 * Fills an empty hierarchy with these nodes, or with all when `named` is NULL. Parts that no cable joins
 * are separate fabrics; faults change nothing.
 */
bool hierarchy_of_fabric(struct hierarchy *hierarchy, const struct fabric *fabric,
                         const struct named_node *named, uint32_t named_count, struct error *error);

/*
 * Cables each fabric of the hierarchy as a fat tree with the design's rails, oversubscription and link rate.
 * On success the fabric has taken over the hierarchy's contents.
 */
struct fabric *fabric_build_hierarchy(struct hierarchy *hierarchy, const struct fabric_design *design,
                                      const struct fabric_settings *settings, struct error *error);

#endif
