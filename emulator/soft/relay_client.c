/*
 * The relay's connections: a client's socket, its rings, and who may read its arena. What a client has not
 * read waits in its own lists, so it holds up nobody else. The client can write its rings at any time; only
 * ring.h touches them, but for the copying of whole slots.
 */
#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/soft/relay.h"
#include "emulator/soft/shared_memory.h"

enum {
    /* A client's rings are watched for this long after their last use, which saves a busy one its doorbells.
     */
    LINGER_NS = 10000,
    /*
     * Waking a thread costs more than a short message does. As an adapter moderates its interrupts, frames
     * gather in a ring while more keep coming with no longer gap than the first of these, up to any of the
     * other three.
     */
    GATHER_GAP_NS = 8000,
    GATHER_NS = 200000,
    GATHER_FRAMES = 128,
    GATHER_BYTES = 128 << 10,
};

static void on_turn(uv_idle_t *turn);

static void wake(struct relay_client *client)
{
    if (client->awake || client->closing)
        return;
    client->awake = true;
    ring_stop_awaiting(&client->from_client);
    ring_stop_awaiting(&client->to_client);
    LIST_INSERT_HEAD(&client->relay->awake, client, awake_link);
    uv_idle_start(&client->relay->turn, on_turn);
}

static void apply_window(struct relay_client *client)
{
    bool full = client->charged_frames >= WIRE_WINDOW_FRAMES;
    if (client->closing || full == client->held)
        return;
    client->held = full;
    model_clock_hold_back(client->relay->clock, client->pid, full);
    wake(client);
}

struct relay_message *relay_create_message(struct relay_client *payer, const struct wire_slot *slot)
{
    struct relay_message *message = malloc(sizeof *message);
    if (!message) {
        relay_close(payer);
        return NULL;
    }
    *message = (struct relay_message){.payer = payer, .slot = *slot};
    payer->charged_frames++;
    apply_window(payer);
    return message;
}

static bool has_payload(const struct wire_frame *frame)
{
    return frame->kind == WIRE_MESSAGE && frame->payload_bytes > 0;
}

static bool is_datagram(const struct wire_frame *frame)
{
    return frame->kind == WIRE_MESSAGE && frame->traffic == WIRE_DATAGRAM;
}

static void enqueue(struct relay_client *client, struct relay_message *message)
{
    assert(client->rings && !client->closing);
    STAILQ_INSERT_TAIL(&client->backlog, message, link);
    client->unread_datagrams += is_datagram(&message->slot.frame);
    if (wire_is_clocked(message->slot.frame.kind))
        model_clock_handed(client->relay->clock, client->pid);
    wake(client);
}

void relay_hand_over(struct relay_client *client, struct relay_message *message)
{
    if (client->closing)
        relay_discard(message);
    else
        enqueue(client, message);
}

void relay_tell(struct relay_client *client, const struct wire_frame *frame, const void *header)
{
    struct relay_message *message =
        client->closing ? NULL : relay_create_message(client, &(struct wire_slot){.frame = *frame});
    if (!message)
        return;
    if (header)
        memcpy(message->slot.header, header, frame->body_bytes);
    enqueue(client, message);
}

static bool knows_arena(const struct relay_client *client, uint32_t number)
{
    return number < client->knows_arena_capacity && client->knows_arena[number];
}

static void withdraw_arena(const struct relay_client *owner)
{
    struct relay *relay = owner->relay;
    uint32_t number = owner->arena_number;
    for (struct relay_client *reader = LIST_FIRST(&relay->clients); reader;
         reader = LIST_NEXT(reader, link)) {
        if (!knows_arena(reader, number))
            continue;
        reader->knows_arena[number] = false;
        relay_tell(reader, &(struct wire_frame){.kind = WIRE_ARENA_GONE, .arena = number}, NULL);
    }
    close(relay->arenas[number]);
    pool_give(&relay->arena_pool, number);
}

static void free_if_done(struct relay_client *client)
{
    if (!client->closed || client->charged_frames > 0)
        return;
    if (client->arena_number != NO_INDEX)
        withdraw_arena(client);
    free(client);
}

/* A message with a payload goes back to its sender, as the notice that the block is free. */
void relay_discard(struct relay_message *message)
{
    struct relay_client *payer = message->payer;
    struct wire_frame *frame = &message->slot.frame;
    if (message->owes_gone)
        relay_tell(payer, &(struct wire_frame){.kind = WIRE_DATAGRAM_GONE, .qpn = frame->peer.qpn}, NULL);
    message->owes_gone = false;
    if (has_payload(frame) && !payer->closing) {
        *frame = (struct wire_frame){
            .kind = WIRE_RELEASED, .block = frame->block, .payload_bytes = frame->payload_bytes};
        enqueue(payer, message);
        return;
    }
    assert(payer->charged_frames > 0);
    payer->charged_frames--;
    free(message);
    apply_window(payer);
    free_if_done(payer);
}

