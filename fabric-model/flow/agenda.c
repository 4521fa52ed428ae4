#include "fabric-model/flow/agenda.h"

#include <stdlib.h>

#include "fabric-model/base/array.h"

bool agenda_reserve(struct agenda *agenda, uint32_t flow_count)
{
    return ARRAY_RESERVE(agenda->heap, agenda->heap_capacity, flow_count) &&
           ARRAY_RESERVE(agenda->places, agenda->place_capacity, flow_count);
}

static void put(struct agenda *agenda, uint32_t at, struct deadline deadline)
{
    agenda->heap[at] = deadline;
    agenda->places[deadline.flow] = at + 1;
}

/* Puts a deadline where it belongs, starting from a hole. */
static void sift(struct agenda *agenda, uint32_t hole, struct deadline deadline)
{
    const struct deadline *heap = agenda->heap;

    for (; hole > 0 && deadline.at_ps < heap[(hole - 1) / 2].at_ps; hole = (hole - 1) / 2)
        put(agenda, hole, heap[(hole - 1) / 2]);
    for (uint32_t child = 2 * hole + 1; child < agenda->count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < agenda->count && heap[child + 1].at_ps < heap[child].at_ps;
        if (heap[child].at_ps >= deadline.at_ps)
            break;
        put(agenda, hole, heap[child]);
    }
    put(agenda, hole, deadline);
}

void agenda_set(struct agenda *agenda, uint32_t flow, uint64_t at_ps)
{
    const uint32_t place = agenda->places[flow];

    if (at_ps != TIME_NEVER) {
        sift(agenda, place ? place - 1 : agenda->count++, (struct deadline){at_ps, flow});
    } else if (place) {
        agenda->places[flow] = 0;
        if (place - 1 < --agenda->count)
            sift(agenda, place - 1, agenda->heap[agenda->count]);
    }
}

void agenda_free(struct agenda *agenda)
{
    free(agenda->heap);
    free(agenda->places);
}
