/* Builds fat trees of SU, POD and fabric layers (leaf, spine, core) from a few figures. */
#ifndef FABRIC_MODEL_TOPOLOGY_DESIGN_H
#define FABRIC_MODEL_TOPOLOGY_DESIGN_H

#include <stdint.h>

#include "fabric-model/topology/fabric.h"

enum {
    MAX_DESIGN_NODES = 65536,
    MAX_DESIGN_RAILS = 32,
};

enum wiring {
    WIRING_RAIL_OPTIMISED, /* a leaf serves one rail of an SU, and the spines join the rails */
    WIRING_RAIL_ONLY,      /* the same leaves, but no switch joins two rails */
    WIRING_TOP_OF_RACK,    /* a leaf serves every rail of its nodes */
};

/* Zero in any count means "derive it from the others". */
struct fabric_design {
    uint32_t nodes; /* 0: as many as three tiers of this radix hold */
    uint32_t rails;
    uint32_t radix;
    uint32_t nodes_per_su;
    uint32_t sus_per_pod;
    uint32_t grow_to;              /* size the spine and core layers for this many nodes */
    double oversubscription;       /* a leaf's downlinks for each uplink; 0 is 1 */
    double spine_oversubscription; /* likewise a spine's, under a core */
    enum wiring wiring;
    uint32_t planes; /* separate fabrics, each for an equal run of every node's NICs */
    uint64_t link_bps;
};

/* An impossible design is refused with the key to change and a value that would work. */
struct fabric *fabric_build(const char *name, const struct fabric_design *design,
                            const struct fabric_settings *settings, struct error *error);
/* Gives the fabric a copy of the design, by which it can grow. */
bool fabric_keep_design(struct fabric *fabric, const struct fabric_design *design, struct error *error);

#endif
