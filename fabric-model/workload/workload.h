/*
 * A workload: a graph of compute, transfers and collectives over groups of ranks. A task starts when all
 * those before it have ended, so any number may be in flight, also on the same GPUs. The whole graph may be
 * repeated, as the steps of a training run are.
 *
 * To build one, start from zero, add groups, then tasks, each after those that it waits for. Running out of
 * memory is sticky: check `failed` once, at the end.
 */
#ifndef FABRIC_MODEL_WORKLOAD_WORKLOAD_H
#define FABRIC_MODEL_WORKLOAD_WORKLOAD_H

#include "fabric-model/collectives/collective.h"
#include "fabric-model/collectives/communicator.h"

enum task_kind {
    TASK_COMPUTE,  /* it ends when the slowest of its group does */
    TASK_TRANSFER, /* each rank sends to the same rank of another group */
    TASK_COLLECTIVE,
};

struct task {
    enum task_kind kind;
    uint32_t group;
    uint32_t runs; /* one after another; 0 is 1 */
    union {
        uint64_t compute_ps; /* on a healthy node */
        struct {
            uint32_t to_group;
            uint64_t size_bytes;
        } transfer;
        struct collective_call call;
    };

    /* The workload's own. */
    uint32_t first_follower; /* in `dependencies` */
    uint32_t predecessors;
};

struct dependency {
    uint32_t follower, next;
};

struct workload {
    struct communicator *groups;
    struct task *tasks;
    struct dependency *dependencies;
    uint32_t group_count, task_count, dependency_count;
    uint32_t group_capacity, task_capacity, dependency_capacity;
    bool failed;
};

/* These two return the new index. */
uint32_t workload_add_group(struct workload *workload, const struct fabric *fabric, const struct gpu *gpus,
                            uint32_t count);
/* `after` may be NO_INDEX. */
uint32_t workload_add_task(struct workload *workload, struct task task, uint32_t after);
/* Makes a task wait for one more, which was added before it. */
void workload_order(struct workload *workload, uint32_t first, uint32_t second);
void workload_free(struct workload *workload);

#endif
