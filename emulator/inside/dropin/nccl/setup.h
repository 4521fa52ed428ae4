/*
 * Makes one rank of a new communicator. Each setup has a thread, because it waits for the other ranks, which
 * the same group may be making, and because a program may ask not to wait.
 */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_SETUP_H
#define EMULATOR_INSIDE_DROPIN_NCCL_SETUP_H

#include "emulator/inside/dropin/nccl/communicator.h"

struct setup {
    ncclComm_t comm;    /* NULL for a rank that a split leaves out */
    ncclComm_t *handle; /* the program's */
    ncclComm_t parent;  /* of a split or a shrink */
    bool is_split;      /* the ranks and the key are yet to be agreed */
    int32_t color, order;
    struct turn turn, parents_turn;
    bool is_blocking, has_thread;
    pthread_t thread;
    ncclResult_t result;
    STAILQ_ENTRY(setup) link;
};

STAILQ_HEAD(setups, setup);

/* A copy that holds on to the communicators, which are not ready until it has ended. NULL when memory runs
 * out. */
struct setup *setup_create(const struct setup *model);
/* Runs and frees them, and waits for those that block. After a `failure` of their group, it only fails them.
 */
ncclResult_t setups_run(struct setups *setups, ncclResult_t failure);
/* Makes a key into that of another communicator, the same on every rank. */
void setup_derive_key(uint8_t key[NCCL_KEY_BYTES], uint64_t difference);

#endif
