#include "fabric-model/flow/solver.h"

#include <assert.h>
#include <math.h>
#include <sys/param.h>

/* Rates that change by less than this part in a pass stand still. */
#define CONVERGED_SHARE 2e-4
/* Back-pressure can swing a rate to and fro, so its stride shortens at each turn and lengthens otherwise. */
#define STRIDE_CUT 0.7
#define STRIDE_GROWTH 1.15
/* Rates within this part of each other count as equal. */
#define EQUAL_SHARE 5e-3
/* An input that just fits, and would not grow anyway, has no backlog. It leaves its lane this much room. */
#define NO_BACKLOG_ROOM 1.03
/* What priority leaves to the other lanes, so that no rate is ever zero. */
#define LOW_PRIORITY_SHARE 1e-6
/* The relative error allowed in a sum of rates. */
#define ROUNDING 1e-9

enum {
    CLAIMS_IN_CACHE = 1 << 15,
};

static double total_rate(const struct claim *claims, uint32_t first)
{
    double total = 0;

    for (uint32_t i = first; i != NO_INDEX; i = claims[i].next)
        total += claims[i].rate;
    return total;
}

static double top_claim(const struct claim *claims, uint32_t first)
{
    double top = 0;

    for (uint32_t i = first; i != NO_INDEX; i = claims[i].next)
        if (claims[i].rate > top * claims[i].weight)
            top = claims[i].rate / claims[i].weight;
    return top;
}

/* What is spare goes to the largest claims: they are the ones that may be held back here. */
static double level_with_spare(const struct claim *claims, uint32_t first, double spare)
{
    const double top = top_claim(claims, first);
    double top_weight = 0;

    for (uint32_t i = first; i != NO_INDEX; i = claims[i].next)
        if (claims[i].rate >= (1 - EQUAL_SHARE) * top * claims[i].weight)
            top_weight += claims[i].weight;
    return top + spare / top_weight;
}

/* The rate for each unit of weight that fits the claims, now at `total`, into the budget. */
static double fair_level(const struct claim *claims, uint32_t first, double total, double budget)
{
    if (claims[first].next == NO_INDEX)
        return budget / claims[first].weight;
    if (total <= budget)
        return level_with_spare(claims, first, budget - total);
    for (double level = 0;;) {
        double below = 0;
        double weight_above = 0;

        for (uint32_t i = first; i != NO_INDEX; i = claims[i].next) {
            if (claims[i].rate <= level * claims[i].weight)
                below += claims[i].rate;
            else
                weight_above += claims[i].weight;
        }
        if (weight_above == 0 || (budget - below) / weight_above <= level)
            return level;
        level = (budget - below) / weight_above;
    }
}

static void add_up_claims(struct solver *solver)
{
    for (uint32_t i = 0; i < solver->claim_count; i++) {
        solver->claims[i].rate = 0;
        solver->claims[i].pressing = false;
    }
    for (const struct solver_group *group = solver->groups; group < solver->groups + solver->group_count;
         group++)
        for (uint32_t i = group->first_step; i < group->end_step; i++)
            solver->claims[solver->steps[i].claim].rate += group->rate * solver->steps[i].share;
    for (uint32_t i = 0; i < solver->pipe_count; i++)
        solver->pipes[i].load = 0;
    for (const struct solver_channel *channel = solver->channels;
         channel < solver->channels + solver->channel_count; channel++) {
        const double total = total_rate(solver->claims, channel->first_claim);

        solver->claims[channel->own_claim].rate = total;
        solver->pipes[channel->pipe].load += total;
    }
    solver->work += solver->step_count;
}

/* A flow below its cap presses on from its NIC for as long as it is among the largest on a lane with room. */
static void find_pressure(struct solver *solver)
{
    for (struct solver_channel *channel = solver->channels;
         channel < solver->channels + solver->channel_count; channel++)
        channel->top = top_claim(solver->claims, channel->first_claim);
    for (const struct solver_group *group = solver->groups; group < solver->groups + solver->group_count;
         group++) {
        bool pressing = false;

        if (group->rate >= (1 - EQUAL_SHARE) * group->cap)
            continue;
        for (const struct step *step = &solver->steps[group->first_step];
             step < &solver->steps[group->end_step]; step++) {
            const struct solver_channel *channel = &solver->channels[step->channel];
            struct claim *claim = &solver->claims[step->claim];

            /* Of a group, only the flows that stand at their own NIC's level set its pace. */
            if (claim->from_channel == NO_INDEX)
                pressing = step->channel == group->limit_channel ||
                           group->rate * step->share >= (1 - EQUAL_SHARE) * channel->level * claim->weight;
            claim->pressing |= pressing;
            pressing = pressing && claim->rate >= (1 - EQUAL_SHARE) * channel->top * claim->weight &&
                       solver->claims[channel->own_claim].rate < (1 - EQUAL_SHARE) * channel->share;
        }
    }
}

