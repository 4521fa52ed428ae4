/* Endpoints: rdma_getaddrinfo(), then a synchronous id that is made from its result. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_verbs.h>

#include "emulator/inside/dropin/cm/cm.h"

enum {
    RESOLVE_TIMEOUT_MS = 2000,
};

static void *duplicate(const void *bytes, size_t count)
{
    void *copy = malloc(count);

    return copy ? memcpy(copy, bytes, count) : NULL;
}

/* Does nothing when there is an address already, or none to copy. False when memory runs out. */
static bool supply_address(struct sockaddr **address, socklen_t *bytes, const struct sockaddr *source,
                           socklen_t source_bytes)
{
    if (*address || !source || source_bytes == 0)
        return true;
    *address = duplicate(source, source_bytes);
    *bytes = source_bytes;
    return *address != NULL;
}

/* Returns as getaddrinfo() does. */
static int look_up(const char *node, const char *service, struct rdma_addrinfo *info)
{
    const bool is_passive = info->ai_flags & RAI_PASSIVE;
    const struct addrinfo hints = {
        .ai_flags = (is_passive ? AI_PASSIVE : 0) | (info->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
        .ai_family = info->ai_family,
        .ai_socktype = info->ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM,
    };
    struct addrinfo *found = NULL;

    const int result = getaddrinfo(node, service, &hints, &found);
    if (result != 0)
        return result;
    info->ai_family = found->ai_family;
    const bool copied =
        is_passive ? supply_address(&info->ai_src_addr, &info->ai_src_len, found->ai_addr, found->ai_addrlen)
                   : supply_address(&info->ai_dst_addr, &info->ai_dst_len, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return copied ? 0 : EAI_MEMORY;
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
                     struct rdma_addrinfo **res)
{
    static const struct rdma_addrinfo no_hints;

    if (!node && !service && !hints)
        return cm_result(EINVAL);
    if (!hints)
        hints = &no_hints;
    if (hints->ai_family == AF_IB)
        return cm_result(EOPNOTSUPP);
    struct rdma_addrinfo *info = calloc(1, sizeof *info);
    if (!info)
        return -1;
    const bool is_datagram =
        hints->ai_qp_type == IBV_QPT_UD || cm_is_datagram((uint32_t)hints->ai_port_space);
    const int usual_qp_type = is_datagram ? IBV_QPT_UD : IBV_QPT_RC;
    const int usual_port_space = is_datagram ? RDMA_PS_UDP : RDMA_PS_TCP;
    info->ai_flags = hints->ai_flags;
    info->ai_family = hints->ai_family;
    info->ai_qp_type = hints->ai_qp_type ? hints->ai_qp_type : usual_qp_type;
    info->ai_port_space = hints->ai_port_space ? hints->ai_port_space : usual_port_space;
    int result = node || service ? look_up(node, service, info) : 0;
    if (result == 0 &&
        (!supply_address(&info->ai_src_addr, &info->ai_src_len, hints->ai_src_addr, hints->ai_src_len) ||
         !supply_address(&info->ai_dst_addr, &info->ai_dst_len, hints->ai_dst_addr, hints->ai_dst_len)))
        result = EAI_MEMORY;
    if (result == 0)
        *res = info;
    else
        rdma_freeaddrinfo(info);
    return result;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
    for (struct rdma_addrinfo *next; res; res = next) {
        next = res->ai_next;
        free(res->ai_src_addr);
        free(res->ai_dst_addr);
        free(res);
    }
}

static int prepare_passive(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
                           const struct ibv_qp_init_attr *attr)
{
    if (rdma_bind_addr(id, info->ai_src_addr) != 0)
        return errno;
    if (pd)
        id->pd = pd;
    if (!attr)
        return 0;
    id_of(id)->request_qp = duplicate(attr, sizeof *attr);
    return id_of(id)->request_qp ? 0 : ENOMEM;
}

static int prepare_active(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
                          struct ibv_qp_init_attr *attr)
{
    if (rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, RESOLVE_TIMEOUT_MS) != 0 ||
        rdma_resolve_route(id, RESOLVE_TIMEOUT_MS) != 0 || (attr && rdma_create_qp(id, pd, attr) != 0))
        return errno;
    return 0;
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *res, struct ibv_pd *pd,
                   struct ibv_qp_init_attr *qp_init_attr)
{
    struct rdma_cm_id *made = NULL;
    int failure = EOPNOTSUPP;

    if (rdma_create_id(NULL, &made, NULL, (enum rdma_port_space)res->ai_port_space) != 0)
        return -1;
    if (qp_init_attr)
        qp_init_attr->qp_type = made->qp_type;
    if (res->ai_qp_type == 0 || res->ai_qp_type == (int)made->qp_type)
        failure = res->ai_flags & RAI_PASSIVE ? prepare_passive(made, res, pd, qp_init_attr)
                                              : prepare_active(made, res, pd, qp_init_attr);
    if (failure)
        rdma_destroy_ep(made);
    else
        *id = made;
    return cm_result(failure);
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
    rdma_destroy_qp(id);
    rdma_destroy_srq(id);
    rdma_destroy_id(id);
}

int rdma_get_request(struct rdma_cm_id *listen, struct rdma_cm_id **id)
{
    struct id *listener = id_of(listen);
    int failure = listener->synchronous ? event_await(listener) : EINVAL;

    if (failure)
        return cm_result(failure);
    struct rdma_cm_event *request = listen->event;
    if (request->event != RDMA_CM_EVENT_CONNECT_REQUEST)
        return cm_result(EINVAL);
    struct rdma_cm_id *made = request->id;
    made->event = request;
    listen->event = NULL;
    if (listener->request_qp) {
        struct ibv_qp_init_attr attr = *listener->request_qp;
        if (rdma_create_qp(made, listen->pd, &attr) != 0) {
            failure = errno;
            rdma_destroy_id(made);
            return cm_result(failure);
        }
    }
    *id = made;
    return 0;
}
