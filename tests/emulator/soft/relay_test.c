/* The relay against clients that do not keep to its protocol. The sanitisers judge it too. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/soft/relay.h"
#include "emulator/soft/soft.h"
#include "emulator/testbed.h"
#include "fabric-model/base/array.h"
#include "tests/emulator/node/frames.h"
#include "tests/emulator/soft/wire_client.h"

enum {
    BLUE_NODE = 0,
    OTHER_BLUE_NODE = 1,
    GREEN_NODE = 3,
    PAYLOAD_BYTES = 64,
    FLOOD_DATAGRAMS = 20000,
    ROUNDS = 50,
    MESSAGES_A_ROUND = 40,
};

struct bench {
    struct two_networks setup;
    struct testbed *testbed;
    struct relay *relay;
};

struct client {
    struct wire_client wire;
    struct wire_address address;
};

/* The state is at first the name of the engine, or NULL. */
static int set_up(void **state)
{
    struct bench *bench = malloc(sizeof *bench);
    struct error error;

    assert_non_null(bench);
    two_networks_open(&bench->setup, NETWORK_DEFAULT_PREFIX);
    bench->testbed = testbed_create(&(struct testbed_config){.fabric = bench->setup.fabric,
                                                             .networks = bench->setup.networks,
                                                             .engine = *state,
                                                             .datapath = &soft_datapath},
                                    &error);
    assert_ok(bench->testbed != NULL, &error);
    bench->relay = soft_service_state(bench->testbed->nodes.state, &relay_service);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    testbed_destroy(bench->testbed);
    two_networks_close(&bench->setup);
    free(bench);
    return 0;
}

static void turn(const struct bench *bench)
{
    uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
}

static void send_frame(const struct bench *bench, struct client *client, struct wire_frame frame)
{
    while (!wire_client_send(&client->wire, &(struct wire_slot){.frame = frame}))
        turn(bench);
}

/* Passes over the description of the port. Its kind is 0 when the relay has closed the connection. */
static struct wire_frame receive(const struct bench *bench, struct client *client)
{
    for (struct wire_slot slot;; turn(bench)) {
        while (wire_client_receive(&client->wire, &slot))
            if (slot.frame.kind != WIRE_PORT_CHANGED)
                return slot.frame;
        if (poll(&(struct pollfd){.fd = client->wire.socket}, 1, 0) > 0)
            return (struct wire_frame){0};
    }
}

static struct wire_frame receive_kind(const struct bench *bench, struct client *client, enum wire_kind kind)
{
    struct wire_frame frame;

    while ((frame = receive(bench, client)).kind != kind)
        assert_int_not_equal(frame.kind, 0);
    return frame;
}

/* With one queue pair. */
static struct client add_client(const struct bench *bench, uint32_t node)
{
    struct client client;
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    relay_service.accept(bench->relay, &(struct service_client){.socket = ends[0], .node = node});
    assert_true(wire_client_attach(&client.wire, &bench->testbed->loop, ends[1]));
    send_frame(bench, &client, (struct wire_frame){.kind = WIRE_CREATE_QP});
    const struct relay_qp *qp = relay_find_qp(bench->relay, receive(bench, &client).qpn);
    assert_non_null(qp);
    client.address = relay_address_of(bench->relay, qp, 0);
    return client;
}

static void hang_up(struct client *client)
{
    wire_client_detach(&client->wire);
    close(client->wire.socket);
}

/* The next arena that it has been sent, or -1. */
static int take_arena(const struct client *client)
{
    int arena = -1;

    while (arena < 0 && wire_client_read_socket(&client->wire, &arena) > 0)
        continue;
    return arena;
}

static struct wire_frame message_between(const struct client *from, const struct client *to)
{
    return (struct wire_frame){.kind = WIRE_MESSAGE,
                               .qpn = from->address.qpn,
                               .peer = to->address,
                               .payload_bytes = PAYLOAD_BYTES,
                               .timeout = NIC_TIMEOUT_EXPONENT};
}

static void expect_nothing_left(const struct bench *bench)
{
    while (!LIST_EMPTY(&bench->relay->clients) || !LIST_EMPTY(&bench->relay->orphans))
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    assert_int_equal(pool_in_use(&bench->relay->slot_pool), 0);
    assert_int_equal(pool_in_use(&bench->relay->arena_pool), 0);
    assert_int_equal(bench->testbed->pacer.holds[PACER_PUNCTUAL], 0);
}

