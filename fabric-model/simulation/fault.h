/* A scripted change to a link, a switch, a node or the whole fabric: one entry of a scenario's `events`. */
#ifndef FABRIC_MODEL_SIMULATION_FAULT_H
#define FABRIC_MODEL_SIMULATION_FAULT_H

#include <stdint.h>

#include "fabric-model/topology/fabric.h"

enum fault_change {
    FAULT_STATE = 1 << 0,
    FAULT_WIDTH = 1 << 1,
    FAULT_RATE = 1 << 2,
    FAULT_LOSS = 1 << 3,
    FAULT_DELAY = 1 << 4,
    FAULT_BIT_ERRORS = 1 << 5,
    FAULT_FLAP = 1 << 6,
    FAULT_PCIE = 1 << 7,      /* of a node, or of a NIC's own port */
    FAULT_GPUDIRECT = 1 << 8, /* these two only of a node */
    FAULT_SLOWDOWN = 1 << 9,
    FAULT_ROUTING = 1 << 10, /* from here on, of the whole fabric */
    FAULT_CONGESTION_CONTROL = 1 << 11,
    FAULT_LANES = 1 << 12,
    FAULT_GROW = 1 << 13,
    FAULT_SETTINGS = FAULT_ROUTING | FAULT_CONGESTION_CONTROL | FAULT_LANES,
};

/* Down at the start of each period, for less than the whole of it. */
struct flap {
    uint64_t period_ps;
    uint64_t down_ps;
    uint32_t count;
};

/* Changes to links, made to a switch or a node, act on all its links. */
struct fault {
    uint64_t at_ps;   /* counted from when it is added */
    uint32_t port;    /* either end of the link, or NO_INDEX */
    uint32_t device;  /* the switch, or NO_INDEX */
    uint32_t node;    /* or NO_INDEX; with none of the three, it changes the fabric */
    uint32_t changes; /* the fault_change bits that say which of the rest apply */
    bool up;
    bool rerouted; /* routes follow its change of state at once, as they do at time 0 */
    uint8_t width;
    struct pcie_slot pcie; /* a zero member stays as it is */
    struct host host;
    uint64_t rate_bps;
    double loss;
    double bit_error_rate;
    uint64_t delay_ps; /* on top of the cable's own latency; replaces an earlier delay */
    struct flap flap;
    struct fabric_settings settings;
    uint32_t node_count;   /* to grow to */
    uint64_t recabling_ps; /* for which the cables that a growth moves are down */
};

/* False for one whose target comes only with a growth. */
bool fault_fits(const struct fault *fault, const struct fabric *fabric);
/* The ports that it touches, cabled or not. */
uint32_t fault_port_count(const struct fault *fault, const struct fabric *fabric);
uint32_t fault_port(const struct fault *fault, const struct fabric *fabric, uint32_t position);

static inline bool fault_sets_state(const struct fault *fault)
{
    return fault->changes & (FAULT_STATE | FAULT_FLAP);
}

/* Passes over a growth, which is fabric_grow()'s work, and a fault that does not fit. */
void fault_apply(const struct fault *fault, struct fabric *fabric);
/* Turns a flap that has just been applied into its next edge. Returns the time until then, or TIME_NEVER. */
uint64_t fault_advance(struct fault *fault);
/* When it makes its last change, counted like `at_ps`. */
uint64_t fault_last_ps(const struct fault *fault);

#endif
