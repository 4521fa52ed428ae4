/*
 * A design with every figure worked out. All its planes are alike, and the counts here are of one.
 *
 * An SU has one leaf for each rail or, with top-of-rack wiring, one for all. Leaves that share spines are a
 * group: the whole plane when two tiers hold it, otherwise a POD, or some of a POD's rails when a spine
 * cannot reach them all. The Nth spines of all groups share a core group. Each layer gets the fewest switches
 * over which the cables from below divide evenly, which is what gives NVIDIA's SuperPOD counts (RA-11333-001,
 * tables 3, 4).
 */
#ifndef FABRIC_MODEL_TOPOLOGY_LAYOUT_H
#define FABRIC_MODEL_TOPOLOGY_LAYOUT_H

#include "fabric-model/topology/design.h"

struct layout {
    struct fabric_design design; /* with no zero left */
    uint32_t planned_sus;
    uint32_t racks_per_su; /* top-of-rack wiring divides an SU of the design into so many SUs */
    uint32_t rails_per_leaf;
    uint32_t leaves_per_su;
    uint32_t leaf_downlinks, leaf_uplinks;
    uint32_t su_leaves_per_group; /* how many of an SU's leaves are in one group */
    uint32_t groups;
    uint32_t spines_per_group;
    uint32_t spine_downlinks, spine_uplinks; /* both 0 in two tiers */
    uint32_t cores_per_core_group;
    uint32_t core_ports;
};

/* An impossible design is refused with the key to change and a value that would work. */
bool layout_plan(struct layout *layout, const struct fabric_design *wanted, struct error *error);

#endif
