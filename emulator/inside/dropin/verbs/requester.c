/*
 * The requester of a reliable connection (section 9.7): cuts work into pieces, keeps a window of them on
 * their way, and on a refusal waits and goes back to the oldest. Replies come in the order of their requests.
 */
#include <sys/param.h>

#include "emulator/inside/dropin/verbs/hw_counters.h"
#include "emulator/inside/dropin/verbs/queue_pair.h"
#include "emulator/inside/dropin/verbs/transport.h"
#include "fabric-model/base/array.h"

enum {
    CENSUS_ROUND_BYTES = 2 * WINDOW_BYTES,
    RNR_RETRY_FOR_EVER = 7,
    TIMEOUT_UNIT_NS = 4096, /* section 9.7.6.1.3 */
};

/* Section 9.7.5.2.8, "Encoding for RNR NAK Timer Field". */
static const uint32_t rnr_delays_us[] = {
    655360, 10,    20,    30,    40,    60,     80,     120,    160,    240,    320,
    480,    640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240,  15360,
    20480,  30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520,
};

static uint32_t piece_bytes_at(const struct work *work, uint32_t offset)
{
    uint32_t left = work->packet.total_bytes - offset;
    return MIN(left, PIECE_BYTES);
}

static uint32_t window_cost(uint32_t piece_bytes)
{
    return piece_bytes + REQUEST_COST_BYTES;
}

static void set_window(struct qp *qp, uint32_t bytes)
{
    qp->hca->transport->busy_qps -= qp->requester.window_bytes > 0;
    qp->hca->transport->busy_qps += bytes > 0;
    qp->requester.window_bytes = bytes;
}

static void count_answer(struct qp *qp, uint32_t bytes)
{
    struct census *census = &qp->hca->transport->census;
    census->answered_qps += qp->requester.counted_round != census->round + 1;
    qp->requester.counted_round = census->round + 1;
    census->round_bytes += window_cost(bytes);
    if (census->round_bytes >= CENSUS_ROUND_BYTES)
        *census = (struct census){.round = census->round + 1, .answered_qps_before = census->answered_qps};
}

/* Those that get answers share the window among themselves, so the ones whose peer is stopped cost them
 * nothing. */
static uint32_t window_share_bytes(const struct qp *qp)
{
    const struct transport *transport = qp->hca->transport;
    const struct census *census = &transport->census;
    uint32_t counted_round = qp->requester.counted_round;
    uint32_t answered_qps = MAX(census->answered_qps, census->answered_qps_before);
    bool is_answered = counted_round > 0 && counted_round >= census->round && answered_qps > 0;
    return WINDOW_BYTES / (is_answered ? MIN(answered_qps, transport->busy_qps) : transport->busy_qps);
}

static bool window_is_open(const struct qp *qp)
{
    const struct requester *requester = &qp->requester;
    return requester->window_bytes == 0 ||
           (!requester->probing && requester->window_bytes < window_share_bytes(qp));
}

static bool may_begin(const struct qp *qp, const struct work *work)
{
    uint32_t fetches = qp->requester.fetches;
    if (qp->attr.qp_state != IBV_QPS_RTS)
        return false;
    return fetches == 0 || (!work->fenced && (!work_fetches(work) || fetches < qp->attr.max_rd_atomic));
}

/* False when its memory is no longer mapped. */
static bool send_piece(struct qp *qp, const struct work *work)
{
    struct requester *requester = &qp->requester;
    struct packet packet = work->packet;
    packet.psn = qp->attr.sq_psn;
    packet.attempt = qp->attempt;
    packet.offset = requester->sent_bytes;
    packet.piece_bytes = piece_bytes_at(work, packet.offset);
    struct wire_frame frame = qp_frame(qp, &qp->attr.ah_attr, qp->attr.dest_qp_num);
    if (work_fetches(work))
        frame.traffic = WIRE_READ_REQUEST;
    else
        frame.traffic = packet.operation == OPERATION_SEND ? WIRE_SEND : WIRE_WRITE;
    frame.flags = requester->window_bytes == 0 ? WIRE_OLDEST : 0;
    frame.timeout = qp->attr.timeout;
    frame.retries = qp->attr.retry_cnt;
    if (!work_transmit(qp, work, frame, &packet))
        return false;

    qp->attr.sq_psn = psn_after(qp, packet.psn, packet.piece_bytes);
    set_window(qp, requester->window_bytes + window_cost(packet.piece_bytes));
    requester->fetches += packet.offset == 0 && work_fetches(work);
    requester->sent_bytes += packet.piece_bytes;
    if (requester->sent_bytes == packet.total_bytes) {
        requester->sent_works++;
        requester->sent_bytes = 0;
    }
    return true;
}

static void fail_oldest(struct qp *qp, enum ibv_wc_status status)
{
    send_queue_complete(qp, status);
    qp_fail(qp);
}

