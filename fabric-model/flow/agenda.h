/* The time of each flow's next event: a heap whose entries can be moved and removed. */
#ifndef FABRIC_MODEL_FLOW_AGENDA_H
#define FABRIC_MODEL_FLOW_AGENDA_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/time.h"

struct deadline {
    uint64_t at_ps;
    uint32_t flow;
};

/* Zero is a valid empty agenda. */
struct agenda {
    struct deadline *heap;
    uint32_t *places; /* by flow: its place in the heap plus one, or 0 */
    uint32_t count, heap_capacity, place_capacity;
};

/* Makes room for the flows below this number. False when memory runs out. */
bool agenda_reserve(struct agenda *agenda, uint32_t flow_count);
/* Replaces the flow's deadline; TIME_NEVER removes it. */
void agenda_set(struct agenda *agenda, uint32_t flow, uint64_t at_ps);
void agenda_free(struct agenda *agenda);

static inline uint64_t agenda_next_ps(const struct agenda *agenda)
{
    return agenda->count ? agenda->heap[0].at_ps : TIME_NEVER;
}

#endif
