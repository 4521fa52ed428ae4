/*
 * What the failure of any one link or switch costs. NICs that links in service join are an *island*. When a
 * failure splits one, the piece with the most NICs carries on and the others are cut off; with a tie, or
 * with no two NICs left together, all are. A node is cut off with the last of its NICs that had a link.
 *
 * One depth-first search finds every bridge and cut vertex (Hopcroft and Tarjan, CACM 16(6), 1973) and
 * numbers the NICs so that each subtree's are a range. A failure then costs its own ports and the NICs that
 * it cuts off, whatever the size of the fabric.
 */
#ifndef FABRIC_MODEL_ANALYSIS_FAILURES_H
#define FABRIC_MODEL_ANALYSIS_FAILURES_H

#include "fabric-model/analysis/capacity.h"

struct failure {
    uint32_t place; /* a port or a device; NO_INDEX where there was nothing to fail */
    uint32_t nodes_cut_off, nics_cut_off;
    double capacity_lost; /* a share of the bisection */
};

struct failures;

/* Borrows the capacity, and through it the fabric. */
struct failures *failures_create(struct capacity *capacity, struct error *error);
void failures_destroy(struct failures *failures);

/* A NIC with no link in service is an island by itself. */
uint32_t failures_island_count(const struct failures *failures);
/* The link or switch must be in service. */
struct failure failure_of_link(struct failures *failures, uint32_t port);
struct failure failure_of_switch(struct failures *failures, uint32_t device);

/* By nodes, then NICs, then capacity; the first among equals. A link is in the tier of its upper end. */
struct failure failures_worst_link(struct failures *failures, uint32_t tier);
struct failure failures_worst_switch(struct failures *failures, uint32_t tier);
struct failure failure_worse(struct failure first, struct failure second);

#endif
