#include "fabric-model/flow/filling.h"

#include <assert.h>
#include <stdlib.h>

#include "fabric-model/base/array.h"

/* A smaller weight is what rounding has left of none. */
#define LEAST_WEIGHT 1e-9

void filling_reset(struct filling *filling)
{
    filling->pipe_count = filling->hop_count = filling->group_count = 0;
}

uint32_t filling_add_pipe(struct filling *filling, double capacity, uint32_t id)
{
    filling->out_of_memory |= !ARRAY_RESERVE(filling->pipes, filling->pipe_capacity, filling->pipe_count + 1);
    if (filling->out_of_memory)
        return NO_INDEX;
    filling->pipes[filling->pipe_count] =
        (struct filling_pipe){.spare = capacity, .id = id, .first_hop = NO_INDEX};
    return filling->pipe_count++;
}

void filling_add_group(struct filling *filling, double cap)
{
    filling->out_of_memory |=
        !ARRAY_RESERVE(filling->groups, filling->group_capacity, filling->group_count + 1);
    if (!filling->out_of_memory)
        filling->groups[filling->group_count++] = (struct filling_group){
            .cap = cap, .first_hop = filling->hop_count, .end_hop = filling->hop_count};
}

void filling_add_hop(struct filling *filling, uint32_t pipe, float share)
{
    filling->out_of_memory |= !ARRAY_RESERVE(filling->hops, filling->hop_capacity, filling->hop_count + 1);
    if (filling->out_of_memory)
        return;
    filling->hops[filling->hop_count] =
        (struct filling_hop){pipe, filling->group_count - 1, filling->pipes[pipe].first_hop, share};
    filling->pipes[pipe].first_hop = filling->hop_count++;
    filling->pipes[pipe].weight += share;
    filling->groups[filling->group_count - 1].end_hop = filling->hop_count;
}

static void stop_group(struct filling *filling, struct filling_group *group, double rate, uint32_t bottleneck)
{
    assert(rate > 0);
    if (group->rate > 0)
        return;
    group->rate = rate;
    group->bottleneck = bottleneck;
    for (uint32_t i = group->first_hop; i < group->end_hop; i++) {
        struct filling_pipe *pipe = &filling->pipes[filling->hops[i].pipe];

        pipe->spare -= rate * filling->hops[i].share;
        pipe->weight -= filling->hops[i].share;
    }
}

/* Of those that have not stopped; NULL when all have. */
static struct filling_group *lowest_cap(const struct filling *filling)
{
    struct filling_group *lowest = NULL;

    for (uint32_t i = 0; i < filling->group_count; i++)
        if (filling->groups[i].rate == 0 && (!lowest || filling->groups[i].cap < lowest->cap))
            lowest = &filling->groups[i];
    return lowest;
}

void filling_run(struct filling *filling)
{
    for (struct filling_group *capped; (capped = lowest_cap(filling));) {
        struct filling_pipe *full = NULL;
        double level = capped->cap;

        for (uint32_t i = 0; i < filling->pipe_count; i++) {
            struct filling_pipe *pipe = &filling->pipes[i];

            if (pipe->weight > LEAST_WEIGHT && pipe->spare > 0 && pipe->spare < level * pipe->weight) {
                level = pipe->spare / pipe->weight;
                full = pipe;
            }
        }
        if (!full) {
            stop_group(filling, capped, level, NO_INDEX);
            continue;
        }
        for (uint32_t i = full->first_hop; i != NO_INDEX; i = filling->hops[i].next)
            stop_group(filling, &filling->groups[filling->hops[i].group], level, full->id);
        full->weight = 0;
    }
}

void filling_free(struct filling *filling)
{
    free(filling->pipes);
    free(filling->hops);
    free(filling->groups);
}
