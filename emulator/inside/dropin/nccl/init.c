/* The calls that make a communicator: from an id, from devices, or from another. */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "emulator/inside/dropin/common/clock_gpu.h"
#include "emulator/inside/dropin/gpu/gpu.h"
#include "emulator/inside/dropin/nccl/environment.h"
#include "emulator/inside/dropin/nccl/group.h"

/* An id is this text, the key by which the service knows the communicator, and whether that is reused. */
static const char id_mark[] = "railyard-nccl-1";

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    NEED(id);

    const char *address = environment_get("NCCL_COMM_ID");
    uint8_t *key = (uint8_t *)id->internal + sizeof id_mark;

    *id = (ncclUniqueId){0};
    memcpy(id->internal, id_mark, sizeof id_mark);
    if (!address && getrandom(key, NCCL_KEY_BYTES, 0) != NCCL_KEY_BYTES)
        return debug_fail(ncclSystemError, "%s: %s", __func__, strerror(errno));
    /* With that variable, each rank makes the same id for itself. */
    key[NCCL_KEY_BYTES] = address != NULL;
    for (; address && *address; address++)
        setup_derive_key(key, (uint8_t)*address);
    return ncclSuccess;
}

struct options {
    bool is_blocking;
    int32_t traffic_class;
};

/* An older NCCL's structure is shorter. */
static ncclResult_t read_config(const char *call, const ncclConfig_t *config, ncclComm_t parent,
                                struct options *options)
{
    const char *blocking = environment_get("NCCL_COMM_BLOCKING");

    *options = parent && !config ? (struct options){parent->is_blocking, parent->traffic_class}
                                 : (struct options){true, NCCL_CONFIG_UNDEF_INT};
    if (config) {
        if (config->magic != NCCL_CONFIG_MAGIC)
            return debug_fail(ncclInvalidArgument, "%s: the config did not start as NCCL_CONFIG_INITIALIZER",
                              call);
        if (config->blocking != NCCL_CONFIG_UNDEF_INT && config->blocking != 0 && config->blocking != 1)
            return debug_fail(ncclInvalidArgument, "%s: the config's blocking is %d, not 0 or 1", call,
                              config->blocking);
        options->is_blocking = config->blocking != 0;
        if (config->version >= NCCL_VERSION(2, 26, 0) && config->size > offsetof(ncclConfig_t, trafficClass))
            options->traffic_class = config->trafficClass;
    }
    if (blocking)
        options->is_blocking = strcmp(blocking, "0") != 0;
    return ncclSuccess;
}

/* `model` lacks the communicator, which is made if there is a `join`: its key, rank and ranks. */
static ncclResult_t add_setup(const char *call, struct setup model, const struct nccl_join *join,
                              const ncclConfig_t *config)
{
    struct options options;
    struct settings settings;
    int32_t devices = 0;

    TRY(read_config(call, config, model.parent, &options));
    TRY(settings_read(&settings, options.traffic_class));
    if (gpu_device_count(&devices) != GPU_OK || devices == 0)
        return debug_fail(ncclUnhandledCudaError,
                          "%s: there is no GPU here; a node has them after `railyard up --gpus`, unless "
                          "CUDA_VISIBLE_DEVICES hides them",
                          call);
    railyard_clock_join();
    model.is_blocking = model.parent ? model.parent->is_blocking : options.is_blocking;
    if (join) {
        ncclComm_t comm = model.comm = comm_create();

        if (!comm)
            return OUT_OF_MEMORY();
        comm->settings = settings;
        comm->is_blocking = options.is_blocking;
        comm->traffic_class = options.traffic_class;
        comm->device = model.parent ? model.parent->device : gpu_device_current();
        comm->join = *join;
        comm->join.shared_bytes = NCCL_MOST_SHARED_BYTES;
        comm->join.gpu = gpu_device_index(comm->device);
        comm->join.settings = settings.network;
    }

    struct setup *setup = setup_create(&model);

    if (!setup) {
        comm_retire(model.comm);
        return OUT_OF_MEMORY();
    }
    *model.handle = model.comm;
    group_add_setup(setup);
    return ncclSuccess;
}

