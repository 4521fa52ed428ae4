/*
 * An open device's connection to the emulator's relay, and the queue pairs that share it. Nobody ever blocks
 * on the socket: frames wait in the outbox, and the progress thread goes on reading meanwhile. Every function
 * here expects the device's lock held, unless its comment says otherwise.
 */
#ifndef RAILYARD_DROPIN_VERBS_TRANSPORT_H
#define RAILYARD_DROPIN_VERBS_TRANSPORT_H

#include "emulator/inside/dropin/verbs/queue_pair.h"

enum {
    QP_BUCKETS = 1024,
    CLOSE_PATIENCE_NS = 2000000000, /* for the outbox to drain */
    INBOX_BYTES = 2 * WIRE_MAX_BODY_BYTES,
};

/* Holds the bytes from `start` to `end`. */
struct mailbox {
    uint8_t *bytes;
    size_t start, end, capacity;
};

struct transport {
    struct hca *hca;
    uint32_t device;
    int socket;   /* -1 in a forked child, which has no progress thread */
    int doorbell; /* an eventfd that wakes the progress thread */
    pthread_t thread;
    struct mailbox inbox; /* the progress thread's alone */
    struct mailbox outbox;
    bool awaiting_room;  /* the progress thread knows that the outbox is not empty */
    bool broken;         /* the emulator is gone */
    uint64_t closing_ns; /* when to give up on the outbox; 0 until the device is closed */

    struct qp *buckets[QP_BUCKETS];
    struct qp *alarms;
    uint32_t busy_qps; /* those with unanswered requests */

    pthread_cond_t answered;
    bool asking, granted; /* a queue pair number, for one thread at a time */
    uint32_t granted_qpn;
};

/*
 * In a forked child: lets go of the parent's connection, so that the child can neither write to it nor keep
 * it open when the parent dies.
 */
void transport_disown(struct transport *transport);

/* Gets the queue pair its number, releasing the lock meanwhile. Returns 0 or an errno value. */
int transport_add(struct qp *qp);
void transport_remove(struct qp *qp);
struct qp *transport_find(const struct transport *transport, uint32_t qpn);

/* Queues a message, and returns where to put its payload before the next call. NULL when the connection is
 * lost. */
uint8_t *transport_queue(struct transport *transport, struct wire_frame frame, const struct packet *packet);
/* Writes what the socket will take, and leaves the rest to the progress thread. */
void transport_flush(struct transport *transport);
size_t transport_backlog_bytes(const struct transport *transport);

/* Has the progress thread resume the queue pair after a delay, unless its alarm is already set. */
void transport_set_alarm(struct qp *qp, uint64_t delay_ns);
void transport_clear_alarm(struct qp *qp);

/* The progress thread, whose argument is the transport. It takes the lock itself. */
void *progress_run(void *argument);

#endif
