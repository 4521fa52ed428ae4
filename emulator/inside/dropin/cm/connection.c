/* The calls that make and end a connection. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "emulator/inside/dropin/cm/cm.h"

enum {
    MAX_RETRIES = 7, /* a field of three bits */
    RELISTEN_TRIES = 400,
    RELISTEN_PAUSE_US = 5000,
};

static int attach_data(struct cm_offer *offer, const void *data, uint8_t bytes)
{
    if (bytes > sizeof offer->data)
        return EINVAL;
    if (data) {
        memcpy(offer->data, data, bytes);
        offer->data_bytes = bytes;
    }
    return 0;
}

/* RDMA_MAX_RESP_RES and RDMA_MAX_INIT_DEPTH, which are equal, ask for all that the device and the peer allow.
 */
static bool choose_limit(uint8_t *limit, uint8_t asked, uint8_t of_device, uint8_t of_peer)
{
    *limit = asked == RDMA_MAX_RESP_RES ? MIN(of_device, of_peer) : asked;
    return *limit <= of_device;
}

static int make_offer(const struct id *id, const struct rdma_conn_param *asked, struct cm_offer *offer)
{
    static const struct rdma_conn_param defaults = {.responder_resources = RDMA_MAX_RESP_RES,
                                                    .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                                    .retry_count = MAX_RETRIES,
                                                    .rnr_retry_count = MAX_RETRIES};
    const struct ibv_qp *qp = id->public.qp;
    const bool is_datagram = id->public.qp_type == IBV_QPT_UD;

    if (!id->device || (!qp && !asked && !is_datagram))
        return EINVAL;
    if (!asked)
        asked = &defaults;
    *offer = (struct cm_offer){.qp_number = qp ? qp->qp_num : asked->qp_num,
                               .flow_control = asked->flow_control,
                               .retry_count = MIN(asked->retry_count, MAX_RETRIES),
                               .rnr_retry_count = MIN(asked->rnr_retry_count, MAX_RETRIES),
                               .srq = qp ? qp->srq != NULL : asked->srq,
                               .type_of_service = id->type_of_service};
    if (!is_datagram &&
        (!choose_limit(&offer->responder_resources, asked->responder_resources,
                       id->device->max_responder_resources,
                       id->has_peer ? id->peer.initiator_depth : UINT8_MAX) ||
         !choose_limit(&offer->initiator_depth, asked->initiator_depth, id->device->max_initiator_depth,
                       id->has_peer ? id->peer.responder_resources : UINT8_MAX)))
        return EINVAL;
    return attach_data(offer, asked->private_data, asked->private_data_len);
}

/*
 * perftest's server listens again for its second connection, and its client crashes if it comes first. On
 * hardware the client's slow set-up decides that race, so here it waits for a server that it is connected to.
 */
static int request_connection(const struct cm_message *request)
{
    for (uint32_t tries_left = RELISTEN_TRIES;; tries_left--) {
        struct cm_message message = *request;
        message.value = tries_left > 0;
        const int failure = session_call(&message);
        if (failure != EAGAIN)
            return failure;
        usleep(RELISTEN_PAUSE_US);
    }
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    struct id *own = id_of(id);
    struct cm_message message = {.kind = CM_CONNECT, .id = own->handle};
    int failure = make_offer(own, conn_param, &message.offer);

    if (failure)
        return cm_result(failure);
    own->retry_count = message.offer.retry_count;
    failure = request_connection(&message);
    return cm_result(failure ? failure : event_await(own));
}

static int accept_connection(struct id *id, struct cm_message *message)
{
    id->responder_resources = message->offer.responder_resources;
    id->initiator_depth = message->offer.initiator_depth;
    int failure = qp_connect(id);
    if (failure)
        return failure;
    failure = session_call(message);
    if (failure)
        qp_break(id);
    return failure ? failure : event_await(id);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    struct id *own = id_of(id);
    struct cm_message message = {.kind = CM_ACCEPT, .id = own->handle};
    const int failure = make_offer(own, conn_param, &message.offer);

    if (failure)
        return cm_result(failure);
    if (id->qp_type != IBV_QPT_UD)
        return cm_result(accept_connection(own, &message));
    event_release_held(own);
    return cm_result(session_call(&message));
}

static int reject(const struct id *id, enum cm_reject_reason reason, const void *data, uint8_t bytes)
{
    struct cm_message message = {.kind = CM_REJECT, .id = id->handle, .value = reason};
    const int failure = attach_data(&message.offer, data, bytes);

    return failure ? failure : session_call(&message);
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    return cm_result(reject(id_of(id), CM_REJECT_BY_PROGRAM, private_data, private_data_len));
}

int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    return cm_result(reject(id_of(id), CM_REJECT_VENDOR_OPTION, private_data, private_data_len));
}

int rdma_establish(struct rdma_cm_id *id)
{
    return cm_result(id->qp ? EINVAL : id_call(id_of(id), CM_ESTABLISH, 0));
}

int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event)
{
    return cm_result(event == IBV_EVENT_COMM_EST ? id_call(id_of(id), CM_NOTIFY, 0) : EINVAL);
}

int rdma_disconnect(struct rdma_cm_id *id)
{
    struct id *own = id_of(id);
    int failure = id->verbs ? qp_break(own) : EINVAL;

    if (!failure)
        failure = id_call(own, CM_DISCONNECT, 0);
    if (!failure && own->synchronous && !own->ended)
        failure = event_await(own);
    return cm_result(failure);
}
