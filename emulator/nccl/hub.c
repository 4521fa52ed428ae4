/* Checks each request, and keeps the list of communicators as their ranks come and go. */
#include "emulator/nccl/hub.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/nccl/comm.h"

enum {
    MOST_SEATS = 1 << 17, /* ranks of all communicators, joined or not */
    MOST_PARTS = 1 << 21,
    MOST_ELEMENT_BYTES = 16,
    MOST_RETRIES = 7,
    LINGER_S = 60,
};

static bool is_sound_join(const struct nccl_join *join)
{
    const struct nccl_settings *settings = &join->settings;

    return join->ranks <= NCCL_MOST_RANKS && join->rank < join->ranks && join->shared_bytes > 0 &&
           join->shared_bytes <= NCCL_MOST_SHARED_BYTES && settings->qps > 0 &&
           settings->qps <= NCCL_MOST_QPS && settings->sl < SERVICE_LEVELS &&
           settings->timeout <= NIC_MOST_TIMEOUT_EXPONENT && settings->retries <= MOST_RETRIES;
}

/* It goes into other ranks' messages. */
static bool is_sound_name(const char name[NCCL_NAME_BYTES])
{
    const size_t length = strnlen(name, NCCL_NAME_BYTES);

    for (size_t i = 0; i < length; i++)
        if (!isprint((unsigned char)name[i]))
            return false;
    return length < NCCL_NAME_BYTES;
}

static bool is_sound_call(const struct nccl_call *call, uint32_t ranks)
{
    return call->collective < NCCL_COLLECTIVES && call->root < ranks &&
           call->element_bytes <= MOST_ELEMENT_BYTES && call->algorithms <= NCCL_EVERY_ALGORITHM &&
           call->protocols <= NCCL_EVERY_PROTOCOL && is_sound_name(call->type) &&
           is_sound_name(call->reduction);
}

static bool is_sound(const struct nccl_client *client, const struct nccl_request *request,
                     const struct nccl_part *parts)
{
    const uint32_t ranks = client->comm ? client->comm->ranks : NCCL_MOST_RANKS;

    if (client->has_joined == (request->kind == NCCL_REQUEST_JOIN) ||
        request->is_untimed > (request->kind == NCCL_REQUEST_COLLECTIVE) ||
        client->pending >= NCCL_MOST_PENDING || request->part_count > NCCL_MOST_PARTS ||
        (request->part_count > 0) != (request->kind == NCCL_REQUEST_SENDS))
        return false;
    for (const struct nccl_part *part = parts; part && part < parts + request->part_count; part++)
        if (part->peer >= ranks || part->is_send > 1 || part->bytes > NCCL_MOST_CALL_BYTES)
            return false;
    if (request->kind == NCCL_REQUEST_JOIN)
        return is_sound_join(&request->join);
    if (request->kind == NCCL_REQUEST_COLLECTIVE)
        return is_sound_call(&request->call, ranks);
    return request->kind == NCCL_REQUEST_SENDS || request->kind == NCCL_REQUEST_ABORT;
}

/* For a request that is in no queue. */
static void answer_at_once(struct nccl_client *client, enum nccl_status status, const char *text)
{
    struct nccl_reply reply = {.status = status};

    assert(client->pending == 0);
    (void)snprintf(reply.text, sizeof reply.text, "%s", text);
    client->hub->listener->reply(client, &reply, -1);
}

static struct comm *create_comm(struct nccl_hub *hub, const struct nccl_join *join)
{
    struct comm *comm = hub->seats + join->ranks <= MOST_SEATS ? malloc(sizeof *comm) : NULL;
    struct member *members = comm ? calloc(join->ranks, sizeof *members) : NULL;

    if (!members) {
        free(comm);
        return NULL;
    }
    *comm = (struct comm){.hub = hub, .join = *join, .members = members, .ranks = join->ranks};
    for (uint32_t rank = 0; rank < comm->ranks; rank++)
        STAILQ_INIT(&members[rank].calls);
    hub->seats += comm->ranks;
    LIST_INSERT_HEAD(&hub->comms, comm, link);
    return comm;
}

static void destroy_comm(struct comm *comm)
{
    assert(comm->present == 0 && LIST_EMPTY(&comm->runs));
    LIST_REMOVE(comm, link);
    comm->hub->seats -= comm->ranks;
    communicator_free(&comm->group);
    free(comm->members);
    free(comm);
}

/* One that failed as it formed stays to tell the ranks that come late, unless they may be of another run. */
static bool is_over(const struct comm *comm)
{
    return comm->present == 0 &&
           (comm->joined >= comm->ranks || comm->join.is_key_reused || comm->quiet_s > LINGER_S);
}

static struct comm *find_forming(const struct nccl_hub *hub, const struct nccl_join *join)
{
    struct comm *comm = LIST_FIRST(&hub->comms);

    while (comm && (comm->joined >= comm->ranks || memcmp(comm->join.key, join->key, sizeof join->key) != 0))
        comm = LIST_NEXT(comm, link);
    return comm;
}

