/*
 * Matches the ranks' calls. Only the first call of each rank is active, so a rank that waits for a peer waits
 * until that peer's own first call has ended. A cycle of such waits can therefore never end, and is reported.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "emulator/nccl/comm.h"
#include "fabric-model/collectives/tuning.h"

static const struct {
    const char *name;
    enum collective collective;
    bool counts_one_share; /* of a buffer that has one for each rank */
} collectives[NCCL_COLLECTIVES] = {
    [NCCL_ALL_REDUCE] = {"ncclAllReduce", COLLECTIVE_ALL_REDUCE, false},
    [NCCL_ALL_GATHER] = {"ncclAllGather", COLLECTIVE_ALL_GATHER, true},
    [NCCL_REDUCE_SCATTER] = {"ncclReduceScatter", COLLECTIVE_REDUCE_SCATTER, true},
    [NCCL_ALLTOALL] = {"ncclAlltoAll", COLLECTIVE_ALLTOALL, true},
    [NCCL_BROADCAST] = {"ncclBroadcast", COLLECTIVE_BROADCAST, false},
    [NCCL_REDUCE] = {"ncclReduce", COLLECTIVE_REDUCE, false},
    [NCCL_GATHER] = {"ncclGather", COLLECTIVE_GATHER, true},
    [NCCL_SCATTER] = {"ncclScatter", COLLECTIVE_SCATTER, true},
    [NCCL_BARRIER] = {"ncclCommSplit or another step that needs every rank", COLLECTIVE_COUNT, false},
};

struct phrase {
    char text[128];
};

static bool is_collective(const struct call *call)
{
    return call && call->request.kind == NCCL_REQUEST_COLLECTIVE;
}

static struct phrase describe(const struct nccl_call *call)
{
    const bool has_root = collective_has_root(collectives[call->collective].collective);
    struct phrase phrase;
    char root[sizeof ", root 4294967295"];

    (void)snprintf(root, sizeof root, ", root %u", call->root);
    if (call->collective == NCCL_BARRIER)
        (void)snprintf(phrase.text, sizeof phrase.text, "%s", collectives[NCCL_BARRIER].name);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%s(%ju x %s%s%s%s)",
                       collectives[call->collective].name, (uintmax_t)call->count, call->type,
                       call->reduction[0] ? ", " : "", call->reduction, has_root ? root : "");
    return phrase;
}

/* NULL when they agree. */
static const char *difference(const struct nccl_request *first, const struct nccl_request *second)
{
    const struct nccl_call *a = &first->call;
    const struct nccl_call *b = &second->call;

    if (a->collective != b->collective || first->is_untimed != second->is_untimed)
        return "collective";
    if (a->element_bytes != b->element_bytes || strcmp(a->type, b->type) != 0)
        return "data type";
    if (a->count != b->count)
        return "count";
    if (strcmp(a->reduction, b->reduction) != 0)
        return "reduction";
    if (a->root != b->root)
        return "root";
    if (a->algorithms != b->algorithms)
        return "setting of NCCL_ALGO";
    return a->protocols != b->protocols ? "setting of NCCL_PROTO" : NULL;
}

static bool agrees(struct comm *comm, uint32_t rank)
{
    for (uint32_t other = 0; other < comm->ranks; other++) {
        if (!is_collective(comm_head(comm, other)) || !comm_head(comm, other)->is_active || other == rank)
            continue;

        const uint32_t low = MIN(rank, other);
        const uint32_t high = MAX(rank, other);
        const struct nccl_request *first = &comm_head(comm, low)->request;
        const struct nccl_request *second = &comm_head(comm, high)->request;
        const char *what = difference(first, second);

        return !what || comm_fail(comm, NCCL_STATUS_MISMATCH,
                                  "the ranks differ in the %s: %s called %s, but %s called %s", what,
                                  comm_name(comm, low).text, describe(&first->call).text,
                                  comm_name(comm, high).text, describe(&second->call).text);
    }
    return true;
}

