/* From addresses to a device and a path: binding, listening and resolving. */
#include <string.h>

#include "emulator/inside/dropin/cm/cm.h"

enum {
    DEVICE_PORT = 1, /* every device has just one */
    SELECTOR_EXACTLY = 2,
    /* A packet lives for 4.096 us times two to this power: opensm's default subnet_timeout, and Linux's
     * CMA_IBOE_PACKET_LIFETIME. */
    INFINIBAND_PACKET_LIFETIME = 18,
    ROCE_PACKET_LIFETIME = 16,
    ROCE_HOP_LIMIT = 64,  /* Linux's default time to live */
    MAPPED_IPV4_WORD = 3, /* of ::ffff:a.b.c.d */
    MAPPED_MARK_WORD = 2,
};

/* The rails have only IPv4, so an IPv6 address must be one that stands for an IPv4 address. */
static int read_address(struct id *id, const struct sockaddr *address, struct cm_endpoint *endpoint)
{
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
        endpoint->address = be32toh(ipv4->sin_addr.s_addr);
        endpoint->port = be16toh(ipv4->sin_port);
        return 0;
    }
    if (address->sa_family != AF_INET6)
        return address->sa_family == AF_IB ? EOPNOTSUPP : EINVAL;
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    if (IN6_IS_ADDR_LOOPBACK(&ipv6->sin6_addr))
        endpoint->address = INADDR_LOOPBACK;
    else if (IN6_IS_ADDR_V4MAPPED(&ipv6->sin6_addr) || IN6_IS_ADDR_UNSPECIFIED(&ipv6->sin6_addr))
        endpoint->address = be32toh(ipv6->sin6_addr.s6_addr32[MAPPED_IPV4_WORD]);
    else
        return EADDRNOTAVAIL;
    endpoint->port = be16toh(ipv6->sin6_port);
    id->ipv6 = true;
    return 0;
}

static void write_address(const struct id *id, const struct cm_endpoint *endpoint,
                          struct sockaddr_storage *address)
{
    if (!id->ipv6) {
        *(struct sockaddr_in *)address = (struct sockaddr_in){.sin_family = AF_INET,
                                                              .sin_port = htobe16(endpoint->port),
                                                              .sin_addr.s_addr = htobe32(endpoint->address)};
        return;
    }
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htobe16(endpoint->port)};
    ipv6.sin6_addr.s6_addr32[MAPPED_MARK_WORD] = htobe32(endpoint->address ? UINT16_MAX : 0);
    ipv6.sin6_addr.s6_addr32[MAPPED_IPV4_WORD] = htobe32(endpoint->address);
    *(struct sockaddr_in6 *)address = ipv6;
}

/* RoCE lists an address once for each version, and version 2 comes last. */
static int find_gid_index(struct id *id, const struct ibv_port_attr *port)
{
    int failure = EADDRNOTAVAIL;
    union ibv_gid gid;

    for (int i = 0; i < port->gid_tbl_len && i <= UINT8_MAX; i++) {
        if (ibv_query_gid(id->public.verbs, DEVICE_PORT, i, &gid) == 0 &&
            memcmp(gid.raw, id->route.local.gid, sizeof gid.raw) == 0) {
            id->gid_index = (uint8_t)i;
            failure = 0;
        }
    }
    return failure;
}

static int find_pkey_index(struct id *id)
{
    const int index = ibv_get_pkey_index(id->public.verbs, DEVICE_PORT, htobe16(id->route.partition_key));

    if (index < 0)
        return EADDRNOTAVAIL;
    id->pkey_index = (uint16_t)index;
    return 0;
}

static int attach_device(struct id *id)
{
    struct ibv_port_attr port;
    int failure = device_get(id->route.device - 1, &id->device);

    if (failure)
        return failure;
    id->public.verbs = id->device->verbs;
    id->public.port_num = DEVICE_PORT;
    if (!id->public.pd)
        id->public.pd = id->device->pd;
    failure = ibv_query_port(id->public.verbs, DEVICE_PORT, &port);
    if (!failure)
        failure = find_gid_index(id, &port);
    return failure ? failure : find_pkey_index(id);
}

