/* Event channels: a queue, and a descriptor that is readable exactly while the queue is not empty. */
#include <stdlib.h>
#include <unistd.h>

#include "emulator/inside/dropin/cm/cm.h"

static LIST_HEAD(, channel) channels;

static struct channel *channel_of(struct rdma_event_channel *channel)
{
    return (struct channel *)channel;
}

static void settle_bell(struct channel *channel)
{
    const bool due = !TAILQ_EMPTY(&channel->events) || session_is_lost();
    char byte = 0;

    if (due && !channel->rung)
        send(channel->bell, &byte, 1, MSG_NOSIGNAL);
    else if (!due && channel->rung)
        recv(channel->public.fd, &byte, 1, MSG_DONTWAIT);
    channel->rung = due;
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
    int ends[2];

    if (cm_result(session_open()) != 0)
        return NULL;
    struct channel *channel = calloc(1, sizeof *channel);
    if (!channel || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        free(channel);
        return NULL;
    }
    channel->public.fd = ends[0];
    channel->bell = ends[1];
    TAILQ_INIT(&channel->events);
    session_lock();
    LIST_INSERT_HEAD(&channels, channel, link);
    session_unlock();
    return &channel->public;
}

static void free_if_unused(struct channel *channel)
{
    if (!channel->destroyed || channel->waiters)
        return;
    for (struct event *event = TAILQ_FIRST(&channel->events), *next; event; event = next) {
        next = TAILQ_NEXT(event, link);
        free(event);
    }
    close(channel->public.fd);
    close(channel->bell);
    free(channel);
}

/* As with the kernel's channel, a thread that is waiting on it sleeps on. */
void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    struct channel *own = channel_of(channel);

    session_lock();
    LIST_REMOVE(own, link);
    own->destroyed = true;
    free_if_unused(own);
    session_unlock();
}

/* NULL for one that the program has destroyed. */
static struct channel *find_open(const struct rdma_event_channel *public)
{
    struct channel *channel = LIST_FIRST(&channels);

    while (channel && &channel->public != public)
        channel = LIST_NEXT(channel, link);
    return channel;
}

bool channels_post(const struct cm_message *message)
{
    const bool is_request = message->value == RDMA_CM_EVENT_CONNECT_REQUEST;
    struct id *counted = id_find(is_request ? message->listener : message->id);
    struct channel *channel = counted ? find_open(counted->public.channel) : NULL;

    if (!channel || message->offer.data_bytes > sizeof message->offer.data)
        return true;
    struct event *event = calloc(1, sizeof *event);
    struct id *id = event && is_request ? id_create_for_request(counted, message->id) : counted;
    if (!event || !id) {
        free(event);
        return false;
    }
    event->public.id = &id->public;
    event->public.listen_id = is_request ? &counted->public : NULL;
    event->counted = counted;
    event->message = *message;
    TAILQ_INSERT_TAIL(&channel->events, event, link);
    settle_bell(channel);
    return true;
}

void channels_report_loss(void)
{
    for (struct channel *channel = LIST_FIRST(&channels); channel; channel = LIST_NEXT(channel, link))
        settle_bell(channel);
}

static bool has_event_of(const struct event_queue *events, const struct rdma_cm_id *id)
{
    const struct event *event = TAILQ_FIRST(events);

    while (event && event->public.id != id)
        event = TAILQ_NEXT(event, link);
    return event != NULL;
}

void channel_withdraw(const struct id *id, struct event_queue *events)
{
    struct channel *channel = find_open(id->public.channel);

    if (!channel)
        return;
    for (struct event *event = TAILQ_FIRST(&channel->events), *next; event; event = next) {
        next = TAILQ_NEXT(event, link);
        if (event->counted == id || has_event_of(events, event->public.id)) {
            TAILQ_REMOVE(&channel->events, event, link);
            TAILQ_INSERT_TAIL(events, event, link);
        }
    }
    settle_bell(channel);
}

void channel_adopt(struct rdma_event_channel *channel, struct id *id)
{
    struct event_queue events = TAILQ_HEAD_INITIALIZER(events);

    channel_withdraw(id, &events);
    id->public.channel = channel;
    for (struct event *event = TAILQ_FIRST(&events); event; event = TAILQ_NEXT(event, link))
        event->public.id->channel = channel;
    TAILQ_CONCAT(&channel_of(channel)->events, &events, link);
    settle_bell(channel_of(channel));
}

/* With the lock, which it gives up meanwhile. Peeking leaves O_NONBLOCK and SA_RESTART to the kernel. */
static int wait_until_readable(struct channel *channel)
{
    char byte;

    channel->waiters++;
    session_unlock();
    const int failure = recv(channel->public.fd, &byte, 1, MSG_PEEK) < 0 ? errno : 0;
    session_lock();
    channel->waiters--;
    free_if_unused(channel);
    return failure;
}

/*
 * With the lock. rping destroys its channel while its event thread is on the way here, and exits with an
 * error if that thread gets one; so a caller that comes just too late sleeps, like one that came just in
 * time.
 */
static struct channel *find_open_or_sleep(const struct rdma_event_channel *public)
{
    struct channel *channel = find_open(public);

    if (channel)
        return channel;
    session_unlock();
    for (;;)
        pause();
}

static int take_event(const struct rdma_event_channel *public, struct event **event)
{
    int failure = 0;

    session_lock();
    while (!failure) {
        struct channel *channel = find_open_or_sleep(public);
        *event = TAILQ_FIRST(&channel->events);
        if (*event) {
            TAILQ_REMOVE(&channel->events, *event, link);
            (*event)->counted->unacknowledged++;
            settle_bell(channel);
            break;
        }
        failure = session_is_lost() ? ENODEV : wait_until_readable(channel);
    }
    session_unlock();
    return failure;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    struct event *taken = NULL;

    if (!channel || !event)
        return cm_result(EINVAL);
    do {
        const int failure = take_event(channel, &taken);
        if (failure)
            return cm_result(failure);
    } while (!event_interpret(taken));
    *event = &taken->public;
    return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    if (!event)
        return cm_result(EINVAL);
    session_lock();
    ((struct event *)event)->counted->unacknowledged--;
    session_wake();
    session_unlock();
    free(event);
    return 0;
}
