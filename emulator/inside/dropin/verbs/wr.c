/*
 * The ibv_wr_* interface: gathers a batch of work requests, which ibv_wr_complete() posts whole or not at
 * all. The builders return nothing, so a batch keeps its first mistake to report then.
 */
#include <stdlib.h>

#include "emulator/inside/dropin/verbs/device.h"
#include "emulator/inside/dropin/verbs/qp.h"

enum {
    UD_OPERATIONS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
    UC_OPERATIONS = UD_OPERATIONS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                    IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV,
    RC_OPERATIONS = UC_OPERATIONS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                    IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
};

/* Each array has room for a whole send queue, and for one more request that takes what does not fit. */
struct wr_batch {
    pthread_mutex_t lock; /* held from ibv_wr_start() to ibv_wr_complete() or ibv_wr_abort() */
    uint64_t operations;
    struct ibv_qp_cap cap;
    struct ibv_send_wr *requests;
    struct ibv_sge *sges;
    uint8_t *inline_bytes;
    uint32_t count;
    uint32_t current;
    int mistake;
};

static struct wr_batch *batch_of(struct ibv_qp_ex *qp)
{
    return CONTAINER_OF(qp, struct wr_qp, ex)->batch;
}

static void refuse(struct wr_batch *batch, int cause)
{
    if (!batch->mistake)
        batch->mistake = cause;
}

static void start(struct ibv_qp_ex *qp)
{
    struct wr_batch *batch = batch_of(qp);
    pthread_mutex_lock(&batch->lock);
    batch->count = 0;
    batch->mistake = 0;
}

static void abandon(struct ibv_qp_ex *qp)
{
    pthread_mutex_unlock(&batch_of(qp)->lock);
}

static int complete(struct ibv_qp_ex *qp)
{
    struct wr_batch *batch = batch_of(qp);
    int cause = batch->mistake;
    if (!cause && batch->count > 0)
        cause = qp_post_send_all(&qp->qp_base, batch->requests);
    pthread_mutex_unlock(&batch->lock);
    return verb_result(cause);
}

static struct ibv_send_wr *begin(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint64_t operation)
{
    struct wr_batch *batch = batch_of(qp);
    if (!(batch->operations & operation))
        refuse(batch, EOPNOTSUPP);
    batch->current = batch->count;
    if (batch->count < batch->cap.max_send_wr)
        batch->count++;
    else
        refuse(batch, ENOMEM);
    struct ibv_send_wr *request = &batch->requests[batch->current];
    *request = (struct ibv_send_wr){
        .wr_id = qp->wr_id,
        .sg_list = &batch->sges[(size_t)batch->current * batch->cap.max_send_sge],
        .opcode = opcode,
        .send_flags = qp->wr_flags & ~(unsigned)IBV_SEND_INLINE,
    };
    if (batch->current > 0)
        request[-1].next = request;
    return request;
}

static struct ibv_send_wr *begin_rdma(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint64_t operation,
                                      uint32_t rkey, uint64_t remote_addr)
{
    struct ibv_send_wr *request = begin(qp, opcode, operation);
    request->wr.rdma.rkey = rkey;
    request->wr.rdma.remote_addr = remote_addr;
    return request;
}

static struct ibv_send_wr *begin_atomic(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint64_t operation,
                                        uint32_t rkey, uint64_t remote_addr, uint64_t operand)
{
    struct ibv_send_wr *request = begin(qp, opcode, operation);
    request->wr.atomic.rkey = rkey;
    request->wr.atomic.remote_addr = remote_addr;
    request->wr.atomic.compare_add = operand;
    return request;
}

static void send_plain(struct ibv_qp_ex *qp)
{
    begin(qp, IBV_WR_SEND, IBV_QP_EX_WITH_SEND);
}

static void send_imm(struct ibv_qp_ex *qp, __be32 imm_data)
{
    begin(qp, IBV_WR_SEND_WITH_IMM, IBV_QP_EX_WITH_SEND_WITH_IMM)->imm_data = imm_data;
}

static void send_inv(struct ibv_qp_ex *qp, uint32_t invalidate_rkey)
{
    begin(qp, IBV_WR_SEND_WITH_INV, IBV_QP_EX_WITH_SEND_WITH_INV)->invalidate_rkey = invalidate_rkey;
}

static void local_inv(struct ibv_qp_ex *qp, uint32_t invalidate_rkey)
{
    begin(qp, IBV_WR_LOCAL_INV, IBV_QP_EX_WITH_LOCAL_INV)->invalidate_rkey = invalidate_rkey;
}

static void bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
                    const struct ibv_mw_bind_info *bind_info)
{
    struct ibv_send_wr *request = begin(qp, IBV_WR_BIND_MW, IBV_QP_EX_WITH_BIND_MW);
    request->bind_mw.mw = mw;
    request->bind_mw.rkey = rkey;
    request->bind_mw.bind_info = *bind_info;
}

static void rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr)
{
    begin_rdma(qp, IBV_WR_RDMA_READ, IBV_QP_EX_WITH_RDMA_READ, rkey, remote_addr);
}

static void rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr)
{
    begin_rdma(qp, IBV_WR_RDMA_WRITE, IBV_QP_EX_WITH_RDMA_WRITE, rkey, remote_addr);
}

static void rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, __be32 imm_data)
{
    begin_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM, rkey, remote_addr)
        ->imm_data = imm_data;
}

