/* The receiving end of a modelled flow: order, acknowledgements and congestion notifications. */
#ifndef FABRIC_MODEL_PACKET_RECEIVER_H
#define FABRIC_MODEL_PACKET_RECEIVER_H

#include "fabric-model/packet/state.h"

void receiver_take(struct packet_engine *engine, const struct packet *packet);
/* A data packet will never come. Knowing so stands in for the timer by which an adapter tells lost from late.
 */
void receiver_miss(struct packet_engine *engine, const struct packet *packet);
/*
 * Under adaptive routing some packets get round an outage, so the receiver asks for the others while it
 * lasts, and the request or the answer may be lost as well. Such a receiver asks again once the fabric has
 * changed.
 */
void receiver_note_outage(struct packet_engine *engine, const struct packet *lost);
void receivers_follow_fabric(struct packet_engine *engine);

#endif
