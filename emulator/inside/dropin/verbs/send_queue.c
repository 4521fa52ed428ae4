/* The send queue: takes work requests in, and gives their completions out in the same order. */
#include "emulator/inside/dropin/verbs/hw_counters.h"
#include "emulator/inside/dropin/verbs/idle.h"
#include "emulator/inside/dropin/verbs/qp.h"
#include "emulator/inside/dropin/verbs/queue_pair.h"
#include "emulator/inside/dropin/verbs/transport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/array.h"

/* A Q_Key with this bit stands for the queue pair's own (section 10.2.5). */
#define CONTROLLED_QKEY 0x80000000U

enum {
    RC_ONLY = 1 << IBV_QPT_RC,
    CONNECTED = RC_ONLY | 1 << IBV_QPT_UC,
    ANY_TYPE = CONNECTED | 1 << IBV_QPT_UD,
};

/* The table of ibv_post_send(3). Local work has no operation. */
static const struct opcode {
    unsigned qp_types;
    enum ibv_wc_opcode completion;
    enum operation operation;
    uint8_t flags;
} opcodes[] = {
    [IBV_WR_RDMA_WRITE] = {CONNECTED, IBV_WC_RDMA_WRITE, OPERATION_WRITE, 0},
    [IBV_WR_RDMA_WRITE_WITH_IMM] = {CONNECTED, IBV_WC_RDMA_WRITE, OPERATION_WRITE, PACKET_IMMEDIATE},
    [IBV_WR_SEND] = {ANY_TYPE, IBV_WC_SEND, OPERATION_SEND, 0},
    [IBV_WR_SEND_WITH_IMM] = {ANY_TYPE, IBV_WC_SEND, OPERATION_SEND, PACKET_IMMEDIATE},
    [IBV_WR_RDMA_READ] = {RC_ONLY, IBV_WC_RDMA_READ, OPERATION_READ, 0},
    [IBV_WR_ATOMIC_CMP_AND_SWP] = {RC_ONLY, IBV_WC_COMP_SWAP, OPERATION_COMPARE_SWAP, 0},
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = {RC_ONLY, IBV_WC_FETCH_ADD, OPERATION_FETCH_ADD, 0},
    [IBV_WR_LOCAL_INV] = {.qp_types = CONNECTED, .completion = IBV_WC_LOCAL_INV, .flags = PACKET_INVALIDATE},
    [IBV_WR_BIND_MW] = {.qp_types = CONNECTED, .completion = IBV_WC_BIND_MW},
    [IBV_WR_SEND_WITH_INV] = {CONNECTED, IBV_WC_SEND, OPERATION_SEND, PACKET_INVALIDATE},
};

int send_queue_init(struct qp *qp)
{
    struct send_queue *queue = &qp->sends;
    size_t capacity = qp->attr.cap.max_send_wr;
    queue->slots = calloc(capacity + 1, sizeof *queue->slots);
    queue->entries = calloc(capacity * qp->attr.cap.max_send_sge + 1, sizeof *queue->entries);
    queue->inline_data = malloc(capacity * qp->attr.cap.max_inline_data + 1);
    return queue->slots && queue->entries && queue->inline_data ? 0 : ENOMEM;
}

void send_queue_free(struct send_queue *queue)
{
    free(queue->slots);
    free(queue->entries);
    free(queue->inline_data);
}

struct work *send_queue_at(struct qp *qp, uint32_t position)
{
    return &qp->sends.slots[(qp->sends.head + position) % qp->attr.cap.max_send_wr];
}

