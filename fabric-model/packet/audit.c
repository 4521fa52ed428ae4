#include "fabric-model/packet/audit.h"

#include <assert.h>

/* The bytes of some packets that have left their sources. */
struct in_flight {
    uint64_t bytes;
    uint64_t credited_bytes[MAX_LANES]; /* of those that hold room in a switch's buffer */
};

static void add_packet(const struct packet_engine *engine, struct in_flight *sum, uint32_t index)
{
    const struct packet *packet = &engine->packets[index];

    if (packet->came_by == NO_INDEX)
        return;
    sum->bytes += packet->bytes;
    if (!engine->links[packet->came_by].to_adapter)
        sum->credited_bytes[packet->lane] += packet->bytes;
}

static uint64_t used_bytes(const struct packet_engine *engine, const struct lane *lane)
{
    uint64_t bytes = 0;

    for (uint32_t port = 0; lane->channels && port < engine->base.fabric->port_count; port++)
        bytes += lane->channels[port].used_bytes;
    return bytes;
}

void audit_packet_flow(const struct packet_flow *flow)
{
    assert(flow->acked_sequence <= flow->next_sequence && flow->next_sequence <= flow->end_sequence);
    assert(flow->acked_sequence <= flow->expected_sequence && flow->expected_sequence <= flow->end_sequence);
    assert(flow->delivered_bytes <= flow->posted_bytes);
    assert(flow->delivered_bytes == flow->posted_bytes || flow->expected_sequence < flow->end_sequence);
}

/* A freed packet keeps its contents, so the packets in use are all of the pool less the spare ones. */
void audit_packets(const struct packet_engine *engine)
{
    const struct pool *pool = &engine->packet_pool;
    struct in_flight all = {0};
    struct in_flight spare = {0};

    for (uint32_t i = 0; i < pool->count; i++)
        add_packet(engine, &all, i);
    for (uint32_t i = 0; i < pool->spare_count; i++)
        add_packet(engine, &spare, pool->spare[i]);
    assert(engine->sent_bytes == engine->arrived_bytes + engine->dropped_bytes + all.bytes - spare.bytes);
    for (uint32_t i = 0; i < MAX_LANES; i++)
        assert(used_bytes(engine, &engine->lanes[i]) == all.credited_bytes[i] - spare.credited_bytes[i]);
    for (uint32_t i = 0; i < engine->flow_pool.count; i++)
        audit_packet_flow(&engine->flows[i]);
}
