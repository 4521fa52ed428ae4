/* Joining, and the agreement that comes before it in a split. */
#include "emulator/inside/dropin/nccl/setup.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/inside/dropin/common/clock_gpu.h"
#include "emulator/inside/dropin/common/thread.h"
#include "emulator/inside/dropin/gpu/gpu.h"
#include "emulator/inside/dropin/nccl/exchange.h"

void setup_derive_key(uint8_t key[NCCL_KEY_BYTES], uint64_t difference)
{
    uint64_t hash;

    /* FNV-1a, over the difference's bytes. */
    memcpy(&hash, key, sizeof hash);
    for (size_t i = 0; i < sizeof difference; i++)
        hash = (hash ^ (uint8_t)(difference >> CHAR_BIT * i)) * UINT64_C(0x100000001b3);
    memcpy(key, &hash, sizeof hash);
}

struct setup *setup_create(const struct setup *model)
{
    struct setup *setup = malloc(sizeof *setup);

    if (!setup)
        return NULL;
    *setup = *model;
    if (setup->parent)
        comm_retain(setup->parent);
    if (setup->comm) {
        comm_retain(setup->comm);
        setup->comm->setups++;
    }
    return setup;
}

static void let_go(ncclComm_t comm)
{
    if (!comm)
        return;
    pthread_mutex_lock(&comm->lock);
    comm->setups--;
    railyard_clock_woken();
    pthread_mutex_unlock(&comm->lock);
    comm_release(comm);
}

struct wish {
    int32_t color, order;
};

static void take_place(const struct setup *setup, const struct wish *wishes)
{
    const struct nccl_join *parent = &setup->parent->join;
    struct nccl_join *join = &setup->comm->join;

    for (uint32_t rank = 0; rank < parent->ranks; rank++) {
        if (wishes[rank].color != setup->color)
            continue;
        join->ranks++;
        join->rank +=
            wishes[rank].order < setup->order || (wishes[rank].order == setup->order && rank < parent->rank);
    }
    memcpy(join->key, parent->key, sizeof join->key);
    join->is_key_reused = parent->is_key_reused;
    setup_derive_key(join->key, setup->parent->splits);
    setup_derive_key(join->key, (uint64_t)setup->color);
}

static ncclResult_t agree_on_split(struct setup *setup)
{
    ncclComm_t parent = setup->parent;
    struct wish own = {setup->color, setup->order};

    TRY(turn_begin(parent, &setup->parents_turn));

    struct wish *wishes = calloc(parent->join.ranks, sizeof *wishes);

    if (!wishes)
        return comm_fail(parent, OUT_OF_MEMORY());

    const struct collective_work gather = {
        .call = {.count = 1,
                 .element_bytes = sizeof own,
                 .collective = NCCL_ALL_GATHER,
                 .algorithms = NCCL_EVERY_ALGORITHM,
                 .protocols = NCCL_EVERY_PROTOCOL,
                 .type = "ncclCommSplit"},
        .input = {(uint8_t *)&own, sizeof own},
        .output = {(uint8_t *)wishes, parent->join.ranks * sizeof own},
        .is_untimed = true,
    };
    const ncclResult_t result = exchange_collective(parent, &gather);

    parent->splits++;
    if (!result && setup->comm)
        take_place(setup, wishes);
    free(wishes);
    return result;
}

