/* What each event does as the program takes it, and how synchronous ids wait for theirs. */
#include <string.h>

#include "emulator/inside/dropin/cm/cm.h"
#include "fabric-model/base/array.h"

#define NAMED(type) [type] = #type

const char *rdma_event_str(enum rdma_cm_event_type event)
{
    static const char *const names[] = {
        NAMED(RDMA_CM_EVENT_ADDR_RESOLVED),
        NAMED(RDMA_CM_EVENT_ADDR_ERROR),
        NAMED(RDMA_CM_EVENT_ROUTE_RESOLVED),
        NAMED(RDMA_CM_EVENT_ROUTE_ERROR),
        NAMED(RDMA_CM_EVENT_CONNECT_REQUEST),
        NAMED(RDMA_CM_EVENT_CONNECT_RESPONSE),
        NAMED(RDMA_CM_EVENT_CONNECT_ERROR),
        NAMED(RDMA_CM_EVENT_UNREACHABLE),
        NAMED(RDMA_CM_EVENT_REJECTED),
        NAMED(RDMA_CM_EVENT_ESTABLISHED),
        NAMED(RDMA_CM_EVENT_DISCONNECTED),
        NAMED(RDMA_CM_EVENT_DEVICE_REMOVAL),
        NAMED(RDMA_CM_EVENT_MULTICAST_JOIN),
        NAMED(RDMA_CM_EVENT_MULTICAST_ERROR),
        NAMED(RDMA_CM_EVENT_ADDR_CHANGE),
        NAMED(RDMA_CM_EVENT_TIMEWAIT_EXIT),
        [EVENT_ADDRINFO_RESOLVED] = "RDMA_CM_EVENT_ADDRINFO_RESOLVED",
        [EVENT_ADDRINFO_ERROR] = "RDMA_CM_EVENT_ADDRINFO_ERROR",
        [EVENT_USER] = "RDMA_CM_EVENT_USER",
    };

    return (size_t)event < ARRAY_LENGTH(names) ? names[event] : "UNKNOWN EVENT";
}

/* The reads that one side may start are those that the other must answer, so the two limits change places. */
static void describe_offer(struct event *event, const struct id *id)
{
    const struct cm_offer *offer = &event->message.offer;
    const void *data = offer->data_bytes ? offer->data : NULL;

    if (id->public.qp_type != IBV_QPT_UD) {
        event->public.param.conn = (struct rdma_conn_param){
            .private_data = data,
            .private_data_len = offer->data_bytes,
            .responder_resources = offer->initiator_depth,
            .initiator_depth = offer->responder_resources,
            .flow_control = offer->flow_control,
            .retry_count = offer->retry_count,
            .rnr_retry_count = offer->rnr_retry_count,
            .srq = offer->srq,
            .qp_num = offer->qp_number,
        };
        return;
    }
    struct rdma_ud_param *datagram = &event->public.param.ud;
    *datagram = (struct rdma_ud_param){.private_data = data, .private_data_len = offer->data_bytes};
    if (event->public.event == RDMA_CM_EVENT_ESTABLISHED) {
        datagram->ah_attr = route_address_vector(id);
        datagram->qp_num = offer->qp_number;
        datagram->qkey = RDMA_UDP_QKEY;
    }
}

static void meet_peer(struct id *id, const struct cm_offer *offer)
{
    id->peer = *offer;
    id->has_peer = true;
    id->responder_resources = offer->initiator_depth;
    id->initiator_depth = offer->responder_resources;
}

static int take_request(struct id *id, const struct event *event)
{
    meet_peer(id, &event->message.offer);
    id->retry_count = id->peer.retry_count;
    id->type_of_service = id->peer.type_of_service;
    id->public.context = event->public.listen_id->context;
    int failure = route_adopt(id, &event->message.route);
    if (!failure)
        failure = route_find_path(id);
    if (!failure && event->counted->synchronous && rdma_migrate_id(&id->public, NULL) != 0)
        failure = errno;
    return failure;
}

/* A program that drives its own queue pair gets the response as it is, and calls rdma_establish(). */
static int take_response(struct id *id, struct event *event)
{
    meet_peer(id, &event->message.offer);
    id->route = event->message.route;
    if (!id->public.qp)
        return 0;
    event->public.event = RDMA_CM_EVENT_ESTABLISHED;
    int failure = qp_connect(id);
    if (!failure)
        failure = id_call(id, CM_ESTABLISH, 0);
    if (failure) {
        qp_break(id);
        id_call(id, CM_REJECT, CM_REJECT_BY_PROGRAM);
        id->ended = true;
    }
    return failure;
}

static void fail_as(struct event *event, enum rdma_cm_event_type type, int failure)
{
    if (!failure)
        return;
    event->public.event = type;
    event->public.status = -failure;
}

bool event_interpret(struct event *event)
{
    struct id *id = id_of(event->public.id);

    event->public.event = (enum rdma_cm_event_type)event->message.value;
    event->public.status = event->message.status;
    if (event->message.value == EVENT_USER) {
        memcpy(&event->public.param, event->message.offer.data, sizeof(uint64_t)); /* param.arg */
        return true;
    }
    switch (event->public.event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        fail_as(event, RDMA_CM_EVENT_ADDR_ERROR, route_adopt(id, &event->message.route));
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        fail_as(event, RDMA_CM_EVENT_ROUTE_ERROR, route_find_path(id));
        break;
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        if (take_request(id, event) == 0)
            break;
        rdma_ack_cm_event(&event->public);
        rdma_destroy_id(&id->public);
        return false;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        fail_as(event, RDMA_CM_EVENT_CONNECT_ERROR, take_response(id, event));
        break;
    case RDMA_CM_EVENT_REJECTED:
        qp_break(id);
        id->ended = true;
        break;
    case RDMA_CM_EVENT_UNREACHABLE:
    case RDMA_CM_EVENT_DISCONNECTED:
        id->ended = true;
        break;
    default:
        break;
    }
    describe_offer(event, id);
    return true;
}

void event_release_held(struct id *id)
{
    if (id->public.event)
        rdma_ack_cm_event(id->public.event);
    id->public.event = NULL;
}

int event_await(struct id *id)
{
    if (!id->synchronous)
        return 0;
    event_release_held(id);
    if (rdma_get_cm_event(id->public.channel, &id->public.event) != 0)
        return errno;
    const struct rdma_cm_event *event = id->public.event;
    if (event->event == RDMA_CM_EVENT_REJECTED || event->status > 0)
        return ECONNREFUSED;
    return -event->status;
}
