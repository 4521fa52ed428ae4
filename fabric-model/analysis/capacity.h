/*
 * Oversubscription and bisection, tier by tier. A *group* of tier T is the switches up to T that are cabled
 * together below T: one leaf, then a POD, then the fabric. It carries the lesser of what its NICs and lower
 * groups bring in, and what its exits, the cables up or across to another group, take out. A group that holds
 * all the NICs that it is cabled to needs no exit.
 *
 * A tier's bisection is half of what its groups carry. That is exact for a regular fat tree. It knows nothing
 * of routing or of where the exits lead, so for an irregular fabric it is an estimate.
 *
 * The groups follow the cabling, and the rates the links that are up.
 */
#ifndef FABRIC_MODEL_ANALYSIS_CAPACITY_H
#define FABRIC_MODEL_ANALYSIS_CAPACITY_H

#include "fabric-model/topology/fabric.h"

struct switch_group {
    uint32_t tier;
    uint32_t first_switch; /* of its highest tier */
    uint32_t parent;       /* NO_INDEX at the top */
    uint32_t nic_count;
    bool needs_exit;
    uint64_t nic_bps, in_bps, exit_bps;
    uint64_t outside_bps; /* of the NICs that it is cabled to and does not hold */
};

struct capacity {
    const struct fabric *fabric;
    bool as_cabled;
    struct switch_group *groups; /* by tier, lowest first */
    uint32_t group_count, group_capacity;
    uint32_t *group_of_device; /* in a switch's own tier */
    uint64_t carried_bps;      /* by the top tier */
};

struct tier_capacity {
    /* The oversubscription of the tier's worst group. */
    double oversubscription;
    uint32_t worst_switch; /* the first of that group, or NO_INDEX */
    uint64_t bisection_bps;
};

/* Borrows the fabric. Free the capacity after a failure too. */
bool capacity_build(struct capacity *capacity, const struct fabric *fabric, struct error *error);
/* The same, but a cable that is down or degraded counts in full. */
bool capacity_build_as_cabled(struct capacity *capacity, const struct fabric *fabric, struct error *error);
void capacity_free(struct capacity *capacity);

/* What may want to leave a group: the rate of its NICs, and above the leaves no more than of those outside.
 */
uint64_t group_demand_bps(const struct switch_group *group);
/* Its demand over its exits' rate; infinite with every exit down, 0 when it needs none. */
double group_oversubscription(const struct switch_group *group);

struct tier_capacity capacity_of_tier(const struct capacity *capacity, uint32_t tier);
/* The oversubscription of the worst tier; 1 where no group needs an exit, as under a single switch. */
double capacity_oversubscription(const struct capacity *capacity);
uint64_t capacity_bisection_bps(const struct capacity *capacity);
/* The share of the bisection that goes with the cables of `count` consecutive ports. Nothing stays changed.
 */
double capacity_share_of(struct capacity *capacity, uint32_t first_port, uint32_t count);

#endif
