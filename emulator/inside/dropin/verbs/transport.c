/* Opens and closes the connection to the relay, writes to it, and keeps the table of its queue pairs. */
#include "emulator/inside/dropin/verbs/transport.h"

#include "emulator/inside/dropin/common/clock.h"
#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/dropin/verbs/qp.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    SOCKET_BUFFER_BYTES = 1 << 20,
};

static void wake(const struct transport *transport)
{
    eventfd_write(transport->doorbell, 1);
}

/* The progress thread then reads the end of the stream, and fails every queue pair. */
static void hang_up(struct transport *transport)
{
    transport->broken = true;
    transport->outbox.start = transport->outbox.end = 0;
    shutdown(transport->socket, SHUT_RDWR);
}

void transport_disown(struct transport *transport)
{
    close(transport->socket);
    transport->socket = -1;
    transport->asking = false;
    pthread_cond_init(&transport->answered, NULL);
    hang_up(transport);
}

static bool make_room(struct mailbox *box, size_t bytes)
{
    if (box->end + bytes <= box->capacity)
        return true;
    size_t held = box->end - box->start;
    if (box->start > 0)
        memmove(box->bytes, box->bytes + box->start, held);
    box->start = 0;
    box->end = held;
    size_t capacity = 2 * (held + bytes);
    if (capacity <= box->capacity)
        return true;
    uint8_t *grown = realloc(box->bytes, 2 * capacity);
    if (!grown)
        return false;
    box->bytes = grown;
    box->capacity = 2 * capacity;
    return true;
}

/* Returns where the body goes. */
static uint8_t *queue_frame(struct transport *transport, struct wire_frame frame)
{
    struct mailbox *outbox = &transport->outbox;
    if (transport->broken || !make_room(outbox, sizeof frame + frame.body_bytes)) {
        hang_up(transport);
        return NULL;
    }
    uint8_t *place = outbox->bytes + outbox->end;
    memcpy(place, &frame, sizeof frame);
    outbox->end += sizeof frame + frame.body_bytes;
    return place + sizeof frame;
}

uint8_t *transport_queue(struct transport *transport, struct wire_frame frame, const struct packet *packet)
{
    frame.device = transport->device;
    frame.body_bytes = (uint32_t)sizeof *packet + frame.payload_bytes;
    uint8_t *body = queue_frame(transport, frame);
    if (!body)
        return NULL;
    clock_sent();
    memcpy(body, packet, sizeof *packet);
    return body + sizeof *packet;
}

size_t transport_backlog_bytes(const struct transport *transport)
{
    return transport->outbox.end - transport->outbox.start;
}

void transport_flush(struct transport *transport)
{
    struct mailbox *outbox = &transport->outbox;
    while (outbox->start < outbox->end) {
        ssize_t sent = send(transport->socket, outbox->bytes + outbox->start, outbox->end - outbox->start,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            outbox->start += (size_t)sent;
        } else if (errno == EAGAIN) {
            if (!transport->awaiting_room)
                wake(transport);
            transport->awaiting_room = true;
            return;
        } else if (errno != EINTR) {
            hang_up(transport);
        }
    }
    outbox->start = outbox->end = 0;
}

static uint32_t ask_for_number(struct transport *transport)
{
    pthread_mutex_t *lock = &transport->hca->lock;
    while (transport->asking)
        pthread_cond_wait(&transport->answered, lock);
    transport->asking = true;
    transport->granted = false;
    queue_frame(transport, (struct wire_frame){.kind = WIRE_CREATE_QP, .device = transport->device});
    transport_flush(transport);
    while (!transport->granted && !transport->broken)
        pthread_cond_wait(&transport->answered, lock);
    transport->asking = false;
    pthread_cond_broadcast(&transport->answered);
    return transport->granted_qpn;
}