void send_queue_complete(struct qp *qp, enum ibv_wc_status status)
{
    struct send_queue *queue = &qp->sends;
    const struct work *work = send_queue_at(qp, 0);
    queue->head = (queue->head + 1) % qp->attr.cap.max_send_wr;
    queue->count--;
    queue->unreported++;
    bool failed = status != IBV_WC_SUCCESS;
    if (!work->signalled && !failed)
        return;
    struct ibv_wc wc = {
        .wr_id = work->wr_id,
        .status = status,
        .opcode = opcodes[work->opcode].completion,
        .byte_len = failed ? 0 : work->packet.total_bytes,
        .qp_num = qp_verbs(qp)->qp_num,
        .wc_flags = !failed && (work->packet.flags & PACKET_IMMEDIATE) ? IBV_WC_WITH_IMM : 0,
    };
    hw_count_send(qp_verbs(qp)->context, status);
    if (!cq_push_counted(qp_verbs(qp)->send_cq, &wc, failed, &queue->occupied, queue->unreported))
        qp->overrun = true;
    queue->unreported = 0;
}

static bool is_inline(const struct ibv_send_wr *wr)
{
    return (wr->send_flags & IBV_SEND_INLINE) && opcodes[wr->opcode].operation < OPERATION_READ;
}

/* Whether a request can be posted behind `ahead` others that are not yet in the queue. */
static int check(struct qp *qp, const struct ibv_send_wr *wr, uint32_t ahead)
{
    const struct ibv_qp_cap *cap = &qp->attr.cap;
    if (qp->attr.qp_state < IBV_QPS_RTS)
        return EINVAL;
    if ((size_t)wr->opcode >= ARRAY_LENGTH(opcodes))
        return EOPNOTSUPP;
    if (qp->sends.occupied + ahead >= cap->max_send_wr)
        return ENOMEM;
    if ((uint32_t)wr->num_sge > cap->max_send_sge)
        return EINVAL;
    if (is_inline(wr) && scatter_bytes(wr->sg_list, (uint32_t)wr->num_sge) > cap->max_inline_data)
        return EINVAL;
    enum ibv_qp_type type = qp_verbs(qp)->qp_type;
    if (!(opcodes[wr->opcode].qp_types & 1U << type) || (type == IBV_QPT_UD && !wr->wr.ud.ah))
        return EINVAL;
    return wr->opcode == IBV_WR_BIND_MW ? binding_check(qp_verbs(qp), wr) : 0;
}

static void take_target(struct qp *qp, struct work *work, const struct ibv_send_wr *wr)
{
    struct packet *packet = &work->packet;
    if (qp_verbs(qp)->qp_type == IBV_QPT_UD) {
        work->destination = ah_of(wr->wr.ud.ah)->attr;
        work->destination_qpn = wr->wr.ud.remote_qpn & QPN_MASK;
        packet->key = wr->wr.ud.remote_qkey & CONTROLLED_QKEY ? qp->attr.qkey : wr->wr.ud.remote_qkey;
    } else if (packet->operation > OPERATION_READ) {
        packet->key = wr->wr.atomic.rkey;
        packet->remote.address = wr->wr.atomic.remote_addr;
        packet->remote.compare_add = wr->wr.atomic.compare_add;
        packet->remote.swap = wr->wr.atomic.swap;
    } else if (packet->operation != OPERATION_SEND) {
        packet->key = wr->wr.rdma.rkey;
        packet->remote.address = wr->wr.rdma.remote_addr;
    }
}

