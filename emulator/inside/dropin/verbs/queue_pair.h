/*
 * The inside of a queue pair, shared by the files that each do one of its jobs. Every function here expects
 * the device's lock held. Sections cited are those of the InfiniBand Architecture Specification, volume 1.
 */
#ifndef RAILYARD_DROPIN_VERBS_QUEUE_PAIR_H
#define RAILYARD_DROPIN_VERBS_QUEUE_PAIR_H

#include "emulator/inside/dropin/verbs/objects.h"
#include "emulator/inside/dropin/verbs/packet.h"
#include "emulator/inside/dropin/verbs/receive_queue.h"
#include "emulator/inside/dropin/verbs/window.h"

/* A posted send. */
struct work {
    uint64_t wr_id;
    enum ibv_wr_opcode opcode;
    struct packet packet; /* the fields that all its pieces share */
    struct scatter list;
    const uint8_t *inline_data;     /* in place of the list, unless NULL */
    struct ibv_ah_attr destination; /* of a datagram */
    uint32_t destination_qpn;
    struct binding binding; /* of IBV_WR_BIND_MW */
    bool signalled, fenced;
};

struct send_queue {
    struct work *slots;
    struct ibv_sge *entries;
    uint8_t *inline_data;
    uint32_t head, count; /* the work that has not completed */
    uint32_t occupied;    /* places, which only polling a completion frees */
    uint32_t unreported;  /* completed unsignalled since the last completion */
};

struct requester {
    uint32_t sent_works, sent_bytes; /* how far from the queue's head sending has come */
    uint32_t answered_bytes;         /* of the head */
    uint32_t answered_psn;
    uint32_t fetches;          /* reads and atomics that have begun and not completed */
    uint32_t window_bytes;     /* taken by unanswered requests */
    uint32_t unreliable_bytes; /* the same, for an unreliable connection */
    uint32_t counted_round;    /* one more than the census's at its last answer; 0 before the first */
    uint32_t retries, rnr_retries;
    bool paused;  /* until a retry */
    bool probing; /* since a retry, with one request at a time */
};

struct responder {
    struct receive receive; /* the one being filled, if `claimed` */
    struct ibv_sge entries[HCA_MAX_SRQ_SGE];
    bool claimed;
    bool established;
    uint32_t next_offset; /* in the message that an unreliable connection is taking; 0 between messages */
};

struct qp {
    struct wr_qp verbs;
    struct hca *hca;
    struct ibv_qp_attr attr; /* the state, and both sequence numbers, are live */
    bool signal_all;
    bool overrun; /* one of its completions found the queue full */
    uint32_t attempt;
    struct send_queue sends;
    struct receive_queue receives;
    struct requester requester;
    struct responder responder;

    struct qp *next_in_bucket, *next_alarm;
    uint64_t alarm_ns; /* 0 when none is set */
};

static inline struct qp *qp_of(struct ibv_qp *verbs_qp)
{
    return CONTAINER_OF(verbs_qp, struct qp, verbs.ex.qp_base);
}

static inline struct ibv_qp *qp_verbs(struct qp *qp)
{
    return &qp->verbs.ex.qp_base;
}

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
    return 128U << mtu;
}

/* The sequence number that follows a request for so many bytes. */
static inline uint32_t psn_after(const struct qp *qp, uint32_t psn, uint32_t bytes)
{
    return (psn + (bytes == 0 ? 1 : (bytes - 1) / mtu_bytes(qp->attr.path_mtu) + 1)) & PSN_MASK;
}

/* qp.c */
void qp_raise(struct qp *qp, enum ibv_event_type type);
/* Does whatever the queue pair's state allows with its queues. Follows anything that may have changed either.
 */
void qp_advance(struct qp *qp);
/* A frame from this queue pair to an address. */
struct wire_frame qp_frame(struct qp *qp, const struct ibv_ah_attr *address, uint32_t qpn);
bool qp_is_peer(struct qp *qp, const struct wire_address *address);
/* Makes the oldest posted receive the responder's, unless it has one. False when there is none. */
bool qp_claim_receive(struct qp *qp);
/* Completes the claimed receive. `wc` brings what the packet does not tell; `packet` is NULL for a failure.
 */
void qp_complete_receive(struct qp *qp, struct ibv_wc wc, const struct packet *packet);

/* qp_state.c */
void qp_reset(struct qp *qp);
void qp_fail(struct qp *qp);
bool qp_can_receive(const struct qp *qp);

/* send_queue.c */
int send_queue_init(struct qp *qp);
void send_queue_free(struct send_queue *queue);
struct work *send_queue_at(struct qp *qp, uint32_t position);
void send_queue_complete(struct qp *qp, enum ibv_wc_status status);
/* Whether the work's data comes back from the responder. */
bool work_fetches(const struct work *work);
/* Whether the work binds or invalidates a window. It sends nothing, and waits until it is the oldest. */
bool work_is_local(const struct work *work);
enum ibv_wc_status work_perform_local(struct qp *qp, const struct work *work);
/* What is wrong with the work's own buffers, if anything. */
enum ibv_wc_status work_check(const struct work *work, uint32_t max_bytes);
/* Queues a request, with its stretch of the work's data if it carries any. The work has passed its check.
 * False when that memory is no longer mapped. */
bool work_transmit(struct qp *qp, const struct work *work, struct wire_frame frame,
                   const struct packet *packet);

/* requester.c */
void requester_advance(struct qp *qp);
void requester_take_reply(struct qp *qp, const struct message *reply);
/* Its timer has expired: retries, or fails if it has retried enough. */
void requester_resume(struct qp *qp);
/* No reply will come: fails the oldest request, if any is waiting for one. */
void requester_give_up(struct qp *qp);
/* Forgets the requests in flight, and any retry. */
void requester_stop(struct qp *qp);

/* responder.c */
void responder_take_request(struct qp *qp, const struct message *request);
/* For a request of an unreliable connection, which gets no reply. */
void responder_take_unreliable(struct qp *qp, const struct message *request);

/* datagram.c, which also sends for unreliable connections */
void datagram_advance(struct qp *qp);
/* Completes the oldest datagram in flight. The queue pair is NULL if it has been destroyed. */
void datagram_complete(struct qp *qp);
void datagram_take(struct qp *qp, const struct message *datagram);

#endif
