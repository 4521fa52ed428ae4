/*
 * How two ids connect and part: request, response and ready-to-use for a connection, request and response for
 * datagrams. The events and their statuses are those of Linux's rdma_cm. Where Linux would send a message
 * again until it gave up, the outcome comes at once.
 */
#include <errno.h>
#include <string.h>

#include "emulator/soft/cm_state.h"

/* The status of RDMA_CM_EVENT_UNREACHABLE for datagrams: that of the specification's SIDR_REP message. */
enum {
    DATAGRAM_NO_LISTENER = 1,
    DATAGRAM_REJECTED = 2,
};

static const struct cm_offer no_offer;

/* Copies an offer into an event, with its private data padded to the room that the message has. */
static struct cm_message event_with(enum rdma_cm_event_type type, const struct cm_offer *offer, uint8_t room)
{
    struct cm_message event = {.value = type, .offer = *offer};

    memset(event.offer.data + offer->data_bytes, 0, sizeof event.offer.data - offer->data_bytes);
    event.offer.data_bytes = room;
    return event;
}

static void part(struct cm_id *id)
{
    if (id->peer) {
        id->peer->peer = NULL;
        id->peer->state = CM_ENDED;
    }
    id->peer = NULL;
    id->state = CM_ENDED;
}

static void time_out(const struct cm_id *id)
{
    cm_report(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
}

static uint8_t rejection_room(const struct cm_id *id)
{
    return cm_is_datagram(id->port_space) ? CM_DATAGRAM_RESPONSE_DATA_BYTES : CM_REJECT_DATA_BYTES;
}

static void report_rejection(const struct cm_id *id, uint32_t reason, const struct cm_offer *offer)
{
    struct cm_message event = event_with(RDMA_CM_EVENT_REJECTED, offer, rejection_room(id));

    event.status = (int32_t)reason;
    if (cm_is_datagram(id->port_space)) {
        event.value = RDMA_CM_EVENT_UNREACHABLE;
        event.status = reason == CM_REJECT_NO_LISTENER ? DATAGRAM_NO_LISTENER : DATAGRAM_REJECTED;
    }
    cm_send_event(id, &event);
}

static void reject_peer(struct cm_id *id, uint32_t reason, const struct cm_offer *offer)
{
    if (cm_path_is_alive(id))
        report_rejection(id->peer, reason, offer);
    else
        time_out(id->peer);
    part(id);
}

static void deliver_request(struct cm_id *id, struct cm_message *event)
{
    const struct cm_id *listener = cm_find_listener(id);
    struct cm_id *passive = listener ? cm_id_create(listener->client, id->port_space) : NULL;

    if (!passive) {
        report_rejection(id, listener ? CM_REJECT_NO_RESOURCES : CM_REJECT_NO_LISTENER, &no_offer);
        return;
    }
    cm_mirror_route(passive, id);
    id->route.remote = passive->route.local;
    id->state = CM_REQUEST_SENT;
    id->peer = passive;
    passive->state = CM_REQUEST_RECEIVED;
    passive->peer = id;
    event->listener = listener->handle;
    cm_send_event(passive, event);
}

static bool repeats_a_connection(const struct cm_id *id)
{
    const struct cm_endpoint *remote = &id->route.remote;

    for (const struct cm_id *other = LIST_FIRST(&id->client->ids); other; other = LIST_NEXT(other, link))
        if (other->state == CM_CONNECTED && other->route.remote.address == remote->address &&
            other->route.remote.port == remote->port)
            return true;
    return false;
}

int cm_connect(struct cm_id *id, const struct cm_message *request)
{
    const uint8_t room =
        cm_is_datagram(id->port_space) ? CM_DATAGRAM_REQUEST_DATA_BYTES : CM_REQUEST_DATA_BYTES;

    if (request->offer.data_bytes > room)
        return EINVAL;
    if (request->value && !cm_find_listener(id) && repeats_a_connection(id))
        return EAGAIN;
    struct cm_message event = event_with(RDMA_CM_EVENT_CONNECT_REQUEST, &request->offer, room);
    id->state = CM_ENDED;
    if (cm_path_is_alive(id))
        deliver_request(id, &event);
    else
        time_out(id);
    return 0;
}

static int answer_datagram_request(struct cm_id *id, const struct cm_offer *offer)
{
    if (offer->data_bytes > CM_DATAGRAM_RESPONSE_DATA_BYTES)
        return EINVAL;
    struct cm_message event = event_with(RDMA_CM_EVENT_ESTABLISHED, offer, CM_DATAGRAM_RESPONSE_DATA_BYTES);
    if (cm_path_is_alive(id))
        cm_send_event(id->peer, &event);
    else
        time_out(id->peer);
    part(id);
    return 0;
}

int cm_accept(struct cm_id *id, const struct cm_message *request)
{
    if (cm_is_datagram(id->port_space))
        return answer_datagram_request(id, &request->offer);
    if (request->offer.data_bytes > CM_RESPONSE_DATA_BYTES)
        return EINVAL;
    if (!cm_path_is_alive(id)) {
        time_out(id);
        time_out(id->peer);
        part(id);
        return 0;
    }
    struct cm_message event =
        event_with(RDMA_CM_EVENT_CONNECT_RESPONSE, &request->offer, CM_RESPONSE_DATA_BYTES);
    id->state = CM_RESPONSE_SENT;
    id->peer->state = CM_RESPONSE_RECEIVED;
    cm_send_event(id->peer, &event);
    return 0;
}

int cm_reject(struct cm_id *id, const struct cm_message *request)
{
    if (request->offer.data_bytes > rejection_room(id) ||
        (request->value != CM_REJECT_BY_PROGRAM && request->value != CM_REJECT_VENDOR_OPTION))
        return EINVAL;
    reject_peer(id, request->value, &request->offer);
    return 0;
}

/* The peer is not told, and finds out from its queue pair or its own disconnection. */
static void detach_silently(struct cm_id *id)
{
    id->peer->peer = NULL;
    id->peer = NULL;
}

static void report_established(struct cm_id *id)
{
    id->state = CM_CONNECTED;
    cm_report(id, RDMA_CM_EVENT_ESTABLISHED, 0);
}

int cm_establish(struct cm_id *id, const struct cm_message *request)
{
    struct cm_id *peer = id->peer;

    (void)request;
    id->state = CM_CONNECTED;
    if (peer->state == CM_CONNECTED)
        return 0;
    if (cm_path_is_alive(id)) {
        report_established(peer);
    } else {
        time_out(peer);
        peer->state = CM_ENDED;
        detach_silently(peer);
    }
    return 0;
}

int cm_notify(struct cm_id *id, const struct cm_message *request)
{
    (void)request;
    if (id->state == CM_CONNECTED)
        return EISCONN;
    report_established(id);
    return 0;
}

/* Ends a connection or a handshake, and returns whether the peer heard of it. */
static bool hang_up(struct cm_id *id)
{
    const bool heard = id->peer && cm_path_is_alive(id);

    if (id->peer && id->peer->state != CM_CONNECTED) {
        reject_peer(id, id->state == CM_REQUEST_SENT ? CM_REJECT_TIMEOUT : CM_REJECT_BY_PROGRAM, &no_offer);
    } else if (heard) {
        cm_report(id->peer, RDMA_CM_EVENT_DISCONNECTED, 0);
        part(id);
    } else if (id->peer) {
        detach_silently(id);
    }
    id->state = CM_ENDED;
    return heard;
}

int cm_disconnect(struct cm_id *id, const struct cm_message *request)
{
    (void)request;
    if (cm_is_datagram(id->port_space))
        return EINVAL;
    if (id->state != CM_ENDED)
        cm_report(id, RDMA_CM_EVENT_DISCONNECTED, hang_up(id) ? 0 : -ETIMEDOUT);
    return 0;
}

void cm_abandon(struct cm_id *id)
{
    /* The responder keeps no state for a datagram request, so there is nothing to undo. */
    if (id->state == CM_REQUEST_SENT && cm_is_datagram(id->port_space))
        part(id);
    else
        hang_up(id);
}
