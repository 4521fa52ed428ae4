/*
 * Sends and receives. When every rank's group is its share of a `sendrecv` or an `alltoall`, they run as that
 * collective. Otherwise all that one group sends to one peer is a transfer, which starts once it is matched.
 */
#include <stdlib.h>

#include "emulator/nccl/comm.h"

enum {
    /* Groups that look like a collective wait so long for the other ranks, and then go as transfers. */
    SHAPE_PATIENCE_S = 10,
};

static uint64_t lane_key(uint32_t peer, bool is_send)
{
    return (uint64_t)peer * 2 + is_send;
}

static int compare_parts(const void *first, const void *second)
{
    const struct sorted_part *a = first;
    const struct sorted_part *b = second;
    const uint64_t a_key = lane_key(a->part.peer, a->part.is_send) * NCCL_MOST_PARTS + a->order;
    const uint64_t b_key = lane_key(b->part.peer, b->part.is_send) * NCCL_MOST_PARTS + b->order;

    return (a_key > b_key) - (a_key < b_key);
}

static int compare_lanes(const void *first, const void *second)
{
    const struct lane *a = first;
    const struct lane *b = second;

    return (int)lane_key(a->peer, a->is_send) - (int)lane_key(b->peer, b->is_send);
}

static struct lane *find_lane(const struct call *call, uint32_t peer, bool is_send)
{
    if (!call || call->lane_count == 0)
        return NULL;
    return bsearch(&(struct lane){.peer = peer, .is_send = is_send}, call->lanes, call->lane_count,
                   sizeof *call->lanes, compare_lanes);
}

static uint64_t lane_bytes(const struct call *call, const struct lane *lane, uint32_t from, uint32_t to)
{
    uint64_t bytes = 0;

    for (uint32_t i = from; i < to; i++)
        bytes += call->parts[lane->first + i].part.bytes;
    return bytes;
}

/* An all-to-all may leave out what a rank sends to itself. */
static enum collective shape_of(const struct call *call, uint32_t rank, uint32_t ranks)
{
    const struct lane *lanes = call->lanes;
    uint32_t to_others = 0;

    for (const struct lane *lane = lanes; lane < lanes + call->lane_count; lane++) {
        if (lane->count != lanes->count || lane_bytes(call, lane, 0, lane->count) != call->shape_bytes)
            return COLLECTIVE_COUNT;
        to_others += lane->peer != rank;
    }
    if (call->shape_bytes == 0 || call->shape_bytes > NCCL_MOST_CALL_BYTES / ranks)
        return COLLECTIVE_COUNT;
    if (call->lane_count == 2 && find_lane(call, (rank + 1) % ranks, true) &&
        find_lane(call, (rank + ranks - 1) % ranks, false))
        return COLLECTIVE_SENDRECV;
    return ranks > 1 && to_others == 2 * (ranks - 1) ? COLLECTIVE_ALLTOALL : COLLECTIVE_COUNT;
}