static void test_a_malformed_frame_ends_only_its_client(void **state)
{
    const struct bench *bench = *state;
    struct client bystander = add_client(bench, OTHER_BLUE_NODE);
    const struct wire_frame frames[] = {
        {.kind = 0},
        {.kind = UINT32_MAX},
        {.kind = WIRE_UNDELIVERED},
        {.kind = WIRE_ATTACH},
        {.kind = WIRE_RELEASED},
        {.kind = WIRE_DESTROY_QP, .qpn = UINT32_MAX},
        {.kind = WIRE_DESTROY_QP, .qpn = bystander.address.qpn},
        {.kind = WIRE_MESSAGE, .qpn = bystander.address.qpn},
        {.kind = WIRE_MESSAGE, .payload_bytes = WIRE_MAX_PAYLOAD_BYTES + 1},
        {.kind = WIRE_MESSAGE, .payload_bytes = 1, .block = WIRE_ARENA_BYTES / WIRE_BLOCK_BYTES},
        {.kind = WIRE_MESSAGE, .flags = WIRE_NEW_ARENA},
        {.kind = WIRE_MESSAGE, .timeout = WIRE_MAX_TIMEOUT + 1},
        {.kind = WIRE_MESSAGE, .retries = WIRE_MAX_RETRIES + 1},
        {.kind = WIRE_MESSAGE, .traffic = WIRE_TRAFFIC_KINDS},
        {.kind = WIRE_MESSAGE, .sl = SERVICE_LEVELS},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        struct client client = add_client(bench, BLUE_NODE);
        struct wire_frame frame = frames[i];
        frame.qpn = frame.qpn ? frame.qpn : client.address.qpn;
        send_frame(bench, &client, frame);
        assert_int_equal(receive(bench, &client).kind, 0);
        hang_up(&client);
        send_frame(bench, &bystander, message_between(&bystander, &bystander));
        receive_kind(bench, &bystander, WIRE_MESSAGE);
    }
    hang_up(&bystander);
    expect_nothing_left(bench);
}

static void test_a_count_beyond_its_ring_ends_the_client(void **state)
{
    const struct bench *bench = *state;
    const uint32_t counts[] = {2 * RING_SLOTS, UINT32_MAX, 0};

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(counts); i++) {
        struct client client = add_client(bench, BLUE_NODE);
        struct ring_end *end = i % 2 ? &client.wire.to_relay : &client.wire.from_relay;
        send_frame(bench, &client, (struct wire_frame){.kind = WIRE_CREATE_QP});
        receive_kind(bench, &client, WIRE_CREATE_QP);
        end->own->slots = counts[i / 2];
        assert_int_equal(write(client.wire.socket, "", 1), 1);
        assert_int_equal(receive(bench, &client).kind, 0);
        hang_up(&client);
    }
    expect_nothing_left(bench);
}

static void test_a_block_is_released_once_read_and_its_arena_outlives_the_sender(void **state)
{
    const struct bench *bench = *state;
    struct client sender = add_client(bench, BLUE_NODE);
    struct client reader = add_client(bench, OTHER_BLUE_NODE);
    struct wire_frame message = message_between(&sender, &reader);

    message.block = 7;
    send_frame(bench, &sender, message);
    while (!ring_refresh(&reader.wire.from_relay) || !ring_is_ready(&reader.wire.from_relay))
        turn(bench);
    send_frame(bench, &sender, (struct wire_frame){.kind = WIRE_CREATE_QP});
    assert_int_equal(receive(bench, &sender).kind, WIRE_CREATE_QP);
    const struct wire_frame first = receive(bench, &reader);
    assert_int_equal(first.flags, WIRE_NEW_ARENA);
    assert_int_equal(receive_kind(bench, &sender, WIRE_RELEASED).block, message.block);

    const int arena = take_arena(&reader);
    assert_int_equal(fcntl(arena, F_GETFL) & O_ACCMODE, O_RDONLY);
    close(arena);
    send_frame(bench, &sender, message);
    hang_up(&sender);
    assert_int_equal(receive_kind(bench, &reader, WIRE_MESSAGE).flags, 0);
    assert_int_equal(receive_kind(bench, &reader, WIRE_ARENA_GONE).arena, first.arena);
    hang_up(&reader);
    expect_nothing_left(bench);
}