int route_adopt(struct id *id, const struct cm_route *route)
{
    struct rdma_addr *addresses = &id->public.route.addr;

    id->route = *route;
    struct cm_endpoint local = route->local;
    if (!local.address)
        local.address = id->loopback;
    write_address(id, &local, &addresses->src_storage);
    if (route->remote.address)
        write_address(id, &route->remote, &addresses->dst_storage);
    memcpy(addresses->addr.ibaddr.sgid.raw, route->local.gid, sizeof route->local.gid);
    memcpy(addresses->addr.ibaddr.dgid.raw, route->remote.gid, sizeof route->remote.gid);
    addresses->addr.ibaddr.pkey = htobe16(route->partition_key);
    return route->device ? attach_device(id) : 0;
}

int route_find_path(struct id *id)
{
    const struct rdma_ib_addr *ends = &id->public.route.addr.addr.ibaddr;
    struct ibv_port_attr port;

    if (!id->public.verbs)
        return ENODEV;
    const int failure = ibv_query_port(id->public.verbs, DEVICE_PORT, &port);
    if (failure)
        return failure;
    const bool is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    id->path = (struct ibv_sa_path_rec){
        .dgid = ends->dgid,
        .sgid = ends->sgid,
        .dlid = htobe16(id->route.remote.lid),
        .slid = htobe16(id->route.local.lid),
        .hop_limit = is_roce ? ROCE_HOP_LIMIT : 0,
        .traffic_class = is_roce ? id->type_of_service : 0,
        .reversible = 1,
        .numb_path = 1,
        .pkey = ends->pkey,
        .mtu_selector = SELECTOR_EXACTLY,
        .mtu = (uint8_t)port.active_mtu,
        .packet_life_time_selector = SELECTOR_EXACTLY,
        .packet_life_time = is_roce ? ROCE_PACKET_LIFETIME : INFINIBAND_PACKET_LIFETIME,
    };
    id->public.route.path_rec = &id->path;
    id->public.route.num_paths = 1;
    return 0;
}

struct ibv_ah_attr route_address_vector(const struct id *id)
{
    const struct ibv_sa_path_rec *path = &id->path;
    struct ibv_ah_attr vector = {.dlid = be16toh(path->dlid), .sl = path->sl, .port_num = DEVICE_PORT};

    if (path->hop_limit) {
        vector.is_global = 1;
        vector.grh = (struct ibv_global_route){.dgid = path->dgid,
                                               .sgid_index = id->gid_index,
                                               .hop_limit = path->hop_limit,
                                               .traffic_class = path->traffic_class};
    }
    return vector;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    struct id *own = id_of(id);
    struct cm_message message = {.kind = CM_BIND, .id = own->handle};
    int failure = addr ? read_address(own, addr, &message.route.local) : EINVAL;
    const uint32_t address = message.route.local.address;

    if (!failure)
        failure = session_call(&message);
    if (!failure && !message.route.device)
        own->loopback = address;
    return cm_result(failure ? failure : route_adopt(own, &message.route));
}

/* Linux has a request that finds the backlog full sent again, so to the program it only waits, as here. */
int rdma_listen(struct rdma_cm_id *id, int backlog)
{
    struct cm_message message = {.kind = CM_LISTEN, .id = id_of(id)->handle};
    const int failure = session_call(&message);

    (void)backlog;
    return cm_result(failure ? failure : route_adopt(id_of(id), &message.route));
}

/* The emulator knows each answer at once, so neither kind of resolution needs its timeout. */
int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      int timeout_ms)
{
    struct id *own = id_of(id);
    struct cm_message message = {.kind = CM_RESOLVE_ADDRESS, .id = own->handle};
    int failure = dst_addr ? read_address(own, dst_addr, &message.route.remote) : EINVAL;

    (void)timeout_ms;
    if (!failure && src_addr && src_addr->sa_family != AF_UNSPEC)
        failure = read_address(own, src_addr, &message.route.local);
    if (!failure)
        failure = session_call(&message);
    return cm_result(failure ? failure : event_await(own));
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
    const int failure = timeout_ms ? id_call(id_of(id), CM_RESOLVE_ROUTE, 0) : EINVAL;

    return cm_result(failure ? failure : event_await(id_of(id)));
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
    return htobe16(id_of(id)->route.local.port);
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
    return htobe16(id_of(id)->route.remote.port);
}
