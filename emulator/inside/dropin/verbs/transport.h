/*
 * An open device's connection to the emulator's relay, and the queue pairs that share it. Nobody ever waits
 * for room in the ring: frames wait in the outbox, and the progress thread goes on reading meanwhile. Every
 * function here expects the device's lock held, unless its comment says otherwise.
 */
#ifndef RAILYARD_DROPIN_VERBS_TRANSPORT_H
#define RAILYARD_DROPIN_VERBS_TRANSPORT_H

#include "emulator/inside/dropin/verbs/arena.h"
#include "emulator/inside/dropin/verbs/queue_pair.h"
#include "emulator/inside/protocol/ring.h"

enum {
    QP_BUCKETS = 1024,
    CLOSE_PATIENCE_NS = 2000000000, /* for the outbox to drain */
    /* Payload that is copied before the relay hears of it, so that both ends copy at once. */
    BATCH_BYTES = 1 << 20,
};

struct waiting_slot {
    struct wire_slot slot;
    STAILQ_ENTRY(waiting_slot) link;
};

/* Counts the queue pairs that get answers, in rounds of a few windows' worth. */
struct census {
    uint32_t round, round_bytes;
    uint32_t answered_qps, answered_qps_before; /* in this round, and in the last */
};

struct transport {
    struct hca *hca;
    int socket;   /* -1 in a forked child, which has no progress thread */
    int doorbell; /* an eventfd that wakes the progress thread */
    pthread_t thread;
    struct wire_rings *rings;
    struct ring_end to_relay, from_relay;
    STAILQ_HEAD(, waiting_slot) outbox;
    uint32_t unflushed_bytes;
    struct arena arena;
    struct peer_arenas peers;
    struct wire_device description; /* as much as has come of the next one */
    bool awaiting_room;             /* the progress thread knows that the outbox is not empty */
    bool broken;                    /* the emulator is gone */
    uint64_t closing_ns;            /* when to give up on the outbox; 0 until the device is closed */

    struct qp *buckets[QP_BUCKETS];
    struct qp *alarms;
    uint32_t busy_qps; /* those with unanswered requests */
    struct census census;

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

/* Ends the connection. The progress thread then fails every queue pair. */
void transport_hang_up(struct transport *transport);
/* Reads what the socket holds, and takes in any arena that comes with it. False when it holds nothing. */
bool transport_read_socket(struct transport *transport);

/*
 * Gives the frame a block for its `payload_bytes`, and returns where to put them before the next call. NULL
 * when there are none, or the connection is lost. Either queue the frame, or give the block back to the
 * arena.
 */
uint8_t *transport_reserve(struct transport *transport, struct wire_frame *frame);
void transport_queue(struct transport *transport, const struct wire_frame *frame,
                     const struct packet *packet);
/* Shows the relay what has been queued and read, and leaves what its ring has no room for to the progress
 * thread. */
void transport_flush(struct transport *transport);

/* Has the progress thread resume the queue pair after a delay, unless its alarm is already set. */
void transport_set_alarm(struct qp *qp, uint64_t delay_ns);
void transport_clear_alarm(struct qp *qp);

/* The progress thread, whose argument is the transport. It takes the lock itself. */
void *progress_run(void *argument);

#endif
