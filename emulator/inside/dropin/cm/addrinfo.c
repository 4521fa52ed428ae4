/*
 * The events that do not come from a peer: a program's own, and the end of an address look-up. They came with
 * version 1.4 of librdmacm, so the build machine's rdma_cma.h may not declare them.
 */
#include <string.h>

#include "emulator/inside/dropin/cm/cm.h"

enum {
    ASK_SUBNET_ADMINISTRATOR = 0x10, /* RAI_SA */
};

int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
                          const struct rdma_addrinfo *hints);
int rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info);
int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status, uint64_t arg);

static int post(const struct id *id, uint32_t type, int status, uint64_t argument)
{
    struct cm_message message = {.kind = CM_EVENT, .id = id->handle, .value = type, .status = status};

    memcpy(message.offer.data, &argument, sizeof argument);
    session_lock();
    const bool posted = channels_post(&message);
    session_unlock();
    return posted ? 0 : ENOMEM;
}

int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status, uint64_t arg)
{
    if (!id || (uint32_t)event != EVENT_USER)
        return cm_result(EINVAL);
    return cm_result(post(id_of(id), EVENT_USER, status, arg));
}

/* A node's names are in its own files, so the look-up is over by the time this returns. */
int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
                          const struct rdma_addrinfo *hints)
{
    if (!id)
        return cm_result(EINVAL);
    if (hints && (hints->ai_flags & ASK_SUBNET_ADMINISTRATOR))
        return cm_result(EOPNOTSUPP);
    struct id *own = id_of(id);
    rdma_freeaddrinfo(own->resolved);
    own->resolved = NULL;
    const int status = rdma_getaddrinfo(node, service, hints, &own->resolved);
    const int failure = post(own, status == 0 ? EVENT_ADDRINFO_RESOLVED : EVENT_ADDRINFO_ERROR, status, 0);
    return cm_result(failure ? failure : event_await(own));
}

/* The result becomes the program's to free. */
int rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info)
{
    if (!id || !info)
        return cm_result(EINVAL);
    if (!id_of(id)->resolved)
        return cm_result(ENOENT);
    *info = id_of(id)->resolved;
    id_of(id)->resolved = NULL;
    return 0;
}
