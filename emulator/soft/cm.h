/*
 * The connection manager of the soft data path: what the kernel's rdma_cm does for librdmacm. It keeps each
 * node's ports, resolves addresses within the caller's network, and passes the messages of a handshake from
 * one id to the other. Those need a live path, but take no model time and move no counters.
 */
#ifndef EMULATOR_SOFT_CM_H
#define EMULATOR_SOFT_CM_H

#include "emulator/node/service.h"

extern const struct service cm_service;

/* Adds the ports on which the node's programs listen. False when memory runs out. */
bool cm_listening_ports(const void *state, uint32_t node, struct index_list *ports);

#endif
