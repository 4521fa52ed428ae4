/* The life of a queue pair, and its receive side's completions. */
#include "emulator/inside/dropin/verbs/qp.h"

#include "emulator/inside/dropin/verbs/hw_counters.h"
#include "emulator/inside/dropin/verbs/idle.h"
#include "emulator/inside/dropin/verbs/queue_pair.h"
#include "emulator/inside/dropin/verbs/transport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Like the mlx5 driver, we grant only as much inline data as fits a work request of about a kilobyte. */
enum {
    MAX_INLINE_BYTES = 1024
};

static int check_init(const struct ibv_context *context, const struct ibv_qp_init_attr_ex *init)
{
    const struct ibv_qp_cap *cap = &init->cap;
    if (init->qp_type != IBV_QPT_RC && init->qp_type != IBV_QPT_UC && init->qp_type != IBV_QPT_UD)
        return EOPNOTSUPP;
    const uint32_t known =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    if ((init->comp_mask & ~known) ||
        ((init->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && init->create_flags))
        return EOPNOTSUPP;
    if (!(init->comp_mask & IBV_QP_INIT_ATTR_PD) || !init->pd || !init->send_cq || !init->recv_cq ||
        init->pd->context != context || init->send_cq->context != context ||
        init->recv_cq->context != context || (init->srq && init->srq->context != context))
        return EINVAL;
    if (cap->max_send_wr > HCA_MAX_QP_WR || cap->max_send_sge > HCA_MAX_SGE ||
        cap->max_inline_data > MAX_INLINE_BYTES)
        return EINVAL;
    if (!init->srq && (cap->max_recv_wr > HCA_MAX_QP_WR || cap->max_recv_sge > HCA_MAX_SGE))
        return EINVAL;
    return 0;
}

static struct ibv_qp_cap grant(const struct ibv_qp_init_attr_ex *init)
{
    struct ibv_qp_cap cap = init->cap;
    if (cap.max_send_sge == 0)
        cap.max_send_sge = 1;
    if (cap.max_recv_sge == 0)
        cap.max_recv_sge = 1;
    if (init->srq)
        cap.max_recv_wr = cap.max_recv_sge = 0;
    return cap;
}

static int allocate_queues(struct qp *qp, const struct ibv_qp_init_attr_ex *init)
{
    const struct ibv_qp_cap *cap = &qp->attr.cap;
    int failure = send_queue_init(qp);
    if (!failure)
        failure = receive_queue_init(&qp->receives, init->pd, cap->max_recv_wr, cap->max_recv_sge);
    if (!failure && (init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
        failure = wr_attach(&qp->verbs, init->send_ops_flags, cap);
    return failure;
}

static void qp_free(struct qp *qp)
{
    if (qp->verbs.batch)
        wr_detach(&qp->verbs);
    send_queue_free(&qp->sends);
    receive_queue_free(&qp->receives);
    free(qp);
}

static int enrol(struct qp *qp)
{
    struct ibv_qp *verbs_qp = qp_verbs(qp);
    hca_lock(verbs_qp->context);
    int failure = transport_add(qp);
    if (!failure) {
        pd_of(verbs_qp->pd)->users++;
        cq_hold(verbs_qp->send_cq);
        cq_hold(verbs_qp->recv_cq);
        if (verbs_qp->srq)
            srq_hold(verbs_qp->srq);
    }
    hca_unlock(qp->hca);
    return failure;
}

struct ibv_qp *qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    int failure = check_init(context, attr);
    if (failure) {
        errno = failure;
        return NULL;
    }
    struct qp *qp = calloc(1, sizeof *qp);
    if (!qp)
        return NULL;
    *qp_verbs(qp) = (struct ibv_qp){.context = context,
                                    .qp_context = attr->qp_context,
                                    .pd = attr->pd,
                                    .send_cq = attr->send_cq,
                                    .recv_cq = attr->recv_cq,
                                    .srq = attr->srq,
                                    .qp_type = attr->qp_type};
    qp->hca = hca_of(context);
    qp->signal_all = attr->sq_sig_all != 0;
    qp->attr.cap = grant(attr);
    failure = allocate_queues(qp, attr);
    if (!failure)
        failure = enrol(qp);
    if (failure) {
        qp_free(qp);
        errno = failure;
        return NULL;
    }
    attr->cap = qp->attr.cap;
    return qp_verbs(qp);
}

int qp_query(struct ibv_qp *verbs_qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init)
{
    struct qp *qp = qp_of(verbs_qp);
    hca_lock(verbs_qp->context);
    *attr = qp->attr;
    attr->cur_qp_state = attr->qp_state;
    if (mask & IBV_QP_STATE)
        verbs_qp->state = attr->qp_state;
    *init = (struct ibv_qp_init_attr){.qp_context = verbs_qp->qp_context,
                                      .send_cq = verbs_qp->send_cq,
                                      .recv_cq = verbs_qp->recv_cq,
                                      .srq = verbs_qp->srq,
                                      .cap = attr->cap,
                                      .qp_type = verbs_qp->qp_type,
                                      .sq_sig_all = qp->signal_all};
    hca_unlock(qp->hca);
    return 0;
}

int qp_destroy(struct ibv_qp *verbs_qp)
{
    struct qp *qp = qp_of(verbs_qp);
    struct hca *hca = hca_lock(verbs_qp->context);
    qp_reset(qp);
    transport_remove(qp);
    async_forget(hca, verbs_qp);
    if (verbs_qp->srq)
        srq_release(verbs_qp->srq);
    cq_release(verbs_qp->send_cq);
    cq_release(verbs_qp->recv_cq);
    pd_of(verbs_qp->pd)->users--;
    hca_unlock(hca);
    qp_free(qp);
    return 0;
}

int qp_post_recv(struct ibv_qp *verbs_qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    struct qp *qp = qp_of(verbs_qp);
    int failure = EINVAL;
    idle_reset();
    hca_lock(verbs_qp->context);
    if (verbs_qp->srq || qp->attr.qp_state == IBV_QPS_RESET)
        *bad_wr = wr;
    else
        failure = receive_queue_post(&qp->receives, wr, bad_wr);
    if (qp->attr.qp_state == IBV_QPS_ERR)
        qp_advance(qp);
    hca_unlock(qp->hca);
    return failure;
}

void qp_raise(struct qp *qp, enum ibv_event_type type)
{
    async_raise(qp->hca, (struct ibv_async_event){.element.qp = qp_verbs(qp), .event_type = type});
}

struct wire_frame qp_frame(struct qp *qp, const struct ibv_ah_attr *address, uint32_t qpn)
{
    struct wire_frame frame = {
        .kind = WIRE_MESSAGE, .qpn = qp_verbs(qp)->qp_num, .peer.qpn = qpn, .sl = address->sl};
    if (hca_port_attr(qp->hca)->link_layer != IBV_LINK_LAYER_ETHERNET)
        frame.peer.lid = address->dlid;
    if (address->is_global) {
        memcpy(frame.peer.gid, address->grh.dgid.raw, sizeof frame.peer.gid);
        frame.gid_index = address->grh.sgid_index;
        frame.traffic_class = address->grh.traffic_class;
    }
    if (qp->attr.path_mtu)
        frame.mtu_bytes = (uint16_t)mtu_bytes(qp->attr.path_mtu);
    hca_port_pkey(qp->hca, qp->attr.pkey_index, &frame.pkey);
    return frame;
}

bool qp_is_peer(struct qp *qp, const struct wire_address *address)
{
    const struct ibv_ah_attr *peer = &qp->attr.ah_attr;
    if (address->qpn != qp->attr.dest_qp_num)
        return false;
    if (hca_port_attr(qp->hca)->link_layer != IBV_LINK_LAYER_ETHERNET && peer->dlid != 0)
        return address->lid == peer->dlid;
    return memcmp(address->gid, peer->grh.dgid.raw, sizeof address->gid) == 0;
}

bool qp_claim_receive(struct qp *qp)
{
    struct responder *responder = &qp->responder;
    if (responder->claimed)
        return true;
    struct ibv_srq *srq = qp_verbs(qp)->srq;
    const struct receive *receive = srq ? srq_take(srq) : receive_queue_take(&qp->receives);
    if (!receive) {
        hw_count(qp_verbs(qp)->context, VERBS_OUT_OF_BUFFER);
        return false;
    }
    memcpy(responder->entries, receive->list.entries, receive->list.count * sizeof *responder->entries);
    responder->receive = *receive;
    responder->receive.list.entries = responder->entries;
    responder->claimed = true;
    return true;
}

void qp_complete_receive(struct qp *qp, struct ibv_wc wc, const struct packet *packet)
{
    wc.wr_id = qp->responder.receive.wr_id;
    wc.qp_num = qp_verbs(qp)->qp_num;
    wc.opcode = packet && packet->operation == OPERATION_WRITE ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
    wc.pkey_index = qp->attr.pkey_index;
    if (packet && (packet->flags & PACKET_IMMEDIATE)) {
        wc.wc_flags |= IBV_WC_WITH_IMM;
        wc.imm_data = packet->immediate;
    } else if (packet && (packet->flags & PACKET_INVALIDATE)) {
        wc.wc_flags |= IBV_WC_WITH_INV;
        wc.invalidated_rkey = packet->immediate;
    }
    qp->responder.claimed = false;
    hw_count_receive(qp_verbs(qp)->context, wc.status);
    if (!cq_push(qp_verbs(qp)->recv_cq, &wc, !packet || (packet->flags & PACKET_SOLICITED)))
        qp->overrun = true;
}