bool sends_prepare(struct call *call, const struct nccl_part *parts, uint32_t rank, uint32_t ranks)
{
    const uint32_t count = call->request.part_count;

    call->parts = calloc(count, sizeof *call->parts);
    call->lanes = calloc(count, sizeof *call->lanes);
    if (!call->parts || !call->lanes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        call->parts[i] = (struct sorted_part){parts[i], i};
    qsort(call->parts, count, sizeof *call->parts, compare_parts);
    for (uint32_t i = 0; i < count; i++) {
        const struct lane lane = {call->parts[i].part.peer, call->parts[i].part.is_send, .first = i};

        if (i == 0 || compare_lanes(&call->lanes[call->lane_count - 1], &lane) != 0)
            call->lanes[call->lane_count++] = lane;
        call->lanes[call->lane_count - 1].count++;
    }
    call->unmatched = count;
    call->shape_bytes = lane_bytes(call, call->lanes, 0, call->lanes->count);
    call->shape = shape_of(call, rank, ranks);
    return true;
}

static void note_match(struct comm *comm, struct call *call, struct lane *lane)
{
    call->unmatched--;
    if (++lane->matched == lane->count)
        comm->members[lane->peer].wanted_by--;
}

static bool match_pair(struct comm *comm, uint32_t from, uint32_t to)
{
    struct call *sender = comm_head(comm, from);
    struct call *receiver = comm_head(comm, to);
    struct lane *sends = find_lane(sender, to, true);
    struct lane *receives = find_lane(receiver, from, false);

    if (!sends || !receives || !sender->is_active || !receiver->is_active)
        return true;
    while (sends->matched < sends->count && receives->matched < receives->count) {
        const uint64_t sent_bytes = sender->parts[sends->first + sends->matched].part.bytes;
        const uint64_t room_bytes = receiver->parts[receives->first + receives->matched].part.bytes;

        if (sent_bytes != room_bytes)
            return comm_fail(comm, NCCL_STATUS_MISMATCH,
                             "a send and its receive differ: %s sends %ju bytes, but %s receives %ju",
                             comm_name(comm, from).text, (uintmax_t)sent_bytes, comm_name(comm, to).text,
                             (uintmax_t)room_bytes);
        note_match(comm, sender, sends);
        note_match(comm, receiver, receives);
        sender->ready++;
    }
    return true;
}

bool sends_match(struct comm *comm, uint32_t rank)
{
    const struct call *call = comm_head(comm, rank);

    for (uint32_t i = 0; i < call->lane_count; i++)
        comm->members[call->lanes[i].peer].wanted_by++;
    for (uint32_t i = 0; i < call->lane_count; i++) {
        const struct lane *lane = &call->lanes[i];

        if (!match_pair(comm, lane->is_send ? rank : lane->peer, lane->is_send ? lane->peer : rank))
            return false;
    }
    return true;
}

/* False when the communicator has failed. */
static bool start_transfers(struct comm *comm, uint32_t rank)
{
    struct call *call = comm_head(comm, rank);

    for (struct lane *lane = call->lanes; call->ready > 0; lane++) {
        const uint32_t parts = lane->is_send ? lane->matched - lane->started : 0;

        if (parts == 0)
            continue;

        struct call *receiver = comm_head(comm, lane->peer);
        const uint64_t bytes = lane_bytes(call, lane, lane->started, lane->matched);

        lane->started = lane->matched;
        call->ready -= parts;
        call->shape = receiver->shape = COLLECTIVE_COUNT;
        if (bytes == 0) {
            call->unfinished -= parts;
            receiver->unfinished -= parts;
        } else {
            run_transfer(comm, rank, lane->peer, parts, bytes);
        }
        if (comm->status != NCCL_STATUS_OK)
            return false;
    }
    return true;
}

/* A call of the shape that all the ranks' calls may yet have, or NULL. An untimed collective is passed over.
 */
static const struct call *common_shape(const struct comm *comm, uint32_t *complete)
{
    const struct call *first = NULL;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        const struct call *call = comm_head(comm, rank);

        if (comm->members[rank].gone)
            return NULL;
        if (!call || call->request.is_untimed)
            continue;
        first = first ? first : call;
        if (call->shape == COLLECTIVE_COUNT || call->shape != first->shape ||
            call->shape_bytes != first->shape_bytes)
            return NULL;
        *complete += call->unmatched == 0;
    }
    /* Ranks that go back and forth between nodes are left to their own transfers. */
    return first && (first->shape == COLLECTIVE_ALLTOALL || comm->is_in_node_order) ? first : NULL;
}

bool sends_start(struct comm *comm)
{
    uint32_t complete = 0;
    const struct call *shaped = common_shape(comm, &complete);

    if (shaped && shaped->has_started)
        return false;
    if (shaped && complete == comm->ranks) {
        const uint64_t shares = shaped->shape == COLLECTIVE_ALLTOALL ? comm->ranks : 1;

        run_collective(comm,
                       &(struct collective_call){shaped->shape, .size_bytes = shaped->shape_bytes * shares});
        return false;
    }

    const bool waits = shaped && comm->quiet_s < SHAPE_PATIENCE_S;

    for (uint32_t rank = 0; rank < comm->ranks; rank++) {
        const struct call *call = comm_head(comm, rank);

        if (call && call->ready > 0 && !waits && !start_transfers(comm, rank))
            return false;
    }
    return waits;
}
