/* Completion queues, polled by ibv_poll_cq() or ibv_start_poll(), and the channels that announce them. */
#include <stdlib.h>

#include "emulator/inside/dropin/verbs/device.h"
#include "emulator/inside/dropin/verbs/event_queue.h"
#include "emulator/inside/dropin/verbs/idle.h"

struct completion {
    struct ibv_wc wc;
    uint32_t *occupied;
    uint32_t count;
};

struct cq {
    union {
        struct ibv_cq ibv;
        struct ibv_cq_ex ex;
    };
    struct completion *ring;
    uint32_t capacity;
    uint32_t oldest;
    uint32_t length;
    uint32_t users;
    bool overrun;
    struct event *armed; /* the event to send, allocated on arming so that sending cannot fail */
    bool solicited_only;
    uint32_t events_read;
    pthread_mutex_t polling; /* held from ibv_start_poll() to ibv_end_poll(); guards `current` */
    struct ibv_wc current;
};

struct channel {
    struct ibv_comp_channel ibv;
    struct event_queue events;
};

static struct cq *cq_of(struct ibv_cq *cq)
{
    return CONTAINER_OF(cq, struct cq, ibv);
}

static struct event_queue *events_of(struct ibv_comp_channel *channel)
{
    return &CONTAINER_OF(channel, struct channel, ibv)->events;
}

static struct completion *cq_at(const struct cq *cq, uint32_t position)
{
    return &cq->ring[(cq->oldest + position) % cq->capacity];
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    struct channel *channel = calloc(1, sizeof *channel);
    int cause = channel ? event_queue_open(&channel->events) : ENOMEM;
    if (cause) {
        free(channel);
        return fail_null(cause);
    }
    channel->ibv = (struct ibv_comp_channel){.context = context, .fd = channel->events.read_fd};
    return &channel->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    struct hca *hca = hca_lock(channel->context);
    bool busy = channel->refcnt > 0;
    hca_unlock(hca);
    if (busy)
        return verb_result(EBUSY);
    event_queue_close(events_of(channel));
    free(CONTAINER_OF(channel, struct channel, ibv));
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    struct hca *hca = hca_lock(channel->context);
    struct event *event = event_queue_take(events_of(channel), hca);
    if (!event)
        return -1;
    *cq = event->element;
    *cq_context = (*cq)->cq_context;
    cq_of(*cq)->events_read++;
    hca_unlock(hca);
    free(event);
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    struct hca *hca = hca_lock(cq->context);
    cq->comp_events_completed += nevents;
    pthread_cond_broadcast(&hca->acknowledged);
    hca_unlock(hca);
}

static int cq_arm(struct ibv_cq *ibv, int solicited_only)
{
    struct cq *cq = cq_of(ibv);
    if (!ibv->channel)
        return 0;
    struct hca *hca = hca_lock(ibv->context);
    cq->solicited_only = solicited_only && (!cq->armed || cq->solicited_only);
    if (!cq->armed)
        cq->armed = calloc(1, sizeof *cq->armed);
    int cause = cq->armed ? 0 : ENOMEM;
    hca_unlock(hca);
    return cause;
}

/* The mlx5 driver rounds a ring up to a power of two and reports one entry fewer. */
static uint32_t capacity_for(uint32_t entries)
{
    uint32_t capacity = 1;
    while (capacity < entries)
        capacity = capacity * 2 + 1;
    return capacity;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    if (cqe < 1 || cqe > HCA_MAX_CQE || comp_vector < 0 || comp_vector >= context->num_comp_vectors ||
        (channel && channel->context != context))
        return fail_null(EINVAL);
    uint32_t capacity = capacity_for((uint32_t)cqe);
    struct cq *cq = calloc(1, sizeof *cq);
    struct completion *ring = calloc(capacity, sizeof *ring);
    if (!cq || !ring) {
        free(cq);
        free(ring);
        return fail_null(ENOMEM);
    }
    cq->ibv = (struct ibv_cq){
        .context = context, .channel = channel, .cq_context = cq_context, .cqe = (int)capacity};
    cq->ring = ring;
    cq->capacity = capacity;
    pthread_mutex_init(&cq->polling, NULL);
    if (channel) {
        struct hca *hca = hca_lock(context);
        channel->refcnt++;
        hca_unlock(hca);
    }
    return &cq->ibv;
}

static int cq_resize(struct cq *cq, uint32_t entries)
{
    if (entries < cq->length)
        return EINVAL;
    uint32_t capacity = capacity_for(entries);
    struct completion *ring = calloc(capacity, sizeof *ring);
    if (!ring)
        return ENOMEM;
    for (uint32_t i = 0; i < cq->length; i++)
        ring[i] = *cq_at(cq, i);
    free(cq->ring);
    cq->ring = ring;
    cq->capacity = capacity;
    cq->oldest = 0;
    cq->ibv.cqe = (int)capacity;
    return 0;
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
    struct hca *hca = hca_lock(cq->context);
    int cause = cqe < 1 || cqe > HCA_MAX_CQE ? EINVAL : cq_resize(cq_of(cq), (uint32_t)cqe);
    hca_unlock(hca);
    return verb_result(cause);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    struct cq *own = cq_of(cq);
    struct hca *hca = hca_lock(cq->context);
    if (own->users > 0) {
        hca_unlock(hca);
        return verb_result(EBUSY);
    }
    async_forget(hca, cq);
    if (cq->channel) {
        event_queue_drop(events_of(cq->channel), cq);
        while (cq->comp_events_completed != own->events_read)
            pthread_cond_wait(&hca->acknowledged, &hca->lock);
        cq->channel->refcnt--;
    }
    hca_unlock(hca);
    pthread_mutex_destroy(&own->polling);
    free(own->armed);
    free(own->ring);
    free(own);
    return 0;
}