static void discard_first(struct relay_client *client, struct relay_messages *messages)
{
    struct relay_message *message = STAILQ_FIRST(messages);
    STAILQ_REMOVE_HEAD(messages, link);
    client->unread_datagrams -= is_datagram(&message->slot.frame);
    relay_discard(message);
}

static void on_closed(uv_handle_t *handle)
{
    struct relay_client *client = handle->data;
    relay_destroy_qps(client);
    while (!STAILQ_EMPTY(&client->unread))
        discard_first(client, &client->unread);
    while (!STAILQ_EMPTY(&client->backlog))
        discard_first(client, &client->backlog);
    assert(client->unread_datagrams == 0);
    if (client->made_qps)
        model_clock_disconnected(client->relay->clock, client->pid);
    if (client->awake)
        LIST_REMOVE(client, awake_link);
    LIST_REMOVE(client, link);
    if (client->rings)
        munmap(client->rings, sizeof *client->rings);
    close(client->socket);
    free(client->knows_arena);
    client->closed = true;
    free_if_done(client);
}

void relay_close(struct relay_client *client)
{
    if (!client->closing)
        uv_close((uv_handle_t *)&client->poll, on_closed);
    client->closing = true;
}

/* False while the message must wait: the socket is full of earlier descriptors, or the client is gone. */
static bool show_arena(struct relay_client *client, struct relay_message *message)
{
    struct wire_frame *frame = &message->slot.frame;
    if (!has_payload(frame) || knows_arena(client, frame->arena))
        return true;
    if (!ARRAY_RESERVE(client->knows_arena, client->knows_arena_capacity, frame->arena + 1)) {
        relay_close(client);
        return false;
    }
    if (!shared_memory_send(client->socket, client->relay->arenas[frame->arena])) {
        if (errno != EAGAIN && errno != EPIPE)
            relay_close(client);
        return false;
    }
    client->knows_arena[frame->arena] = true;
    frame->flags |= WIRE_NEW_ARENA;
    return true;
}

static void write_frames(struct relay_client *client)
{
    struct ring_end *ring = &client->to_client;
    struct relay_message *message;
    while ((message = STAILQ_FIRST(&client->unread)) && ring_was_read(ring, message->position))
        discard_first(client, &client->unread);
    while ((message = STAILQ_FIRST(&client->backlog)) && ring_is_ready(ring) && show_arena(client, message)) {
        message->position = ring->next;
        *ring_take(ring) = message->slot;
        client->gathered_bytes += message->slot.frame.payload_bytes;
        if (!has_payload(&message->slot.frame) && !is_datagram(&message->slot.frame)) {
            discard_first(client, &client->backlog);
            continue;
        }
        STAILQ_REMOVE_HEAD(&client->backlog, link);
        STAILQ_INSERT_TAIL(&client->unread, message, link);
    }
}

static void read_frames(struct relay_client *client)
{
    struct ring_end *ring = &client->from_client;
    if (!ring_refresh(ring))
        relay_close(client);
    else if (ring_is_ready(ring))
        pacer_catch_up(client->relay->pacer);
    while (!client->closing && ring_is_ready(ring)) {
        struct wire_slot slot = *ring_take(ring);
        /* The compiler must not read the ring again in place of the copy. */
        atomic_signal_fence(memory_order_seq_cst);
        if (!relay_serve(client, &slot))
            relay_close(client);
    }
}

static bool gathers(const struct relay_client *client, uint64_t now_ns)
{
    return now_ns - client->relay->heard_ns < GATHER_GAP_NS && now_ns - client->gathering_ns < GATHER_NS &&
           client->to_client.next - client->to_client.published < GATHER_FRAMES &&
           client->gathered_bytes < GATHER_BYTES;
}

