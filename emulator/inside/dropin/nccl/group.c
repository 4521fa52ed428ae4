/* Nothing starts before the outermost group ends, and nothing of a group with a failed call starts at all. */
#include "emulator/inside/dropin/nccl/group.h"

#include <string.h>

#include "emulator/inside/dropin/nccl/batch.h"

static _Thread_local struct group {
    uint32_t depth;
    ncclResult_t failure;
    bool has_lists;
    STAILQ_HEAD(, batch) batches;
    struct setups setups;
} group;

static void make_lists(void)
{
    if (group.has_lists)
        return;
    STAILQ_INIT(&group.batches);
    STAILQ_INIT(&group.setups);
    group.has_lists = true;
}

ncclResult_t group_add_call(ncclComm_t comm, cudaStream_t stream, const struct collective_work *collective,
                            const struct message *message)
{
    make_lists();

    struct batch *batch = STAILQ_FIRST(&group.batches);

    while (batch && batch->comm != comm)
        batch = STAILQ_NEXT(batch, link);
    if (!batch) {
        batch = batch_create(comm);
        if (!batch)
            return OUT_OF_MEMORY();
        STAILQ_INSERT_TAIL(&group.batches, batch, link);
    }
    return batch_add(batch, stream, collective, message);
}

void group_add_setup(struct setup *setup)
{
    make_lists();
    STAILQ_INSERT_TAIL(&group.setups, setup, link);
}

/* NCCL connects the ranks in their first collective, which returns only once the others have called it. So
 * a thread that makes it for two ranks in turn never gets to the second. */
static ncclResult_t check_first_collectives(void)
{
    static _Thread_local struct nccl_join earlier;
    struct nccl_join latest = earlier;

    for (const struct batch *batch = STAILQ_FIRST(&group.batches); batch; batch = STAILQ_NEXT(batch, link)) {
        ncclComm_t comm = batch->comm;

        if (batch->collective_count == 0 || comm->is_connected || !comm->is_blocking ||
            comm->join.is_key_reused)
            continue;
        if (earlier.ranks > 0 && earlier.rank != comm->join.rank &&
            memcmp(earlier.key, comm->join.key, sizeof earlier.key) == 0)
            return debug_fail(
                ncclInvalidUsage,
                "one thread calls a collective for rank %u and then for rank %u, which hangs in NCCL; "
                "put both between one ncclGroupStart and ncclGroupEnd",
                earlier.rank, comm->join.rank);
        comm->is_connected = true;
        latest = comm->join;
    }
    earlier = latest;
    return ncclSuccess;
}

static ncclResult_t launch(void)
{
    ncclResult_t result = group.failure ? group.failure : check_first_collectives();

    for (struct batch *batch = STAILQ_FIRST(&group.batches), *next; batch; batch = next) {
        next = STAILQ_NEXT(batch, link);
        if (result)
            batch_release(batch);
        else
            result = batch_launch(batch);
    }
    result = setups_run(&group.setups, result);
    group = (struct group){0};
    return result;
}

ncclResult_t group_settle(ncclResult_t result)
{
    if (!group.failure)
        group.failure = result;
    return group.depth > 0 ? result : launch();
}

ncclResult_t ncclGroupStart(void)
{
    group.depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    if (group.depth == 0)
        return debug_fail(ncclInvalidUsage, "ncclGroupEnd: no group has been started");
    group.depth--;
    return group_settle(ncclSuccess);
}

/* It ends the group, so that the program can go on without the estimate. */
ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t *info)
{
    (void)info;
    group.depth -= group.depth > 0;
    return group_settle(debug_unsupported(__func__));
}
