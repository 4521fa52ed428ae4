/*
 * What a port's counters say about its load. Times are compared with each other and not with the interval,
 * most of which may have been idle.
 */
#ifndef FABRIC_MODEL_DIAGNOSIS_LOAD_H
#define FABRIC_MODEL_DIAGNOSIS_LOAD_H

#include "fabric-model/diagnosis/inquiry.h"

/* The time that the port's cable needs for so many bytes. */
double load_link_ps(const struct inquiry *inquiry, uint32_t port, double bytes);
/* The time that the cable needed for what the port sent. */
double load_busy_ps(const struct inquiry *inquiry, uint32_t port);
double load_wait_ps(const struct inquiry *inquiry, uint32_t port);
/* The share of its cable that the buffer at the far end is sure to have credits for, at most 1. */
double load_credit_share(const struct inquiry *inquiry, uint32_t port);
/* Whether it waited for long enough to have slowed someone. */
bool load_waits(const struct inquiry *inquiry, uint32_t port);
/* "leaf001/33 waited 1.2 ms (PortXmitWait 300,000), 75% of the time it had data" */
void load_describe_wait(const struct inquiry *inquiry, uint32_t port, struct text *text);

/* The ports by which the routing in force may leave a switch for a NIC; returns how many. Needs routes. */
uint32_t load_exits(const struct inquiry *inquiry, uint32_t device, uint32_t to_nic,
                    uint32_t ports[MAX_DEVICE_PORTS]);
/* Whether traffic for a NIC may leave by this port. Without routes, any may. */
bool load_may_carry(const struct inquiry *inquiry, uint32_t port, uint32_t to_nic);

#endif
