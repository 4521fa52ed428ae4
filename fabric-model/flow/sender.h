/* A flow's life: posting, starting, stalling on a dead path, finishing a burst and closing. */
#ifndef FABRIC_MODEL_FLOW_SENDER_H
#define FABRIC_MODEL_FLOW_SENDER_H

#include "fabric-model/flow/state.h"

uint32_t sender_open(struct flow_engine *engine, const struct flow_spec *spec);
void sender_post(struct flow_engine *engine, const uint32_t *flows, uint32_t count, const struct burst *burst,
                 uint64_t shortest_ps);
void sender_close(struct flow_engine *engine, uint32_t index);
uint64_t sender_delivered_bytes(const struct flow_engine *engine, uint32_t index);

/* Starts, retries or finishes a leader's burst, at its deadline. */
void sender_wake(struct flow_engine *engine, uint32_t leader);
/* Takes every flow off the fabric and, once that has changed, puts each back on the path that it has then. */
void senders_detach(struct flow_engine *engine);
void senders_attach(struct flow_engine *engine);

#endif
