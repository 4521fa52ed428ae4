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

/* The message's payload, or NULL when its arena cannot be had. */
static const uint8_t *find_payload(struct transport *transport, const struct wire_frame *frame)
{
    if (frame->payload_bytes == 0)
        return (const uint8_t *)"";
    if (frame->flags & WIRE_NEW_ARENA) {
        while (transport->peers.expected_count == 0 && transport_read_socket(transport))
            continue;
        if (!peer_arenas_adopt(&transport->peers, frame->arena))
            return NULL;
    }
    return peer_arenas_find(&transport->peers, frame);
}

static void take_message(struct transport *transport, const struct wire_slot *slot)
{
    const struct wire_frame *frame = &slot->frame;
    struct qp *qp = transport_find(transport, frame->qpn);
    struct message message = {.frame = *frame, .payload = find_payload(transport, frame)};
    if (!message.payload)
        transport_hang_up(transport);
    if (!qp || !message.payload)
        return;
    memcpy(&message.packet, slot->header, sizeof message.packet);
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

static void take_description(struct transport *transport, const struct wire_slot *slot)
{
    uint64_t end = (uint64_t)slot->frame.block + slot->frame.body_bytes;
    if (slot->frame.body_bytes > sizeof slot->header || end > sizeof transport->description)
        return;
    memcpy((uint8_t *)&transport->description + slot->frame.block, slot->header, slot->frame.body_bytes);
    if (end == sizeof transport->description && transport->description.gid_count <= WIRE_MAX_GIDS &&
        transport->description.pkey_count <= WIRE_MAX_PKEYS)
        hca_port_changed(transport->hca, &transport->description);
}

static void take_frame(struct transport *transport, const struct wire_slot *slot)
{
    const struct wire_frame *frame = &slot->frame;
    switch (frame->kind) {
    case WIRE_MESSAGE:
        take_message(transport, slot);
        break;
    case WIRE_RELEASED:
        arena_give(&transport->arena, frame->block, frame->payload_bytes);
        break;
    case WIRE_ARENA_GONE:
        peer_arenas_forget(&transport->peers, frame->arena);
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
    case WIRE_PORT_CHANGED:
        take_description(transport, slot);
        break;
    }
}

/*
 * Takes a batch of frames, and returns how many of them the model clock counts. A slot counts as read only
 * after its frame has been acted on, since its payload may then be overwritten.
 */
static uint32_t take_frames(struct transport *transport)
{
    struct ring_end *ring = &transport->from_relay;
    uint32_t counted = 0;
    if (!ring_refresh(ring))
        transport_hang_up(transport);
    for (uint64_t bytes = 0; !transport->broken && ring_is_ready(ring) && bytes < BATCH_BYTES;
         ring_take(ring)) {
        const struct wire_slot slot = *ring_peek(ring);
        take_frame(transport, &slot);
        bytes += slot.frame.kind == WIRE_MESSAGE ? slot.frame.payload_bytes : 0;
        counted += wire_is_clocked(slot.frame.kind);
    }
    return counted;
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

/* Needs no lock. A deadline of 0 is none. True when the socket is to be read. */
static bool await(const struct transport *transport, uint64_t deadline_ns)
{
    struct pollfd watched[] = {{.fd = transport->socket, .events = POLLIN},
                               {.fd = transport->doorbell, .events = POLLIN}};
    uint64_t now_ns = deadline_ns ? clock_wall_ns() : 0;
    uint64_t wait_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    struct timespec wait = {.tv_sec = (time_t)(wait_ns / NS_PER_S), .tv_nsec = (long)(wait_ns % NS_PER_S)};
    ppoll(watched, ARRAY_LENGTH(watched), deadline_ns ? &wait : NULL, NULL);
    eventfd_t rings;
    if (watched[1].revents)
        eventfd_read(transport->doorbell, &rings);
    return watched[0].revents != 0;
}

/* Reports the loss of the emulator as a fatal error of the device. */
static void fail_device(struct transport *transport)
{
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

/* Asks the relay for a doorbell. False when there is work already. */
static bool may_sleep(struct transport *transport)
{
    if (ring_is_ready(&transport->from_relay) || !ring_await(&transport->from_relay))
        return false;
    return !transport->awaiting_room || ring_await(&transport->to_relay);
}

void *progress_run(void *argument)
{
    struct transport *transport = argument;
    for (bool rung = false;;) {
        struct hca *hca = hca_lock(&transport->hca->verbs.context);
        uint32_t counted = take_frames(transport);
        ring_alarms(transport);
        transport->awaiting_room = true;
        transport_flush(transport);
        transport->awaiting_room = !STAILQ_EMPTY(&transport->outbox);
        if (rung)
            transport_read_socket(transport);
        if (transport->broken)
            fail_device(transport);
        bool finished = transport->broken || is_closed(transport);
        bool sleeps = may_sleep(transport);
        uint64_t deadline_ns = transport->closing_ns;
        if (deadline_ns == 0 && transport->alarms)
            deadline_ns = transport->alarms->alarm_ns;
        hca_unlock(hca);

        while (counted-- > 0)
            clock_handled();
        if (finished)
            return NULL;
        rung = sleeps && await(transport, deadline_ns);
    }
}
