/*
 * What each port's counters gained between its readings. A counter with one reading gives its whole value, of
 * unknown age. So does one that had stopped at its limit. One that fell was cleared, and has gained its later
 * value, unless it is a 32-bit count of traffic or waiting that fell alone from near its limit: that wrapped.
 */
#ifndef SCENARIOS_EVIDENCE_GROWTH_H
#define SCENARIOS_EVIDENCE_GROWTH_H

#include "scenarios/evidence/port_index.h"

struct port_growth {
    struct port_address address;
    struct link_info link; /* the latest */
    uint32_t port;         /* in the fabric, or NO_INDEX */
    uint64_t gained[COUNTER_KINDS];
    uint64_t most[COUNTER_KINDS]; /* the highest reading */
    /* Sets of counters. The first holds those whose gain is known to fall between two readings. */
    uint32_t compared, known, saturated, cleared, wrapped, risen;
};

struct growth {
    struct port_growth *ports;
    uint32_t count, capacity;
};

/* `reversed` takes the last reading as the earliest. Free the growth after a failure too. */
bool growth_measure(struct growth *growth, const struct readings *readings, const struct port_index *index,
                    bool reversed, struct error *error);
void growth_free(struct growth *growth);

/* False for the sum of a switch's ports, and for port 0. */
bool growth_is_single_port(const struct port_growth *port);
/* Those of a set of counters that gained anything. */
uint32_t growth_gains(const struct port_growth *port, uint32_t counters);

#endif
