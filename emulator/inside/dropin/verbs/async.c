/* Asynchronous events: raised by the library, read and acknowledged by the program. */
#include <stdio.h>
#include <stdlib.h>

#include "emulator/inside/dropin/verbs/device.h"
#include "emulator/inside/dropin/verbs/event_queue.h"

struct async_queue {
    struct event_queue unread;
    struct event *unacknowledged; /* those about an object, whose destruction waits for them */
};

struct subject {
    void *element;
    struct ibv_context *context;
};

static struct subject subject_of(const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
        return (struct subject){event->element.cq, event->element.cq->context};
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_PATH_MIG:
    case IBV_EVENT_PATH_MIG_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
        return (struct subject){event->element.qp, event->element.qp->context};
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        return (struct subject){event->element.srq, event->element.srq->context};
    default:
        return (struct subject){0};
    }
}

int async_open(struct hca *hca)
{
    struct async_queue *events = calloc(1, sizeof *events);
    int cause = events ? event_queue_open(&events->unread) : ENOMEM;
    if (cause) {
        free(events);
        return cause;
    }
    hca->events = events;
    hca->verbs.context.async_fd = events->unread.read_fd;
    return 0;
}

void async_close(struct hca *hca)
{
    if (!hca->events)
        return;
    event_queue_close(&hca->events->unread);
    for (struct event *event = hca->events->unacknowledged, *next; event; event = next) {
        next = event->next;
        free(event);
    }
    free(hca->events);
}

void async_raise(struct hca *hca, struct ibv_async_event event)
{
    struct event *queued = malloc(sizeof *queued);
    if (!queued) {
        fprintf(stderr, "railyard: out of memory; lost the event \"%s\"\n",
                ibv_event_type_str(event.event_type));
        return;
    }
    *queued = (struct event){.element = subject_of(&event).element, .async = event};
    event_queue_push(&hca->events->unread, queued);
}

static struct event **find_unacknowledged(struct hca *hca, const void *element)
{
    struct event **link = &hca->events->unacknowledged;
    while (*link && (*link)->element != element)
        link = &(*link)->next;
    return link;
}

void async_forget(struct hca *hca, const void *element)
{
    event_queue_drop(&hca->events->unread, element);
    while (*find_unacknowledged(hca, element)) {
        pthread_cond_wait(&hca->acknowledged, &hca->lock);
        event_queue_drop(&hca->events->unread, element);
    }
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    struct hca *hca = hca_lock(context);
    struct event *taken = event_queue_take(&hca->events->unread, hca);
    if (!taken)
        return -1;
    *event = taken->async;
    if (taken->element) {
        taken->next = hca->events->unacknowledged;
        hca->events->unacknowledged = taken;
    } else {
        free(taken);
    }
    hca_unlock(hca);
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    struct subject subject = subject_of(event);
    if (!subject.element)
        return;
    struct hca *hca = hca_lock(subject.context);
    struct event **link = find_unacknowledged(hca, subject.element);
    struct event *acknowledged = *link;
    if (acknowledged)
        *link = acknowledged->next;
    free(acknowledged);
    pthread_cond_broadcast(&hca->acknowledged);
    hca_unlock(hca);
}
