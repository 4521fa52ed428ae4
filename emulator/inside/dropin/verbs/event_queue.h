/*
 * Events that a program reads through a descriptor, which is readable exactly while one waits. Completion
 * channels and asynchronous events are both such queues. The device's lock guards them.
 */
#ifndef RAILYARD_DROPIN_VERBS_EVENT_QUEUE_H
#define RAILYARD_DROPIN_VERBS_EVENT_QUEUE_H

#include "emulator/inside/dropin/verbs/objects.h"

struct event {
    struct event *next;
    void *element;                /* the CQ, queue pair or SRQ that it is about, or NULL */
    struct ibv_async_event async; /* unused on a completion channel */
};

struct event_queue {
    struct event *first;
    struct event **end;
    int read_fd;
    int write_fd;
    pid_t owner; /* a forked child shares the descriptors, and must leave their byte alone */
};

/* Returns 0 or an errno value. */
int event_queue_open(struct event_queue *queue);
void event_queue_close(struct event_queue *queue);

/* Takes over `event`, which came from malloc(). */
void event_queue_push(struct event_queue *queue, struct event *event);

/*
 * The oldest event, for the caller to free. Waits for one with the lock released, as read() would on the
 * descriptor: it returns NULL with errno EAGAIN if that is non-blocking, or EINTR. After NULL the lock stays
 * released, since what ended the wait may be that another thread closed the device.
 */
struct event *event_queue_take(struct event_queue *queue, struct hca *hca);

/* Frees the events about `element`. */
void event_queue_drop(struct event_queue *queue, const void *element);

#endif
