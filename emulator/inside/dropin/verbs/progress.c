/*
 * The progress thread plays the adapter: it takes what the relay delivers, drains the outbox and rings
 * alarms, whether or not the program is making calls. Replies are written before the lock is released, so a
 * program that exits on seeing a completion does not take the acknowledgement with it.
 */
#include "emulator/inside/dropin/common/clock.h"
#include "emulator/inside/dropin/verbs/transport.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/time.h"

static void take_message(struct transport *transport, const struct wire_frame *frame, const uint8_t *body)
{
    struct qp *qp = transport_find(transport, frame->qpn);
    struct message message = {.frame = *frame};
    if (!qp || frame->body_bytes != sizeof message.packet + frame->payload_bytes)
        return;
    memcpy(&message.packet, body, sizeof message.packet);
    message.payload = body + sizeof message.packet;
    if (frame->traffic == WIRE_DATAGRAM)
        datagram_take(qp, &message);
    else if (frame->traffic == WIRE_ACK || frame->traffic == WIRE_READ_DATA)
        requester_take_reply(qp, &message);
    else
        responder_take_request(qp, &message);
    qp_advance(qp);
}

static void take_undelivered(const struct transport *transport, const struct wire_frame *frame)
{
    struct qp *qp = transport_find(transport, frame->qpn);
    if (qp && qp->attr.dest_qp_num == frame->peer.qpn)
        requester_give_up(qp);
}

static void take_description(struct transport *transport, const struct wire_frame *frame, const uint8_t *body,
                             size_t position)
{
    struct wire_device description;
    if (frame->body_bytes / sizeof description <= position)
        return;
    memcpy(&description, body + position * sizeof description, sizeof description);
    hca_port_changed(transport->hca, &description);
}

static void take_frame(struct transport *transport, const struct wire_frame *frame, const uint8_t *body)
{
    switch (frame->kind) {
    case WIRE_MESSAGE:
        take_message(transport, frame, body);
        break;
    case WIRE_UNDELIVERED:
        take_undelivered(transport, frame);
        break;
    case WIRE_DATAGRAM_GONE:
        datagram_complete(transport_find(transport, frame->qpn));
        break;
    case WIRE_CREATE_QP:
        transport->granted = true;
        transport->granted_qpn = frame->qpn;
        pthread_cond_broadcast(&transport->answered);
        break;
    case WIRE_DEVICES:
        take_description(transport, frame, body, transport->device);
        break;
    case WIRE_PORT_CHANGED:
        if (frame->device == transport->device)
            take_description(transport, frame, body, 0);
        break;
    }
}

/* Takes every whole frame, and returns how many of them the model clock counts. */
static uint32_t take_inbox(struct transport *transport)
{
    struct mailbox *inbox = &transport->inbox;
    struct wire_frame frame;
    uint32_t counted = 0;
    while (inbox->end - inbox->start >= sizeof frame) {
        memcpy(&frame, inbox->bytes + inbox->start, sizeof frame);
        if (inbox->end - inbox->start < sizeof frame + frame.body_bytes)
            break;
        take_frame(transport, &frame, inbox->bytes + inbox->start + sizeof frame);
        inbox->start += sizeof frame + frame.body_bytes;
        counted += wire_is_clocked(frame.kind);
    }
    return counted;
}

/* Needs no lock. False at the end of the stream, which a frame too long for the inbox also brings about. */
static bool fill_inbox(struct transport *transport)
{
    struct mailbox *inbox = &transport->inbox;
    if (inbox->start == inbox->end || inbox->end == inbox->capacity) {
        inbox->end -= inbox->start;
        memmove(inbox->bytes, inbox->bytes + inbox->start, inbox->end);
        inbox->start = 0;
    }
    ssize_t got =
        recv(transport->socket, inbox->bytes + inbox->end, inbox->capacity - inbox->end, MSG_DONTWAIT);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR;
    inbox->end += (size_t)got;
    return got > 0;
}

static void ring_alarms(struct transport *transport)
{
    uint64_t now_ns = transport->alarms ? clock_wall_ns() : 0;
    while (transport->alarms && transport->alarms->alarm_ns <= now_ns) {
        struct qp *qp = transport->alarms;
        transport_clear_alarm(qp);
        requester_resume(qp);
        qp_advance(qp);
    }
}

/* Needs no lock. A deadline of 0 is none. */
static void await(const struct transport *transport, bool room, uint64_t deadline_ns)
{
    struct pollfd watched[] = {{.fd = transport->socket, .events = room ? POLLIN | POLLOUT : POLLIN},
                               {.fd = transport->doorbell, .events = POLLIN}};
    uint64_t now_ns = deadline_ns ? clock_wall_ns() : 0;
    uint64_t wait_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    struct timespec wait = {.tv_sec = (time_t)(wait_ns / NS_PER_S), .tv_nsec = (long)(wait_ns % NS_PER_S)};
    ppoll(watched, ARRAY_LENGTH(watched), deadline_ns ? &wait : NULL, NULL);
    eventfd_t rings;
    if (watched[1].revents)
        eventfd_read(transport->doorbell, &rings);
}

/* Reports the loss of the emulator as a fatal error of the device. */
static void fail_device(struct transport *transport)
{
    transport->broken = true;
    for (size_t i = 0; i < QP_BUCKETS; i++) {
        for (struct qp *qp = transport->buckets[i]; qp; qp = qp->next_in_bucket) {
            requester_give_up(qp);
            qp_fail(qp);
        }
    }
    async_raise(transport->hca, (struct ibv_async_event){.event_type = IBV_EVENT_DEVICE_FATAL});
    pthread_cond_broadcast(&transport->answered);
}

static bool is_closed(const struct transport *transport)
{
    return transport->closing_ns != 0 &&
           (!transport->awaiting_room || clock_wall_ns() >= transport->closing_ns);
}

void *progress_run(void *argument)
{
    struct transport *transport = argument;
    for (;;) {
        bool connected = fill_inbox(transport);
        struct hca *hca = hca_lock(&transport->hca->verbs.context);
        uint32_t counted = take_inbox(transport);
        ring_alarms(transport);
        transport->awaiting_room = true;
        transport_flush(transport);
        bool room = transport->awaiting_room = transport_backlog_bytes(transport) > 0;
        if (!connected)
            fail_device(transport);
        bool finished = !connected || is_closed(transport);
        uint64_t deadline_ns = transport->closing_ns;
        if (deadline_ns == 0 && transport->alarms)
            deadline_ns = transport->alarms->alarm_ns;
        hca_unlock(hca);

        while (counted-- > 0)
            clock_handled();
        if (finished)
            return NULL;
        await(transport, room, deadline_ns);
    }
}
