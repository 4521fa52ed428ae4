#include "fabric-model/analysis/capacity.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/analysis/tiers.h"
#include "fabric-model/base/sets.h"

/* Each array is by device. */
struct builder {
    uint32_t *islands, *sets;
    uint32_t *nics_of_island;
    uint64_t *bps_of_island;
    uint32_t *group_of_set;
};

static bool is_switch(const struct fabric *fabric, uint32_t device)
{
    return fabric->devices[device].kind == DEVICE_SWITCH;
}

static uint64_t cable_bps(const struct capacity *capacity, uint32_t port)
{
    const struct port *near = &capacity->fabric->ports[port];

    if (capacity->as_cabled)
        return near->peer == NO_INDEX ? 0 : near->nominal_bps;
    return near->active ? near->rate_bps : 0;
}

/* Joins the switches up to a tier, but not by the cables across that tier. */
static void join_up_to(const struct fabric *fabric, uint32_t tier, uint32_t *sets)
{
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        const uint32_t near = fabric->ports[port].device;
        const uint32_t far = fabric_peer_switch(fabric, port);

        if (far != NO_INDEX && is_switch(fabric, near) && fabric->devices[near].tier < tier &&
            fabric->devices[far].tier <= tier)
            sets_join(sets, near, far);
    }
}

static bool add_switch(struct capacity *capacity, struct builder *builder, uint32_t device, uint32_t tier)
{
    const struct device *devices = capacity->fabric->devices;
    uint32_t *index = &builder->group_of_set[sets_find(builder->sets, device)];

    if (*index == NO_INDEX) {
        if (!ARRAY_RESERVE(capacity->groups, capacity->group_capacity, capacity->group_count + 1))
            return false;
        *index = capacity->group_count++;
        capacity->groups[*index] =
            (struct switch_group){.tier = tier, .first_switch = device, .parent = NO_INDEX};
    }
    if (devices[device].tier > devices[capacity->groups[*index].first_switch].tier)
        capacity->groups[*index].first_switch = device;
    if (devices[device].tier == tier)
        capacity->group_of_device[device] = *index;
    return true;
}

static bool add_tier(struct capacity *capacity, struct builder *builder, uint32_t tier)
{
    const struct fabric *fabric = capacity->fabric;
    const uint32_t lower_count = capacity->group_count;

    join_up_to(fabric, tier, builder->sets);
    for (uint32_t device = 0; device < fabric->device_count; device++)
        builder->group_of_set[device] = NO_INDEX;
    for (uint32_t device = 0; device < fabric->device_count; device++)
        if (is_switch(fabric, device) && fabric->devices[device].tier <= tier &&
            !add_switch(capacity, builder, device, tier))
            return false;
    for (uint32_t i = lower_count; i-- > 0 && capacity->groups[i].tier == tier - 1;)
        capacity->groups[i].parent =
            builder->group_of_set[sets_find(builder->sets, capacity->groups[i].first_switch)];
    return true;
}

static void count_nics(struct capacity *capacity, struct builder *builder)
{
    const struct fabric *fabric = capacity->fabric;

    join_up_to(fabric, UINT32_MAX, builder->islands);
    for (uint32_t nic = 0; nic < fabric->nic_count; nic++) {
        const uint32_t device = fabric_peer_switch(fabric, fabric->nics[nic].port);

        if (device == NO_INDEX)
            continue;
        builder->nics_of_island[sets_find(builder->islands, device)]++;
        builder->bps_of_island[sets_find(builder->islands, device)] +=
            cable_bps(capacity, fabric->nics[nic].port);
        for (uint32_t i = capacity->group_of_device[device]; i != NO_INDEX; i = capacity->groups[i].parent)
            capacity->groups[i].nic_count++;
    }
    for (uint32_t i = 0; i < capacity->group_count; i++) {
        struct switch_group *group = &capacity->groups[i];

        group->needs_exit =
            group->nic_count < builder->nics_of_island[sets_find(builder->islands, group->first_switch)];
    }
}

static uint64_t carried_bps(const struct switch_group *group)
{
    return group->needs_exit ? MIN(group->exit_bps, group->in_bps) : group->in_bps;
}

/* Changes wrap around, so a negated rate subtracts. */
static void change_group(struct capacity *capacity, uint32_t index, uint64_t nic_bps, uint64_t exit_bps)
{
    uint64_t in_bps = nic_bps;

    for (; index != NO_INDEX; index = capacity->groups[index].parent, exit_bps = 0) {
        struct switch_group *group = &capacity->groups[index];
        const uint64_t before_bps = carried_bps(group);

        group->nic_bps += nic_bps;
        group->in_bps += in_bps;
        group->exit_bps += exit_bps;
        in_bps = carried_bps(group) - before_bps;
    }
    capacity->carried_bps += in_bps;
}

