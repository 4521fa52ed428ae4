#include "fabric-model/packet/prefetch.h"

enum {
    NAMED_LEAD_CHUNKS = 2 /* tuned: how long before their packets are read they are fetched */
};

/* The item need not exist, so its address is worked out as a number. */
#define FETCH(items, index) fetch((uintptr_t)(items) + (index) * sizeof *(items))
#define FLOW_AT(member) offsetof(struct packet_flow, member)

/* GCC takes a function that only prefetches for one without effect, and deletes the calls to it. */
static inline void fetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address);
    __asm__ volatile("");
}

static void fetch_bytes(const void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        fetch((uintptr_t)start + offset);
}

/* Each event's packet and output. Kinds come in no order, so a needless fetch costs less than a branch. */
static void fetch_named(const struct packet_engine *engine, const struct lane *lane,
                        const struct event_chunk *chunk)
{
    const struct packet *packets = engine->packets;
    const struct link *links = engine->links;
    const struct channel *channels = lane->channels;
    const struct event *end = chunk->events + chunk->count;

    for (const struct event *event = chunk->events; event < end; event++) {
        const int32_t first = (int32_t)event->index;
        const int32_t second =
            (int32_t)event_second_index(event); /* signed, so that none stays near the array */
        const int32_t port = event_kind_of(event) == EVENT_LINK_FREE ? first : second;

        FETCH(packets, (size_t)(first ^ second ^ port));
        FETCH(links, (size_t)port);
        FETCH(channels, (size_t)port);
    }
}

static inline void fetch_flow(const struct packet_engine *engine, const struct packet *packet,
                              size_t first_offset, size_t last_offset)
{
    const uintptr_t flow = (uintptr_t)engine->flows + packet->owner * sizeof *engine->flows;

    for (size_t offset = first_offset; offset < last_offset; offset += CACHE_LINE_BYTES)
        fetch(flow + offset);
    fetch(flow + last_offset);
}

static inline void fetch_route(const struct packet_engine *engine, const struct packet *packet)
{
    fetch((uintptr_t)engine->hops + packet->owner * sizeof *engine->hops + packet->hop * sizeof(uint32_t));
}

/* What their packets lead to. */
static void fetch_implied(const struct packet_engine *engine, const struct lane *lane,
                          const struct event_chunk *chunk)
{
    const struct event *end = chunk->events + chunk->count;

    for (const struct event *event = chunk->events; event < end; event++) {
        const enum event_kind kind = event_kind_of(event);
        const uint32_t second = event_second_index(event);

        if (kind == EVENT_AT_SWITCH && second != NO_INDEX) {
            const struct packet *packet = &engine->packets[event->index];

            FETCH(lane->channels, packet->came_by);
            fetch_route(engine, packet);
            FETCH(lane->queue_tails, engine->links[second].first_queue + packet->input);
        } else if (kind == EVENT_LINK_FREE && second != NO_INDEX) {
            const struct packet *packet = &engine->packets[second];

            fetch_route(engine, packet);
            if (packet->came_by == NO_INDEX) {
                fetch_flow(engine, packet, 0, FLOW_AT(wake_pending));
            } else {
                FETCH(lane->channels, packet->came_by);
                FETCH(engine->links, packet->came_by);
            }
        } else if (kind == EVENT_AT_NIC) {
            const struct packet *packet = &engine->packets[event->index];

            fetch_flow(engine, packet, FLOW_AT(references), FLOW_AT(references));
            fetch_flow(engine, packet, FLOW_AT(expected_sequence), FLOW_AT(nak_sent));
        }
    }
}

void prefetch_after(const struct packet_engine *engine, const struct event_chunk *chunk)
{
    /* Most traffic is in one lane. */
    const uint32_t sl = engine->used_levels ? (uint32_t)__builtin_ctz(engine->used_levels) : 0;
    const struct lane *lane = &engine->lanes[engine->base.fabric->settings.lane_of_sl[sl]];
    struct wheel_cursor cursor = {chunk, engine->wheel.tick};

    if (!wheel_look_ahead(&engine->wheel, &cursor))
        return;
    fetch_implied(engine, lane, cursor.chunk);
    for (uint32_t i = 0; i < NAMED_LEAD_CHUNKS; i++)
        if (!wheel_look_ahead(&engine->wheel, &cursor))
            return;
    fetch_named(engine, lane, cursor.chunk);
    if (wheel_look_ahead(&engine->wheel, &cursor))
        fetch_bytes(cursor.chunk, sizeof *cursor.chunk);
}
