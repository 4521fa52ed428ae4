/*
 * How a sender on lossy RoCE answers a loss. ConnectX adapters call it slow restart: a loss counts as a
 * congestion notification, though no switch has marked anything. The rate halves, and climbs back by the
 * steps of DCQCN with the adapter's default settings.
 */
#ifndef FABRIC_MODEL_ENGINE_SLOW_RESTART_H
#define FABRIC_MODEL_ENGINE_SLOW_RESTART_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/engine/congestion.h"

/*
 * For an engine that does not follow packets: the share of an overflowing link that carries new data. The
 * packet engine gives 0.71 to 0.90, for two to four long flows on links of 100 to 400 Gb/s.
 */
#define SLOW_RESTART_EFFICIENCY 0.8

/* Zero is a sender that has lost nothing lately. */
struct slow_restart {
    double rate_bps, target_bps;
    uint64_t timer_ps; /* when the timer last made a step */
    uint64_t next_ps;  /* the earliest start of the next packet */
    uint32_t bytes;    /* sent since the byte counter last made a step */
    uint32_t timer_steps, byte_steps;
};

/* A NAK has come, or a timeout has passed. It takes `refetch_ps` to fetch the lost packet from memory again.
 */
void slow_restart_cut(struct slow_restart *restart, struct limiter_clock clock, double line_bps,
                      uint64_t refetch_ps);
/* Sets next_ps for the packet after one that starts now. */
void slow_restart_charge(struct slow_restart *restart, struct limiter_clock clock, double line_bps,
                         uint32_t bytes);

/* The time that one cut costs a sender which has the line to itself. */
double slow_restart_cost_ps(double line_bytes_per_ps, uint64_t refetch_ps);

static inline bool slow_restart_engaged(const struct slow_restart *restart)
{
    return restart->rate_bps > 0;
}

#endif
