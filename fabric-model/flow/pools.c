#include "fabric-model/flow/pools.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/index_map.h"

static uint64_t combine(uint64_t hash, uint64_t value)
{
    return random_mix(hash * 3 + random_mix(value + 1));
}

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* 0 for a port that does not join switches, or that is down and in no route. */
static uint64_t kind_of(const struct flow_engine *engine, uint32_t index)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct port *port = &fabric->ports[index];
    const bool routed = engine->ports[index].routed;

    if (fabric->devices[port->device].kind != DEVICE_SWITCH ||
        fabric_peer_switch(fabric, index) == NO_INDEX || (!port->active && !routed))
        return 0;
    return combine(combine(combine(port->rate_bps, port->latency_ps),
                           bits_of(port->loss) + 3 * bits_of(port->bit_error_rate)),
                   2U * routed + port->active);
}

static void colour_by_tier(const struct fabric *fabric, uint64_t *colours)
{
    for (uint32_t device = 0; device < fabric->device_count; device++)
        colours[device] = combine(0, fabric->devices[device].tier);
    for (uint32_t nic = 0; nic < fabric->nic_count; nic++) {
        const uint32_t leaf = fabric_peer_switch(fabric, fabric->nics[nic].port);

        if (leaf != NO_INDEX)
            colours[leaf] = combine(1, leaf);
    }
}

/* Each switch takes in its neighbours' colours. Returns the number of classes, or NO_INDEX without memory. */
static uint32_t refine(const struct fabric *fabric, const uint64_t *kinds, uint64_t *colours, uint64_t *sums)
{
    struct index_map classes = {0};
    bool ok = true;

    memset(sums, 0, fabric->device_count * sizeof *sums);
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (kinds[port])
            sums[fabric->ports[port].device] +=
                combine(kinds[port], colours[fabric_peer_switch(fabric, port)]);
    for (uint32_t device = 0; ok && device < fabric->device_count; device++) {
        colours[device] = combine(colours[device], sums[device]);
        ok = !sums[device] || index_map_add(&classes, colours[device], device) != NO_INDEX;
    }

    const uint32_t count = classes.count;

    index_map_free(&classes);
    return ok ? count : NO_INDEX;
}

static bool pool_ports(struct flow_engine *engine, const uint64_t *kinds, const uint64_t *colours)
{
    const struct fabric *fabric = engine->base.fabric;
    struct index_map pools = {0};
    bool ok = true;

    for (uint32_t port = 0; ok && port < fabric->port_count; port++) {
        if (!kinds[port])
            continue;

        const uint64_t ends =
            combine(colours[fabric->ports[port].device], colours[fabric_peer_switch(fabric, port)]);
        const uint32_t first = index_map_add(&pools, combine(ends, kinds[port]), port);

        ok = first != NO_INDEX;
        engine->ports[port].pipe = ok ? first : port;
    }
    index_map_free(&pools);
    return ok;
}

bool pools_find(struct flow_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;
    uint64_t *kinds = calloc(fabric->port_count + (size_t)2 * fabric->device_count + 1, sizeof *kinds);

    if (!kinds)
        return false;

    uint64_t *colours = kinds + fabric->port_count;
    uint32_t classes = 0;
    uint32_t before = 0;

    for (uint32_t port = 0; port < fabric->port_count; port++)
        kinds[port] = kind_of(engine, port);
    colour_by_tier(fabric, colours);
    do {
        before = classes;
        classes = refine(fabric, kinds, colours, colours + fabric->device_count);
    } while (classes != NO_INDEX && classes > before);

    const bool ok = classes != NO_INDEX && pool_ports(engine, kinds, colours);

    free(kinds);
    return ok;
}