static void describe(ncclComm_t comm, const struct nccl_reply *reply)
{
    static atomic_flag was_greeted = ATOMIC_FLAG_INIT, was_described = ATOMIC_FLAG_INIT;
    const struct nccl_join *join = &comm->join;

    if (join->rank == 0 && !atomic_flag_test_and_set(&was_greeted))
        debug_notice("NCCL version %d.%d.%d+railyard: the GPUs are emulated, and the times are modelled",
                     NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
    if (!atomic_flag_test_and_set(&was_described))
        settings_describe();
    if (reply->hca != UINT32_MAX)
        debug_info("NET/IB : Using mlx5_%u:1 rails %u qps %u sl %u tc %u timeout %u retries %u", reply->hca,
                   reply->rails, join->settings.qps, reply->sl, join->settings.traffic_class,
                   join->settings.timeout, join->settings.retries);
    debug_info("comm %p rank %u nRanks %u nNodes %u localRanks %u localRank %u cudaDev %d - Init COMPLETE",
               (void *)comm, join->rank, join->ranks, reply->nodes, reply->local_ranks, reply->local_rank,
               comm->device);
}

static ncclResult_t join(struct setup *setup)
{
    ncclComm_t comm = setup->comm;
    struct nccl_reply reply;

    TRY(turn_begin(comm, &setup->turn));
    comm->peers = calloc(comm->join.ranks, sizeof *comm->peers);
    if (!comm->peers)
        return OUT_OF_MEMORY();
    (void)gpu_device_select(comm->device);
    TRY(comm_ask(comm, &(struct nccl_request){.kind = NCCL_REQUEST_JOIN, .join = comm->join}, NULL, &reply));
    if (comm->shared < 0)
        return debug_fail(ncclSystemError, "too many open files for another communicator; raise ulimit -n");
    comm->nodes = reply.nodes;
    describe(comm, &reply);
    return ncclSuccess;
}

/* It ends the hold that was taken for it. With a result already, it only cleans up. */
static void *run(void *context)
{
    struct setup *setup = context;

    if (setup->is_split) {
        if (!setup->result)
            setup->result = agree_on_split(setup);
        turn_end(setup->parent, &setup->parents_turn);
    }
    if (setup->comm) {
        if (!setup->result)
            setup->result = join(setup);
        if (setup->result)
            comm_fail(setup->comm, setup->result);
        turn_end(setup->comm, &setup->turn);
    }
    let_go(setup->comm);
    let_go(setup->parent);
    railyard_clock_release();
    return NULL;
}

static void *run_and_free(void *context)
{
    struct setup *setup = context;

    run(setup);
    free(setup);
    return NULL;
}

/* False if it has no thread, and has ended. */
static bool start(struct setup *setup, ncclResult_t failure, void *(*body)(void *context), pthread_t *thread)
{
    railyard_clock_hold();
    if (setup->parent)
        setup->parent->setups++;
    if (setup->is_split)
        turn_queue(setup->parent, &setup->parents_turn);
    if (setup->comm)
        turn_queue(setup->comm, &setup->turn);

    const int problem = failure ? 0 : dropin_start_thread(thread, body, setup);

    if (!failure && !problem)
        return true;
    setup->result =
        failure ? failure : debug_fail(ncclSystemError, "cannot start a thread: %s", strerror(problem));
    body(setup);
    return false;
}

ncclResult_t setups_run(struct setups *setups, ncclResult_t failure)
{
    struct setups awaited = STAILQ_HEAD_INITIALIZER(awaited);
    ncclResult_t result = failure;

    for (struct setup *setup = STAILQ_FIRST(setups), *next; setup; setup = next) {
        pthread_t thread;

        next = STAILQ_NEXT(setup, link);
        if (setup->is_blocking) {
            setup->has_thread = start(setup, failure, run, &setup->thread);
            STAILQ_INSERT_TAIL(&awaited, setup, link);
            continue;
        }
        if (start(setup, failure, run_and_free, &thread))
            pthread_detach(thread);
        result = failure ? failure : ncclInProgress;
    }
    for (struct setup *setup = STAILQ_FIRST(&awaited), *next; setup; setup = next) {
        next = STAILQ_NEXT(setup, link);
        railyard_clock_waiting();
        if (setup->has_thread)
            pthread_join(setup->thread, NULL);
        railyard_clock_seen();
        if (setup->result && (!result || result == ncclInProgress))
            result = setup->result;
        /* Unless another thread has aborted it meanwhile. */
        if (setup->result && comm_retire(setup->comm))
            *setup->handle = NULL;
        free(setup);
    }
    return result;
}
