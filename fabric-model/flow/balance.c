#include "fabric-model/flow/balance.h"

#include <math.h>

#include "fabric-model/flow/accounts.h"

enum {
    SWEEPS = 6,
};

/* Usages within this of each other are even, and within this of 1 full. */
#define EVEN_SHARE 0.99
/* A strand with less has no say in whether its flow is balanced. */
#define IDLE_SHARE 1e-8
/* What a strand keeps, so that it can be taken up again. */
#define LEAST_SHARE 1e-9

/* A strand's pipes between switches: the NICs' own links are the same for all. */
static bool is_inner(const struct flow_engine *engine, const struct hop *hop)
{
    return !hop->starts_strand && hop->onward != NO_INDEX && !engine->hops[hop->onward].starts_strand;
}

/* The usage of a strand's fullest pipe, in which the others count a little: their 8-norm. */
static double strand_usage(const struct flow_engine *engine, uint32_t first_hop)
{
    double sum = 0;

    for (const struct hop *hop = &engine->hops[engine->hops[first_hop].onward]; is_inner(engine, hop);
         hop = &engine->hops[hop->onward]) {
        const double square = engine->pipes[hop->pipe].usage * engine->pipes[hop->pipe].usage;

        sum += square * square * square * square;
    }
    return MAX(LEAST_SHARE, sqrt(sqrt(sqrt(sum))));
}

/* Divides each strand's share by its usage, if one is full and they differ. True when it has. */
static bool balance_flow(struct flow_engine *engine, const struct fluid_flow *flow, double rate)
{
    const double cap = engine->flows[flow->leader].cap;
    double shares[MOST_STRANDS_OF_FLOW] = {0};
    double total = 0;
    double fullest = 0;
    double emptiest = INFINITY;
    uint32_t strand = 0;
    float share = 0;

    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        if (!engine->hops[i].starts_strand)
            continue;

        const double usage = strand_usage(engine, i);

        fullest = engine->hops[i].share > IDLE_SHARE ? MAX(fullest, usage) : fullest;
        emptiest = MIN(emptiest, usage);
        total += shares[strand++] = engine->hops[i].share / usage;
    }
    if (fullest < EVEN_SHARE || emptiest > EVEN_SHARE * fullest)
        return false;
    strand = 0;
    for (uint32_t i = flow->first_hop; i != NO_INDEX; i = engine->hops[i].onward) {
        struct hop *hop = &engine->hops[i];
        struct pipe *pipe = &engine->pipes[hop->pipe];

        if (hop->starts_strand)
            share = (float)fmax(LEAST_SHARE, shares[strand++] / total);

        const double change = (double)share - (double)hop->share;

        hop->share = share;
        pipe->demand += change * cap;
        pipe->load += change * rate;
    }
    return true;
}

static bool has_strands(const struct flow_engine *engine, uint32_t leader)
{
    for (uint32_t flow = leader; flow != NO_INDEX; flow = engine->flows[flow].next_member)
        if (engine->flows[flow].is_spread)
            return true;
    return false;
}

/* Flows outside the solver are taken to run at their caps. */
static void add_up_loads(struct flow_engine *engine)
{
    const struct solver *solver = &engine->solver;

    for (uint32_t i = 0; i < solver->pipe_count; i++)
        engine->pipes[solver->pipes[i].id].load = engine->pipes[solver->pipes[i].id].demand;
    for (const struct solver_group *group = solver->groups; group < solver->groups + solver->group_count;
         group++)
        for (uint32_t flow = group->id; flow != NO_INDEX; flow = engine->flows[flow].next_member)
            for (uint32_t i = engine->flows[flow].first_hop; i != NO_INDEX; i = engine->hops[i].onward)
                engine->pipes[engine->hops[i].pipe].load -=
                    (group->cap - group->rate) * engine->hops[i].share;
}

/* All flows answer to the same usages, so that those that are alike stay so. */
static void note_usages(struct flow_engine *engine)
{
    for (uint32_t i = 0; i < engine->solver.pipe_count; i++) {
        struct pipe *pipe = &engine->pipes[engine->solver.pipes[i].id];

        pipe->usage = pipe->load / MIN(pipe->capacity, pipe->lane_capacity);
    }
}

bool balance_shares(struct flow_engine *engine)
{
    struct solver *solver = &engine->solver;
    const struct solver_group *end = solver->groups + solver->group_count;
    bool any = false;
    bool moved = false;

    for (const struct solver_group *group = solver->groups; engine->spreads_packets && group < end; group++) {
        if (has_strands(engine, group->id)) {
            accounts_count_flows(engine, group->id);
            any = true;
        }
    }
    if (any)
        add_up_loads(engine);
    for (uint32_t sweep = 0; any && sweep < SWEEPS; sweep++) {
        any = false;
        note_usages(engine);
        for (const struct solver_group *group = solver->groups; group < end; group++)
            for (uint32_t flow = group->id; flow != NO_INDEX; flow = engine->flows[flow].next_member)
                any |=
                    engine->flows[flow].is_spread && balance_flow(engine, &engine->flows[flow], group->rate);
        solver->work += solver->step_count;
        moved |= any;
    }
    return moved;
}
