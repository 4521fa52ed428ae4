/* How a communicator answers its ranks, and how it fails. */
#include "emulator/nccl/comm.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct rank_name comm_name(const struct comm *comm, uint32_t rank)
{
    const struct member *member = &comm->members[rank];
    struct rank_name name;

    if (member->client || member->gone)
        (void)snprintf(name.text, sizeof name.text, "rank %u (%.56s, GPU %u)", rank,
                       comm->hub->simulation->fabric->nodes[member->gpu.node].name, member->gpu.index);
    else
        (void)snprintf(name.text, sizeof name.text, "rank %u", rank);
    return name;
}

void comm_answer(struct comm *comm, uint32_t rank, int memory)
{
    struct member *member = &comm->members[rank];
    struct call *call = comm_head(comm, rank);

    STAILQ_REMOVE_HEAD(&member->calls, link);
    assert(member->client->pending > 0);
    member->client->pending--;
    comm->hub->listener->reply(member->client, &call->reply, memory);
    comm->hub->parts -= call->request.part_count;
    free(call->parts);
    free(call->lanes);
    free(call);
}

void comm_set_wanted(struct comm *comm, uint32_t rank, bool is_wanted)
{
    struct member *member = &comm->members[rank];

    if (member->client && member->is_wanted != is_wanted)
        comm->hub->listener->wanted(member->client, is_wanted);
    member->is_wanted = is_wanted;
}

bool comm_fail(struct comm *comm, enum nccl_status status, const char *format, ...)
{
    if (comm->status == NCCL_STATUS_OK) {
        va_list arguments;

        va_start(arguments, format);
        (void)vsnprintf(comm->failure, sizeof comm->failure, format, arguments);
        va_end(arguments);
        comm->status = status;
    }
    run_stop_all(comm);
    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        comm_set_wanted(comm, rank, false);
        for (struct call *call; (call = comm_head(comm, rank));) {
            call->reply =
                (struct nccl_reply){.status = comm->members[rank].gone ? NCCL_STATUS_ABORTED : comm->status};
            memcpy(call->reply.text, comm->failure, sizeof comm->failure);
            comm_answer(comm, rank, -1);
        }
    }
    return false;
}