static ncclResult_t init_rank(const char *call, ncclComm_t *comm, int ranks, const ncclUniqueId *id, int rank,
                              const ncclConfig_t *config)
{
    struct nccl_join join = {.rank = (uint32_t)rank, .ranks = (uint32_t)ranks};

    if (!comm || !id)
        return debug_fail(ncclInvalidArgument, "%s: the %s is missing", call,
                          comm ? "id" : "place for the handle");
    *comm = NULL;
    if (ranks < 1 || ranks > NCCL_MOST_RANKS)
        return debug_fail(ncclInvalidArgument, "%s: %d ranks; there may be 1 to %d", call, ranks,
                          NCCL_MOST_RANKS);
    if (rank < 0 || rank >= ranks)
        return debug_fail(ncclInvalidArgument, "%s: rank %d is not among 0 to %d", call, rank, ranks - 1);
    if (memcmp(id->internal, id_mark, sizeof id_mark) != 0)
        return debug_fail(ncclInvalidArgument, "%s: rank %d has an id that ncclGetUniqueId did not make",
                          call, rank);
    memcpy(join.key, id->internal + sizeof id_mark, sizeof join.key);
    join.is_key_reused = id->internal[sizeof id_mark + sizeof join.key] != 0;
    return add_setup(call, (struct setup){.handle = comm}, &join, config);
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    return group_settle(init_rank(__func__, comm, ranks, &id, rank, NULL));
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config)
{
    return group_settle(init_rank(__func__, comm, ranks, &id, rank, config));
}

/* Every rank has the same ids, so the first is enough. */
ncclResult_t ncclCommInitRankScalable(ncclComm_t *comm, int ranks, int rank, int id_count, ncclUniqueId *ids,
                                      ncclConfig_t *config)
{
    return group_settle(init_rank(__func__, comm, ranks, id_count > 0 ? ids : NULL, rank, config));
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int device_count, const int *devices)
{
    const int32_t callers_device = gpu_device_current();
    ncclResult_t result = ncclSuccess;
    ncclUniqueId id;

    NEED(comms);
    if (device_count < 0)
        return debug_fail(ncclInvalidArgument, "%s: %d devices", __func__, device_count);
    TRY(ncclGetUniqueId(&id));
    TRY(ncclGroupStart());
    for (int rank = 0; !result && rank < device_count; rank++) {
        const int32_t device = devices ? devices[rank] : rank;

        result = group_settle(
            gpu_device_select(device) == GPU_OK
                ? init_rank(__func__, &comms[rank], device_count, &id, rank, NULL)
                : debug_fail(ncclInvalidArgument, "%s: there is no device %d", __func__, device));
    }
    (void)gpu_device_select(callers_device);
    return ncclGroupEnd();
}

static ncclResult_t split(const char *call, struct setup model, const ncclConfig_t *config)
{
    TRY(comm_check_ready(model.parent, call));
    if (!model.handle)
        return debug_fail(ncclInvalidArgument, "%s: the place for the handle is missing", call);
    *model.handle = NULL;
    return add_setup(call, model, model.color == NCCL_SPLIT_NOCOLOR ? NULL : &(struct nccl_join){0}, config);
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *part, ncclConfig_t *config)
{
    const struct setup model = {
        .handle = part, .parent = comm, .is_split = true, .color = color, .order = key};

    return group_settle(split(__func__, model, config));
}

/* It needs nothing of the parent's other ranks, so it works after a failure. */
static ncclResult_t shrink(const char *call, struct setup model, const int *excluded, int count,
                           const ncclConfig_t *config, int flags)
{
    bool is_excluded[NCCL_MOST_RANKS] = {0};

    TRY(comm_check(model.parent, call));
    if (!model.handle || !excluded || count < 1)
        return debug_fail(ncclInvalidArgument, "%s: it needs ranks to leave out, and a place for the handle",
                          call);
    *model.handle = NULL;

    const struct nccl_join *parent = &model.parent->join;
    struct nccl_join join = *parent;

    for (int i = 0; i < count; i++) {
        const uint32_t rank = (uint32_t)excluded[i];

        if (rank >= parent->ranks || rank == parent->rank || is_excluded[rank])
            return debug_fail(ncclInvalidArgument, "%s: rank %u of %u cannot leave out rank %d%s", call,
                              parent->rank, parent->ranks, excluded[i],
                              rank < parent->ranks && is_excluded[rank] ? " twice" : "");
        is_excluded[rank] = true;
    }
    for (uint32_t rank = 0; rank < parent->ranks; rank++) {
        join.ranks -= is_excluded[rank];
        join.rank -= is_excluded[rank] && rank < parent->rank;
        if (is_excluded[rank])
            setup_derive_key(join.key, ~(uint64_t)rank);
    }
    if (flags & NCCL_SHRINK_ABORT)
        TRY(ncclCommRevoke(model.parent, 0));
    return add_setup(call, model, &join, config);
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int excluded_count, ncclComm_t *rest,
                            ncclConfig_t *config, int flags)
{
    const struct setup model = {.handle = rest, .parent = comm};

    return group_settle(shrink(__func__, model, excluded, excluded_count, config, flags));
}
