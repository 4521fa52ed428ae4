#include "fabric-model/routing/path.h"

#include "fabric-model/routing/policy.h"

uint32_t path_next_port(const struct fabric *fabric, const struct routes *routes, uint32_t device,
                        uint32_t to_nic, uint32_t entropy)
{
    const struct routing_policy *policy = &routing_policies[fabric->settings.routing];
    const uint32_t usual = policy->port(routes, device, to_nic, entropy);

    if (!policy->follows_load || usual == NO_INDEX || fabric->ports[usual].active)
        return usual;

    uint32_t ports[MAX_DEVICE_PORTS];
    const uint32_t count = routes_choices(routes, device, to_nic, ports);

    for (uint32_t i = 0; i < count; i++)
        if (fabric->ports[ports[(to_nic + i) % count]].active)
            return ports[(to_nic + i) % count];
    return usual;
}

bool path_find(struct path *path, const struct fabric *fabric, const struct routes *routes, uint32_t from_nic,
               uint32_t to_nic, uint32_t entropy)
{
    uint32_t port = fabric->nics[from_nic].port;

    path->length = 0;
    while (port != NO_INDEX && fabric->ports[port].peer != NO_INDEX && path->length < MAX_PATH_PORTS) {
        const struct port *far = &fabric->ports[fabric->ports[port].peer];

        path->ports[path->length++] = port;
        if (fabric->devices[far->device].kind == DEVICE_ADAPTER)
            return far->nic == to_nic;
        port = path_next_port(fabric, routes, far->device, to_nic, entropy);
    }
    return false;
}

uint64_t path_latency_ps(const struct path *path, const struct fabric *fabric)
{
    uint64_t latency_ps = 0;

    for (uint32_t i = 0; i < path->length; i++)
        latency_ps += fabric->ports[path->ports[i]].latency_ps + (i ? fabric->settings.switch_latency_ps : 0);
    return latency_ps;
}
