/*
 * Preloaded into every program in a guest, to close three gaps between rxe and the fabric it stands for.
 *
 * Retries: rxe takes a retry count of 7 to mean for ever, where an adapter gives up, so 7 becomes 6.
 *
 * Timeouts: links are slowed but a guest's clock is not, so a frame can queue for longer than the 67 ms that
 * most programs allow for its acknowledgement. A shorter timeout is raised to about half a second.
 *
 * LIDs: a program written for InfiniBand names its peer by LID alone, which RoCE refuses. So each port
 * reports a LID that encodes its rail and its place in that rail's subnet, and an address with a LID but no
 * GID gets the GID that the LID stands for. Addresses that have a GID pass unchanged.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "emulator/inside/protocol/agent.h"

enum {
    RXE_ENDLESS_RETRIES = 7,
    ENDLESS_TIMEOUT = 0,
    SHORTEST_TIMEOUT = 17,     /* 4.096 us times 2 to this power */
    LAST_UNICAST_LID = 0xbfff, /* InfiniBand Architecture Specification, volume 1, 4.1.3 */
    IPV4_GID_INDEX = 1,
    HOP_LIMIT = 64,
};

static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static struct agent_interface rails[AGENT_MAX_INTERFACES];
static uint32_t rail_count;
static struct {
    struct ibv_context *(*open_device)(struct ibv_device *device);
    int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask);
    struct ibv_ah *(*create_ah)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
    int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size);
} real;

static void load_rails(void)
{
    struct agent_setup setup;
    int file = open(GUEST_SHARED "/" SHARED_SETUP, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (read(file, &setup, sizeof setup) == (ssize_t)sizeof setup)
        for (uint32_t i = 0; i < setup.interface_count; i++)
            if (setup.interfaces[i].rdma_device[0] != '\0')
                rails[rail_count++] = setup.interfaces[i];
    close(file);
}

/* RTLD_NEXT would miss a libibverbs that a plug-in loaded for itself. */
static void load(void)
{
    void *library = dlopen("libibverbs.so.1", RTLD_LAZY);
    *(void **)&real.open_device = dlvsym(library, "ibv_open_device", "IBVERBS_1.1");
    *(void **)&real.modify_qp = dlvsym(library, "ibv_modify_qp", "IBVERBS_1.1");
    *(void **)&real.create_ah = dlvsym(library, "ibv_create_ah", "IBVERBS_1.1");
    load_rails();
}

/* 0 when the address lies too far into its subnet for a LID to hold. */
static uint16_t device_lid(const char *device)
{
    for (uint32_t rail = 0; rail < rail_count; rail++) {
        uint64_t place = rails[rail].address & ~prefix_length_mask(rails[rail].prefix_length);
        uint64_t lid = place * rail_count + rail;
        if (strcmp(rails[rail].rdma_device, device) == 0 && lid <= LAST_UNICAST_LID)
            return (uint16_t)lid;
    }
    return 0;
}

static void add_gid(struct ibv_ah_attr *address)
{
    if (address->is_global || address->dlid == 0 || rail_count == 0)
        return;
    const struct agent_interface *rail = &rails[address->dlid % rail_count];
    uint32_t subnet = rail->address & prefix_length_mask(rail->prefix_length);
    const uint32_t ipv4_mapped[4] = {0, 0, htonl(0xffff), htonl(subnet + address->dlid / rail_count)};
    address->is_global = 1;
    address->grh = (struct ibv_global_route){.sgid_index = IPV4_GID_INDEX, .hop_limit = HOP_LIMIT};
    memcpy(address->grh.dgid.raw, ipv4_mapped, sizeof ipv4_mapped);
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
    int status = real.query_port(context, port, attr, size);
    if (status == 0)
        attr->lid = device_lid(context->device->name);
    return status;
}

/* ibv_query_port() is inline and calls through the context, so the context is where to step in. */
struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    pthread_once(&loaded, load);
    struct ibv_context *context = real.open_device(device);
    struct verbs_context *extended = context != NULL ? verbs_get_ctx_op(context, query_port) : NULL;
    if (extended != NULL) {
        real.query_port = extended->query_port;
        extended->query_port = query_port;
    }
    return context;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    pthread_once(&loaded, load);
    struct ibv_qp_attr mended = *attr;
    if ((attr_mask & IBV_QP_RETRY_CNT) && mended.retry_cnt == RXE_ENDLESS_RETRIES)
        mended.retry_cnt--;
    if ((attr_mask & IBV_QP_TIMEOUT) && mended.timeout != ENDLESS_TIMEOUT &&
        mended.timeout < SHORTEST_TIMEOUT)
        mended.timeout = SHORTEST_TIMEOUT;
    if (attr_mask & IBV_QP_AV)
        add_gid(&mended.ah_attr);
    return real.modify_qp(qp, &mended, attr_mask);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    pthread_once(&loaded, load);
    struct ibv_ah_attr mended = *attr;
    add_gid(&mended);
    return real.create_ah(pd, &mended);
}