static void change_end(struct capacity *capacity, const struct port *near, uint64_t rate_bps)
{
    const struct fabric *fabric = capacity->fabric;
    const struct port *far = &fabric->ports[near->peer];
    const uint32_t group = capacity->group_of_device[near->device];

    if (!is_switch(fabric, near->device))
        return;
    if (far->nic != NO_INDEX)
        change_group(capacity, group, rate_bps, 0);
    else if (fabric->devices[far->device].tier >= fabric->devices[near->device].tier &&
             capacity->group_of_device[far->device] != group)
        change_group(capacity, group, 0, rate_bps);
}

static void change_cable(struct capacity *capacity, uint32_t port, bool adds)
{
    const struct port *near = &capacity->fabric->ports[port];
    const uint64_t rate_bps = adds ? cable_bps(capacity, port) : 0 - cable_bps(capacity, port);

    if (!rate_bps)
        return;
    change_end(capacity, near, rate_bps);
    change_end(capacity, &capacity->fabric->ports[near->peer], rate_bps);
}

static void add_cables(struct capacity *capacity, struct builder *builder)
{
    for (uint32_t port = 0; port < capacity->fabric->port_count; port++)
        if (fabric_port_leads_cable(capacity->fabric, port))
            change_cable(capacity, port, true);
    for (uint32_t i = 0; i < capacity->group_count; i++) {
        struct switch_group *group = &capacity->groups[i];

        group->outside_bps =
            builder->bps_of_island[sets_find(builder->islands, group->first_switch)] - group->nic_bps;
    }
}

static bool build(struct capacity *capacity, const struct fabric *fabric, bool as_cabled, struct error *error)
{
    const uint32_t count = fabric->device_count + 1;
    const uint32_t top = tiers_top(fabric);
    struct builder builder = {.islands = sets_create(count),
                              .sets = sets_create(count),
                              .nics_of_island = calloc(count, sizeof(uint32_t)),
                              .bps_of_island = calloc(count, sizeof(uint64_t)),
                              .group_of_set = calloc(count, sizeof(uint32_t))};

    *capacity = (struct capacity){
        .fabric = fabric, .as_cabled = as_cabled, .group_of_device = calloc(count, sizeof(uint32_t))};

    bool ok = builder.islands && builder.sets && builder.nics_of_island && builder.bps_of_island &&
              builder.group_of_set && capacity->group_of_device;

    for (uint32_t tier = 1; ok && tier <= top; tier++)
        ok = add_tier(capacity, &builder, tier);
    if (ok && capacity->groups) {
        count_nics(capacity, &builder);
        add_cables(capacity, &builder);
    }
    free(builder.islands);
    free(builder.sets);
    free(builder.nics_of_island);
    free(builder.bps_of_island);
    free(builder.group_of_set);
    return ok || error_out_of_memory(error);
}

bool capacity_build(struct capacity *capacity, const struct fabric *fabric, struct error *error)
{
    return build(capacity, fabric, false, error);
}

bool capacity_build_as_cabled(struct capacity *capacity, const struct fabric *fabric, struct error *error)
{
    return build(capacity, fabric, true, error);
}

void capacity_free(struct capacity *capacity)
{
    free(capacity->groups);
    free(capacity->group_of_device);
    *capacity = (struct capacity){0};
}

uint64_t group_demand_bps(const struct switch_group *group)
{
    return group->tier > 1 ? MIN(group->outside_bps, group->nic_bps) : group->nic_bps;
}

double group_oversubscription(const struct switch_group *group)
{
    if (!group->needs_exit || !group_demand_bps(group))
        return 0;
    return group->exit_bps ? (double)group_demand_bps(group) / (double)group->exit_bps : (double)INFINITY;
}

struct tier_capacity capacity_of_tier(const struct capacity *capacity, uint32_t tier)
{
    struct tier_capacity result = {.worst_switch = NO_INDEX};

    for (uint32_t i = 0; i < capacity->group_count; i++) {
        const struct switch_group *group = &capacity->groups[i];

        if (group->tier != tier)
            continue;
        result.bisection_bps += carried_bps(group);
        if (group_oversubscription(group) > result.oversubscription) {
            result.oversubscription = group_oversubscription(group);
            result.worst_switch = group->first_switch;
        }
    }
    result.bisection_bps /= 2;
    return result;
}

double capacity_oversubscription(const struct capacity *capacity)
{
    double worst = 0;

    for (uint32_t i = 0; i < capacity->group_count; i++)
        worst = fmax(worst, group_oversubscription(&capacity->groups[i]));
    return worst > 0 ? worst : 1;
}

uint64_t capacity_bisection_bps(const struct capacity *capacity)
{
    return capacity->carried_bps / 2;
}

double capacity_share_of(struct capacity *capacity, uint32_t first_port, uint32_t count)
{
    const uint64_t whole_bps = capacity->carried_bps;

    for (uint32_t i = 0; i < count; i++)
        change_cable(capacity, first_port + i, false);

    const uint64_t lost_bps = whole_bps - capacity->carried_bps;

    for (uint32_t i = 0; i < count; i++)
        change_cable(capacity, first_port + i, true);
    return whole_bps ? (double)lost_bps / (double)whole_bps : 0;
}
