/*
 * The descriptor is one end of a socket pair that holds one byte while the queue is not empty. Readers only
 * peek at that byte, so an event can be withdrawn without racing them.
 */
#include "emulator/inside/dropin/verbs/event_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/inside/dropin/common/clock.h"

int event_queue_open(struct event_queue *queue)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        return errno;
    *queue =
        (struct event_queue){.end = &queue->first, .read_fd = fds[0], .write_fd = fds[1], .owner = getpid()};
    return 0;
}

static struct event *unlink_event(struct event_queue *queue, struct event **link)
{
    struct event *event = *link;
    *link = event->next;
    if (!*link)
        queue->end = link;
    if (!queue->first && queue->owner == getpid()) {
        char token;
        recv(queue->read_fd, &token, 1, MSG_DONTWAIT);
    }
    return event;
}

void event_queue_close(struct event_queue *queue)
{
    while (queue->first)
        free(unlink_event(queue, &queue->first));
    close(queue->read_fd);
    close(queue->write_fd);
}

void event_queue_push(struct event_queue *queue, struct event *event)
{
    if (!queue->first && queue->owner == getpid())
        send(queue->write_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    event->next = NULL;
    *queue->end = event;
    queue->end = &event->next;
}

struct event *event_queue_take(struct event_queue *queue, struct hca *hca)
{
    while (!queue->first) {
        char token;
        int read_fd = queue->read_fd;
        hca_unlock(hca);
        clock_blocked(read_fd);
        ssize_t got = recv(read_fd, &token, 1, MSG_PEEK);
        if (got == 0)
            errno = EIO;
        if (got <= 0)
            return NULL;
        hca_lock(&hca->verbs.context);
    }
    return unlink_event(queue, &queue->first);
}

void event_queue_drop(struct event_queue *queue, const void *element)
{
    for (struct event **link = &queue->first; *link;) {
        if ((*link)->element == element)
            free(unlink_event(queue, link));
        else
            link = &(*link)->next;
    }
}
