/*
 * On a large fabric an event spends most of its time waiting for memory, three dependent reads deep. So each
 * read is started a chunk of events before the one that needs it, while earlier events run. This changes no
 * result.
 */
#ifndef FABRIC_MODEL_PACKET_PREFETCH_H
#define FABRIC_MODEL_PACKET_PREFETCH_H

#include "fabric-model/packet/state.h"

/* Call it for each chunk taken from the wheel, before its events run. */
void prefetch_after(const struct packet_engine *engine, const struct event_chunk *chunk);

#endif
