/* The state machine of a queue pair (section 10.3), and the attributes that each step takes (11.2.4.2). */
#include "emulator/inside/dropin/verbs/qp.h"
#include "emulator/inside/dropin/verbs/queue_pair.h"
#include "emulator/inside/dropin/verbs/transport.h"

#include <errno.h>

#include "fabric-model/base/array.h"

enum {
    MAX_TIMER_CODE = 31,
    MAX_RETRY_COUNT = 7,

    CONNECTED_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    CONNECTED_PEER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
    UD_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
    RC_RESPONDER = IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    RC_REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
    UC_RUNNING = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE,
    RC_RUNNING = UC_RUNNING | IBV_QP_MIN_RNR_TIMER,
    UD_RUNNING = IBV_QP_CUR_STATE | IBV_QP_QKEY,
};

struct masks {
    int required, optional;
};

struct transition {
    enum ibv_qp_state from, to;
    struct masks rc, uc, ud;
};

static const struct transition transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, {CONNECTED_INIT, 0}, {CONNECTED_INIT, 0}, {UD_INIT, 0}},
    {IBV_QPS_INIT, IBV_QPS_INIT, {0, CONNECTED_INIT}, {0, CONNECTED_INIT}, {0, UD_INIT}},
    {IBV_QPS_INIT,
     IBV_QPS_RTR,
     {CONNECTED_PEER | RC_RESPONDER, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
     {CONNECTED_PEER, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
     {0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {IBV_QPS_RTR,
     IBV_QPS_RTS,
     {RC_REQUESTER | IBV_QP_SQ_PSN, RC_RUNNING},
     {IBV_QP_SQ_PSN, UC_RUNNING},
     {IBV_QP_SQ_PSN, UD_RUNNING}},
    {IBV_QPS_RTS, IBV_QPS_RTS, {0, RC_RUNNING}, {0, UC_RUNNING}, {0, UD_RUNNING}},
    {IBV_QPS_RTS,
     IBV_QPS_SQD,
     {0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
     {0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
     {0, IBV_QP_EN_SQD_ASYNC_NOTIFY}},
    {IBV_QPS_SQD, IBV_QPS_RTS, {0, RC_RUNNING}, {0, UC_RUNNING}, {0, UD_RUNNING}},
    {IBV_QPS_SQD,
     IBV_QPS_SQD,
     {0, CONNECTED_INIT | RC_RESPONDER | RC_REQUESTER | IBV_QP_PATH_MIG_STATE},
     {0, IBV_QP_AV | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PATH_MIG_STATE},
     {0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY}},
    {IBV_QPS_SQE, IBV_QPS_RTS, {0, 0}, {0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS}, {0, UD_RUNNING}},
};

static struct masks masks_for(const struct transition *step, enum ibv_qp_type type)
{
    if (type == IBV_QPT_RC)
        return step->rc;
    return type == IBV_QPT_UC ? step->uc : step->ud;
}

static bool step_is_legal(struct qp *qp, enum ibv_qp_state to, int mask)
{
    mask &= ~IBV_QP_STATE;
    if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
        return mask == 0;
    for (size_t i = 0; i < ARRAY_LENGTH(transitions); i++) {
        const struct transition *step = &transitions[i];
        struct masks masks = masks_for(step, qp_verbs(qp)->qp_type);
        if (step->from == qp->attr.qp_state && step->to == to)
            return (mask & ~masks.optional) == masks.required;
    }
    return false;
}

static void merge(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
#define TAKE(flag, field) (to->field = mask & (flag) ? from->field : to->field)
    TAKE(IBV_QP_STATE, qp_state);
    TAKE(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify);
    TAKE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
    TAKE(IBV_QP_PKEY_INDEX, pkey_index);
    TAKE(IBV_QP_PORT, port_num);
    TAKE(IBV_QP_QKEY, qkey);
    TAKE(IBV_QP_AV, ah_attr);
    TAKE(IBV_QP_PATH_MTU, path_mtu);
    TAKE(IBV_QP_TIMEOUT, timeout);
    TAKE(IBV_QP_RETRY_CNT, retry_cnt);
    TAKE(IBV_QP_RNR_RETRY, rnr_retry);
    TAKE(IBV_QP_RQ_PSN, rq_psn);
    TAKE(IBV_QP_SQ_PSN, sq_psn);
    TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
    TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
    TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
    TAKE(IBV_QP_PATH_MIG_STATE, path_mig_state);
    TAKE(IBV_QP_DEST_QPN, dest_qp_num);
#undef TAKE
    to->rq_psn &= PSN_MASK;
    to->sq_psn &= PSN_MASK;
    to->dest_qp_num &= QPN_MASK;
    to->retry_cnt &= MAX_RETRY_COUNT;
    to->rnr_retry &= MAX_RETRY_COUNT;
    to->min_rnr_timer &= MAX_TIMER_CODE;
}

static bool values_are_legal(const struct hca *hca, const struct ibv_qp_attr *attr, int mask)
{
    uint16_t pkey;
    if ((mask & IBV_QP_PORT) && attr->port_num != HCA_PORT)
        return false;
    if ((mask & IBV_QP_PKEY_INDEX) && !hca_port_pkey(hca, attr->pkey_index, &pkey))
        return false;
    if ((mask & IBV_QP_AV) && ah_attr_check(hca, &attr->ah_attr) != 0)
        return false;
    if ((mask & IBV_QP_PATH_MTU) && (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096))
        return false;
    return attr->timeout <= MAX_TIMER_CODE && attr->max_rd_atomic <= HCA_MAX_RD_ATOMIC &&
           attr->max_dest_rd_atomic <= HCA_MAX_RD_ATOMIC;
}

static int modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
    if (mask & (IBV_QP_ALT_PATH | IBV_QP_RATE_LIMIT))
        return EOPNOTSUPP;
    enum ibv_qp_state from = qp->attr.qp_state;
    struct ibv_qp_attr next = qp->attr;
    merge(&next, attr, mask);
    if (!step_is_legal(qp, next.qp_state, mask) || !values_are_legal(qp->hca, &next, mask) ||
        ((mask & IBV_QP_CUR_STATE) && attr->cur_qp_state != from))
        return EINVAL;

    if (next.qp_state == IBV_QPS_RESET) {
        qp_reset(qp);
    } else if (next.qp_state == IBV_QPS_ERR) {
        qp_fail(qp);
    } else if (qp->hca->transport->broken) {
        return EIO;
    } else {
        next.sq_draining = next.qp_state == IBV_QPS_SQD && (from == IBV_QPS_RTS || next.sq_draining);
        qp->attr = next;
        if (mask & IBV_QP_SQ_PSN)
            qp->requester.answered_psn = next.sq_psn;
    }
    qp_verbs(qp)->state = next.qp_state;
    return 0;
}

int qp_modify(struct ibv_qp *verbs_qp, struct ibv_qp_attr *attr, int mask)
{
    struct qp *qp = qp_of(verbs_qp);
    hca_lock(verbs_qp->context);
    int failure = modify(qp, attr, mask);
    qp_advance(qp);
    transport_flush(qp->hca->transport);
    hca_unlock(qp->hca);
    return failure;
}

void qp_reset(struct qp *qp)
{
    const struct ibv_qp *verbs_qp = qp_verbs(qp);
    requester_stop(qp);
    cq_forget(verbs_qp->send_cq, verbs_qp->qp_num);
    cq_forget(verbs_qp->recv_cq, verbs_qp->qp_num);
    qp->attr = (struct ibv_qp_attr){.qp_state = IBV_QPS_RESET, .cap = qp->attr.cap};
    qp->sends.count = qp->sends.occupied = qp->sends.unreported = 0;
    qp->receives.count = 0;
    qp->responder = (struct responder){0};
    qp->overrun = false;
}

static void flush_sends(struct qp *qp)
{
    while (qp->sends.count > 0)
        send_queue_complete(qp, IBV_WC_WR_FLUSH_ERR);
}

/* A shared queue keeps its receives, but for the one being filled. */
static void flush_receives(struct qp *qp)
{
    while (qp->responder.claimed || (!qp_verbs(qp)->srq && qp_claim_receive(qp)))
        qp_complete_receive(qp, (struct ibv_wc){.status = IBV_WC_WR_FLUSH_ERR}, NULL);
}

void qp_fail(struct qp *qp)
{
    if (qp->attr.qp_state == IBV_QPS_ERR)
        return;
    qp->attr.qp_state = IBV_QPS_ERR;
    qp->attr.sq_draining = 0;
    requester_stop(qp);
    flush_sends(qp);
    flush_receives(qp);
    if (qp_verbs(qp)->srq)
        qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

bool qp_can_receive(const struct qp *qp)
{
    enum ibv_qp_state state = qp->attr.qp_state;
    return state != IBV_QPS_RESET && state != IBV_QPS_INIT && state != IBV_QPS_ERR;
}

static void finish_draining(struct qp *qp)
{
    const struct requester *requester = &qp->requester;
    if (!qp->attr.sq_draining || requester->sent_works > 0 || requester->sent_bytes > 0)
        return;
    qp->attr.sq_draining = 0;
    if (qp->attr.en_sqd_async_notify)
        qp_raise(qp, IBV_EVENT_SQ_DRAINED);
    qp->attr.en_sqd_async_notify = 0;
}

void qp_advance(struct qp *qp)
{
    if (qp_verbs(qp)->qp_type == IBV_QPT_RC)
        requester_advance(qp);
    else
        datagram_advance(qp);
    finish_draining(qp);

    if (qp->attr.qp_state == IBV_QPS_SQE || qp->attr.qp_state == IBV_QPS_ERR)
        flush_sends(qp);
    if (qp->attr.qp_state == IBV_QPS_ERR) {
        flush_receives(qp);
    } else if (qp->overrun) {
        qp_raise(qp, IBV_EVENT_QP_FATAL);
        qp_fail(qp);
    }
}