void requester_advance(struct qp *qp)
{
    const struct requester *requester = &qp->requester;
    while (!requester->paused && requester->sent_works < qp->sends.count && window_is_open(qp)) {
        const struct work *work = send_queue_at(qp, requester->sent_works);
        if (requester->sent_bytes == 0 && !may_begin(qp, work))
            return;
        enum ibv_wc_status status = work_check(work, HCA_MAX_MESSAGE_BYTES);
        if (status == IBV_WC_SUCCESS && !work_is_local(work)) {
            if (send_piece(qp, work))
                continue;
            status = IBV_WC_LOC_PROT_ERR;
        }
        if (requester->sent_works > 0)
            return; /* the work ahead of it completes first */
        if (work_is_local(work))
            status = work_perform_local(qp, work);
        send_queue_complete(qp, status);
        if (status != IBV_WC_SUCCESS)
            qp_fail(qp);
    }
}

static void take_success(struct qp *qp, const struct message *reply)
{
    struct requester *requester = &qp->requester;
    const struct work *work = send_queue_at(qp, 0);
    uint32_t bytes = piece_bytes_at(work, requester->answered_bytes);
    if (reply->frame.payload_bytes != (work_fetches(work) ? bytes : 0)) {
        fail_oldest(qp, IBV_WC_BAD_RESP_ERR);
        return;
    }
    if (!scatter_write(&work->list, requester->answered_bytes, reply->frame.payload_bytes, reply->payload)) {
        fail_oldest(qp, IBV_WC_LOC_PROT_ERR);
        return;
    }
    set_window(qp, requester->window_bytes - window_cost(bytes));
    count_answer(qp, bytes);
    requester->answered_psn = psn_after(qp, requester->answered_psn, bytes);
    requester->answered_bytes += bytes;
    requester->retries = requester->rnr_retries = 0;
    requester->probing = false;
    if (requester->answered_bytes < work->packet.total_bytes)
        return;
    requester->answered_bytes = 0;
    requester->sent_works--;
    requester->fetches -= work_fetches(work);
    send_queue_complete(qp, IBV_WC_SUCCESS);
}

static void go_back(struct qp *qp)
{
    struct requester *requester = &qp->requester;
    qp->attempt++;
    qp->attr.sq_psn = requester->answered_psn;
    set_window(qp, 0);
    requester->sent_works = 0;
    requester->sent_bytes = requester->answered_bytes;
    requester->fetches = requester->sent_bytes > 0 && work_fetches(send_queue_at(qp, 0));
    requester->paused = requester->probing = true;
}

static void take_not_ready(struct qp *qp, uint8_t timer)
{
    hw_count(qp_verbs(qp)->context, VERBS_RNR_NAKS);
    if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER && qp->requester.rnr_retries++ >= qp->attr.rnr_retry) {
        fail_oldest(qp, IBV_WC_RNR_RETRY_EXC_ERR);
        return;
    }
    go_back(qp);
    qp->requester.retries = 0;
    transport_set_alarm(qp, 1000ULL * rnr_delays_us[timer % ARRAY_LENGTH(rnr_delays_us)]);
}

/* A timeout of 0 never expires, so the request then waits for ever, as it does on hardware. */
static void take_dropped(struct qp *qp)
{
    go_back(qp);
    qp->requester.retries++;
    if (qp->attr.timeout > 0)
        transport_set_alarm(qp, (uint64_t)TIMEOUT_UNIT_NS << qp->attr.timeout);
}

void requester_resume(struct qp *qp)
{
    qp->requester.paused = false;
    if (qp->requester.retries > 0)
        hw_count(qp_verbs(qp)->context, VERBS_ACK_TIMEOUTS);
    if (qp->requester.retries > qp->attr.retry_cnt)
        fail_oldest(qp, IBV_WC_RETRY_EXC_ERR);
}

void requester_take_reply(struct qp *qp, const struct message *reply)
{
    const struct packet *packet = &reply->packet;
    if (qp->requester.window_bytes == 0 || packet->attempt != qp->attempt ||
        packet->psn != qp->requester.answered_psn || reply->frame.peer.qpn != qp->attr.dest_qp_num)
        return;
    switch (packet->verdict) {
    case VERDICT_DONE:
        take_success(qp, reply);
        break;
    case VERDICT_DROPPED:
        take_dropped(qp);
        break;
    case VERDICT_NOT_READY:
        take_not_ready(qp, packet->rnr_timer);
        break;
    case VERDICT_INVALID_REQUEST:
        fail_oldest(qp, IBV_WC_REM_INV_REQ_ERR);
        break;
    case VERDICT_ACCESS_ERROR:
        fail_oldest(qp, IBV_WC_REM_ACCESS_ERR);
        break;
    default:
        fail_oldest(qp, IBV_WC_REM_OP_ERR);
    }
}

void requester_give_up(struct qp *qp)
{
    if (qp->requester.window_bytes > 0)
        fail_oldest(qp, IBV_WC_RETRY_EXC_ERR);
}

void requester_stop(struct qp *qp)
{
    transport_clear_alarm(qp);
    set_window(qp, 0);
    qp->requester = (struct requester){0};
    qp->attempt++;
}
