/*
 * A channel is the requests, or the replies, of one queue pair to another, in order. Each message is a burst
 * on the channel's flow. The engines account for acknowledgements themselves, so those only wait for a timer,
 * as does whatever never leaves its adapter.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/node/ethernet.h"
#include "emulator/soft/relay.h"
#include "fabric-model/engine/engine.h"
#include "fabric-model/engine/nic.h"
#include "fabric-model/routing/path.h"

enum {
    SMALLEST_MTU_BYTES = 256,
    /*
     * For a receiver with so many datagrams unread, as a stopped one has, those of a connection complete only
     * once they are read, and any others are dropped.
     */
    UNREAD_TO_WAIT = 64,
    UNREAD_TO_DROP = 16384,
};

enum channel_kind {
    CHANNEL_REQUESTS,
    CHANNEL_REPLIES,
    CHANNEL_DATAGRAMS,
};

struct relay_channel {
    struct relay *relay;
    enum channel_kind kind;
    struct relay_qp *from, *to; /* NULL once gone */
    uint32_t from_qpn, to_qpn;
    struct flow_spec spec;
    uint32_t flow; /* NO_INDEX until it is needed */
    STAILQ_HEAD(, relay_message) messages;
    uint64_t looped_ps; /* when the last message that stays in its adapter has been sent */
    bool timer_set;
    enum wire_reason failure; /* 0, or what the sender will be told; until then all it sends is lost */
    LIST_ENTRY(relay_channel) from_link, to_link;
};

static struct simulation *simulation_of(const struct relay_channel *channel)
{
    return channel->relay->pacer->simulation;
}

/* It is the requester that retries, whether its request or the reply is lost. NULL once it has gone. */
static struct relay_qp *requester_of(const struct relay_channel *channel)
{
    return channel->kind == CHANNEL_REPLIES ? channel->to : channel->from;
}

static bool claim_timer(void *context)
{
    const struct relay_channel *channel = context;
    struct relay_qp *requester = requester_of(channel);
    if (!requester || channel->kind == CHANNEL_DATAGRAMS)
        return false;
    if (!requester->timed_channel && !requester->gave_up)
        requester->timed_channel = channel;
    return requester->timed_channel == channel;
}

static void release_timer(const struct relay_channel *channel)
{
    struct relay_qp *requester = requester_of(channel);
    if (requester && requester->timed_channel == channel)
        requester->timed_channel = NULL;
}

static void close_flow(struct relay_channel *channel)
{
    struct engine *engine = simulation_of(channel)->engine;
    if (channel->flow != NO_INDEX)
        engine->ops->close(engine, channel->flow);
    channel->flow = NO_INDEX;
    release_timer(channel);
}

static void report_gone(const struct relay_channel *channel)
{
    if (channel->kind == CHANNEL_DATAGRAMS && channel->from)
        relay_tell(channel->from->client,
                   &(struct wire_frame){.kind = WIRE_DATAGRAM_GONE, .qpn = channel->from_qpn}, NULL);
}

static struct relay_message *take_first(struct relay_channel *channel)
{
    struct relay_message *message = STAILQ_FIRST(&channel->messages);
    assert(message);
    STAILQ_REMOVE_HEAD(&channel->messages, link);
    pacer_release(channel->relay->pacer, PACER_PUNCTUAL);
    if (message->clocked)
        model_clock_landed(channel->relay->clock);
    return message;
}

static void lose(const struct relay_channel *channel, struct relay_message *message)
{
    relay_discard(message);
    report_gone(channel);
}

static void deliver(const struct relay_channel *channel, struct relay_message *message)
{
    struct relay_client *receiver = channel->to->client;
    uint32_t unread = channel->kind == CHANNEL_DATAGRAMS ? receiver->unread_datagrams : 0;
    bool waits = (message->slot.frame.flags & WIRE_CONNECTED) && unread >= UNREAD_TO_WAIT;
    if (!waits && unread >= UNREAD_TO_DROP) {
        lose(channel, message);
        return;
    }
    message->owes_gone = waits;
    relay_hand_over(receiver, message);
    if (!waits)
        report_gone(channel);
}

static void drop_messages(struct relay_channel *channel)
{
    close_flow(channel);
    if (channel->timer_set)
        timeline_cancel(&simulation_of(channel)->timeline, channel);
    channel->timer_set = false;
    while (!STAILQ_EMPTY(&channel->messages))
        lose(channel, take_first(channel));
}

