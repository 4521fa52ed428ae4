/* Opens and closes the connection to the relay, writes to it, and keeps the table of its queue pairs. */
#include "emulator/inside/dropin/verbs/transport.h"

#include "emulator/inside/dropin/common/clock.h"
#include "emulator/inside/dropin/common/connect.h"
#include "emulator/inside/dropin/common/thread.h"
#include "emulator/inside/dropin/verbs/qp.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

static_assert(sizeof(struct packet) <= WIRE_HEADER_BYTES, "a packet is the header of a slot");

static void wake(const struct transport *transport)
{
    eventfd_write(transport->doorbell, 1);
}

static void drop_first_waiting(struct transport *transport)
{
    struct waiting_slot *first = STAILQ_FIRST(&transport->outbox);
    STAILQ_REMOVE_HEAD(&transport->outbox, link);
    free(first);
}

void transport_hang_up(struct transport *transport)
{
    transport->broken = true;
    while (!STAILQ_EMPTY(&transport->outbox))
        drop_first_waiting(transport);
    shutdown(transport->socket, SHUT_RDWR);
}

static void disconnect(struct transport *transport)
{
    if (transport->socket >= 0)
        close(transport->socket);
    transport->socket = -1;
    transport_hang_up(transport);
    if (transport->rings)
        munmap(transport->rings, sizeof *transport->rings);
    transport->rings = NULL;
    arena_close(&transport->arena);
    peer_arenas_close(&transport->peers);
}

void transport_disown(struct transport *transport)
{
    disconnect(transport);
    transport->asking = false;
    pthread_cond_init(&transport->answered, NULL);
}

/* As recv(). `descriptor` gets the one that came with the bytes, or -1. One that is lost fails with EMFILE.
 */
static ssize_t receive(int socket, size_t most_bytes, int flags, int *descriptor)
{
    uint8_t bytes[RING_LINE_BYTES];
    assert(most_bytes <= sizeof bytes);
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, most_bytes},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
    *descriptor = -1;
    if (got > 0 && CMSG_FIRSTHDR(&message))
        memcpy(descriptor, CMSG_DATA((struct cmsghdr *)(void *)control), sizeof *descriptor);
    if (got <= 0 || !(message.msg_flags & MSG_CTRUNC) || *descriptor >= 0)
        return got;
    errno = EMFILE;
    return -1;
}

bool transport_read_socket(struct transport *transport)
{
    int memory;
    ssize_t got = receive(transport->socket, RING_LINE_BYTES, MSG_DONTWAIT, &memory);
    if (got < 0 && errno == EAGAIN)
        return false;
    if (got > 0 && (memory < 0 || peer_arenas_expect(&transport->peers, memory)))
        return true;
    transport_hang_up(transport);
    return false;
}

static void queue_slot(struct transport *transport, const struct wire_slot *slot)
{
    if (transport->broken)
        return;
    if (STAILQ_EMPTY(&transport->outbox) && ring_is_ready(&transport->to_relay)) {
        *ring_take(&transport->to_relay) = *slot;
        return;
    }
    struct waiting_slot *waiting = malloc(sizeof *waiting);
    if (!waiting) {
        transport_hang_up(transport);
        return;
    }
    waiting->slot = *slot;
    STAILQ_INSERT_TAIL(&transport->outbox, waiting, link);
}

uint8_t *transport_reserve(struct transport *transport, struct wire_frame *frame)
{
    if (transport->broken || frame->payload_bytes == 0)
        return NULL;
    uint8_t *payload = arena_take(&transport->arena, frame->payload_bytes, &frame->block);
    if (!payload)
        transport_hang_up(transport);
    return payload;
}

void transport_queue(struct transport *transport, const struct wire_frame *frame, const struct packet *packet)
{
    struct wire_slot slot = {.frame = *frame};
    if (transport->broken)
        return;
    clock_sent();
    memcpy(slot.header, packet, sizeof *packet);
    queue_slot(transport, &slot);
    transport->unflushed_bytes += frame->payload_bytes;
    if (transport->unflushed_bytes >= BATCH_BYTES)
        transport_flush(transport);
}

void transport_flush(struct transport *transport)
{
    struct ring_end *ring = &transport->to_relay;
    if (transport->broken)
        return;
    if (!ring_is_ready(ring) && !ring_refresh(ring))
        transport_hang_up(transport);
    for (; !STAILQ_EMPTY(&transport->outbox) && ring_is_ready(ring); drop_first_waiting(transport))
        *ring_take(ring) = STAILQ_FIRST(&transport->outbox)->slot;
    transport->unflushed_bytes = 0;
    bool awaits_frames = ring_publish(ring);
    if (ring_publish(&transport->from_relay) || awaits_frames)
        send(transport->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (!STAILQ_EMPTY(&transport->outbox) && !transport->awaiting_room) {
        transport->awaiting_room = true;
        wake(transport);
    }
}

static uint32_t ask_for_number(struct transport *transport)
{
    pthread_mutex_t *lock = &transport->hca->lock;
    while (transport->asking)
        pthread_cond_wait(&transport->answered, lock);
    transport->asking = true;
    transport->granted = false;
    queue_slot(transport, &(struct wire_slot){.frame.kind = WIRE_CREATE_QP});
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
    queue_slot(transport, &(struct wire_slot){.frame = {.kind = WIRE_DESTROY_QP, .qpn = qpn}});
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

/* The next descriptor that the relay sends, or -1 with errno set. */
static int await_memory(const struct transport *transport)
{
    int memory;
    if (receive(transport->socket, 1, 0, &memory) >= 0 && memory < 0)
        errno = EIO;
    return memory;
}

static int attach(struct transport *transport, uint32_t device)
{
    struct wire_frame request = {.kind = WIRE_ATTACH, .device = device};
    if (send(transport->socket, &request, sizeof request, MSG_NOSIGNAL) != sizeof request)
        return EIO;
    int memory = await_memory(transport);
    if (memory < 0)
        return errno;
    void *rings = mmap(NULL, sizeof *transport->rings, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    close(memory);
    if (rings == MAP_FAILED)
        return ENOMEM;
    transport->rings = rings;
    transport->to_relay = ring_writer(&transport->rings->to_relay);
    transport->from_relay = ring_reader(&transport->rings->to_client);
    memory = await_memory(transport);
    if (memory < 0)
        return errno;
    return arena_open(&transport->arena, memory) ? 0 : ENOMEM;
}

static int start(struct transport *transport, uint32_t device)
{
    transport->socket = dropin_connect(WIRE_SERVICE);
    if (transport->socket < 0)
        return errno;
    transport->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (transport->doorbell < 0)
        return errno;
    int failure = attach(transport, device);
    return failure ? failure : dropin_start_thread(&transport->thread, progress_run, transport);
}

static void transport_free(struct transport *transport)
{
    disconnect(transport);
    if (transport->doorbell >= 0)
        close(transport->doorbell);
    pthread_cond_destroy(&transport->answered);
    transport->hca->transport = NULL;
    free(transport);
}

int transport_open(struct hca *hca, uint32_t device)
{
    struct transport *transport = malloc(sizeof *transport);
    if (!transport)
        return ENOMEM;
    *transport = (struct transport){.hca = hca, .doorbell = -1};
    STAILQ_INIT(&transport->outbox);
    pthread_cond_init(&transport->answered, NULL);
    hca->transport = transport;
    int failure = start(transport, device);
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
