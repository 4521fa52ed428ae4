/*
 * Max-min rates by progressive filling, for a few groups that each stand for very many flows on one lane. All
 * rates rise together; when a pipe is full or a group at its cap, those groups stop. It visits each hop
 * twice, where the solver takes many passes, and it leaves back-pressure out.
 *
 * To use it: filling_reset(), add pipes, add each group and then its hops, filling_run(), read the groups.
 */
#ifndef FABRIC_MODEL_FLOW_FILLING_H
#define FABRIC_MODEL_FLOW_FILLING_H

#include <stdbool.h>
#include <stdint.h>

struct filling_pipe {
    double spare;  /* the capacity that groups which have stopped leave */
    double weight; /* of the hops of those that have not */
    uint32_t id;   /* the caller's */
    uint32_t first_hop;
};

struct filling_hop {
    uint32_t pipe, group;
    uint32_t next; /* on the pipe */
    float share;
};

struct filling_group {
    double cap, rate;
    uint32_t first_hop, end_hop;
    uint32_t bottleneck; /* the id of the pipe that stopped it, or NO_INDEX */
};

/* Zero is empty. Running out of memory is sticky. */
struct filling {
    struct filling_pipe *pipes;
    struct filling_hop *hops;
    struct filling_group *groups;
    uint32_t pipe_count, hop_count, group_count;
    uint32_t pipe_capacity, hop_capacity, group_capacity;
    bool out_of_memory;
};

void filling_reset(struct filling *filling);
/* Returns its number. */
uint32_t filling_add_pipe(struct filling *filling, double capacity, uint32_t id);
void filling_add_group(struct filling *filling, double cap);
/* To the newest group. */
void filling_add_hop(struct filling *filling, uint32_t pipe, float share);
void filling_run(struct filling *filling);
void filling_free(struct filling *filling);

#endif
