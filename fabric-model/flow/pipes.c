#include "fabric-model/flow/pipes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/base/sets.h"
#include "fabric-model/engine/buffer.h"
#include "fabric-model/engine/link_rate.h"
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

static bool joins_switches(const struct fabric *fabric, uint32_t port)
{
    const uint32_t peer = fabric->ports[port].peer;

    return peer != NO_INDEX && tier_of(fabric, port) > 0 && tier_of(fabric, peer) > 0;
}

/* The first of the cables that run side by side with this one. */
static uint32_t first_parallel(const struct fabric *fabric, uint32_t port)
{
    const struct port *ports = fabric->ports;
    uint32_t first = fabric->devices[ports[port].device].first_port;

    while (ports[first].peer == NO_INDEX || ports[ports[first].peer].device != ports[ports[port].peer].device)
        first++;
    return first;
}

/* `subtrees` are the sets of switches joined below `tier`; `uplinks` holds the first way up from each. */
static void share_tier(struct flow_engine *engine, uint32_t tier, uint32_t *subtrees, uint32_t *uplinks)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct port *ports = fabric->ports;

    for (uint32_t device = 0; device < fabric->device_count; device++)
        uplinks[device] = NO_INDEX;
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (joins_switches(fabric, port) && tier_of(fabric, port) < tier &&
            tier_of(fabric, ports[port].peer) == tier)
            sets_join(subtrees, ports[port].device, ports[ports[port].peer].device);
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (!joins_switches(fabric, port) || tier_of(fabric, port) != tier)
            continue;

        const uint32_t far_tier = tier_of(fabric, ports[port].peer);
        uint32_t *first = &uplinks[sets_find(subtrees, ports[port].device)];

        if (far_tier == tier) {
            engine->ports[port].pipe = first_parallel(fabric, port);
        } else if (far_tier > tier) {
            *first = *first == NO_INDEX ? port : *first;
            engine->ports[port].pipe = *first;
            engine->ports[ports[port].peer].pipe = ports[*first].peer;
        }
    }
}

static bool share_pipes(struct flow_engine *engine)
{
    const uint32_t device_count = engine->base.fabric->device_count;
    uint32_t *subtrees = sets_create(device_count);
    uint32_t *uplinks = calloc((size_t)device_count + 1, sizeof *uplinks);
    const bool ok = subtrees && uplinks;

    for (uint32_t tier = 1; ok && tier < TIERS; tier++)
        share_tier(engine, tier, subtrees, uplinks);
    free(subtrees);
    free(uplinks);
    return ok;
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
    pipe->loss = (pipe->loss * pipe->capacity + port->loss * capacity) / (pipe->capacity + capacity);
    pipe->ack_loss = (pipe->ack_loss * pipe->capacity + ack_loss * capacity) / (pipe->capacity + capacity);
    pipe->capacity += capacity;
    pipe->lane_capacity += buffered ? buffer_window_bytes(fabric, index) / flight_ps : capacity;
    pipe->width++;
}

void pipes_follow_fabric(struct flow_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        struct pipe *pipe = &engine->pipes[port];

        pipe->capacity = pipe->lane_capacity = pipe->loss = pipe->ack_loss = engine->ports[port].capacity = 0;
        pipe->width = 0;
        pipe->broken = false;
    }
    engine->returns_differ = routes_have_tables(engine->base.routes);
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (fabric->ports[port].active)
            add_link(engine, port);
        else if (engine->ports[port].routed)
            engine->pipes[engine->ports[port].pipe].broken = engine->returns_differ = true;
    }
    for (uint32_t port = 0; port < fabric->port_count; port++)
        engine->pipes[port].broken |= engine->pipes[port].width == 0;
}

bool pipes_follow_routes(struct flow_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;

    for (uint32_t port = 0; port < fabric->port_count; port++) {
        engine->ports[port].routed = fabric->ports[port].active;
        engine->ports[port].pipe = port;
    }
    return !routing_policies[fabric->settings.routing].follows_load ||
           routes_have_tables(engine->base.routes) || share_pipes(engine);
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
    if (!pipes_extend(engine, 0) || !pipes_follow_routes(engine))
        return false;
    pipes_follow_fabric(engine);
    return true;
}

void pipes_destroy(struct flow_engine *engine)
{
    free(engine->pipes);
    free(engine->ports);
}
