#include "fabric-model/flow/joined.h"

#include <math.h>

#include "fabric-model/engine/congestion.h"
#include "fabric-model/engine/slow_restart.h"
#include "fabric-model/flow/accounts.h"
#include "fabric-model/flow/sharing.h"

enum {
    MOST_FILLED_GROUPS = 512,
    FEWEST_FILLED_HOPS = 1 << 12,
    LONGER_BATCHES = 3, /* for groups that end: the next that starts brings a solve anyway */
};

/* Less than any flow's part of a pipe's demand. */
#define DEMAND_ROUNDING 1e-10

/* Only a pipe that is asked for more than it has can hold a flow back. */
static void load_filled_flow(struct flow_engine *engine, const struct fluid_flow *flow, double cap)
{
    struct filling *filling = &engine->filling;

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        const struct hop *hop = &engine->hops[i];
        struct pipe *pipe = &engine->pipes[hop->pipe];

        if (pipe->number >= filling->pipe_count || filling->pipes[pipe->number].id != hop->pipe) {
            if (!sharing_is_constraint(pipe))
                continue;
            pipe->number = filling_add_pipe(filling, MIN(pipe->capacity, pipe->lane_capacity), hop->pipe);
            pipe->load = 0;
        }
        pipe->load += cap * hop->share;
        filling_add_hop(filling, pipe->number, hop->share);
    }
}

bool joined_load(struct flow_engine *engine)
{
    const uint8_t sl = engine->flows[engine->reached.items[0]].spec.sl;
    uint32_t searched = 0;

    filling_reset(&engine->filling);
    for (uint32_t i = 0; i < engine->reached.count; i++) {
        const uint32_t leader = engine->reached.items[i];
        const struct fluid_flow *first = &engine->flows[leader];

        if (!first->spec.joined || first->spec.sl != sl || engine->reached.count > MOST_FILLED_GROUPS)
            return false;
        filling_add_group(&engine->filling, first->cap);
        for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member)
            load_filled_flow(engine, &engine->flows[flow], first->cap);
        /* A pipe whose demand the groups so far account for has no other flows, and needs no search. */
        for (; i + 1 == engine->reached.count && searched < engine->filling.pipe_count; searched++) {
            struct pipe *pipe = &engine->pipes[engine->filling.pipes[searched].id];

            if (pipe->load < pipe->demand * (1 - DEMAND_ROUNDING))
                sharing_search_pipe(engine, pipe);
        }
    }
    engine->base.timeline->out_of_memory |= engine->filling.out_of_memory;
    return !engine->filling.out_of_memory && engine->filling.hop_count >= FEWEST_FILLED_HOPS;
}

/* The pipes that lead into a full one wait for as long as they do not send. No queue is counted there. */
static void hold_before(struct flow_engine *engine, uint32_t full)
{
    for (uint32_t at = engine->pipes[full].first_hop; at != NO_INDEX; at = engine->hops[at].next) {
        for (uint32_t i = engine->flows[engine->hops[at].flow].first_hop; i != at;
             i = engine->hops[i].onward) {
            struct pipe *pipe = &engine->pipes[engine->hops[i].pipe];
            double load = 0;

            if (engine->hops[i].onward != at || engine->hops[at].starts_strand || pipe->held)
                continue;
            for (uint32_t hop = pipe->first_hop; hop != NO_INDEX; hop = engine->hops[hop].next)
                load += engine->flows[engine->flows[engine->hops[hop].flow].leader].rate *
                        engine->hops[hop].share;
            pipe->held = true;
            pipe->queue = (struct standing_queue){.lane = UINT8_MAX, .rate = 1};
            accounts_set_waiting(engine, pipe, fmax(0, 1 - load / pipe->capacity - FLOW_ROUNDING));
        }
    }
}

void joined_apply(struct flow_engine *engine)
{
    const struct fabric *fabric = engine->base.fabric;
    const struct filling *filling = &engine->filling;
    const double efficiency =
        fabric->settings.congestion_control ? CONGESTION_EFFICIENCY : SLOW_RESTART_EFFICIENCY;
    double speed = 0;

    filling_run(&engine->filling);
    for (uint32_t i = 0; i < filling->pipe_count; i++)
        sharing_release_pipe(engine, &engine->pipes[filling->pipes[i].id]);
    for (uint32_t i = 0; i < filling->group_count; i++) {
        const uint32_t pipe = filling->groups[i].bottleneck;
        const uint32_t leader = engine->reached.items[i];
        const bool slowed =
            engine->solver.per_flow && pipe != NO_INDEX && fabric->ports[pipe].nic == NO_INDEX;

        if (engine->solver.per_flow) {
            accounts_count_flows(engine, leader);
            engine->flows[leader].bottleneck = slowed ? pipe : NO_INDEX;
        }
        sharing_set_rate(engine, leader, filling->groups[i].rate * (slowed ? efficiency : 1));
        speed += engine->flows[leader].rate / engine->flows[leader].wire_bytes;
    }
    for (uint32_t i = 0; !engine->solver.per_flow && i < filling->group_count; i++)
        if (filling->groups[i].bottleneck != NO_INDEX)
            hold_before(engine, filling->groups[i].bottleneck);
    engine->batching.typical_life_ps = filling->group_count / speed;
    engine->batching.coarse_life_ps = LONGER_BATCHES * engine->batching.typical_life_ps;
}
