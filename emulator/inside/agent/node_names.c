/*
 * Part of the preloaded library. A node's name leads to its management interface, which has no RDMA device,
 * so where librdmacm is given that address it gets the address of the node's first rail instead.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>

#include <rdma/rdma_cma.h>

static void *real(const char *name)
{
    return dlvsym(dlopen("librdmacm.so.1", RTLD_LAZY), name, "RDMACM_1.0");
}

/* Returns `rail`, filled in, or `address` itself when it is no node's management address. */
static struct sockaddr *first_rail(struct sockaddr *address, struct sockaddr_in *rail)
{
    char node[NI_MAXHOST];
    char name[sizeof node + sizeof "-rail0"];
    struct addrinfo *found = NULL;

    if (!address || address->sa_family != AF_INET ||
        ((struct sockaddr_in *)address)->sin_addr.s_addr == INADDR_ANY ||
        getnameinfo(address, sizeof *rail, node, sizeof node, NULL, 0, NI_NAMEREQD) != 0)
        return address;
    (void)snprintf(name, sizeof name, "%s-rail0", node);
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return address;
    *rail = *(struct sockaddr_in *)address;
    rail->sin_addr = ((struct sockaddr_in *)found->ai_addr)->sin_addr;
    freeaddrinfo(found);
    return (struct sockaddr *)rail;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
    __typeof__(rdma_bind_addr) *bind_addr;
    struct sockaddr_in rail;

    *(void **)&bind_addr = real("rdma_bind_addr");
    return bind_addr(id, first_rail(addr, &rail));
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
                      int timeout_ms)
{
    __typeof__(rdma_resolve_addr) *resolve_addr;
    struct sockaddr_in source;
    struct sockaddr_in destination;

    *(void **)&resolve_addr = real("rdma_resolve_addr");
    return resolve_addr(id, first_rail(src_addr, &source), first_rail(dst_addr, &destination), timeout_ms);
}
