/*
 * The responder of a reliable connection: carries out each request and answers it. A fault ends the
 * connection, and shows in the receive that the request had claimed, or else as an asynchronous event
 * (section 9.9.3). On an unreliable connection nothing is answered, and a faulty request is dropped.
 */
#include "emulator/inside/dropin/verbs/guard.h"
#include "emulator/inside/dropin/verbs/hw_counters.h"
#include "emulator/inside/dropin/verbs/queue_pair.h"
#include "emulator/inside/dropin/verbs/transport.h"

#include <string.h>
#include <sys/param.h>

static bool is_last(const struct packet *packet)
{
    return packet->offset + packet->piece_bytes == packet->total_bytes;
}

static enum verdict refuse(struct qp *qp, enum verdict verdict, enum ibv_wc_status status)
{
    bool receive_at_fault = status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_PROT_ERR;
    if (qp_verbs(qp)->qp_type == IBV_QPT_UC && !receive_at_fault)
        return VERDICT_DROPPED;
    if (qp->responder.claimed)
        qp_complete_receive(qp, (struct ibv_wc){.status = status}, NULL);
    else
        qp_raise(qp, verdict == VERDICT_ACCESS_ERROR ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
    qp_fail(qp);
    return verdict;
}

static enum verdict refuse_request(struct qp *qp)
{
    return refuse(qp, VERDICT_INVALID_REQUEST, IBV_WC_REM_INV_REQ_ERR);
}

static enum verdict refuse_access(struct qp *qp)
{
    hw_count(qp_verbs(qp)->context, VERBS_RESP_REMOTE_ACCESS_ERRORS);
    return refuse(qp, VERDICT_ACCESS_ERROR, IBV_WC_LOC_ACCESS_ERR);
}

/* Finds the piece's bytes. The key must cover the whole transfer, so a bad one changes nothing. */
static enum verdict find_target(struct qp *qp, const struct packet *packet, unsigned access, uint8_t **target)
{
    if (!(qp->attr.qp_access_flags & access) ||
        (access != IBV_ACCESS_REMOTE_WRITE && qp->attr.max_dest_rd_atomic == 0))
        return refuse_request(qp);
    if (!remote_key_resolve(qp_verbs(qp), packet->key, packet->remote.address, packet->total_bytes, access,
                            target))
        return refuse_access(qp);
    if (packet->offset > 0)
        *target += packet->offset;
    else
        hw_count_request(qp_verbs(qp)->context, access);
    return VERDICT_DONE;
}

static void complete(struct qp *qp, const struct message *request)
{
    const struct wire_frame *frame = &request->frame;
    struct ibv_wc wc = {.byte_len = request->packet.total_bytes,
                        .src_qp = frame->peer.qpn,
                        .slid = (uint16_t)frame->peer.lid,
                        .sl = frame->sl};
    qp_complete_receive(qp, wc, &request->packet);
}

static enum verdict serve_send(struct qp *qp, const struct message *request, struct wire_frame *reply)
{
    (void)reply;
    const struct packet *packet = &request->packet;
    const struct scatter *list = &qp->responder.receive.list;
    if (!qp_claim_receive(qp))
        return VERDICT_NOT_READY;
    if (packet->total_bytes > scatter_bytes(list->entries, list->count))
        return refuse(qp, VERDICT_INVALID_REQUEST, IBV_WC_LOC_LEN_ERR);
    if (!scatter_write(list, packet->offset, packet->piece_bytes, request->payload))
        return refuse(qp, VERDICT_OPERATION_ERROR, IBV_WC_LOC_PROT_ERR);
    if (!is_last(packet))
        return VERDICT_DONE;
    if ((packet->flags & PACKET_INVALIDATE) && !window_invalidate(qp_verbs(qp), packet->immediate))
        return refuse_request(qp);
    complete(qp, request);
    return VERDICT_DONE;
}

static enum verdict serve_write(struct qp *qp, const struct message *request, struct wire_frame *reply)
{
    (void)reply;
    const struct packet *packet = &request->packet;
    bool notifies = (packet->flags & PACKET_IMMEDIATE) && is_last(packet);
    if (notifies && !qp_claim_receive(qp))
        return VERDICT_NOT_READY;
    uint8_t *target = NULL;
    enum verdict verdict = find_target(qp, packet, IBV_ACCESS_REMOTE_WRITE, &target);
    if (verdict != VERDICT_DONE)
        return verdict;
    if (!guard_write(target, request->payload, packet->piece_bytes))
        return refuse_access(qp);
    if (notifies)
        complete(qp, request);
    return VERDICT_DONE;
}

static enum verdict serve_read(struct qp *qp, const struct message *request, struct wire_frame *reply)
{
    uint8_t *target = NULL;
    enum verdict verdict = find_target(qp, &request->packet, IBV_ACCESS_REMOTE_READ, &target);
    if (verdict != VERDICT_DONE)
        return verdict;
    reply->payload_bytes = request->packet.piece_bytes;
    uint8_t *payload = transport_reserve(qp->hca->transport, reply);
    if (!payload || guard_read(payload, target, reply->payload_bytes))
        return VERDICT_DONE;
    arena_give(&qp->hca->transport->arena, reply->block, reply->payload_bytes);
    reply->payload_bytes = 0;
    return refuse_access(qp);
}

static enum verdict serve_atomic(struct qp *qp, const struct message *request, struct wire_frame *reply)
{
    const struct packet *packet = &request->packet;
    if (packet->total_bytes != ATOMIC_BYTES || packet->offset != 0 ||
        packet->remote.address % ATOMIC_BYTES != 0)
        return refuse_request(qp);
    uint8_t *target = NULL;
    enum verdict verdict = find_target(qp, packet, IBV_ACCESS_REMOTE_ATOMIC, &target);
    if (verdict != VERDICT_DONE)
        return verdict;
    if ((uintptr_t)target % ATOMIC_BYTES != 0)
        return refuse_request(qp);
    uint64_t *word = (uint64_t *)(void *)target;
    uint64_t original = packet->remote.compare_add;
    if (!(packet->operation == OPERATION_FETCH_ADD
              ? guard_fetch_add(word, &original)
              : guard_compare_swap(word, &original, packet->remote.swap)))
        return refuse_access(qp);
    reply->payload_bytes = ATOMIC_BYTES;
    uint8_t *payload = transport_reserve(qp->hca->transport, reply);
    if (payload)
        memcpy(payload, &original, sizeof original);
    return VERDICT_DONE;
}

static enum verdict (*const services[OPERATIONS])(struct qp *, const struct message *,
                                                  struct wire_frame *) = {
    [OPERATION_SEND] = serve_send,           [OPERATION_WRITE] = serve_write,
    [OPERATION_READ] = serve_read,           [OPERATION_FETCH_ADD] = serve_atomic,
    [OPERATION_COMPARE_SWAP] = serve_atomic,
};

static bool is_well_formed(const struct message *request)
{
    const struct packet *packet = &request->packet;
    return packet->operation < OPERATIONS && packet->piece_bytes <= PIECE_BYTES &&
           (uint64_t)packet->offset + packet->piece_bytes <= packet->total_bytes &&
           request->frame.payload_bytes == (packet->operation < OPERATION_READ ? packet->piece_bytes : 0);
}

/* Ends that disagree on the MTU agree on the packets of a transfer only if it is one packet to both. */
static bool fits_path_mtu(const struct qp *qp, const struct message *request)
{
    uint32_t ours = mtu_bytes(qp->attr.path_mtu);
    uint32_t theirs = request->frame.mtu_bytes;
    return ours == theirs || request->packet.total_bytes <= MIN(ours, theirs);
}

static bool is_for(struct qp *qp, enum ibv_qp_type type, const struct message *request)
{
    return qp_verbs(qp)->qp_type == type && qp_can_receive(qp) && qp_is_peer(qp, &request->frame.peer);
}

static enum verdict serve(struct qp *qp, const struct message *request, struct wire_frame *reply)
{
    const struct packet *packet = &request->packet;
    if (qp->attr.qp_state == IBV_QPS_RTR && !qp->responder.established)
        qp_raise(qp, IBV_EVENT_COMM_EST);
    qp->responder.established = true;
    if (!is_well_formed(request) || !fits_path_mtu(qp, request))
        return refuse_request(qp);
    enum verdict verdict = services[packet->operation](qp, request, reply);
    if (verdict == VERDICT_DONE)
        qp->attr.rq_psn = psn_after(qp, packet->psn, packet->piece_bytes);
    return verdict;
}

/* A message's first packet sets the sequence anew, and a gap loses the rest of it (section 9.8.2.2). */
void responder_take_unreliable(struct qp *qp, const struct message *request)
{
    const struct packet *packet = &request->packet;
    if (!is_for(qp, IBV_QPT_UC, request) || packet->operation >= OPERATION_READ)
        return;
    bool in_sequence = packet->offset == 0 ||
                       (packet->offset == qp->responder.next_offset && packet->psn == qp->attr.rq_psn);
    bool taken = in_sequence && serve(qp, request, NULL) == VERDICT_DONE;
    qp->responder.next_offset = taken && !is_last(packet) ? packet->offset + packet->piece_bytes : 0;
}

void responder_take_request(struct qp *qp, const struct message *request)
{
    struct wire_frame reply = qp_frame(qp, &qp->attr.ah_attr, request->frame.peer.qpn);
    reply.peer = request->frame.peer;
    struct packet packet = {
        .psn = request->packet.psn, .attempt = request->packet.attempt, .rnr_timer = qp->attr.min_rnr_timer};
    bool expected = is_for(qp, IBV_QPT_RC, request) && request->packet.psn == qp->attr.rq_psn;
    packet.verdict = (uint8_t)(expected ? serve(qp, request, &reply) : VERDICT_DROPPED);
    reply.traffic = reply.payload_bytes > 0 ? WIRE_READ_DATA : WIRE_ACK;
    transport_queue(qp->hca->transport, &reply, &packet);
}
