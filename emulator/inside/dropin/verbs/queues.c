/* The exported calls for queue pairs and shared receive queues, in their plain and extended forms. */
#include "emulator/inside/dropin/verbs/device.h"
#include "emulator/inside/dropin/verbs/qp.h"

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp_init_attr_ex attr = {
        .qp_context = qp_init_attr->qp_context,
        .send_cq = qp_init_attr->send_cq,
        .recv_cq = qp_init_attr->recv_cq,
        .srq = qp_init_attr->srq,
        .cap = qp_init_attr->cap,
        .qp_type = qp_init_attr->qp_type,
        .sq_sig_all = qp_init_attr->sq_sig_all,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = pd,
    };
    struct ibv_qp *qp = qp_create(pd->context, &attr);
    if (qp)
        qp_init_attr->cap = attr.cap;
    return qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    return verb_result(qp_modify(qp, attr, attr_mask));
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    return verb_result(qp_query(qp, attr, attr_mask, init_attr));
}

/* Only a message's last byte is sure to land last, and 0 is this call's way to say so. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)qp;
    (void)op;
    (void)flags;
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    return verb_result(qp_destroy(qp));
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    return srq_create(pd, srq_init_attr);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
    if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC)
        return fail_null(EOPNOTSUPP);
    if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || attr->pd->context != context)
        return fail_null(EINVAL);
    struct ibv_srq_init_attr plain = {.srq_context = attr->srq_context, .attr = attr->attr};
    struct ibv_srq *srq = srq_create(attr->pd, &plain);
    attr->attr = plain.attr;
    return srq;
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
    return verb_result(srq_modify(srq, srq_attr, srq_attr_mask));
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
    return verb_result(srq_query(srq, srq_attr));
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    return verb_result(srq_destroy(srq));
}

void queues_install(struct verbs_context *verbs)
{
    verbs->create_qp_ex = qp_create;
    verbs->create_srq_ex = create_srq_ex;
    verbs->context.ops.post_send = qp_post_send;
    verbs->context.ops.post_recv = qp_post_recv;
    verbs->context.ops.post_srq_recv = srq_post_recv;
}