static void compare_and_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t compare,
                             uint64_t swap)
{
    begin_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP, rkey, remote_addr, compare)
        ->wr.atomic.swap = swap;
}

static void fetch_and_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint64_t add)
{
    begin_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD, rkey, remote_addr,
                 add);
}

/* The request that a setter adds to, or NULL once the batch has gone wrong. `cause` is the setter's mistake.
 */
static struct ibv_send_wr *current(struct wr_batch *batch, int cause)
{
    refuse(batch, batch->count == 0 ? EINVAL : cause);
    return batch->mistake ? NULL : &batch->requests[batch->current];
}

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t remote_qpn, uint32_t remote_qkey)
{
    struct ibv_send_wr *request = current(batch_of(qp), qp->qp_base.qp_type == IBV_QPT_UD ? 0 : EINVAL);
    if (!request)
        return;
    request->wr.ud.ah = ah;
    request->wr.ud.remote_qpn = remote_qpn;
    request->wr.ud.remote_qkey = remote_qkey;
}

static void set_sge_list(struct ibv_qp_ex *qp, size_t num_sge, const struct ibv_sge *sg_list)
{
    struct wr_batch *batch = batch_of(qp);
    struct ibv_send_wr *request = current(batch, num_sge > batch->cap.max_send_sge ? ENOMEM : 0);
    if (!request)
        return;
    for (size_t i = 0; i < num_sge; i++)
        request->sg_list[i] = sg_list[i];
    request->num_sge = (int)num_sge;
}

static void set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
    set_sge_list(qp, 1, &(struct ibv_sge){.addr = addr, .length = length, .lkey = lkey});
}

/* The program may reuse its buffers as soon as this returns, before the batch is posted. */
static void set_inline_data_list(struct ibv_qp_ex *qp, size_t num_buf, const struct ibv_data_buf *buf_list)
{
    struct wr_batch *batch = batch_of(qp);
    uint8_t *copy = &batch->inline_bytes[(size_t)batch->current * batch->cap.max_inline_data];
    size_t length = 0;
    for (size_t i = 0; i < num_buf; i++) {
        if (buf_list[i].length > batch->cap.max_inline_data - length) {
            refuse(batch, ENOMEM);
            return;
        }
        memcpy(copy + length, buf_list[i].addr, buf_list[i].length);
        length += buf_list[i].length;
    }
    struct ibv_send_wr *request = current(batch, 0);
    if (!request)
        return;
    request->sg_list[0] = (struct ibv_sge){.addr = (uintptr_t)copy, .length = (uint32_t)length};
    request->num_sge = 1;
    request->send_flags |= IBV_SEND_INLINE;
}

static void set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
    set_inline_data_list(qp, 1, &(struct ibv_data_buf){.addr = addr, .length = length});
}

static void batch_free(struct wr_batch *batch)
{
    pthread_mutex_destroy(&batch->lock);
    free(batch->requests);
    free(batch->sges);
    free(batch->inline_bytes);
    free(batch);
}

static struct wr_batch *batch_create(uint64_t operations, const struct ibv_qp_cap *cap)
{
    struct wr_batch *batch = malloc(sizeof *batch);
    if (!batch)
        return NULL;
    size_t slots = (size_t)cap->max_send_wr + 1;
    *batch = (struct wr_batch){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .operations = operations,
        .cap = *cap,
        .requests = calloc(slots, sizeof *batch->requests),
        .sges = calloc(slots * cap->max_send_sge + 1, sizeof *batch->sges),
        .inline_bytes = malloc(slots * cap->max_inline_data + 1),
    };
    if (batch->requests && batch->sges && batch->inline_bytes)
        return batch;
    batch_free(batch);
    return NULL;
}

int wr_attach(struct wr_qp *qp, uint64_t send_ops_flags, const struct ibv_qp_cap *cap)
{
    static const uint64_t offered[] = {
        [IBV_QPT_RC] = RC_OPERATIONS, [IBV_QPT_UC] = UC_OPERATIONS, [IBV_QPT_UD] = UD_OPERATIONS};
    if (send_ops_flags & ~offered[qp->ex.qp_base.qp_type])
        return EOPNOTSUPP;
    qp->batch = batch_create(send_ops_flags, cap);
    if (!qp->batch)
        return ENOMEM;
    struct ibv_qp_ex *ex = &qp->ex;
    ex->wr_start = start;
    ex->wr_abort = abandon;
    ex->wr_complete = complete;
    ex->wr_send = send_plain;
    ex->wr_send_imm = send_imm;
    ex->wr_send_inv = send_inv;
    ex->wr_local_inv = local_inv;
    ex->wr_bind_mw = bind_mw;
    ex->wr_rdma_read = rdma_read;
    ex->wr_rdma_write = rdma_write;
    ex->wr_rdma_write_imm = rdma_write_imm;
    ex->wr_atomic_cmp_swp = compare_and_swap;
    ex->wr_atomic_fetch_add = fetch_and_add;
    ex->wr_set_ud_addr = set_ud_addr;
    ex->wr_set_sge = set_sge;
    ex->wr_set_sge_list = set_sge_list;
    ex->wr_set_inline_data = set_inline_data;
    ex->wr_set_inline_data_list = set_inline_data_list;
    return 0;
}

void wr_detach(struct wr_qp *qp)
{
    batch_free(qp->batch);
    qp->batch = NULL;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    struct ibv_qp_ex *ex = CONTAINER_OF(qp, struct ibv_qp_ex, qp_base);
    return batch_of(ex) ? ex : NULL;
}
