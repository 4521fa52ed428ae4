/*
 * The ways over which adaptive routing spreads packets from one leaf to another. A strand is one sequence of
 * pipes, and so stands for many paths that are alike. A sound fat tree has one strand between any two leaves.
 * They are found when first asked for, and kept until the fabric changes.
 */
#ifndef FABRIC_MODEL_FLOW_SPREADS_H
#define FABRIC_MODEL_FLOW_SPREADS_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/index_map.h"

struct flow_engine;

struct strand {
    double share;                /* of the packets, while each switch takes its live ports in turn */
    uint32_t first_port, length; /* in `ports`: those of one of its paths, between switches */
    bool arrives;                /* otherwise its last port is down, or leads to a switch with no route */
    bool is_last;                /* of its spread */
};

/* Zero is empty. */
struct spreads {
    struct index_map by_leaves; /* the first strand of each spread */
    struct strand *strands;
    uint32_t strand_count, strand_capacity;
    struct index_list ports;
};

/* The first strand from a switch to the one that the NIC is cabled to. It lasts until the next call. NULL
 * when memory runs out. */
const struct strand *spreads_find(struct flow_engine *engine, uint32_t from_switch, uint32_t to_nic);
/* Leaves it empty. */
void spreads_free(struct spreads *spreads);

#endif
