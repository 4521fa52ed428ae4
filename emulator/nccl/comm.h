/* A real program's communicator, as the files of the hub share it. */
#ifndef EMULATOR_NCCL_COMM_H
#define EMULATOR_NCCL_COMM_H

#include "emulator/nccl/hub.h"
#include "fabric-model/base/error.h"
#include "fabric-model/workload/executor.h"

/* A call's sends to one peer, or its receives from one, in the program's order. */
struct lane {
    uint32_t peer;
    bool is_send;
    uint32_t first, count; /* in the call's parts */
    uint32_t matched, started;
};

struct sorted_part {
    struct nccl_part part;
    uint32_t order;
};

struct call {
    struct nccl_request request;
    struct nccl_reply reply; /* filled in as it runs */
    STAILQ_ENTRY(call) link;
    bool is_active; /* it is first in its rank's queue, and has been offered to the others */
    bool has_started;
    uint64_t started_ps;
    uint32_t unfinished; /* parts; any other request is one */

    struct sorted_part *parts;
    struct lane *lanes; /* by peer, receives first */
    uint32_t lane_count;
    uint32_t unmatched;    /* parts */
    uint32_t ready;        /* sends that are matched and have not started */
    enum collective shape; /* of which it could be this rank's share, or COLLECTIVE_COUNT */
    uint64_t shape_bytes;  /* for each peer */
};

struct member {
    struct nccl_client *client; /* NULL before it joins, and once it has gone */
    const char *gone;           /* how, or NULL */
    struct gpu gpu;
    uint64_t hcas;
    STAILQ_HEAD(, call) calls;
    uint32_t wanted_by; /* lanes of active calls that it has yet to match */
    bool is_wanted;
    uint32_t told;         /* a bit for each assumption */
    uint32_t caller, next; /* of the search for a deadlock */
};

struct comm {
    struct nccl_hub *hub;
    LIST_ENTRY(comm) link;
    struct nccl_join join; /* the first rank's, with rank 0's settings once it has come */
    struct member *members;
    uint32_t ranks, joined, present;
    bool is_formed;
    uint32_t quiet_s; /* since a request came or traffic ended */

    struct communicator group;
    bool is_in_node_order;
    uint32_t stream; /* of chance */
    struct plan_sender sender;
    LIST_HEAD(, run) runs;

    enum nccl_status status;
    char failure[NCCL_TEXT_BYTES];
};

struct rank_name {
    char text[96];
};

static inline struct call *comm_head(const struct comm *comm, uint32_t rank)
{
    return STAILQ_FIRST(&comm->members[rank].calls);
}

/* comm.c */

/* Such as "rank 9 (node002, GPU 1)". */
struct rank_name comm_name(const struct comm *comm, uint32_t rank);
/* Sends the reply to a rank's first call, and frees that. */
void comm_answer(struct comm *comm, uint32_t rank, int memory);
/* Stops its traffic and answers every call. Only the first failure counts. Returns false. */
bool comm_fail(struct comm *comm, enum nccl_status status, const char *format, ...) PRINTF_LIKE(3);
void comm_set_wanted(struct comm *comm, uint32_t rank, bool is_wanted);

/* form.c */

/* Every rank has joined: chooses their NICs, and answers them or fails. */
void comm_form(struct comm *comm);

/* match.c */

/* Starts and answers all that can be. */
void comm_progress(struct comm *comm);
/* Fails it with the name of a rank that others wait for, if there is one. */
void comm_give_up(struct comm *comm);

/* sends.c */

/* Sorts a call's parts into lanes. False when memory runs out. */
bool sends_prepare(struct call *call, const struct nccl_part *parts, uint32_t rank, uint32_t ranks);
/* Matches a rank's first call with its peers'. False when the communicator has failed. */
bool sends_match(struct comm *comm, uint32_t rank);
/* Starts what is matched, unless it may yet become a collective, for which it returns true. */
bool sends_start(struct comm *comm);

/* run.c */

/* Runs the first calls of all ranks as one collective. */
void run_collective(struct comm *comm, const struct collective_call *call);
/* Runs so many parts of two ranks' first calls. */
void run_transfer(struct comm *comm, uint32_t from, uint32_t to, uint32_t parts, uint64_t bytes);
void run_stop_all(struct comm *comm);

#endif
