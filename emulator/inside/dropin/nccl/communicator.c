/* A communicator's life after it has joined. setup.c makes them. */
#include "emulator/inside/dropin/nccl/communicator.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/clock_gpu.h"
#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/dropin/gpu/gpu.h"

static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, ncclComm) handles;

static void disconnect(ncclComm_t comm)
{
    if (comm->socket >= 0)
        close(comm->socket);
    comm->socket = -1;
}

static void lock_handles(void)
{
    pthread_mutex_lock(&handles_lock);
}

static void unlock_handles(void)
{
    pthread_mutex_unlock(&handles_lock);
}

/* A forked child that kept the connections would hide its parent's death from the other ranks. */
static void forget_handles(void)
{
    for (ncclComm_t comm = LIST_FIRST(&handles); comm; comm = LIST_NEXT(comm, link))
        disconnect(comm);
    LIST_INIT(&handles);
    unlock_handles();
}

static void watch_forks(void)
{
    pthread_atfork(lock_handles, unlock_handles, forget_handles);
}

ncclComm_t comm_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ncclComm_t comm = malloc(sizeof *comm);

    if (!comm)
        return NULL;
    *comm = (struct ncclComm){.shared = -1,
                              .socket = -1,
                              .references = 1,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&comm->turns);
    pthread_once(&once, watch_forks);
    lock_handles();
    LIST_INSERT_HEAD(&handles, comm, link);
    unlock_handles();
    return comm;
}

void comm_retain(ncclComm_t comm)
{
    comm->references++;
}

void comm_release(ncclComm_t comm)
{
    if (--comm->references > 0)
        return;
    assert(TAILQ_EMPTY(&comm->turns));
    gpu_forgive(comm);
    disconnect(comm);
    if (comm->shared >= 0)
        close(comm->shared);
    free(comm->premultipliers);
    free(comm->peers);
    free(comm);
}

static bool find_handle(ncclComm_t comm, bool removes)
{
    lock_handles();

    ncclComm_t known = LIST_FIRST(&handles);

    while (known && known != comm)
        known = LIST_NEXT(known, link);
    if (known && removes)
        LIST_REMOVE(known, link);
    unlock_handles();
    return known != NULL;
}

bool comm_retire(ncclComm_t comm)
{
    if (!find_handle(comm, true))
        return false;
    comm_release(comm);
    return true;
}

ncclResult_t comm_check(ncclComm_t comm, const char *call)
{
    if (find_handle(comm, false))
        return ncclSuccess;
    return debug_fail(ncclInvalidArgument,
                      "%s: %p is not a communicator of this process, or has been destroyed", call,
                      (void *)comm);
}

/* The words are made the last error again, since another communicator may have failed since. */
static ncclResult_t failure_of(ncclComm_t comm)
{
    pthread_mutex_lock(&comm->lock);

    const ncclResult_t failure = comm->failure;

    if (failure)
        debug_recall(comm->cause);
    pthread_mutex_unlock(&comm->lock);
    return failure;
}

ncclResult_t comm_check_ready(ncclComm_t comm, const char *call)
{
    TRY(comm_check(comm, call));
    TRY(failure_of(comm));
    if (comm->setups > 0)
        return debug_fail(
            ncclInvalidArgument,
            "%s: the communicator is not ready; wait until ncclCommGetAsyncError gives ncclSuccess", call);
    if (comm->is_finalized)
        return debug_fail(ncclInvalidArgument, "%s: the communicator has been finalized", call);
    return ncclSuccess;
}

static void keep_failure(ncclComm_t comm, ncclResult_t result, const char *cause)
{
    if (comm->failure)
        return;
    comm->failure = result;
    (void)snprintf(comm->cause, sizeof comm->cause, "%s", cause);
}

