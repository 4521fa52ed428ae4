/* Turns pipes and flows into the channels and claims that the solver works on. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/flow/solver.h"

void solver_reset(struct solver *solver)
{
    solver->pipe_count = solver->group_count = solver->channel_count = 0;
    solver->claim_count = solver->step_count = 0;
    memset(solver->first_of_rank, 0xff, sizeof solver->first_of_rank);
}

uint32_t solver_add_pipe(struct solver *solver, const struct solver_pipe *pipe)
{
    if (!ARRAY_RESERVE(solver->pipes, solver->pipe_capacity, solver->pipe_count + 1)) {
        solver->out_of_memory = true;
        return NO_INDEX;
    }

    struct solver_pipe *added = &solver->pipes[solver->pipe_count];

    *added = *pipe;
    added->held_lane = added->first_channel = added->lanes[0] = added->lanes[1] = NO_INDEX;
    added->next_of_rank = solver->first_of_rank[pipe->rank];
    solver->first_of_rank[pipe->rank] = solver->pipe_count;
    return solver->pipe_count++;
}

void solver_add_group(struct solver *solver, double cap, double guess, uint32_t id)
{
    if (!ARRAY_RESERVE(solver->groups, solver->group_capacity, solver->group_count + 1))
        solver->out_of_memory = true;
    else
        solver->groups[solver->group_count++] = (struct solver_group){
            cap, guess > 0 ? MIN(guess, cap) : cap, id, solver->step_count, solver->step_count, .stride = 1};
}

static uint32_t add_claim(struct solver *solver, uint32_t *list, double weight, uint32_t from_channel)
{
    solver->claims[solver->claim_count] =
        (struct claim){.weight = weight, .next = *list, .from_channel = from_channel};
    *list = solver->claim_count;
    return solver->claim_count++;
}

static uint32_t channel_of(struct solver *solver, uint32_t pipe_index, uint32_t lane)
{
    struct solver_pipe *pipe = &solver->pipes[pipe_index];
    uint32_t *lanes = &pipe->lanes[solver->settings->priority_lanes >> lane & 1];

    for (uint32_t i = pipe->first_channel; i != NO_INDEX; i = solver->channels[i].next)
        if (solver->channels[i].lane == lane)
            return i;
    solver->channels[solver->channel_count] = (struct solver_channel){
        .room = INFINITY,
        .pipe = pipe_index,
        .lane = lane,
        .next = pipe->first_channel,
        .own_claim = add_claim(solver, lanes, solver->settings->lane_weights[lane], NO_INDEX),
        .first_claim = NO_INDEX,
    };
    pipe->first_channel = solver->channel_count;
    return solver->channel_count++;
}

static uint32_t claim_of(struct solver *solver, uint32_t channel, uint32_t from_channel, float turns)
{
    uint32_t *list = &solver->channels[channel].first_claim;

    if (from_channel == NO_INDEX)
        return add_claim(solver, list, turns, NO_INDEX);
    for (uint32_t i = *list; i != NO_INDEX; i = solver->claims[i].next)
        if (solver->claims[i].from_channel == from_channel)
            return i;
    return add_claim(solver, list, solver->pipes[solver->channels[from_channel].pipe].width, from_channel);
}

void solver_add_flow(struct solver *solver, const struct solver_stretch *stretch)
{
    const uint32_t pipe_count = stretch->pipe_count;
    uint32_t from_channel = NO_INDEX;

    if (solver->out_of_memory ||
        !ARRAY_RESERVE(solver->steps, solver->step_capacity, solver->step_count + pipe_count) ||
        !ARRAY_RESERVE(solver->channels, solver->channel_capacity, solver->channel_count + pipe_count) ||
        !ARRAY_RESERVE(solver->claims, solver->claim_capacity, solver->claim_count + 2 * pipe_count)) {
        solver->out_of_memory = true;
        return;
    }
    for (uint32_t i = 0; i < pipe_count; i++) {
        const uint32_t channel = channel_of(solver, stretch->pipes[i], stretch->lane);

        solver->steps[solver->step_count++] =
            (struct step){channel, claim_of(solver, channel, from_channel, stretch->turns), stretch->share};
        if (!solver->per_flow)
            from_channel = channel;
    }
    solver->groups[solver->group_count - 1].end_step = solver->step_count;
}

/* Copies a list to the spare claims from `count` on. Each old claim's `next` becomes its new number. */
static uint32_t move_list(struct solver *solver, uint32_t *list, uint32_t count)
{
    uint32_t old = *list;

    if (old != NO_INDEX)
        *list = count;
    for (; old != NO_INDEX; count++) {
        struct claim *moved = &solver->spare_claims[count];

        *moved = solver->claims[old];
        solver->claims[old].next = count;
        old = moved->next;
        moved->next = old == NO_INDEX ? NO_INDEX : count + 1;
    }
    return count;
}

void solver_gather_claims(struct solver *solver)
{
    struct claim *old = solver->claims;
    const uint32_t old_capacity = solver->claim_capacity;
    uint32_t count = 0;

    /* The answer is the same without it. */
    if (!ARRAY_RESERVE(solver->spare_claims, solver->spare_capacity, solver->claim_count))
        return;
    for (struct solver_pipe *pipe = solver->pipes; pipe < solver->pipes + solver->pipe_count; pipe++) {
        count = move_list(solver, &pipe->lanes[0], count);
        count = move_list(solver, &pipe->lanes[1], count);
        for (uint32_t i = pipe->first_channel; i != NO_INDEX; i = solver->channels[i].next) {
            count = move_list(solver, &solver->channels[i].first_claim, count);
            solver->channels[i].own_claim = old[solver->channels[i].own_claim].next;
        }
    }
    assert(count == solver->claim_count);
    for (uint32_t i = 0; i < solver->step_count; i++)
        solver->steps[i].claim = old[solver->steps[i].claim].next;
    solver->claims = solver->spare_claims;
    solver->claim_capacity = solver->spare_capacity;
    solver->spare_claims = old;
    solver->spare_capacity = old_capacity;
}

void solver_free(struct solver *solver)
{
    free(solver->pipes);
    free(solver->groups);
    free(solver->channels);
    free(solver->claims);
    free(solver->spare_claims);
    free(solver->steps);
}