static void take_data(struct qp *qp, struct work *work, const struct ibv_send_wr *wr)
{
    size_t slot = (size_t)(work - qp->sends.slots);
    uint64_t bytes = scatter_bytes(wr->sg_list, (uint32_t)wr->num_sge);
    work->packet.total_bytes = (uint32_t)MIN(bytes, UINT32_MAX);
    work->list.pd = qp_verbs(qp)->pd;
    work->list.entries = &qp->sends.entries[slot * qp->attr.cap.max_send_sge];
    if (!is_inline(wr)) {
        for (int i = 0; i < wr->num_sge; i++)
            work->list.entries[work->list.count++] = wr->sg_list[i];
        return;
    }
    uint8_t *to = &qp->sends.inline_data[slot * qp->attr.cap.max_inline_data];
    work->inline_data = to;
    for (int i = 0; i < wr->num_sge; to += wr->sg_list[i++].length)
        if (wr->sg_list[i].length > 0)
            memcpy(to, (const void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
}

static void append(struct qp *qp, const struct ibv_send_wr *wr)
{
    struct work *work = send_queue_at(qp, qp->sends.count++);
    qp->sends.occupied++;
    *work = (struct work){
        .wr_id = wr->wr_id,
        .opcode = wr->opcode,
        .packet.operation = (uint8_t)opcodes[wr->opcode].operation,
        .packet.flags = opcodes[wr->opcode].flags,
        .signalled = qp->signal_all || (wr->send_flags & IBV_SEND_SIGNALED),
        .fenced = wr->send_flags & IBV_SEND_FENCE,
    };
    if (work->packet.flags & (PACKET_IMMEDIATE | PACKET_INVALIDATE))
        work->packet.immediate = wr->imm_data; /* in a union with the key to invalidate */
    if (wr->opcode == IBV_WR_BIND_MW)
        work->binding = binding_of(wr);
    if (work_is_local(work))
        return;
    if (wr->send_flags & IBV_SEND_SOLICITED)
        work->packet.flags |= PACKET_SOLICITED;
    take_target(qp, work, wr);
    take_data(qp, work, wr);
}

static void ring_doorbell(struct qp *qp)
{
    qp_advance(qp);
    transport_flush(qp->hca->transport);
}

int qp_post_send(struct ibv_qp *verbs_qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    struct qp *qp = qp_of(verbs_qp);
    int failure = 0;
    idle_reset();
    hca_lock(verbs_qp->context);
    for (; wr && !(failure = check(qp, wr, 0)); wr = wr->next)
        append(qp, wr);
    if (failure)
        *bad_wr = wr;
    ring_doorbell(qp);
    hca_unlock(qp->hca);
    return failure;
}

int qp_post_send_all(struct ibv_qp *verbs_qp, const struct ibv_send_wr *wr)
{
    struct qp *qp = qp_of(verbs_qp);
    int failure = 0;
    uint32_t ahead = 0;
    idle_reset();
    hca_lock(verbs_qp->context);
    for (const struct ibv_send_wr *each = wr; each && !failure; each = each->next)
        failure = check(qp, each, ahead++);
    for (; wr && !failure; wr = wr->next)
        append(qp, wr);
    ring_doorbell(qp);
    hca_unlock(qp->hca);
    return failure;
}

bool work_fetches(const struct work *work)
{
    return work->packet.operation >= OPERATION_READ;
}

bool work_is_local(const struct work *work)
{
    return work->opcode == IBV_WR_BIND_MW || work->opcode == IBV_WR_LOCAL_INV;
}

enum ibv_wc_status work_perform_local(struct qp *qp, const struct work *work)
{
    bool done = work->opcode == IBV_WR_BIND_MW ? window_bind(qp_verbs(qp), &work->binding)
                                               : window_invalidate(qp_verbs(qp), work->packet.immediate);
    return done ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR;
}

enum ibv_wc_status work_check(const struct work *work, uint32_t max_bytes)
{
    uint32_t bytes = work->packet.total_bytes;
    if (bytes > max_bytes || (work->packet.operation > OPERATION_READ && bytes != ATOMIC_BYTES))
        return IBV_WC_LOC_LEN_ERR;
    if (!work->inline_data && !work_fetches(work) && !scatter_readable(&work->list, 0, bytes))
        return IBV_WC_LOC_PROT_ERR;
    return IBV_WC_SUCCESS;
}

bool work_transmit(struct qp *qp, const struct work *work, struct wire_frame frame,
                   const struct packet *packet)
{
    struct transport *transport = qp->hca->transport;
    frame.payload_bytes = work_fetches(work) ? 0 : packet->piece_bytes;
    uint8_t *payload = transport_reserve(transport, &frame);
    if (payload && work->inline_data) {
        memcpy(payload, work->inline_data, frame.payload_bytes);
    } else if (payload && !scatter_read(&work->list, packet->offset, frame.payload_bytes, payload)) {
        arena_give(&transport->arena, frame.block, frame.payload_bytes);
        return false;
    }
    transport_queue(transport, &frame, packet);
    return true;
}