static void forget_receiver(struct relay_channel *channel)
{
    if (channel->to)
        LIST_REMOVE(channel, to_link);
    channel->to = NULL;
}

static void destroy_channel(struct relay_channel *channel)
{
    drop_messages(channel);
    forget_receiver(channel);
    LIST_REMOVE(channel, from_link);
    free(channel);
}

static void set_timer(struct relay_channel *channel, uint64_t delay_ps, timer_callback *fire)
{
    channel->timer_set = true;
    timeline_set(&simulation_of(channel)->timeline, delay_ps, fire, channel, 0);
}

static void fail_channel(struct relay_channel *channel, enum wire_reason reason)
{
    bool replies = channel->kind == CHANNEL_REPLIES;
    struct relay_qp *requester = requester_of(channel);
    if (requester && channel->kind != CHANNEL_DATAGRAMS) {
        struct wire_frame notice = {.kind = WIRE_UNDELIVERED,
                                    .device = requester->device,
                                    .qpn = requester->qpn,
                                    .peer.qpn = replies ? channel->from_qpn : channel->to_qpn,
                                    .reason = (uint8_t)reason};
        relay_tell(requester->client, &notice, NULL);
        requester->gave_up = true;
    }
    destroy_channel(channel);
}

static void on_retries_exhausted(void *context, uint64_t unused)
{
    struct relay_channel *channel = context;
    (void)unused;
    channel->timer_set = false;
    if (channel->from)
        engine_count_timeouts(simulation_of(channel)->engine, &channel->spec,
                              nic_retry_count(channel->from->retry, false) + 1);
    fail_channel(channel, channel->failure);
}

static void fail_after_retries(struct relay_channel *channel, enum wire_reason reason)
{
    if (channel->failure)
        return;
    drop_messages(channel);
    channel->failure = reason;
    claim_timer(channel);
    struct retry_policy policy = channel->from->retry;
    uint64_t try_ps = nic_timeout_ps(policy, false, 0);
    if (try_ps != TIME_NEVER)
        set_timer(channel, (nic_retry_count(policy, false) + 1) * try_ps, on_retries_exhausted);
}

static void on_due(void *context, uint64_t unused);

static void deliver_what_is_due(struct relay_channel *channel)
{
    uint64_t now_ps = simulation_of(channel)->timeline.now_ps;
    const struct relay_message *first;
    while ((first = STAILQ_FIRST(&channel->messages)) && first->due_ps <= now_ps)
        deliver(channel, take_first(channel));
    if (!first && !channel->from)
        destroy_channel(channel);
    else if (first && first->due_ps != TIME_NEVER && !channel->timer_set)
        set_timer(channel, first->due_ps - now_ps, on_due);
}

static void on_due(void *context, uint64_t unused)
{
    struct relay_channel *channel = context;
    (void)unused;
    channel->timer_set = false;
    deliver_what_is_due(channel);
}

static void on_burst(void *context, uint32_t tag, bool delivered)
{
    struct relay_channel *channel = context;
    (void)tag;
    if (!delivered) {
        fail_channel(channel, WIRE_PATH_DEAD);
        return;
    }
    release_timer(channel);
    struct relay_message *message = STAILQ_FIRST(&channel->messages);
    while (message->due_ps != TIME_NEVER)
        message = STAILQ_NEXT(message, link);
    message->due_ps = 0;
    deliver_what_is_due(channel);
}

static enum channel_kind kind_of(const struct wire_frame *frame)
{
    if (frame->traffic == WIRE_DATAGRAM)
        return CHANNEL_DATAGRAMS;
    return frame->traffic == WIRE_READ_DATA || frame->traffic == WIRE_ACK ? CHANNEL_REPLIES
                                                                          : CHANNEL_REQUESTS;
}

/* Destroys idle channels to earlier peers, which bounds a queue pair's channels by its messages in flight. */
static struct relay_channel *find_channel(struct relay_qp *from, const struct wire_frame *frame)
{
    struct relay_channel *found = NULL;
    for (struct relay_channel *channel = LIST_FIRST(&from->outgoing), *next; channel; channel = next) {
        next = LIST_NEXT(channel, from_link);
        if (channel->to_qpn != frame->peer.qpn) {
            if (STAILQ_EMPTY(&channel->messages))
                destroy_channel(channel);
        } else if (channel->kind == kind_of(frame)) {
            found = channel;
        }
    }
    return found;
}