static void level_channel(struct solver *solver, struct solver_channel *channel, double share)
{
    const double total = solver->claims[channel->own_claim].rate;

    channel->level =
        fair_level(solver->claims, channel->first_claim, total, MIN(share, total * channel->room));
    channel->share = share;
    channel->last_room = channel->room;
    channel->room = INFINITY;
    for (uint32_t i = channel->first_claim; i != NO_INDEX; i = solver->claims[i].next) {
        const struct claim *claim = &solver->claims[i];

        if (claim->from_channel == NO_INDEX && solver->per_flow)
            return;
        if (claim->from_channel == NO_INDEX)
            continue;

        struct solver_channel *from = &solver->channels[claim->from_channel];
        double room = channel->level * claim->weight / claim->rate;

        if (!claim->pressing && room > 1 - CONVERGED_SHARE && room < NO_BACKLOG_ROOM)
            room = NO_BACKLOG_ROOM;

        if (room < from->room) {
            from->room = room;
            from->limit_claim = i;
            from->limit_pipe = channel->pipe;
        }
    }
}

static void level_pipe(struct solver *solver, const struct solver_pipe *pipe)
{
    const double urgent = total_rate(solver->claims, pipe->lanes[1]);
    const double totals[2] = {pipe->load - urgent, urgent};
    const double budgets[2] = {pipe->capacity - MIN(urgent, (1 - LOW_PRIORITY_SHARE) * pipe->capacity),
                               pipe->capacity};
    double levels[2] = {0, 0};

    for (uint32_t i = 0; i < 2; i++)
        if (pipe->lanes[i] != NO_INDEX)
            levels[i] = fair_level(solver->claims, pipe->lanes[i], totals[i], budgets[i]);
    for (uint32_t i = pipe->first_channel; i != NO_INDEX; i = solver->channels[i].next) {
        struct solver_channel *channel = &solver->channels[i];
        const double level = levels[solver->settings->priority_lanes >> channel->lane & 1];

        level_channel(solver, channel,
                      MIN(pipe->lane_capacity, level * solver->claims[channel->own_claim].weight));
    }
}

/* Moves each rate towards what the levels allow. True when none had far to go. */
static bool follow_levels(struct solver *solver)
{
    bool still = true;

    for (struct solver_group *group = solver->groups; group < solver->groups + solver->group_count; group++) {
        double allowed = group->cap;

        group->limit_channel = NO_INDEX;
        for (const struct step *step = &solver->steps[group->first_step];
             step < &solver->steps[group->end_step]; step++) {
            const struct claim *claim = &solver->claims[step->claim];

            if (claim->from_channel == NO_INDEX &&
                solver->channels[step->channel].level * claim->weight < allowed * step->share) {
                allowed = solver->channels[step->channel].level * claim->weight / step->share;
                group->limit_channel = step->channel;
            }
        }

        const double change = allowed - group->rate;
        const bool near = fabs(change) <= CONVERGED_SHARE * allowed;

        group->stride = change * group->last_change < 0 ? group->stride * STRIDE_CUT
                                                        : MIN(1, group->stride * STRIDE_GROWTH);
        group->last_change = change;
        group->rate = near ? allowed : group->rate + group->stride * change;
        still = still && near;
    }
    return still;
}

static void shed_overload(struct solver *solver)
{
    for (struct solver_group *group = solver->groups; group < solver->groups + solver->group_count; group++) {
        double factor = 1;

        for (uint32_t i = group->first_step; i < group->end_step; i++) {
            const struct solver_pipe *pipe = &solver->pipes[solver->channels[solver->steps[i].channel].pipe];

            if (pipe->load * factor > pipe->capacity)
                factor = pipe->capacity / pipe->load;
        }
        group->rate *= factor;
        for (uint32_t i = group->first_step; i < group->end_step; i++) {
            struct solver_pipe *pipe = &solver->pipes[solver->channels[solver->steps[i].channel].pipe];

            pipe->final_load += group->rate * solver->steps[i].share;
            assert(pipe->final_load <= pipe->capacity * (1 + ROUNDING));
        }
    }
}

static void find_held_lanes(struct solver *solver)
{
    for (const struct solver_channel *channel = solver->channels;
         channel < solver->channels + solver->channel_count; channel++) {
        struct solver_pipe *pipe = &solver->pipes[channel->pipe];

        if (channel->last_room > 1 + EQUAL_SHARE || !solver->claims[channel->limit_claim].pressing)
            continue;
        pipe->held_lane = channel->lane;
        pipe->held_by_pipe = channel->limit_pipe;
        pipe->held_rate = solver->claims[channel->limit_claim].rate;
    }
}

void solver_run(struct solver *solver, uint32_t most_passes)
{
    bool still = false;

    if (solver->claim_count > CLAIMS_IN_CACHE)
        solver_gather_claims(solver);
    add_up_claims(solver);
    for (uint32_t pass = 0; pass < most_passes && !still; pass++) {
        for (uint32_t rank = 0; rank < PIPE_RANKS; rank++)
            for (uint32_t i = solver->first_of_rank[rank]; i != NO_INDEX; i = solver->pipes[i].next_of_rank)
                level_pipe(solver, &solver->pipes[i]);
        still = follow_levels(solver);
        add_up_claims(solver);
        if (!solver->per_flow)
            find_pressure(solver);
    }
    find_held_lanes(solver);
    shed_overload(solver);
}
