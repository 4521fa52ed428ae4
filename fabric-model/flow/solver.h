/*
 * Finds the steady rates of flows that share a lossless fabric.
 *
 * An output serves its inputs in turn, so all that it holds back get the same rate, its "level". An input
 * that is held back fills its buffer, and the lane that feeds it must slow down as a whole: that lowers the
 * level there, for victims too, and so on back to the NICs, whose levels are the flows' rates. Lanes share a
 * link by weight and priority in the same way. With congestion control the senders slow down before any
 * buffer fills, so each flow is held only by the levels on its own path, which is max-min fairness.
 *
 * The solver goes from the receivers back to the senders, setting each level from the present rates, then
 * sets the rates from the levels, and repeats until they stand still. A pass is linear in the flows' hops.
 *
 * To use it: solver_reset(), add pipes, add each group and then its flows, solver_run(), read the arrays.
 */
#ifndef FABRIC_MODEL_FLOW_SOLVER_H
#define FABRIC_MODEL_FLOW_SOLVER_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/array.h"
#include "fabric-model/topology/settings.h"

enum {
    PIPE_RANKS = 24,
    SOLVER_AMPLE_PASSES = 60,
};

/* One direction of a link, or of several that act as one. Rates are in any one unit. */
struct solver_pipe {
    double capacity;
    double lane_capacity; /* the most that one lane's credits let through */
    double width;         /* the turns it gets at the next switch: its number of links */
    uint32_t rank;        /* lower is nearer the receivers; a wrong order costs only passes */
    uint32_t id;          /* the caller's */

    double load;           /* of the last pass, before any overload is shed */
    double final_load;     /* of the rates that solver_run() gives */
    uint32_t held_lane;    /* NO_INDEX, or a lane that has more to send and no room at the far end */
    uint32_t held_by_pipe; /* the next pipe, for which that lane's buffer is full of packets */
    double held_rate;      /* at which they leave */

    uint32_t first_channel;
    uint32_t lanes[2]; /* lists of claims: the ordinary lanes, and those with priority */
    uint32_t next_of_rank;
};

/* Flows that advance together, or just one. */
struct solver_group {
    double cap;
    double rate; /* of each flow; a first guess on the way in */
    uint32_t id;
    uint32_t first_step, end_step;
    double stride, last_change;
    uint32_t limit_channel; /* whose level sets its rate; NO_INDEX when its cap does */
};

/* One of those among whom something is shared: a lane of a pipe, or an input or flow of a lane. */
struct claim {
    double rate;
    double weight;
    uint32_t next;
    uint32_t from_channel; /* NO_INDEX unless it is an input */
    bool pressing;         /* it would grow if it were let */
};

/* One lane of one pipe. */
struct solver_channel {
    double level;
    double room; /* the factor by which its traffic may change, going by the channels that it feeds */
    double last_room;
    double share; /* of its pipe */
    double top;   /* the largest claim, for each unit of weight */
    uint32_t pipe, lane;
    uint32_t next;
    uint32_t own_claim, first_claim;
    uint32_t limit_claim, limit_pipe; /* where `room` came from */
};

/* A flow's path, or one of its paths, or a part of one through which back-pressure reaches. */
struct solver_stretch {
    uint32_t lane;
    float share; /* of the flow, that takes it */
    float turns; /* that it gets at the first pipe: the share, at a NIC */
    const uint32_t *pipes;
    uint32_t pipe_count;
};

struct step {
    uint32_t channel, claim;
    float share; /* of the flow, that takes this step */
};

/* Zero is a valid solver. It keeps its memory from one problem to the next. */
struct solver {
    const struct fabric_settings *settings;
    bool per_flow; /* senders are slowed one by one, and nothing backs up */
    bool out_of_memory;
    uint64_t work; /* steps visited, over all problems */
    struct solver_pipe *pipes;
    struct solver_group *groups;
    struct solver_channel *channels;
    struct claim *claims;
    struct claim *spare_claims;
    struct step *steps;
    uint32_t pipe_count, group_count, channel_count, claim_count, step_count;
    uint32_t pipe_capacity, group_capacity, channel_capacity, claim_capacity, step_capacity;
    uint32_t spare_capacity;
    uint32_t first_of_rank[PIPE_RANKS];
};

void solver_reset(struct solver *solver);
/* Takes the members up to `id`, and returns the pipe's index. These three set out_of_memory when they must.
 */
uint32_t solver_add_pipe(struct solver *solver, const struct solver_pipe *pipe);
void solver_add_group(struct solver *solver, double cap, double guess, uint32_t id);
void solver_add_flow(struct solver *solver, const struct solver_stretch *stretch);
/* Renumbers the claims so that each list lies together in memory. solver_run() does it to a large problem. */
void solver_gather_claims(struct solver *solver);
/* No pipe is left above its capacity, even where the rates never quite stand still. */
void solver_run(struct solver *solver, uint32_t most_passes);
void solver_free(struct solver *solver);

#endif