static struct relay_channel *create_channel(struct relay_qp *from, const struct wire_frame *frame)
{
    struct relay_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return NULL;
    struct random entropy = {(uint64_t)from->qpn << 32 | frame->peer.qpn};
    *channel = (struct relay_channel){
        .relay = from->client->relay,
        .kind = kind_of(frame),
        .from = from,
        .to = relay_find_qp(from->client->relay, frame->peer.qpn),
        .from_qpn = from->qpn,
        .to_qpn = frame->peer.qpn,
        .spec = {.from_nic = from->nic,
                 .replies = kind_of(frame) == CHANNEL_REPLIES,
                 .entropy = (uint32_t)random_next(&entropy),
                 .callback = on_burst,
                 .claim_timer = claim_timer,
                 .context = channel},
        .flow = NO_INDEX,
    };
    STAILQ_INIT(&channel->messages);
    LIST_INSERT_HEAD(&from->outgoing, channel, from_link);
    if (channel->to) {
        channel->spec.to_nic = channel->to->nic;
        LIST_INSERT_HEAD(&channel->to->incoming, channel, to_link);
    }
    return channel;
}

/* TIME_NEVER when the path is dead. */
static uint64_t live_latency_ps(const struct relay_channel *channel)
{
    const struct simulation *simulation = simulation_of(channel);
    const struct flow_spec *spec = &channel->spec;
    struct path path;
    if (spec->from_nic == spec->to_nic)
        return 0;
    if (!path_find(&path, simulation->fabric, simulation->routes, spec->from_nic, spec->to_nic,
                   spec->entropy))
        return TIME_NEVER;
    for (uint32_t i = 0; i < path.length; i++)
        if (!simulation->fabric->ports[path.ports[i]].active)
            return TIME_NEVER;
    return path_latency_ps(&path, simulation->fabric);
}

/* 0 when no cause of failure is known. A dead path is not one, since it may recover while the engine retries.
 */
static enum wire_reason delivery_failure(const struct relay_channel *channel, const struct wire_frame *frame)
{
    if (!channel->to || !relay_address_names(channel->relay, &frame->peer, channel->to))
        return WIRE_NO_SUCH_QP;
    if (!relay_admits(channel->relay, frame->pkey, channel->from->nic, channel->to->nic))
        return WIRE_UNREACHABLE;
    return channel->kind == CHANNEL_DATAGRAMS && live_latency_ps(channel) == TIME_NEVER ? WIRE_PATH_DEAD : 0;
}

/* An adapter loops its own traffic back at its port's nominal rate. */
static uint64_t loop_back_ps(struct relay_channel *channel, const struct wire_frame *frame)
{
    const struct fabric *fabric = simulation_of(channel)->fabric;
    uint64_t rate_bps = fabric->ports[fabric->nics[channel->spec.from_nic].port].nominal_bps;
    uint64_t sending_ps = rate_bps ? (uint64_t)frame->payload_bytes * 8 * PS_PER_S / rate_bps : 0;
    uint64_t start_ps = simulation_of(channel)->timeline.now_ps + fabric->hardware.nic.send_latency_ps;
    channel->looped_ps = MAX(start_ps, channel->looped_ps) + sending_ps;
    return channel->looped_ps + fabric->hardware.nic.receive_latency_ps;
}

/* TIME_NEVER leaves it to the engine, which also retries an acknowledgement whose path is dead. */
static uint64_t due_ps(struct relay_channel *channel, const struct wire_frame *frame)
{
    if (frame->traffic == WIRE_ACK)
        return time_after(simulation_of(channel)->timeline.now_ps +
                              nic_ack_latency_ps(&simulation_of(channel)->fabric->hardware.nic),
                          live_latency_ps(channel));
    return channel->spec.from_nic == channel->spec.to_nic ? loop_back_ps(channel, frame) : TIME_NEVER;
}

static uint8_t service_level_of(const struct relay_channel *channel, const struct wire_frame *frame)
{
    bool is_roce = channel->relay->fabric->settings.link_layer == LINK_LAYER_ROCE;
    return is_roce ? roce_service_level(frame->traffic_class, frame->sl) : frame->sl;
}

