/* Connects by hand, from the LID or GID and the queue pair number that crossed the TCP channel. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "cli/perf/deadline.h"
#include "cli/perf/endpoint.h"
#include "fabric-model/base/random.h"

enum {
    PSN_MASK = (1 << 24) - 1,
    HOP_LIMIT = 64,
    RNR_TIMER_640_US = 12,
};

static bool verbs_open(struct perf_endpoint *endpoint, struct error *error)
{
    (void)error;
    endpoint->context = endpoint->device->context;
    if (endpoint->gid_index == PERF_ANY_GID)
        endpoint->gid_index = perf_device_best_gid(endpoint->device);
    return true;
}

static bool modify(struct perf_endpoint *endpoint, struct ibv_qp_attr *attributes, int32_t mask,
                   const char *step, struct error *error)
{
    const int32_t cause = ibv_modify_qp(endpoint->qp, attributes, IBV_QP_STATE | mask);

    return cause == 0 || perf_call_failed(step, cause, error);
}

static bool verbs_offer(struct perf_endpoint *endpoint, struct error *error)
{
    const struct perf_device *device = endpoint->device;
    struct ibv_qp_init_attr shape = perf_endpoint_qp_shape(endpoint);
    struct ibv_qp_attr initial = {
        .qp_state = IBV_QPS_INIT,
        .port_num = device->port,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
    };
    union ibv_gid gid;

    if (ibv_query_gid(endpoint->context, device->port, (int32_t)endpoint->gid_index, &gid) != 0 ||
        gid.global.interface_id == 0)
        return error_set(error, ERROR_INPUT,
                         "%s has no GID at index %" PRIu64 "; `ibv_devinfo -v` lists them", device->name,
                         endpoint->gid_index);
    endpoint->qp = ibv_create_qp(endpoint->domain, &shape);
    if (!endpoint->qp)
        return perf_call_failed("ibv_create_qp", errno, error);
    endpoint->own.lid = device->port_state.lid;
    endpoint->own.gid_prefix = be64toh(gid.global.subnet_prefix);
    endpoint->own.gid_interface = be64toh(gid.global.interface_id);
    endpoint->own.qp_number = endpoint->qp->qp_num;
    endpoint->own.first_psn = random_mix(perf_now_ns()) & PSN_MASK;
    return modify(endpoint, &initial, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
                  "initialising the queue pair", error);
}

/* Within one InfiniBand subnet the LID is enough; RoCE and routed InfiniBand go by GID. */
static struct ibv_ah_attr path_to_peer(const struct perf_endpoint *endpoint)
{
    const struct ibv_port_attr *port = &endpoint->device->port_state;
    const struct perf_address *peer = &endpoint->peer;

    return (struct ibv_ah_attr){
        .dlid = (uint16_t)peer->lid,
        .sl = (uint8_t)endpoint->plan.service_level,
        .port_num = endpoint->device->port,
        .is_global = port->link_layer == IBV_LINK_LAYER_ETHERNET || (port->flags & IBV_QPF_GRH_REQUIRED) ||
                     peer->gid_prefix != endpoint->own.gid_prefix,
        .grh = {.dgid.global = {htobe64(peer->gid_prefix), htobe64(peer->gid_interface)},
                .sgid_index = (uint8_t)endpoint->gid_index,
                .hop_limit = HOP_LIMIT,
                .traffic_class = (uint8_t)endpoint->plan.traffic_class},
    };
}

static bool verbs_connect(struct perf_endpoint *endpoint, struct error *error)
{
    const struct perf_address *own = &endpoint->own;
    const struct perf_address *peer = &endpoint->peer;
    struct ibv_qp_attr receiving = {
        .qp_state = IBV_QPS_RTR,
        .ah_attr = path_to_peer(endpoint),
        .path_mtu = (enum ibv_mtu)(MIN(own->mtu, peer->mtu)),
        .dest_qp_num = (uint32_t)peer->qp_number,
        .rq_psn = (uint32_t)peer->first_psn,
        .max_dest_rd_atomic = perf_endpoint_max_reads(endpoint),
        .min_rnr_timer = RNR_TIMER_640_US,
    };
    struct ibv_qp_attr sending = {
        .qp_state = IBV_QPS_RTS,
        .timeout = (uint8_t)endpoint->plan.qp_timeout,
        .retry_cnt = PERF_RETRY_COUNT,
        .rnr_retry = PERF_RNR_RETRY_COUNT,
        .sq_psn = (uint32_t)own->first_psn,
        .max_rd_atomic = perf_endpoint_max_reads(endpoint),
    };

    if (own->gid_prefix == peer->gid_prefix && own->gid_interface == peer->gid_interface &&
        own->qp_number == peer->qp_number)
        return error_set(error, ERROR_FAILED,
                         "both ends have the same RDMA address, so they are not on one network");
    return modify(endpoint, &receiving,
                  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                      IBV_QP_MIN_RNR_TIMER,
                  "finding a path to the peer's RDMA address", error) &&
           modify(endpoint, &sending,
                  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                      IBV_QP_MAX_QP_RD_ATOMIC,
                  "making the queue pair ready to send", error);
}

static void verbs_disconnect(struct perf_endpoint *endpoint)
{
    (void)ibv_destroy_qp(endpoint->qp);
}

const struct perf_connector perf_verbs_connector = {
    .open = verbs_open,
    .offer = verbs_offer,
    .connect = verbs_connect,
    .disconnect = verbs_disconnect,
};