/* A try lasts 4.096 us * 2^timeout (InfiniBand specification, volume 1, section 9.7.6.1.3). */
static void test_a_dead_peer_is_reported_after_the_queue_pairs_own_retries(void **state)
{
    const struct bench *bench = *state;
    const uint64_t *now_ps = &bench->testbed->simulation->timeline.now_ps;
    const uint8_t settings[][2] = {{10, 7}, {18, 0}, {20, 3}};

    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
        struct client quitter = add_client(bench, BLUE_NODE);
        struct client peer = add_client(bench, OTHER_BLUE_NODE);
        struct wire_frame request = message_between(&peer, &quitter);
        request.timeout = settings[i][0];
        request.retries = settings[i][1];
        send_frame(bench, &peer, request);
        receive_kind(bench, &quitter, WIRE_MESSAGE);
        const uint64_t died_ps = *now_ps;
        hang_up(&quitter);
        assert_int_equal(receive_kind(bench, &peer, WIRE_UNDELIVERED).reason, WIRE_NO_SUCH_QP);
        assert_int_equal(*now_ps - died_ps, (request.retries + 1U) * (UINT64_C(4096000) << request.timeout));
        hang_up(&peer);
    }
    expect_nothing_left(bench);
}

static uint32_t port_of(const struct bench *bench, const struct client *client)
{
    return bench->setup.fabric->nics[relay_find_qp(bench->relay, client->address.qpn)->nic].port;
}

static void cut_link(const struct bench *bench, uint32_t port)
{
    const struct fault cut = {.port = port, .device = NO_INDEX, .node = NO_INDEX, .changes = FAULT_STATE};
    struct error error;

    assert_ok(simulation_add_fault(bench->testbed->simulation, &cut, &error), &error);
    while (bench->setup.fabric->ports[port].active)
        turn(bench);
}

static enum pace stand_still(void *unused)
{
    (void)unused;
    return PACE_WAIT;
}

/* The model stands still until the relay holds just so many messages, from so many queue pairs. */
static void gather(const struct bench *bench, uint64_t messages, uint32_t qps)
{
    struct pacer *pacer = &bench->testbed->pacer;

    pacer->governor.pace = stand_still;
    while (pacer->holds[PACER_PUNCTUAL] != messages || pool_in_use(&bench->relay->slot_pool) != qps)
        turn(bench);
    pacer->governor.pace = NULL;
}

/* A queue pair has one timer, however many of its requests and their answers are lost (section 9.7.6.1.3). */
static void test_each_try_counts_as_one_timeout(void **state)
{
    const struct bench *bench = *state;
    const uint32_t tries = NIC_RETRY_COUNT + 1;
    struct client requester = add_client(bench, BLUE_NODE);
    struct client responder = add_client(bench, OTHER_BLUE_NODE);
    const uint64_t *timeouts = &bench->testbed->simulation->counters[port_of(bench, &requester)].ack_timeouts;
    struct wire_frame request = message_between(&requester, &responder);
    struct wire_frame ack = message_between(&responder, &requester);

    request.retries = NIC_RETRY_COUNT;
    struct wire_frame oldest = request;
    oldest.flags = WIRE_OLDEST;
    ack.traffic = WIRE_ACK;
    ack.payload_bytes = 0;
    send_frame(bench, &requester, oldest);
    receive_kind(bench, &responder, WIRE_MESSAGE);
    cut_link(bench, port_of(bench, &responder));
    send_frame(bench, &responder, ack);
    send_frame(bench, &requester, request);
    gather(bench, 2, 2);
    receive_kind(bench, &requester, WIRE_UNDELIVERED);
    receive_kind(bench, &requester, WIRE_UNDELIVERED);
    assert_int_equal(*timeouts, tries);

    /* A slow responder answers after the requester has given up. */
    send_frame(bench, &responder, ack);
    receive_kind(bench, &requester, WIRE_UNDELIVERED);
    assert_int_equal(*timeouts, tries);

    send_frame(bench, &requester, oldest);
    receive_kind(bench, &requester, WIRE_UNDELIVERED);
    assert_int_equal(*timeouts, 2 * tries);

    /* The responder exits, and its last answer is lost. */
    send_frame(bench, &requester, oldest);
    send_frame(bench, &responder, ack);
    gather(bench, 2, 2);
    hang_up(&responder);
    gather(bench, 1, 1);
    receive_kind(bench, &requester, WIRE_UNDELIVERED);
    receive_kind(bench, &requester, WIRE_UNDELIVERED);
    assert_int_equal(*timeouts, 3 * tries);
    hang_up(&requester);
    expect_nothing_left(bench);
}