/* A flow keeps its verb, level, MTU and retries while it is busy. A read is a send each way. */
static void post_burst(struct relay_channel *channel, const struct wire_frame *frame)
{
    struct engine *engine = simulation_of(channel)->engine;
    struct flow_spec *spec = &channel->spec;
    enum verb verb = frame->traffic == WIRE_WRITE ? VERB_WRITE : VERB_SEND;
    uint32_t mtu_bytes = engine->fabric->settings.mtu_bytes;
    if (frame->mtu_bytes >= SMALLEST_MTU_BYTES && frame->mtu_bytes < mtu_bytes)
        mtu_bytes = frame->mtu_bytes;
    uint8_t sl = service_level_of(channel, frame);
    struct retry_policy retry = requester_of(channel)->retry;
    if (STAILQ_EMPTY(&channel->messages) &&
        (verb != spec->verb || sl != spec->sl || mtu_bytes != spec->mtu_bytes ||
         memcmp(&retry, &spec->retry, sizeof retry) != 0))
        close_flow(channel);
    if (channel->flow == NO_INDEX) {
        spec->verb = verb;
        spec->sl = sl;
        spec->retry = retry;
        spec->mtu_bytes = mtu_bytes;
        channel->flow = engine->ops->open(engine, spec);
    }
    if (channel->flow != NO_INDEX)
        engine->ops->post(engine, channel->flow, &(struct burst){frame->payload_bytes, 1, NIC_DEFAULT_DEPTH});
}

static void launch(struct relay_channel *channel, struct relay_message *message)
{
    struct wire_frame *frame = &message->slot.frame;
    frame->peer = relay_address_of(channel->relay, channel->from, frame->gid_index);
    frame->qpn = channel->to->qpn;
    frame->device = channel->to->device;
    frame->arena = message->payer->arena_number;
    message->due_ps = due_ps(channel, frame);
    if (message->due_ps == TIME_NEVER)
        post_burst(channel, frame);
    STAILQ_INSERT_TAIL(&channel->messages, message, link);
    pacer_hold(channel->relay->pacer, PACER_PUNCTUAL);
    message->clocked =
        model_clock_launched(channel->relay->clock, channel->from->client->pid, channel->to->client->pid);
    deliver_what_is_due(channel);
}

/* A requester that waits for nothing earlier has all its retries ahead of it. */
static void note_request(struct relay_channel *channel, const struct wire_frame *frame)
{
    bool waited_for_ever = nic_timeout_ps(channel->from->retry, false, 0) == TIME_NEVER;
    channel->from->retry = (struct retry_policy){true, frame->timeout, frame->retries};
    if (!(frame->flags & WIRE_OLDEST))
        return;
    channel->from->timed_channel = NULL;
    channel->from->gave_up = false;
    if (!channel->failure && !waited_for_ever)
        return;
    drop_messages(channel);
    channel->failure = 0;
}

bool relay_carry(struct relay_qp *from, struct relay_message *message)
{
    struct relay_channel *channel = find_channel(from, &message->slot.frame);
    if (!channel)
        channel = create_channel(from, &message->slot.frame);
    if (channel && channel->kind == CHANNEL_REQUESTS)
        note_request(channel, &message->slot.frame);
    if (!channel || channel->failure) {
        relay_discard(message);
        return channel != NULL;
    }
    enum wire_reason reason = delivery_failure(channel, &message->slot.frame);
    if (!reason) {
        launch(channel, message);
        return true;
    }
    lose(channel, message);
    if (channel->kind == CHANNEL_REQUESTS)
        fail_after_retries(channel, reason);
    else if (STAILQ_EMPTY(&channel->messages))
        destroy_channel(channel);
    return true;
}

void relay_disconnect(struct relay_qp *qp)
{
    for (struct relay_channel *channel = LIST_FIRST(&qp->incoming), *next; channel; channel = next) {
        next = LIST_NEXT(channel, to_link);
        forget_receiver(channel);
        if (channel->from && channel->kind == CHANNEL_REQUESTS)
            fail_after_retries(channel, WIRE_NO_SUCH_QP);
        else
            destroy_channel(channel);
    }
    for (struct relay_channel *channel = LIST_FIRST(&qp->outgoing), *next; channel; channel = next) {
        next = LIST_NEXT(channel, from_link);
        if (STAILQ_EMPTY(&channel->messages)) {
            destroy_channel(channel);
            continue;
        }
        channel->from = NULL;
        LIST_REMOVE(channel, from_link);
        LIST_INSERT_HEAD(&channel->relay->orphans, channel, from_link);
    }
}

void relay_drop_orphans(struct relay *relay, uint32_t node)
{
    for (struct relay_channel *channel = LIST_FIRST(&relay->orphans), *next; channel; channel = next) {
        next = LIST_NEXT(channel, from_link);
        if (node == NO_INDEX || relay->fabric->nics[channel->spec.from_nic].node == node)
            destroy_channel(channel);
    }
}
