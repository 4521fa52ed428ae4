/* Counts each switch's cables, then compares it with its peers. */
#include "fabric-model/diagnosis/uplinks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/analysis/capacity.h"

/* A full leaf with one host too many or one uplink too few stays below this ratio. */
#define LEAST_OVERSUBSCRIPTION 1.1

struct member {
    uint64_t group; /* tier and POD */
    uint32_t device;
};

/* `bundles` is all zero, by device, before and after. */
static void count_cables(const struct fabric *fabric, uint32_t index, uint8_t *bundles,
                         struct uplinks *uplinks)
{
    const struct device *device = &fabric->devices[index];
    const uint32_t end = device->first_port + device->port_count;

    for (uint32_t port = device->first_port; port < end; port++) {
        const uint32_t far = fabric_peer_switch(fabric, port);

        if (far == NO_INDEX || fabric->devices[far].tier <= device->tier)
            continue;
        uplinks->cables++;
        uplinks->parents += bundles[far]++ == 0;
        if (bundles[far] > uplinks->thickest) {
            uplinks->thickest = bundles[far];
            uplinks->thickest_port = port;
        }
    }
    uplinks->thinnest = uplinks->thickest;
    for (uint32_t port = device->first_port; port < end; port++) {
        const uint32_t far = fabric_peer_switch(fabric, port);

        if (far == NO_INDEX || !bundles[far])
            continue;
        uplinks->thinnest = MIN(bundles[far], uplinks->thinnest);
        bundles[far] = 0;
    }
}

static int by_group(const void *one, const void *other)
{
    const uint64_t first = ((const struct member *)one)->group;
    const uint64_t second = ((const struct member *)other)->group;

    return (first > second) - (first < second);
}

/* A tie goes to the highest value. */
static uint32_t commonest(const uint32_t counts[MAX_DEVICE_PORTS + 1])
{
    uint32_t best = 0;

    for (uint32_t value = 1; value <= MAX_DEVICE_PORTS; value++)
        best = counts[value] >= counts[best] ? value : best;
    return best;
}

static void compare_group(struct uplinks *uplinks, const struct member *members, uint32_t count)
{
    uint32_t cables[MAX_DEVICE_PORTS + 1] = {0};
    uint32_t parents[MAX_DEVICE_PORTS + 1] = {0};

    for (uint32_t i = 0; i < count; i++) {
        cables[uplinks[members[i].device].cables]++;
        parents[uplinks[members[i].device].parents]++;
    }
    for (uint32_t i = 0; i < count; i++) {
        uplinks[members[i].device].usual_cables = commonest(cables);
        uplinks[members[i].device].usual_parents = commonest(parents);
    }
}

/* Spines with exits for all that their leaves can bring in are not to blame for thin leaves. */
static void rate_groups(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;
    struct capacity capacity;
    struct error error;

    inquiry->out_of_memory |= !capacity_build_as_cabled(&capacity, fabric, &error);
    for (uint32_t i = 0; i < fabric->device_count && !inquiry->out_of_memory; i++) {
        if (fabric->devices[i].kind != DEVICE_SWITCH)
            continue;

        const struct switch_group *group = &capacity.groups[capacity.group_of_device[i]];
        struct uplinks *uplinks = &inquiry->uplinks[i];

        uplinks->demand_bps = group_demand_bps(group);
        uplinks->exit_bps = group->exit_bps;
        if (group->exit_bps && group->exit_bps < group->in_bps &&
            group_oversubscription(group) >= LEAST_OVERSUBSCRIPTION)
            uplinks->oversubscription = group_oversubscription(group);
    }
    capacity_free(&capacity);
}

void survey_uplinks(struct inquiry *inquiry)
{
    const struct fabric *fabric = inquiry->fabric;
    uint8_t *bundles = inquiry_array(inquiry, fabric->device_count, sizeof *bundles);
    struct member *members = inquiry_array(inquiry, fabric->device_count, sizeof *members);
    uint32_t count = 0;

    inquiry->uplinks = inquiry_array(inquiry, fabric->device_count, sizeof *inquiry->uplinks);
    if (bundles && members && inquiry->uplinks) {
        for (uint32_t i = 0; i < fabric->device_count; i++) {
            if (fabric->devices[i].kind == DEVICE_SWITCH)
                count_cables(fabric, i, bundles, &inquiry->uplinks[i]);
            if (inquiry->uplinks[i].cables)
                members[count++] =
                    (struct member){(uint64_t)fabric->devices[i].tier << 32 | fabric->devices[i].pod, i};
        }
        rate_groups(inquiry);
        qsort(members, count, sizeof *members, by_group);
        for (uint32_t first = 0, end = 0; first < count; first = end) {
            while (end < count && members[end].group == members[first].group)
                end++;
            compare_group(inquiry->uplinks, members + first, end - first);
        }
    }
    free(bundles);
    free(members);
}
