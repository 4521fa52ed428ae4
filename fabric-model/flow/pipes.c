#include "fabric-model/flow/pipes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/engine/buffer.h"
#include "fabric-model/engine/link_rate.h"
#include "fabric-model/flow/pools.h"
#include "fabric-model/routing/policy.h"

enum {
    TIERS = PIPE_RANKS / 3
};

static uint32_t tier_of(const struct fabric *fabric, uint32_t port)
{
    return MIN(fabric->devices[fabric->ports[port].device].tier, TIERS - 1U);
}

/* Routes go up, across and down, so from the receiver they are met in the opposite order. */
static uint8_t rank_of(const struct fabric *fabric, uint32_t port)
{
    const uint32_t near = tier_of(fabric, port);
    const uint32_t far = tier_of(fabric, fabric->ports[port].peer);

    return (uint8_t)(near > far ? far : 3 * TIERS - 2 - near - far);
}

static void add_link(struct flow_engine *engine, uint32_t index)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct port *port = &fabric->ports[index];
    struct pipe *pipe = &engine->pipes[engine->ports[index].pipe];
    const double usable_bps = link_usable_bps(fabric, index);
    const double capacity = usable_bps / 8 / (double)PS_PER_S / (double)engine->base.rate_divisor;
    const double flight_ps = (double)(port->latency_ps + fabric->settings.switch_latency_ps + 1);
    const bool buffered = fabric->devices[fabric->ports[port->peer].device].kind == DEVICE_SWITCH;
    const double ack_loss = fabric_packet_loss(fabric, index, wire_ack_bytes(fabric->settings.link_layer));

    engine->returns_differ |= port->loss > 0 || port->latency_ps != fabric->settings.link_latency_ps;
    engine->ports[index].capacity = capacity;
    engine->ports[index].ack_loss = ack_loss;
    engine->ports[index].loss = port->loss;
    engine->ports[index].host_waiting = buffered ? 0 : 1 - usable_bps / (double)port->rate_bps;
    pipe->loss = port->loss;
    pipe->ack_loss = ack_loss;
    pipe->capacity += capacity;
    pipe->lane_capacity += buffered ? buffer_window_bytes(fabric, index) / flight_ps : capacity;
    pipe->width++;
}

bool pipes_follow_fabric(struct flow_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        struct pipe *pipe = &engine->pipes[port];

        pipe->capacity = pipe->lane_capacity = pipe->loss = pipe->ack_loss = engine->ports[port].capacity = 0;
        pipe->width = 0;
        engine->ports[port].pipe = port;
    }
    spreads_free(&engine->spreads);
    engine->returns_differ = routes_have_tables(engine->base.routes);
    engine->spreads_packets =
        routing_policies[fabric->settings.routing].follows_load && !routes_have_tables(engine->base.routes);

    const bool ok = !engine->spreads_packets || pools_find(engine);

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (fabric->ports[port].active)
            add_link(engine, port);
        else
            engine->returns_differ |= engine->ports[port].routed;
    }
    for (uint32_t port = 0; port < fabric->port_count; port++)
        engine->pipes[port].broken = engine->pipes[port].width == 0;
    return ok;
}

void pipes_follow_routes(struct flow_engine *engine)
{
    for (uint32_t port = 0; port < engine->base.fabric->port_count; port++)
        engine->ports[port].routed = engine->base.fabric->ports[port].active;
}

bool pipes_extend(struct flow_engine *engine, uint32_t old_count)
{
    const struct fabric *fabric = engine->base.fabric;

    if (!ARRAY_EXTEND(engine->pipes, old_count, fabric->port_count) ||
        !ARRAY_EXTEND(engine->ports, old_count, fabric->port_count))
        return false;
    for (uint32_t port = old_count; port < fabric->port_count; port++) {
        engine->pipes[port].first_hop = NO_INDEX;
        engine->ports[port].pipe = port;
    }
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (fabric->ports[port].peer != NO_INDEX)
            engine->pipes[port].rank = rank_of(fabric, port);
    return true;
}

bool pipes_create(struct flow_engine *engine)
{
    if (!pipes_extend(engine, 0))
        return false;
    pipes_follow_routes(engine);
    return pipes_follow_fabric(engine);
}

void pipes_destroy(struct flow_engine *engine)
{
    spreads_free(&engine->spreads);
    free(engine->pipes);
    free(engine->ports);
}