ncclResult_t comm_fail(ncclComm_t comm, ncclResult_t result)
{
    assert(result != ncclSuccess);
    pthread_mutex_lock(&comm->lock);
    if (!comm->failure)
        disconnect(comm);
    keep_failure(comm, result, debug_thread_error());
    result = comm->failure;
    pthread_mutex_unlock(&comm->lock);
    return result;
}

void turn_queue(ncclComm_t comm, struct turn *turn)
{
    pthread_mutex_lock(&comm->lock);
    if (!turn->is_queued)
        TAILQ_INSERT_TAIL(&comm->turns, turn, link);
    turn->is_queued = true;
    pthread_mutex_unlock(&comm->lock);
}

/* The sleeper's hold is taken for it, so that the model does not move while it wakes. */
static void wake(ncclComm_t comm, struct turn *turn)
{
    if (!turn || !turn->is_asleep)
        return;
    railyard_clock_hold();
    turn->is_asleep = false;
    pthread_cond_broadcast(&comm->changed);
}

ncclResult_t turn_begin(ncclComm_t comm, struct turn *turn)
{
    turn_queue(comm, turn);
    pthread_mutex_lock(&comm->lock);
    while (TAILQ_FIRST(&comm->turns) != turn && !comm->failure) {
        turn->is_asleep = true;
        railyard_clock_release();
        while (turn->is_asleep)
            pthread_cond_wait(&comm->changed, &comm->lock);
    }

    const ncclResult_t failure = comm->failure;

    if (!failure)
        comm->busy = turn;
    pthread_mutex_unlock(&comm->lock);
    return failure;
}

void turn_end(ncclComm_t comm, struct turn *turn)
{
    pthread_mutex_lock(&comm->lock);
    if (turn->is_queued)
        TAILQ_REMOVE(&comm->turns, turn, link);
    turn->is_queued = false;
    if (comm->busy == turn)
        comm->busy = NULL;
    wake(comm, TAILQ_FIRST(&comm->turns));
    pthread_cond_broadcast(&comm->changed);
    pthread_mutex_unlock(&comm->lock);
}

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));

        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool send_request(ncclComm_t comm, const struct nccl_request *request, const struct nccl_part *parts)
{
    railyard_clock_sent();
    return send_all(comm->socket, request, sizeof *request) &&
           send_all(comm->socket, parts, request->part_count * sizeof *parts);
}

static bool receive_reply(ncclComm_t comm, struct nccl_reply *reply)
{
    int descriptor;

    railyard_clock_release();

    const bool came = dropin_receive_descriptor(comm->socket, reply, sizeof *reply, &descriptor);

    railyard_clock_hold();
    railyard_clock_handled();
    if (descriptor >= 0)
        comm->shared = descriptor;
    reply->text[sizeof reply->text - 1] = '\0';
    return came;
}

static ncclResult_t result_of(enum nccl_status status)
{
    switch (status) {
    case NCCL_STATUS_INVALID:
    case NCCL_STATUS_MISMATCH:
    case NCCL_STATUS_ABORTED:
        return ncclInvalidUsage;
    case NCCL_STATUS_LINK_FAILED:
    case NCCL_STATUS_PEER_GONE:
        return ncclRemoteError;
    default:
        return ncclSystemError;
    }
}

ncclResult_t comm_ask(ncclComm_t comm, const struct nccl_request *request, const struct nccl_part *parts,
                      struct nccl_reply *reply)
{
    pthread_mutex_lock(&comm->lock);
    assert(comm->busy);
    if (!comm->failure && request->kind == NCCL_REQUEST_JOIN)
        comm->socket = dropin_connect(NCCL_SERVICE);

    const bool sent = !comm->failure && comm->socket >= 0 && send_request(comm, request, parts);

    comm->awaits_reply = sent;
    pthread_mutex_unlock(&comm->lock);

    const bool came = sent && receive_reply(comm, reply);

