/*
 * Asserts that the packet engine conserves bytes and credits. An audit visits every port, packet and flow, so
 * it runs when the counters are read; what is cheap enough to assert for each packet stands where it happens.
 */
#ifndef FABRIC_MODEL_PACKET_AUDIT_H
#define FABRIC_MODEL_PACKET_AUDIT_H

#include "fabric-model/packet/state.h"

/* Call it straight after links_update_counters(), and not from a frame's listener. */
void audit_packets(const struct packet_engine *engine);
void audit_packet_flow(const struct packet_flow *flow);

#endif
