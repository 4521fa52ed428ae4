/*
 * One rank of a communicator: its connection to the emulator's service, and the order of its work.
 *
 * Work on it, whichever stream or thread does it, takes turns in the order in which the program asked for it.
 * Only the thread whose turn it is talks to the service, except to abort. That thread holds the model clock
 * still, and lets go only while it waits.
 */
#ifndef EMULATOR_INSIDE_DROPIN_NCCL_COMMUNICATOR_H
#define EMULATOR_INSIDE_DROPIN_NCCL_COMMUNICATOR_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "emulator/inside/dropin/nccl/arithmetic.h"
#include "emulator/inside/dropin/nccl/debug.h"
#include "emulator/inside/dropin/nccl/settings.h"

struct turn {
    TAILQ_ENTRY(turn) link;
    bool is_queued, is_asleep;
};

/* What ncclRedOpCreatePreMulSum() makes. */
struct premultiplier {
    bool exists;
    ncclDataType_t type;
    struct scalar factor;
    const void *device_factor; /* or NULL */
};

/* How far this rank has written its messages to a peer, and read the peer's. */
struct peer {
    uint64_t sent_bytes, received_bytes;
};

/* What NCCL_DEBUG last said of a kind of call. */
struct choice {
    uint64_t bytes;
    bool was_said;
};

struct ncclComm {
    /* Fixed once it has joined. */
    struct nccl_join join;
    struct settings settings;
    int32_t device, traffic_class;
    uint32_t nodes;
    bool is_blocking;
    int shared; /* the memory of all the ranks */

    /* The program's thread's. */
    struct premultiplier *premultipliers;
    uint32_t premultiplier_capacity;
    _Atomic bool is_finalized, is_revoked;
    _Atomic bool is_connected; /* by its first collective */

    /* The turn's. */
    uint64_t splits, collectives, last_input_bytes;
    struct peer *peers;
    struct choice choices[NCCL_COLLECTIVES];

    _Atomic uint32_t references;
    _Atomic uint32_t setups; /* under way, of this communicator or from it */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    TAILQ_HEAD(, turn) turns;
    int socket;
    const struct turn *busy; /* the turn that has begun */
    bool awaits_reply;
    _Atomic bool is_stopped; /* by the program itself */
    ncclResult_t failure;    /* final */
    char cause[DEBUG_LINE_BYTES];

    LIST_ENTRY(ncclComm) link; /* while the program has the handle */
};

/* With the program's reference, and not yet joined. NULL when memory runs out. */
ncclComm_t comm_create(void);
void comm_retain(ncclComm_t comm);
void comm_release(ncclComm_t comm);
/* Takes the handle, and its reference, from the program. False if it is no handle. */
bool comm_retire(ncclComm_t comm);

/* Whether it is a handle; and whether it can also take work. `call` is for the message. */
ncclResult_t comm_check(ncclComm_t comm, const char *call);
ncclResult_t comm_check_ready(ncclComm_t comm, const char *call);

/* Keeps and returns the first failure, whose cause is the thread's last debug_fail(). It leaves the service.
 */
ncclResult_t comm_fail(ncclComm_t comm, ncclResult_t result);

void turn_queue(ncclComm_t comm, struct turn *turn);
/* Queues it if need be, and waits for those before it. Returns the communicator's failure, if it has one. */
ncclResult_t turn_begin(ncclComm_t comm, struct turn *turn);
/* Also withdraws a turn that never began. */
void turn_end(ncclComm_t comm, struct turn *turn);

/* Within a turn: one request and its reply. A failure is the communicator's. */
ncclResult_t comm_ask(ncclComm_t comm, const struct nccl_request *request, const struct nccl_part *parts,
                      struct nccl_reply *reply);

#endif
