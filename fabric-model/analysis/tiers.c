#include "fabric-model/analysis/tiers.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t fabric_switch_count(const struct fabric *fabric)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < fabric->device_count; i++)
        count += fabric->devices[i].kind == DEVICE_SWITCH;
    return count;
}

uint32_t fabric_cable_count(const struct fabric *fabric)
{
    uint32_t count = 0;

    for (uint32_t port = 0; port < fabric->port_count; port++)
        count += fabric_port_leads_cable(fabric, port);
    return count;
}

uint32_t tiers_top(const struct fabric *fabric)
{
    uint32_t top = 0;

    for (uint32_t i = 0; i < fabric->device_count; i++)
        top = MAX(fabric->devices[i].tier, top);
    return top;
}

static void count_port(const struct fabric *fabric, const struct port *near, struct tier *tiers)
{
    const struct port *far = &fabric->ports[near->peer];
    const uint32_t near_tier = fabric->devices[near->device].tier;
    const uint32_t far_tier = fabric->devices[far->device].tier;
    struct tier *tier = &tiers[near_tier];

    if (far_tier > near_tier) {
        tier->cables_up++;
    } else if (far_tier == near_tier) {
        tier->cables_across += near < far;
    } else if (far_tier > 0 || far->nic != NO_INDEX) {
        tier->cables_down++;
    }
}

struct tier *tiers_count(const struct fabric *fabric)
{
    struct tier *tiers = calloc(tiers_top(fabric) + 1, sizeof *tiers);

    if (!tiers)
        return NULL;
    for (uint32_t i = 0; i < fabric->device_count; i++)
        tiers[fabric->devices[i].tier].switches += fabric->devices[i].kind == DEVICE_SWITCH;
    for (uint32_t port = 0; port < fabric->port_count; port++)
        if (fabric->ports[port].peer != NO_INDEX)
            count_port(fabric, &fabric->ports[port], tiers);
    return tiers;
}

const char *tier_name(uint32_t tier)
{
    static const char *const names[] = {"", "leaf", "spine", "core"};

    return tier < ARRAY_LENGTH(names) ? names[tier] : "";
}

uint32_t tier_of_cable(const struct fabric *fabric, uint32_t port)
{
    const uint32_t near = fabric->devices[fabric->ports[port].device].tier;
    const uint32_t far = fabric->devices[fabric->ports[fabric->ports[port].peer].device].tier;

    return MAX(near, far);
}
