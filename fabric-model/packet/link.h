/* The link layer: queues, flow control, marking, and the flight of a packet from one device to the next. */
#ifndef FABRIC_MODEL_PACKET_LINK_H
#define FABRIC_MODEL_PACKET_LINK_H

#include "fabric-model/packet/state.h"

/* Hands a new packet to a NIC's port. */
void link_inject(struct packet_engine *engine, uint32_t nic, uint32_t packet);
/* EVENT_AT_SWITCH. */
void link_forward(struct packet_engine *engine, uint32_t index, uint32_t remembered_port);
/* EVENT_LINK_FREE. */
void link_free(struct packet_engine *engine, uint32_t port);
/* Has a link look at its queues again, from an event of its own. */
void link_wake(struct packet_engine *engine, uint32_t port);
/* Discards all that waits for a link: at once in a switch, and a flow's data at line rate in an adapter. */
void link_flush(struct packet_engine *engine, uint32_t port);
/* Adds the time since a link was blocked to PortXmitWait. */
void link_count_wait(struct packet_engine *engine, uint32_t port);

#endif