static void enqueue(struct nccl_client *client, const struct nccl_request *request,
                    const struct nccl_part *parts)
{
    struct comm *comm = client->comm;
    struct call *call = comm->hub->parts + request->part_count <= MOST_PARTS ? malloc(sizeof *call) : NULL;

    if (call) {
        *call = (struct call){.request = *request,
                              .unfinished = request->part_count ? request->part_count : 1,
                              .shape = COLLECTIVE_COUNT};
        STAILQ_INSERT_TAIL(&comm->members[client->rank].calls, call, link);
        client->pending++;
        comm->hub->parts += request->part_count;
    }
    if (!call || (request->part_count > 0 && !sends_prepare(call, parts, client->rank, comm->ranks)))
        comm_fail(comm, NCCL_STATUS_NO_MEMORY, "the testbed has no room for another call of %s",
                  comm_name(comm, client->rank).text);
    if (!call)
        answer_at_once(client, comm->status, comm->failure);
}

static bool admit(struct comm *comm, const struct nccl_client *client, const struct nccl_join *join)
{
    const struct fabric *fabric = comm->hub->simulation->fabric;
    const char *node = fabric->nodes[client->node].name;

    if (join->ranks != comm->ranks || join->shared_bytes != comm->join.shared_bytes)
        return comm_fail(comm, NCCL_STATUS_MISMATCH,
                         "rank %u on %s joins a communicator of %u ranks and %ju shared bytes, but %s gave "
                         "%u ranks and %ju bytes",
                         join->rank, node, join->ranks, (uintmax_t)join->shared_bytes,
                         comm_name(comm, comm->join.rank).text, comm->ranks,
                         (uintmax_t)comm->join.shared_bytes);
    if (comm->members[join->rank].client)
        return comm_fail(comm, NCCL_STATUS_INVALID, "%s has joined already, and joins again from %s",
                         comm_name(comm, join->rank).text, node);
    if (join->gpu >= fabric->hardware.gpu.per_node)
        return comm_fail(comm, NCCL_STATUS_INVALID, "rank %u asks for GPU %u, but %s has %u", join->rank,
                         join->gpu, node, fabric->hardware.gpu.per_node);
    return comm->status == NCCL_STATUS_OK;
}

static void join(struct nccl_client *client, const struct nccl_request *request)
{
    const struct nccl_join *join = &request->join;
    struct comm *comm = find_forming(client->hub, join);

    client->has_joined = true;
    if (!comm && !(comm = create_comm(client->hub, join))) {
        answer_at_once(client, NCCL_STATUS_NO_MEMORY, "the testbed has no room for another communicator");
        return;
    }
    comm->joined++;
    comm->quiet_s = 0;
    if (!admit(comm, client, join)) {
        answer_at_once(client, comm->status, comm->failure);
        return;
    }

    struct member *member = &comm->members[join->rank];

    member->client = client;
    member->gpu = (struct gpu){.node = client->node, .index = join->gpu};
    member->hcas = join->settings.hcas;
    client->comm = comm;
    client->rank = join->rank;
    comm->present++;
    if (join->rank == 0)
        comm->join.settings = join->settings;
    enqueue(client, request, NULL);
    if (comm->joined == comm->ranks && comm->status == NCCL_STATUS_OK)
        comm_form(comm);
    comm_progress(comm);
}

void nccl_hub_leave(struct nccl_client *client, const char *how)
{
    struct comm *comm = client->comm;

    if (!comm)
        return;

    struct member *member = &comm->members[client->rank];

    member->gone = how;
    if (client->pending > 0)
        comm_fail(comm, NCCL_STATUS_PEER_GONE, "%s %s in the middle of a call",
                  comm_name(comm, client->rank).text, how);
    comm_set_wanted(comm, client->rank, false);
    member->client = NULL;
    client->comm = NULL;
    comm->present--;
    if (is_over(comm))
        destroy_comm(comm);
    else
        comm_progress(comm);
}

bool nccl_hub_request(struct nccl_client *client, const struct nccl_request *request,
                      const struct nccl_part *parts)
{
    struct comm *comm = client->comm;

    if (!is_sound(client, request, parts))
        return false;
    if (request->kind == NCCL_REQUEST_JOIN) {
        join(client, request);
    } else if (request->kind == NCCL_REQUEST_ABORT) {
        nccl_hub_leave(client, "aborted");
        answer_at_once(client, NCCL_STATUS_OK, "");
    } else if (!comm) {
        answer_at_once(client, NCCL_STATUS_ABORTED, "this rank has aborted, or could not join");
    } else if (comm->status != NCCL_STATUS_OK) {
        answer_at_once(client, comm->status, comm->failure);
    } else {
        comm->quiet_s = 0;
        enqueue(client, request, parts);
        comm_progress(comm);
    }
    return true;
}

void nccl_hub_tick(struct nccl_hub *hub)
{
    for (struct comm *comm = LIST_FIRST(&hub->comms), *next; comm; comm = next) {
        const uint32_t limit_s = comm->join.settings.wait_limit_s;

        next = LIST_NEXT(comm, link);
        comm->quiet_s++;
        if (is_over(comm))
            destroy_comm(comm);
        else if (limit_s > 0 && comm->quiet_s > limit_s && comm->status == NCCL_STATUS_OK)
            comm_give_up(comm);
        else
            comm_progress(comm);
    }
}

void nccl_hub_free(struct nccl_hub *hub)
{
    for (struct comm *comm = LIST_FIRST(&hub->comms), *next; comm; comm = next) {
        next = LIST_NEXT(comm, link);
        destroy_comm(comm);
    }
    assert(hub->seats == 0 && hub->parts == 0 && hub->runs == 0);
}
