/*
 * The management network, over which programs find each other by node name. It is a plain Ethernet switch for
 * each network, and does not touch the fabric.
 */
#ifndef EMULATOR_NODE_MANAGEMENT_H
#define EMULATOR_NODE_MANAGEMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/text.h"
#include "fabric-model/network/network.h"

enum {
    MANAGEMENT_PREFIX_LENGTH = 12,
    MANAGEMENT_MTU = 1500,
};

/* Never within the prefix of the node's network. */
uint32_t management_address(const struct networks *networks, uint32_t node);
/* The node in the sender's network that a frame is for, or whose address it asks for. NO_INDEX for none. */
uint32_t management_addressee(const struct networks *networks, uint32_t from_node, const uint8_t *bytes,
                              uint32_t length);
/* Whether the switch hands this frame from one node to the other. */
bool management_delivers(const struct networks *networks, uint32_t from_node, uint32_t to_node,
                         const uint8_t *bytes, uint32_t length);
/* Appends a node's /etc/hosts: NODE and NODE-railR for every node of its network. */
void management_write_hosts(const struct networks *networks, uint32_t node, struct text *hosts);

#endif