static void test_another_network_is_unreachable_and_sees_no_arena(void **state)
{
    const struct bench *bench = *state;
    struct client blue = add_client(bench, BLUE_NODE);
    struct client green = add_client(bench, GREEN_NODE);

    send_frame(bench, &blue, message_between(&blue, &green));
    assert_int_equal(receive(bench, &blue).kind, WIRE_RELEASED);
    assert_int_equal(receive(bench, &blue).reason, WIRE_UNREACHABLE);
    assert_false(wire_client_receive(&green.wire, &(struct wire_slot){0}));
    assert_int_equal(take_arena(&green), -1);
    hang_up(&blue);
    hang_up(&green);
    expect_nothing_left(bench);
}

static void test_datagrams_to_a_client_that_never_reads_complete_and_are_dropped(void **state)
{
    const struct bench *bench = *state;
    struct client sender = add_client(bench, BLUE_NODE);
    struct client stopped = add_client(bench, BLUE_NODE);
    struct wire_frame datagram = message_between(&sender, &stopped);

    datagram.traffic = WIRE_DATAGRAM;
    for (uint32_t sent = 0; sent < FLOOD_DATAGRAMS; sent += MESSAGES_A_ROUND) {
        for (uint32_t i = 0; i < MESSAGES_A_ROUND; i++)
            send_frame(bench, &sender, datagram);
        for (uint32_t i = 0; i < MESSAGES_A_ROUND; i++)
            receive_kind(bench, &sender, WIRE_DATAGRAM_GONE);
    }
    assert_in_range(relay_find_qp(bench->relay, stopped.address.qpn)->client->unread_datagrams, 1,
                    FLOOD_DATAGRAMS - 1);
    hang_up(&sender);
    hang_up(&stopped);
    expect_nothing_left(bench);
}

static void scramble(struct wire_frame *frame, struct random *random)
{
    frame->traffic = (uint8_t)random_below(random, WIRE_TRAFFIC_KINDS);
    frame->sl = (uint8_t)random_below(random, SERVICE_LEVELS);
    frame->payload_bytes = random_below(random, PAYLOAD_BYTES + 1);
    frame->mtu_bytes = (uint16_t)random_below(random, 5000);
    frame->gid_index = (uint8_t)random_next(random);
    frame->traffic_class = (uint8_t)random_next(random);
    frame->flags = (uint8_t)random_below(random, (WIRE_OLDEST | WIRE_CONNECTED) + 1);
    frame->timeout = (uint8_t)random_below(random, NIC_TIMEOUT_EXPONENT);
    frame->arena = (uint32_t)random_next(random);
    frame->device = (uint32_t)random_next(random);
    uint32_t *const fields[] = {&frame->peer.qpn, &frame->peer.lid};
    const uint32_t choice = random_below(random, MESSAGES_A_ROUND);
    if (choice < ARRAY_LENGTH(fields))
        *fields[choice] = (uint32_t)random_next(random);
}

static void test_any_well_formed_messages_leave_nothing(void **state)
{
    const struct bench *bench = *state;
    struct random random = {1};

    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct client clients[] = {add_client(bench, BLUE_NODE), add_client(bench, OTHER_BLUE_NODE)};
        for (uint32_t i = 0; i < MESSAGES_A_ROUND; i++) {
            struct client *from = &clients[random_below(&random, 2)];
            struct wire_frame frame = message_between(from, &clients[random_below(&random, 2)]);
            scramble(&frame, &random);
            send_frame(bench, from, frame);
            if (random_below(&random, 8) == 0)
                uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
        }
        hang_up(&clients[0]);
        hang_up(&clients[1]);
        expect_nothing_left(bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_malformed_frame_ends_only_its_client),
        cmocka_unit_test(test_a_count_beyond_its_ring_ends_the_client),
        cmocka_unit_test(test_a_block_is_released_once_read_and_its_arena_outlives_the_sender),
        cmocka_unit_test(test_a_dead_peer_is_reported_after_the_queue_pairs_own_retries),
        cmocka_unit_test(test_another_network_is_unreachable_and_sees_no_arena),
        cmocka_unit_test(test_datagrams_to_a_client_that_never_reads_complete_and_are_dropped),
        cmocka_unit_test(test_any_well_formed_messages_leave_nothing),
    };
    const struct CMUnitTest outages[] = {
        cmocka_unit_test_prestate_setup_teardown(test_each_try_counts_as_one_timeout, set_up, tear_down,
                                                 (char[]){"flow"}),
        cmocka_unit_test_prestate_setup_teardown(test_each_try_counts_as_one_timeout, set_up, tear_down,
                                                 (char[]){"packet"}),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down) + cmocka_run_group_tests(outages, NULL, NULL);
}