/* Every rank has made it. */
static void start_collective(struct comm *comm)
{
    const struct nccl_request *request = &comm_head(comm, 0)->request;
    const struct nccl_call *asked = &request->call;
    const uint64_t bytes_a_count =
        (uint64_t)asked->element_bytes * (collectives[asked->collective].counts_one_share ? comm->ranks : 1);
    const bool is_timed =
        !request->is_untimed && asked->collective != NCCL_BARRIER && asked->count > 0 && bytes_a_count > 0;
    const struct collective_call call = {
        .collective = collectives[asked->collective].collective,
        .size_bytes = asked->count * bytes_a_count,
        .root = asked->root,
        .excluded_protocols = NCCL_EVERY_PROTOCOL ^ (uint32_t)asked->protocols,
        .excluded_algorithms = (NCCL_EVERY_ALGORITHM ^ (uint32_t)asked->algorithms) << ALGORITHM_RING};
    uint32_t marks = 0;

    static_assert(NCCL_LL128 == 1 << PROTOCOL_LL128 && NCCL_SIMPLE == 1 << PROTOCOL_SIMPLE &&
                      NCCL_TREE << ALGORITHM_RING == 1 << ALGORITHM_TREE &&
                      NCCL_NVLS << ALGORITHM_RING == 1 << ALGORITHM_NVLS &&
                      NCCL_SHARP << ALGORITHM_RING == 1 << ALGORITHM_SHARP,
                  "the protocol's bits are in the model's order");
    for (uint32_t rank = 0; rank < comm->ranks; rank++)
        marks |= comm_head(comm, rank)->request.marks;
    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        comm_head(comm, rank)->reply.marks = marks;
        comm_head(comm, rank)->unfinished = is_timed;
    }
    if (!is_timed)
        return;
    if (asked->count > NCCL_MOST_CALL_BYTES / bytes_a_count)
        comm_fail(comm, NCCL_STATUS_INVALID, "%s passes the limit of 1 TiB", describe(asked).text);
    else if (!tuning_can_run(&comm->group, &call))
        comm_fail(comm, NCCL_STATUS_INVALID,
                  "NCCL_ALGO and NCCL_PROTO leave no algorithm and protocol for %s on these GPUs",
                  describe(asked).text);
    else
        run_collective(comm, &call);
}

/* Waits that cannot end. */

/* The next peer, from `*cursor` on, whose call this rank's first needs. NO_INDEX after the last. */
static uint32_t next_need(const struct comm *comm, uint32_t rank, uint32_t *cursor)
{
    const struct call *call = comm_head(comm, rank);

    while (is_collective(call) && *cursor < comm->ranks)
        if (!is_collective(comm_head(comm, (*cursor)++)))
            return *cursor - 1;
    while (call && call->unmatched > 0 && *cursor < call->lane_count) {
        const struct lane *lane = &call->lanes[(*cursor)++];

        if (lane->matched < lane->count)
            return lane->peer;
    }
    return NO_INDEX;
}

/* `cursor` is as next_need() left it. */
static struct phrase describe_need(const struct comm *comm, uint32_t rank, uint32_t cursor)
{
    const struct call *call = comm_head(comm, rank);
    struct phrase phrase;

    if (is_collective(call))
        return describe(&call->request.call);

    const struct lane *lane = &call->lanes[cursor - 1];

    (void)snprintf(phrase.text, sizeof phrase.text, "%s(%ju bytes %s rank %u)",
                   lane->is_send ? "ncclSend" : "ncclRecv",
                   (uintmax_t)call->parts[lane->first + lane->matched].part.bytes,
                   lane->is_send ? "to" : "from", lane->peer);
    return phrase;
}

/* False when nobody waits for the rank. */
static bool fail_for_want_of(struct comm *comm, uint32_t missing, const char *how)
{
    for (uint32_t rank = 0; rank < comm->ranks; rank++)
        for (uint32_t cursor = 0, peer; (peer = next_need(comm, rank, &cursor)) != NO_INDEX;)
            if (peer == missing)
                return !comm_fail(comm, NCCL_STATUS_PEER_GONE, "%s %s, and %s waits for it in %s",
                                  comm_name(comm, missing).text, how, comm_name(comm, rank).text,
                                  describe_need(comm, rank, cursor).text);
    return false;
}