int transport_add(struct qp *qp)
{
    struct transport *transport = qp->hca->transport;
    uint32_t qpn = ask_for_number(transport);
    if (transport->broken)
        return EIO;
    if (qpn == 0)
        return ENOMEM;
    qp_verbs(qp)->qp_num = qpn;
    qp->next_in_bucket = transport->buckets[qpn % QP_BUCKETS];
    transport->buckets[qpn % QP_BUCKETS] = qp;
    return 0;
}

void transport_remove(struct qp *qp)
{
    struct transport *transport = qp->hca->transport;
    uint32_t qpn = qp_verbs(qp)->qp_num;
    struct qp **link = &transport->buckets[qpn % QP_BUCKETS];
    while (*link != qp)
        link = &(*link)->next_in_bucket;
    *link = qp->next_in_bucket;
    queue_frame(transport,
                (struct wire_frame){.kind = WIRE_DESTROY_QP, .device = transport->device, .qpn = qpn});
    transport_flush(transport);
}

struct qp *transport_find(const struct transport *transport, uint32_t qpn)
{
    struct qp *qp = transport->buckets[qpn % QP_BUCKETS];
    while (qp && qp_verbs(qp)->qp_num != qpn)
        qp = qp->next_in_bucket;
    return qp;
}

void transport_set_alarm(struct qp *qp, uint64_t delay_ns)
{
    struct transport *transport = qp->hca->transport;
    if (qp->alarm_ns != 0)
        return;
    qp->alarm_ns = clock_wall_ns() + delay_ns;
    struct qp **link = &transport->alarms;
    while (*link && (*link)->alarm_ns <= qp->alarm_ns)
        link = &(*link)->next_alarm;
    qp->next_alarm = *link;
    *link = qp;
    if (!pthread_equal(pthread_self(), transport->thread))
        wake(transport);
}

void transport_clear_alarm(struct qp *qp)
{
    if (qp->alarm_ns == 0)
        return;
    struct qp **link = &qp->hca->transport->alarms;
    while (*link != qp)
        link = &(*link)->next_alarm;
    *link = qp->next_alarm;
    qp->alarm_ns = 0;
}

/* The program's signals are not for this thread. Faults stay open, as a blocked one kills without a handler.
 */
static int start_thread(struct transport *transport)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(&transport->thread, NULL, progress_run, transport);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static int start(struct transport *transport)
{
    transport->socket = dropin_connect(WIRE_SERVICE);
    if (transport->socket < 0)
        return errno;
    transport->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (transport->doorbell < 0)
        return errno;
    transport->inbox = (struct mailbox){.bytes = malloc(INBOX_BYTES), .capacity = INBOX_BYTES};
    /* Asking for the devices subscribes to their changes. */
    if (!transport->inbox.bytes || !queue_frame(transport, (struct wire_frame){.kind = WIRE_DEVICES}))
        return ENOMEM;
    setsockopt(transport->socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    transport_flush(transport);
    return start_thread(transport);
}

static void transport_free(struct transport *transport)
{
    if (transport->socket >= 0)
        close(transport->socket);
    if (transport->doorbell >= 0)
        close(transport->doorbell);
    pthread_cond_destroy(&transport->answered);
    free(transport->inbox.bytes);
    free(transport->outbox.bytes);
    transport->hca->transport = NULL;
    free(transport);
}

int transport_open(struct hca *hca, uint32_t device)
{
    struct transport *transport = malloc(sizeof *transport);
    if (!transport)
        return ENOMEM;
    *transport = (struct transport){.hca = hca, .device = device, .doorbell = -1};
    pthread_cond_init(&transport->answered, NULL);
    hca->transport = transport;
    int failure = start(transport);
    if (failure)
        transport_free(transport);
    return failure;
}

void transport_close(struct hca *hca)
{
    struct transport *transport = hca->transport;
    if (transport->socket >= 0) {
        hca_lock(&hca->verbs.context);
        transport->closing_ns = clock_wall_ns() + CLOSE_PATIENCE_NS;
        hca_unlock(hca);
        wake(transport);
        pthread_join(transport->thread, NULL);
    }
    transport_free(transport);
}
