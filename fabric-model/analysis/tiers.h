/* A fabric's bill of materials: the switches and cables of each tier, whatever their state. */
#ifndef FABRIC_MODEL_ANALYSIS_TIERS_H
#define FABRIC_MODEL_ANALYSIS_TIERS_H

#include "fabric-model/topology/fabric.h"

struct tier {
    uint32_t switches;
    uint32_t cables_down, cables_up, cables_across; /* down leaves out adapters that belong to no node */
};

uint32_t fabric_switch_count(const struct fabric *fabric);
uint32_t fabric_cable_count(const struct fabric *fabric);

/* 0 for a fabric without switches. */
uint32_t tiers_top(const struct fabric *fabric);
/* Indexed by tier, up to the top; 0 is the adapters. NULL when memory runs out; release it with free(). */
struct tier *tiers_count(const struct fabric *fabric);
/* "leaf", "spine", "core", and "" for any other. */
const char *tier_name(uint32_t tier);
/* A cable is in the tier of its upper end. */
uint32_t tier_of_cable(const struct fabric *fabric, uint32_t port);

#endif
