#include "fabric-model/flow/spreads.h"

#include <stdlib.h>

#include "fabric-model/flow/state.h"
#include "fabric-model/routing/path.h"

enum {
    MOST_KEPT_PORTS = 1 << 23,
    /* Only a mesh has more. Past this a switch sends all its packets one way. */
    MOST_STRANDS = 1 << 14,
};

/* A switch's live ports that are of one pipe. */
struct branch {
    uint32_t port, count;
};

/* A switch on the path that is being followed. */
struct fork {
    struct branch branches[MAX_DEVICE_PORTS];
    uint32_t branch_count, taken;
    double share_of_port;
};

/* With no live port there is one branch, on a dead one. */
static void find_branches(const struct flow_engine *engine, uint32_t device, uint32_t to_nic, double share,
                          bool may_spread, struct fork *fork)
{
    uint32_t ports[MAX_DEVICE_PORTS];
    const uint32_t count = routes_choices(engine->base.routes, device, to_nic, ports);
    uint32_t live = 0;

    fork->branch_count = fork->taken = 0;
    for (uint32_t i = 0; i < count && (may_spread || live == 0); i++) {
        uint32_t branch = 0;

        if (!engine->base.fabric->ports[ports[i]].active)
            continue;
        while (branch < fork->branch_count &&
               engine->ports[fork->branches[branch].port].pipe != engine->ports[ports[i]].pipe)
            branch++;
        if (branch == fork->branch_count)
            fork->branches[fork->branch_count++] = (struct branch){ports[i], 0};
        fork->branches[branch].count++;
        live++;
    }
    if (live == 0 && count > 0)
        fork->branches[fork->branch_count++] = (struct branch){ports[0], 1};
    fork->share_of_port = share / MAX(live, 1);
}

static bool add_strand(struct spreads *spreads, const struct path *path, double share, bool arrives)
{
    if (!ARRAY_RESERVE(spreads->strands, spreads->strand_capacity, spreads->strand_count + 1))
        return false;
    spreads->strands[spreads->strand_count++] = (struct strand){
        .share = share, .first_port = spreads->ports.count, .length = path->length, .arrives = arrives};
    for (uint32_t i = 0; i < path->length; i++)
        if (!index_list_add(&spreads->ports, path->ports[i]))
            return false;
    return true;
}

/* Depth first, with a fork for each port of the path. */
static bool add_spread(struct flow_engine *engine, uint32_t device, uint32_t to_switch, uint32_t to_nic)
{
    const struct fabric *fabric = engine->base.fabric;
    struct spreads *spreads = &engine->spreads;
    const uint32_t first = spreads->strand_count;
    struct fork forks[MAX_PATH_PORTS];
    struct path path = {0};
    double share = 1;

    for (;;) {
        const bool is_alive = path.length == 0 || fabric->ports[path.ports[path.length - 1]].active;
        struct fork *fork = &forks[path.length];

        fork->branch_count = fork->taken = 0;
        if (is_alive && device != to_switch && path.length < MAX_PATH_PORTS - 2)
            find_branches(engine, device, to_nic, share, spreads->strand_count - first < MOST_STRANDS, fork);
        if (fork->branch_count == 0 && !add_strand(spreads, &path, share, is_alive && device == to_switch))
            return false;
        while (fork->taken == fork->branch_count && path.length > 0)
            fork = &forks[--path.length];
        if (fork->taken == fork->branch_count)
            break;

        const struct branch branch = fork->branches[fork->taken++];

        path.ports[path.length++] = branch.port;
        device = fabric_peer_switch(fabric, branch.port);
        share = fork->share_of_port * branch.count;
    }
    spreads->strands[spreads->strand_count - 1].is_last = true;
    return true;
}

const struct strand *spreads_find(struct flow_engine *engine, uint32_t from_switch, uint32_t to_nic)
{
    const struct fabric *fabric = engine->base.fabric;
    struct spreads *spreads = &engine->spreads;
    const uint32_t to_switch = fabric_peer_switch(fabric, fabric->nics[to_nic].port);

    if (spreads->ports.count > MOST_KEPT_PORTS)
        spreads_free(spreads);

    const uint32_t first =
        index_map_add(&spreads->by_leaves, (uint64_t)from_switch << 32 | to_switch, spreads->strand_count);

    if (first != spreads->strand_count)
        return first == NO_INDEX ? NULL : &spreads->strands[first];

    const bool ok = add_spread(engine, from_switch, to_switch, to_nic);

    if (!ok)
        spreads_free(spreads);
    return ok ? &spreads->strands[first] : NULL;
}

void spreads_free(struct spreads *spreads)
{
    index_map_free(&spreads->by_leaves);
    index_list_free(&spreads->ports);
    free(spreads->strands);
    *spreads = (struct spreads){0};
}