/* `rank` waits for `peer`, which waits for it, perhaps through others. */
static void report_cycle(struct comm *comm, uint32_t rank, uint32_t peer)
{
    const struct phrase need = describe_need(comm, rank, comm->members[rank].next);

    if (rank == peer)
        comm_fail(comm, NCCL_STATUS_MISMATCH, "%s waits in %s, which nothing in the same group matches",
                  comm_name(comm, rank).text, need.text);
    else
        comm_fail(comm, NCCL_STATUS_MISMATCH,
                  "the calls can never match: %s waits in %s, but %s waits in %s%s",
                  comm_name(comm, rank).text, need.text, comm_name(comm, peer).text,
                  describe_need(comm, peer, comm->members[peer].next).text,
                  comm->members[rank].caller == peer ? "" : ", and so on round a cycle of ranks");
}

/* Depth first. A rank is on the path while it has a caller, and is done with once its cursor has run out. */
static void find_deadlock(struct comm *comm)
{
    struct member *members = comm->members;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        members[rank].caller = NO_INDEX;
        members[rank].next = 0;
    }
    for (uint32_t root = 0; root < comm->ranks; root++) {
        members[root].caller = root;
        for (uint32_t rank = root; members[root].caller != NO_INDEX;) {
            const uint32_t peer = next_need(comm, rank, &members[rank].next);
            const uint32_t caller = members[rank].caller;

            if (peer == NO_INDEX) {
                members[rank].caller = NO_INDEX;
                rank = caller;
            } else if (members[peer].caller != NO_INDEX) {
                report_cycle(comm, rank, peer);
                return;
            } else {
                members[peer].caller = rank;
                rank = peer;
            }
        }
    }
}

static void check_waits(struct comm *comm, bool needs_all)
{
    bool has_unmatched = false;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        const struct member *member = &comm->members[rank];
        const struct call *call = comm_head(comm, rank);
        const bool is_wanted = !call && (needs_all || member->wanted_by > 0);

        if (is_wanted && member->gone && fail_for_want_of(comm, rank, member->gone))
            return;
        comm_set_wanted(comm, rank, is_wanted);
        has_unmatched |= call && call->unmatched > 0;
    }
    if (has_unmatched)
        find_deadlock(comm);
}

void comm_give_up(struct comm *comm)
{
    const uint32_t limit_s = comm->join.settings.wait_limit_s;
    char how[64];

    (void)snprintf(how, sizeof how, "has made no call for %u s", limit_s);
    for (uint32_t rank = 0; rank < comm->ranks && comm->status == NCCL_STATUS_OK; rank++) {
        if (!comm->is_formed && !comm->members[rank].client)
            comm_fail(comm, NCCL_STATUS_PEER_GONE,
                      "after %u s only %u of %u ranks have joined, and rank %u has not", limit_s,
                      comm->joined, comm->ranks, rank);
        else if (comm->members[rank].is_wanted)
            fail_for_want_of(comm, rank, how);
    }
    comm_progress(comm);
}

/* Returns how many ranks wait in a collective that has not started. */
static uint32_t activate_calls(struct comm *comm)
{
    uint32_t waiting = 0;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        struct call *call = comm_head(comm, rank);

        if (call && !call->is_active) {
            call->is_active = true;
            if (!(is_collective(call) ? agrees(comm, rank) : sends_match(comm, rank)))
                return 0;
        }
        waiting += is_collective(call) && !call->has_started;
    }
    return waiting;
}

static bool answer_finished(struct comm *comm)
{
    bool any = false;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        if (comm_head(comm, rank) && comm_head(comm, rank)->unfinished == 0) {
            comm_answer(comm, rank, -1);
            any = true;
        }
    }
    return any;
}

void comm_progress(struct comm *comm)
{
    bool needs_all = false;

    if (!comm->is_formed)
        return;
    answer_finished(comm);
    do {
        const uint32_t waiting = activate_calls(comm);

        if (waiting == comm->ranks)
            start_collective(comm);
        needs_all = sends_start(comm) || (waiting > 0 && waiting < comm->ranks);
    } while (answer_finished(comm));
    if (comm->status == NCCL_STATUS_OK)
        check_waits(comm, needs_all);
}