void cq_hold(struct ibv_cq *cq)
{
    cq_of(cq)->users++;
}

void cq_release(struct ibv_cq *cq)
{
    cq_of(cq)->users--;
}

bool cq_push_counted(struct ibv_cq *cq, const struct ibv_wc *wc, bool solicited, uint32_t *occupied,
                     uint32_t count)
{
    struct cq *own = cq_of(cq);
    if (own->length == own->capacity && !own->overrun) {
        own->overrun = true;
        async_raise(hca_of(cq->context),
                    (struct ibv_async_event){.element.cq = cq, .event_type = IBV_EVENT_CQ_ERR});
    }
    if (own->overrun)
        return false;
    struct completion *completion = cq_at(own, own->length++);
    completion->wc = *wc;
    completion->occupied = occupied;
    completion->count = count;
    if (own->armed && (!own->solicited_only || solicited || wc->status != IBV_WC_SUCCESS)) {
        own->armed->element = cq;
        event_queue_push(events_of(cq->channel), own->armed);
        own->armed = NULL;
    }
    idle_wake();
    return true;
}

bool cq_push(struct ibv_cq *cq, const struct ibv_wc *wc, bool solicited)
{
    return cq_push_counted(cq, wc, solicited, NULL, 0);
}

void cq_forget(struct ibv_cq *cq, uint32_t qp_num)
{
    struct cq *own = cq_of(cq);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < own->length; i++)
        if (cq_at(own, i)->wc.qp_num != qp_num)
            *cq_at(own, kept++) = *cq_at(own, i);
    own->length = kept;
}

static int cq_take(struct cq *cq, int wanted, struct ibv_wc *wc)
{
    struct hca *hca = hca_lock(cq->ibv.context);
    int taken = 0;
    for (; taken < wanted && cq->length > 0; taken++) {
        const struct completion *completion = cq_at(cq, 0);
        wc[taken] = completion->wc;
        if (completion->occupied)
            *completion->occupied -= completion->count;
        cq->oldest = (cq->oldest + 1) % cq->capacity;
        cq->length--;
    }
    hca_unlock(hca);
    return taken;
}

static int cq_poll(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
    uint32_t epoch = idle_epoch();
    int taken = cq_take(cq_of(cq), wanted, wc);
    if (taken > 0)
        idle_reset();
    else
        idle_pause(epoch);
    return taken;
}

static struct cq *cq_of_ex(struct ibv_cq_ex *ex)
{
    return CONTAINER_OF(ex, struct cq, ex);
}

static int show_current(struct cq *cq)
{
    cq->ex.status = cq->current.status;
    cq->ex.wr_id = cq->current.wr_id;
    return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
    struct cq *cq = cq_of_ex(ex);
    if (attr && attr->comp_mask)
        return EINVAL;
    pthread_mutex_lock(&cq->polling);
    if (cq_poll(&cq->ibv, 1, &cq->current))
        return show_current(cq);
    pthread_mutex_unlock(&cq->polling);
    return ENOENT;
}

static int next_poll(struct ibv_cq_ex *ex)
{
    struct cq *cq = cq_of_ex(ex);
    return cq_poll(&cq->ibv, 1, &cq->current) ? show_current(cq) : ENOENT;
}

static void end_poll(struct ibv_cq_ex *ex)
{
    pthread_mutex_unlock(&cq_of_ex(ex)->polling);
}

#define DEFINE_READER(type, field)                                                                           \
    static type read_##field(struct ibv_cq_ex *ex)                                                           \
    {                                                                                                        \
        return cq_of_ex(ex)->current.field;                                                                  \
    }

DEFINE_READER(enum ibv_wc_opcode, opcode)
DEFINE_READER(uint32_t, vendor_err)
DEFINE_READER(uint32_t, byte_len)
DEFINE_READER(__be32, imm_data)
DEFINE_READER(uint32_t, qp_num)
DEFINE_READER(uint32_t, src_qp)
DEFINE_READER(unsigned, wc_flags)
DEFINE_READER(uint32_t, slid)
DEFINE_READER(uint8_t, sl)
DEFINE_READER(uint8_t, dlid_path_bits)

static struct ibv_cq_ex *cq_create_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
    uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
    if (attr->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS ||
        attr->comp_mask & ~(uint32_t)IBV_CQ_INIT_ATTR_MASK_FLAGS ||
        flags & ~(uint32_t)IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
        return fail_null(EOPNOTSUPP);
    struct ibv_cq *cq =
        ibv_create_cq(context, (int)attr->cqe, attr->cq_context, attr->channel, (int)attr->comp_vector);
    if (!cq)
        return NULL;
    struct ibv_cq_ex *ex = &cq_of(cq)->ex;
    ex->start_poll = start_poll;
    ex->next_poll = next_poll;
    ex->end_poll = end_poll;
    ex->read_opcode = read_opcode;
    ex->read_vendor_err = read_vendor_err;
    ex->read_byte_len = read_byte_len;
    ex->read_imm_data = read_imm_data;
    ex->read_qp_num = read_qp_num;
    ex->read_src_qp = read_src_qp;
    ex->read_wc_flags = read_wc_flags;
    ex->read_slid = read_slid;
    ex->read_sl = read_sl;
    ex->read_dlid_path_bits = read_dlid_path_bits;
    return ex;
}

void cq_install(struct verbs_context *verbs)
{
    verbs->context.ops.poll_cq = cq_poll;
    verbs->context.ops.req_notify_cq = cq_arm;
    verbs->create_cq_ex = cq_create_ex;
}
