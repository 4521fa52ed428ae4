/* The life of an id: creation, options, a change of channel, and destruction. */
#include <stdlib.h>

#include "emulator/inside/dropin/cm/cm.h"

enum {
    MAX_ACK_TIMEOUT = 31, /* a field of five bits */
};

static LIST_HEAD(, id) ids;

struct id *id_find(uint32_t handle)
{
    struct id *id = LIST_FIRST(&ids);

    while (id && id->handle != handle)
        id = LIST_NEXT(id, link);
    return id;
}

int id_call(const struct id *id, enum cm_kind kind, uint32_t value)
{
    return session_call(&(struct cm_message){.kind = kind, .id = id->handle, .value = value});
}

struct id *id_create_for_request(const struct id *listener, uint32_t handle)
{
    struct id *id = calloc(1, sizeof *id);

    if (!id)
        return NULL;
    id->public.channel = listener->public.channel;
    id->public.ps = listener->public.ps;
    id->public.qp_type = listener->public.qp_type;
    id->handle = handle;
    LIST_INSERT_HEAD(&ids, id, link);
    return id;
}

static void free_id(struct id *id)
{
    if (id->synchronous && id->public.channel)
        rdma_destroy_event_channel(id->public.channel);
    free(id->request_qp);
    rdma_freeaddrinfo(id->resolved);
    free(id);
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps)
{
    struct cm_message message = {.kind = CM_CREATE, .value = ps};
    struct id *own = calloc(1, sizeof *own);

    if (!own)
        return -1;
    own->synchronous = !channel;
    own->public.channel = channel ? channel : rdma_create_event_channel();
    own->public.context = context;
    own->public.ps = ps;
    own->public.qp_type = cm_is_datagram(ps) ? IBV_QPT_UD : IBV_QPT_RC;
    const int failure = own->public.channel ? session_call(&message) : errno;
    if (failure) {
        free_id(own);
        return cm_result(failure);
    }
    own->handle = message.id;
    session_lock();
    LIST_INSERT_HEAD(&ids, own, link);
    session_unlock();
    *id = &own->public;
    return 0;
}

/* Leaves in `unseen` the events that the program never got. */
static void retire(struct id *id, struct event_queue *unseen)
{
    id_call(id, CM_DESTROY, 0);
    session_lock();
    LIST_REMOVE(id, link);
    channel_withdraw(id, unseen);
    while (id->unacknowledged)
        session_wait();
    session_unlock();
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    struct event_queue unseen = TAILQ_HEAD_INITIALIZER(unseen);

    event_release_held(id_of(id));
    retire(id_of(id), &unseen);
    for (struct event *event = TAILQ_FIRST(&unseen); event; event = TAILQ_NEXT(event, link))
        if (event->public.listen_id)
            retire(id_of(event->public.id), &unseen);
    for (struct event *event = TAILQ_FIRST(&unseen), *next; event; event = next) {
        next = TAILQ_NEXT(event, link);
        if (event->public.listen_id)
            free_id(id_of(event->public.id));
        free(event);
    }
    free_id(id_of(id));
    return 0;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
    struct id *own = id_of(id);
    struct rdma_event_channel *spent = own->synchronous ? id->channel : NULL;

    if (own->synchronous && !channel)
        return cm_result(EINVAL);
    struct rdma_event_channel *target = channel ? channel : rdma_create_event_channel();
    if (!target)
        return -1;
    event_release_held(own);
    session_lock();
    while (own->unacknowledged)
        session_wait();
    channel_adopt(target, own);
    own->synchronous = !channel;
    session_unlock();
    if (spent)
        rdma_destroy_event_channel(spent);
    return 0;
}

static int set_byte(uint8_t *option, const void *value, size_t bytes, uint8_t most)
{
    if (bytes != sizeof *option || *(const uint8_t *)value > most)
        return EINVAL;
    *option = *(const uint8_t *)value;
    return 0;
}

static int set_option(struct id *id, int name, const void *value, size_t bytes)
{
    switch (name) {
    case RDMA_OPTION_ID_TOS:
        return set_byte(&id->type_of_service, value, bytes, UINT8_MAX);
    case RDMA_OPTION_ID_ACK_TIMEOUT:
        return id->public.qp_type == IBV_QPT_RC ? set_byte(&id->ack_timeout, value, bytes, MAX_ACK_TIMEOUT)
                                                : EINVAL;
    case RDMA_OPTION_ID_REUSEADDR:
        return bytes == sizeof(int) ? id_call(id, CM_SHARE_PORT, *(const int *)value != 0) : EINVAL;
    case RDMA_OPTION_ID_AFONLY:
        /* The rails have no IPv6 address for a listener to confine itself to. */
        if (bytes != sizeof(int))
            return EINVAL;
        return *(const int *)value ? EOPNOTSUPP : 0;
    default:
        return ENOSYS;
    }
}

int rdma_set_option(struct rdma_cm_id *id, int level, int optname, void *optval, size_t optlen)
{
    if (!optval)
        return cm_result(EINVAL);
    if (level != RDMA_OPTION_ID)
        return cm_result(level == RDMA_OPTION_IB ? EOPNOTSUPP : ENOSYS);
    return cm_result(set_option(id_of(id), optname, optval, optlen));
}
