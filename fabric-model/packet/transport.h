/* The reliable connection of a modelled flow: its life, its sender, and recovery from loss. */
#ifndef FABRIC_MODEL_PACKET_TRANSPORT_H
#define FABRIC_MODEL_PACKET_TRANSPORT_H

#include "fabric-model/packet/state.h"

uint32_t transport_open(struct packet_engine *engine, const struct flow_spec *spec);
void transport_post(struct packet_engine *engine, uint32_t index, const struct burst *burst);
void transport_close(struct packet_engine *engine, uint32_t flow);

/* The fate of one of a flow's packets. */
void transport_departed(struct packet_engine *engine, uint32_t flow);
void transport_arrived(struct packet_engine *engine, uint32_t packet);
void transport_lost(struct packet_engine *engine, const struct packet *packet);
/* Comes before transport_lost() when the cause is a dead link or a missing route. */
void transport_lost_path(struct packet_engine *engine, const struct packet *packet);

/* EVENT_ACKNOWLEDGED, EVENT_FLOW_READY and EVENT_DELIVERED. */
void transport_acknowledged(struct packet_engine *engine, uint32_t packet);
void transport_ready(struct packet_engine *engine, uint32_t flow);
void transport_delivered(struct packet_engine *engine, uint32_t index);

#endif