    pthread_mutex_lock(&comm->lock);
    comm->awaits_reply = false;
    pthread_mutex_unlock(&comm->lock);
    TRY(failure_of(comm));
    if (!came)
        return comm_fail(comm, debug_fail(ncclSystemError,
                                          "rank %u cannot reach the testbed, which may have stopped",
                                          comm->join.rank));
    if (reply->status != NCCL_STATUS_OK)
        return comm_fail(comm, debug_fail(result_of(reply->status), "%s", reply->text));
    if (reply->text[0] && comm->join.rank == 0)
        debug_notice("%s", reply->text);
    else if (reply->text[0])
        debug_info("%s", reply->text);
    return ncclSuccess;
}

/* Ends its work at once. When it returns, nothing touches the program's buffers. */
static void comm_stop(ncclComm_t comm, const char *cause)
{
    pthread_mutex_lock(&comm->lock);

    const bool interrupts = !comm->failure && comm->awaits_reply &&
                            send_request(comm, &(struct nccl_request){.kind = NCCL_REQUEST_ABORT}, NULL);

    keep_failure(comm, ncclInvalidUsage, cause);
    comm->is_stopped = true;
    for (struct turn *turn = TAILQ_FIRST(&comm->turns); turn; turn = TAILQ_NEXT(turn, link))
        wake(comm, turn);
    while (comm->busy)
        pthread_cond_wait(&comm->changed, &comm->lock);
    if (interrupts) {
        railyard_clock_hold();
        receive_reply(comm, &(struct nccl_reply){0});
        railyard_clock_release();
    }
    disconnect(comm);
    pthread_mutex_unlock(&comm->lock);
    gpu_forgive(comm);
}

/* On the program's thread: waits for the work that it has asked for. */
static ncclResult_t drain(ncclComm_t comm)
{
    struct turn turn = {0};

    railyard_clock_hold();
    railyard_clock_waiting();

    const ncclResult_t result = turn_begin(comm, &turn);

    turn_end(comm, &turn);
    railyard_clock_woken();
    railyard_clock_seen();
    railyard_clock_release();
    return result;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    TRY(comm_check_ready(comm, __func__));
    comm->is_finalized = true;
    return comm->is_blocking ? drain(comm) : ncclInProgress;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    TRY(comm_check(comm, __func__));
    /* A setup that this interrupts may retire the handle first. */
    comm_retain(comm);
    comm_stop(comm, "the communicator has been destroyed");
    comm_retire(comm);
    comm_release(comm); // NOLINT(clang-analyzer-unix.Malloc): it was retained above
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    TRY(comm_check(comm, __func__));

    /* A failure that comes only now would otherwise go unseen. */
    const ncclResult_t before = failure_of(comm), after = drain(comm);

    TRY(ncclCommAbort(comm));
    return before ? ncclSuccess : after;
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags)
{
    TRY(comm_check(comm, __func__));
    if (flags != 0)
        return debug_fail(ncclInvalidArgument, "%s: the flags must be 0", __func__);
    comm_stop(comm, "the communicator has been revoked; it can only be shrunk or destroyed");
    comm->is_revoked = true;
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state)
{
    TRY(comm_check(comm, __func__));
    NEED(state);
    pthread_mutex_lock(&comm->lock);

    const bool in_progress = comm->setups > 0 || (comm->is_finalized && !TAILQ_EMPTY(&comm->turns));

    if (in_progress)
        railyard_clock_waiting();
    pthread_mutex_unlock(&comm->lock);
    if (in_progress) {
        *state = ncclInProgress;
        poll(NULL, 0, 1); /* programs spin on this call, on a processor that the other ranks need */
    } else {
        *state = comm->is_revoked ? ncclSuccess : failure_of(comm);
    }
    return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *ranks)
{
    TRY(comm_check(comm, __func__));
    NEED(ranks);
    *ranks = (int)comm->join.ranks;
    return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    TRY(comm_check(comm, __func__));
    NEED(rank);
    *rank = (int)comm->join.rank;
    return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device)
{
    TRY(comm_check(comm, __func__));
    NEED(device);
    *device = comm->device;
    return ncclSuccess;
}
