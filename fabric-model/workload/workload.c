#include "fabric-model/workload/workload.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

uint32_t workload_add_group(struct workload *workload, const struct fabric *fabric, const struct gpu *gpus,
                            uint32_t count)
{
    workload->failed =
        workload->failed ||
        !ARRAY_RESERVE(workload->groups, workload->group_capacity, workload->group_count + 1) ||
        !communicator_init(&workload->groups[workload->group_count++], fabric, gpus, count);
    return workload->failed ? NO_INDEX : workload->group_count - 1;
}

uint32_t workload_add_task(struct workload *workload, struct task task, uint32_t after)
{
    workload->failed |= !ARRAY_RESERVE(workload->tasks, workload->task_capacity, workload->task_count + 1);
    if (workload->failed)
        return NO_INDEX;
    assert(task.group < workload->group_count);
    assert(task.kind != TASK_TRANSFER ||
           workload->groups[task.transfer.to_group].ranks == workload->groups[task.group].ranks);
    task.runs = MAX(task.runs, 1);
    task.first_follower = NO_INDEX;
    task.predecessors = 0;
    workload->tasks[workload->task_count++] = task;
    if (after != NO_INDEX)
        workload_order(workload, after, workload->task_count - 1);
    return workload->task_count - 1;
}

void workload_order(struct workload *workload, uint32_t first, uint32_t second)
{
    workload->failed |=
        !ARRAY_RESERVE(workload->dependencies, workload->dependency_capacity, workload->dependency_count + 1);
    if (workload->failed)
        return;
    assert(first < second && second < workload->task_count);
    workload->dependencies[workload->dependency_count] =
        (struct dependency){second, workload->tasks[first].first_follower};
    workload->tasks[first].first_follower = workload->dependency_count++;
    workload->tasks[second].predecessors++;
}

void workload_free(struct workload *workload)
{
    for (uint32_t i = 0; i < workload->group_count; i++)
        communicator_free(&workload->groups[i]);
    free(workload->groups);
    free(workload->tasks);
    free(workload->dependencies);
}
