/* An id's queue pair, its shared receive queue, and the completion queues that are made for them. */
#include <string.h>

#include <rdma/rdma_verbs.h>

#include "emulator/inside/dropin/cm/cm.h"

/* Each of these three sets the attributes that Linux gives, and returns their mask, or 0 when it is too soon.
 */

static int describe_init(const struct id *id, struct ibv_qp_attr *attr)
{
    const int common = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;

    attr->pkey_index = id->pkey_index;
    attr->port_num = id->public.port_num;
    if (id->public.qp_type == IBV_QPT_UD) {
        attr->qkey = RDMA_UDP_QKEY;
        return common | IBV_QP_QKEY;
    }
    if (id->has_peer)
        attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    if (id->has_peer && id->peer.initiator_depth)
        attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    return common | IBV_QP_ACCESS_FLAGS;
}

static int describe_ready_to_receive(const struct id *id, struct ibv_qp_attr *attr)
{
    if (id->public.qp_type == IBV_QPT_UD)
        return IBV_QP_STATE;
    if (!id->has_peer)
        return 0;
    attr->ah_attr = route_address_vector(id);
    attr->path_mtu = (enum ibv_mtu)id->path.mtu;
    attr->dest_qp_num = id->peer.qp_number;
    attr->rq_psn = id->route.remote.first_psn;
    attr->max_dest_rd_atomic = id->responder_resources;
    return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

static int describe_ready_to_send(const struct id *id, struct ibv_qp_attr *attr)
{
    if (id->public.qp_type == IBV_QPT_UD)
        return IBV_QP_STATE | IBV_QP_SQ_PSN;
    if (!id->has_peer)
        return 0;
    attr->sq_psn = id->route.local.first_psn;
    /* The exponent of twice a packet's life: there and back. */
    attr->timeout = id->ack_timeout ? id->ack_timeout : (uint8_t)(id->path.packet_life_time + 1);
    attr->retry_cnt = id->retry_count;
    attr->rnr_retry = id->peer.rnr_retry_count;
    attr->max_rd_atomic = id->initiator_depth;
    return IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
           IBV_QP_MAX_QP_RD_ATOMIC;
}

static int describe(const struct id *id, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
    *attr = (struct ibv_qp_attr){.qp_state = state};
    switch (state) {
    case IBV_QPS_INIT:
        return describe_init(id, attr);
    case IBV_QPS_RTR:
        return describe_ready_to_receive(id, attr);
    case IBV_QPS_RTS:
        return describe_ready_to_send(id, attr);
    default:
        return 0;
    }
}

int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
    *qp_attr_mask = id->verbs ? describe(id_of(id), qp_attr->qp_state, qp_attr) : 0;
    return cm_result(*qp_attr_mask ? 0 : EINVAL);
}

static int raise_to(const struct id *id, struct ibv_qp *qp, enum ibv_qp_state last)
{
    int failure = 0;

    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last && !failure; state++) {
        struct ibv_qp_attr attr;
        const int mask = describe(id, state, &attr);
        failure = mask ? ibv_modify_qp(qp, &attr, mask) : EINVAL;
    }
    return failure;
}

int qp_connect(struct id *id)
{
    return id->public.qp ? raise_to(id, id->public.qp, IBV_QPS_RTS) : 0;
}

int qp_break(struct id *id)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    return id->public.qp ? ibv_modify_qp(id->public.qp, &attr, IBV_QP_STATE) : 0;
}

/* Does nothing when there is one already, or no work to complete. */
static int create_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel,
                     struct ibv_cq **cq)
{
    if (*cq || depth == 0)
        return 0;
    *channel = ibv_create_comp_channel(id->verbs);
    if (*channel)
        *cq = ibv_create_cq(id->verbs, (int)depth, id, *channel, 0);
    return *cq ? 0 : errno;
}

static void destroy_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
    if (*cq)
        ibv_destroy_cq(*cq);
    if (*channel)
        ibv_destroy_comp_channel(*channel);
    *cq = NULL;
    *channel = NULL;
}

static void destroy_cqs(struct rdma_cm_id *id)
{
    destroy_cq(&id->send_cq_channel, &id->send_cq);
    destroy_cq(&id->recv_cq_channel, &id->recv_cq);
}

static int supply_cq(struct rdma_cm_id *id, struct ibv_cq **wanted, uint32_t depth,
                     struct ibv_comp_channel **channel, struct ibv_cq **own)
{
    if (*wanted)
        return 0;
    const int failure = create_cq(id, depth, channel, own);
    *wanted = *own;
    return failure;
}

static int create_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
    int failure = supply_cq(id, &attr->send_cq, attr->cap.max_send_wr, &id->send_cq_channel, &id->send_cq);

    if (!failure)
        failure = supply_cq(id, &attr->recv_cq, attr->cap.max_recv_wr, &id->recv_cq_channel, &id->recv_cq);
    if (failure)
        return failure;
    if (!attr->srq)
        attr->srq = id->srq;
    struct ibv_qp *qp = ibv_create_qp_ex(id->verbs, attr);
    if (!qp)
        return errno;
    failure = raise_to(id_of(id), qp, id->qp_type == IBV_QPT_UD ? IBV_QPS_RTS : IBV_QPS_INIT);
    if (failure) {
        ibv_destroy_qp(qp);
        return failure;
    }
    id->pd = qp->pd;
    id->qp = qp;
    return 0;
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *qp_init_attr)
{
    if (!(qp_init_attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !qp_init_attr->pd)
        qp_init_attr->pd = id->pd;
    qp_init_attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
    if (id->qp || !id->verbs || qp_init_attr->pd->context != id->verbs)
        return cm_result(EINVAL);
    const int failure = create_qp(id, qp_init_attr);
    if (failure)
        destroy_cqs(id);
    return cm_result(failure);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    const size_t shared_bytes = offsetof(struct ibv_qp_init_attr_ex, comp_mask);
    struct ibv_qp_init_attr_ex extended = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};

    memcpy(&extended, qp_init_attr, shared_bytes);
    const int result = rdma_create_qp_ex(id, &extended);
    if (result == 0)
        memcpy(qp_init_attr, &extended, shared_bytes);
    return result;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    if (id->qp)
        ibv_destroy_qp(id->qp);
    id->qp = NULL;
    destroy_cqs(id);
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
    if (!pd)
        pd = id->pd;
    if (id->srq || !id->verbs || pd->context != id->verbs)
        return cm_result(EINVAL);
    id->srq = ibv_create_srq(pd, attr);
    if (!id->srq)
        return -1;
    id->pd = pd;
    return 0;
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
    struct ibv_srq_init_attr basic = {.srq_context = attr->srq_context, .attr = attr->attr};

    if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) && attr->srq_type != IBV_SRQT_BASIC)
        return cm_result(EOPNOTSUPP);
    const int result = rdma_create_srq(id, attr->comp_mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL, &basic);
    attr->attr = basic.attr;
    return result;
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
    if (id->srq)
        ibv_destroy_srq(id->srq);
    id->srq = NULL;
}