/* True when a frame has gone either way, or is gathering. */
static bool exchange_frames(struct relay_client *client, uint64_t now_ns)
{
    if (client->to_client.next == client->to_client.published) {
        client->gathering_ns = now_ns;
        client->gathered_bytes = 0;
    }
    if (!client->held)
        read_frames(client);
    if (!ring_refresh(&client->to_client))
        relay_close(client);
    if (client->closing)
        return false;
    if (client->description_stale)
        relay_check_port(client);
    write_frames(client);
    bool heard = client->from_client.next != client->from_client.published;
    bool moved = heard || client->to_client.next != client->to_client.published;
    if (heard)
        client->relay->heard_ns = now_ns;
    bool awaits_room = ring_publish(&client->from_client);
    if ((!gathers(client, now_ns) && ring_publish(&client->to_client)) || awaits_room)
        send(client->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    return moved;
}

/* Asks for a doorbell. False when there is work already. */
static bool may_sleep(struct relay_client *client)
{
    bool expects_reading = !STAILQ_EMPTY(&client->unread) || !STAILQ_EMPTY(&client->backlog);
    return (client->held || ring_await(&client->from_client)) &&
           (!expects_reading || ring_await(&client->to_client));
}

static void on_turn(uv_idle_t *turn)
{
    struct relay *relay = turn->data;
    uint64_t now_ns = uv_hrtime();
    for (struct relay_client *client = LIST_FIRST(&relay->awake), *next; client; client = next) {
        next = LIST_NEXT(client, awake_link);
        if (!client->closing && exchange_frames(client, now_ns)) {
            client->busy_ns = now_ns;
        } else if (client->closing || (now_ns - client->busy_ns >= LINGER_NS && may_sleep(client))) {
            client->awake = false;
            LIST_REMOVE(client, awake_link);
        }
    }
    if (LIST_EMPTY(&relay->awake))
        uv_idle_stop(turn);
    else
        sched_yield(); /* a thread that was just woken may be waiting for this processor */
}

static bool list_devices(const struct relay_client *client)
{
    struct wire_frame answer = {.kind = WIRE_DEVICES};
    struct wire_device device;
    for (uint32_t number = 0; networks_attachment(client->relay->networks, client->node, number); number++)
        answer.body_bytes += (uint32_t)sizeof device;
    bool sent = send(client->socket, &answer, sizeof answer, MSG_NOSIGNAL) == sizeof answer;
    for (uint32_t number = 0; sent && relay_describe_device(client->relay, client->node, number, &device);
         number++)
        sent = send(client->socket, &device, sizeof device, MSG_NOSIGNAL) == sizeof device;
    return sent;
}

static bool make_arena(struct relay_client *client)
{
    struct relay *relay = client->relay;
    int arena = shared_memory_create("railyard-arena", WIRE_ARENA_BYTES);
    if (arena < 0)
        return false;
    int read_only = shared_memory_read_only(arena);
    if (read_only >= 0 && shared_memory_send(client->socket, arena))
        client->arena_number = POOL_TAKE(&relay->arena_pool, relay->arenas);
    close(arena);
    if (client->arena_number != NO_INDEX)
        relay->arenas[client->arena_number] = read_only;
    else if (read_only >= 0)
        close(read_only);
    return client->arena_number != NO_INDEX;
}

static bool attach(struct relay_client *client, uint32_t device)
{
    if (!networks_attachment(client->relay->networks, client->node, device))
        return false;
    client->device = device;
    client->rings = shared_memory_offer(client->socket, "railyard-rings", sizeof *client->rings);
    if (!client->rings)
        return false;
    client->from_client = ring_reader(&client->rings->to_relay);
    client->to_client = ring_writer(&client->rings->to_client);
    if (!make_arena(client))
        return false;
    wake(client);
    relay_check_port(client);
    return true;
}

/* False at the end of the stream, and for a request that breaks the rules or cannot be met. */
static bool read_request(struct relay_client *client)
{
    const struct wire_frame *request = &client->request;
    ssize_t got = read(client->socket, (char *)&client->request + client->request_bytes,
                       sizeof *request - client->request_bytes);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    client->request_bytes = (client->request_bytes + (size_t)got) % sizeof *request;
    if (client->request_bytes > 0)
        return true;
    if (request->kind == WIRE_ATTACH)
        return attach(client, request->device);
    return request->kind == WIRE_DEVICES && list_devices(client);
}

/* False at the end of the stream. What the program wrote before it ended is still carried. */
static bool read_doorbell(struct relay_client *client)
{
    uint8_t bytes[64];
    ssize_t got = read(client->socket, bytes, sizeof bytes);
    bool ended = got == 0 || (got < 0 && errno != EAGAIN);
    if (ended)
        read_frames(client);
    else
        wake(client);
    return !ended;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    struct relay_client *client = poll->data;
    (void)events;
    if (client->rings && status < 0)
        read_frames(client);
    if (status < 0 || !(client->rings ? read_doorbell(client) : read_request(client)))
        relay_close(client);
}

void relay_accept(struct relay *relay, const struct service_client *accepted)
{
    struct relay_client *client = malloc(sizeof *client);
    if (client)
        *client = (struct relay_client){.relay = relay,
                                        .node = accepted->node,
                                        .pid = accepted->pid,
                                        .socket = accepted->socket,
                                        .arena_number = NO_INDEX};
    if (!client || uv_poll_init(relay->pacer->loop, &client->poll, accepted->socket) < 0) {
        free(client);
        close(accepted->socket);
        return;
    }
    STAILQ_INIT(&client->backlog);
    STAILQ_INIT(&client->unread);
    LIST_INSERT_HEAD(&relay->clients, client, link);
    client->poll.data = client;
    uv_poll_start(&client->poll, UV_READABLE, on_readable);
}
