/* Shared receive queues, and the event that warns when one runs low. */
#include "emulator/inside/dropin/verbs/idle.h"
#include "emulator/inside/dropin/verbs/qp.h"
#include "emulator/inside/dropin/verbs/receive_queue.h"

#include <errno.h>
#include <stdlib.h>

struct srq {
    struct ibv_srq ibv;
    struct receive_queue queue;
    uint32_t limit; /* 0 when not armed */
    uint32_t users;
};

static struct srq *srq_of(struct ibv_srq *verbs_srq)
{
    return CONTAINER_OF(verbs_srq, struct srq, ibv);
}

struct ibv_srq *srq_create(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
    struct ibv_srq_attr *attr = &init->attr;
    if (attr->max_wr == 0 || attr->max_wr > HCA_MAX_SRQ_WR || attr->max_sge > HCA_MAX_SRQ_SGE) {
        errno = EINVAL;
        return NULL;
    }
    if (attr->max_sge == 0)
        attr->max_sge = 1;
    struct srq *srq = calloc(1, sizeof *srq);
    if (!srq || receive_queue_init(&srq->queue, pd, attr->max_wr, attr->max_sge) != 0) {
        free(srq);
        errno = ENOMEM;
        return NULL;
    }
    srq->ibv = (struct ibv_srq){.context = pd->context, .srq_context = init->srq_context, .pd = pd};
    struct hca *hca = hca_lock(pd->context);
    pd_of(pd)->users++;
    hca_unlock(hca);
    return &srq->ibv;
}

/* A ConnectX cannot resize a shared queue either. */
int srq_modify(struct ibv_srq *verbs_srq, struct ibv_srq_attr *attr, int mask)
{
    struct srq *srq = srq_of(verbs_srq);
    if (mask == 0)
        return 0;
    if (mask != IBV_SRQ_LIMIT || attr->srq_limit > srq->queue.capacity)
        return EINVAL;
    struct hca *hca = hca_lock(verbs_srq->context);
    srq->limit = attr->srq_limit;
    hca_unlock(hca);
    return 0;
}

int srq_query(struct ibv_srq *verbs_srq, struct ibv_srq_attr *attr)
{
    const struct srq *srq = srq_of(verbs_srq);
    struct hca *hca = hca_lock(verbs_srq->context);
    *attr = (struct ibv_srq_attr){
        .max_wr = srq->queue.capacity, .max_sge = srq->queue.max_sge, .srq_limit = srq->limit};
    hca_unlock(hca);
    return 0;
}

int srq_destroy(struct ibv_srq *verbs_srq)
{
    struct srq *srq = srq_of(verbs_srq);
    struct hca *hca = hca_lock(verbs_srq->context);
    if (srq->users > 0) {
        hca_unlock(hca);
        return EBUSY;
    }
    async_forget(hca, verbs_srq);
    pd_of(verbs_srq->pd)->users--;
    hca_unlock(hca);
    receive_queue_free(&srq->queue);
    free(srq);
    return 0;
}

int srq_post_recv(struct ibv_srq *verbs_srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    idle_reset();
    struct hca *hca = hca_lock(verbs_srq->context);
    int failure = receive_queue_post(&srq_of(verbs_srq)->queue, wr, bad_wr);
    hca_unlock(hca);
    return failure;
}

void srq_hold(struct ibv_srq *verbs_srq)
{
    srq_of(verbs_srq)->users++;
}

void srq_release(struct ibv_srq *verbs_srq)
{
    srq_of(verbs_srq)->users--;
}

const struct receive *srq_take(struct ibv_srq *verbs_srq)
{
    struct srq *srq = srq_of(verbs_srq);
    const struct receive *receive = receive_queue_take(&srq->queue);
    if (receive && srq->queue.count < srq->limit) {
        srq->limit = 0;
        async_raise(
            hca_of(verbs_srq->context),
            (struct ibv_async_event){.element.srq = verbs_srq, .event_type = IBV_EVENT_SRQ_LIMIT_REACHED});
    }
    return receive;
}
