/* The port counters that the diagnosis judges (IBA volume 1, 16.1.3.5), as infiniband-diags names them. */
#ifndef SCENARIOS_EVIDENCE_COUNTERS_H
#define SCENARIOS_EVIDENCE_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

enum counter {
    /* Signs of a bad link. */
    COUNTER_SYMBOL_ERRORS,
    COUNTER_RCV_ERRORS,
    COUNTER_RECOVERIES,
    COUNTER_INTEGRITY_ERRORS,
    COUNTER_LINK_DOWNED,
    /* Signs of congestion. */
    COUNTER_XMIT_DISCARDS,
    COUNTER_XMIT_WAIT,
    /* Traffic. */
    COUNTER_XMIT_DATA,
    COUNTER_RCV_DATA,
    COUNTER_XMIT_PACKETS,
    COUNTER_RCV_PACKETS,
    COUNTER_KINDS,
};

/* Sets of counters, with a bit for each. */
enum {
    LINK_ERROR_COUNTERS = (1 << COUNTER_XMIT_DISCARDS) - 1,
    ERROR_COUNTERS = (1 << COUNTER_XMIT_DATA) - 1, /* those that ibqueryerrors prints when above 0 */
    TRAFFIC_COUNTERS = (1 << COUNTER_KINDS) - 1 - ERROR_COUNTERS,
};

/* By today's name or that of infiniband-diags before 1.5.8; COUNTER_KINDS for any other. */
enum counter counter_find(const char *name, size_t length);
const char *counter_name(enum counter counter);
/* Where it stops in PortCounters. PortCountersExtended has 64 bits for each. */
uint64_t counter_limit(enum counter counter);

#endif
