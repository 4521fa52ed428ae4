/* The relay against clients that do not keep to its protocol. The sanitisers judge it too. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/soft/relay.h"
#include "emulator/soft/soft.h"
#include "emulator/testbed.h"
#include "fabric-model/base/array.h"
#include "tests/emulator/node/frames.h"

enum {
    BLUE_NODE = 0,
    OTHER_BLUE_NODE = 1,
    GREEN_NODE = 3,
    BODY_BYTES = 64,
    ROUNDS = 50,
    MESSAGES_A_ROUND = 40,
};

struct bench {
    struct two_networks setup;
    struct testbed *testbed;
    struct relay *relay;
};

struct client {
    int socket;
    struct wire_address address;
};

static int set_up(void **state)
{
    static struct bench bench;
    struct error error;

    two_networks_open(&bench.setup, NETWORK_DEFAULT_PREFIX);
    bench.testbed = testbed_create(&(struct testbed_config){.fabric = bench.setup.fabric,
                                                            .networks = bench.setup.networks,
                                                            .datapath = &soft_datapath},
                                   &error);
    assert_ok(bench.testbed != NULL, &error);
    bench.relay = soft_service_state(bench.testbed->nodes.state, &relay_service);
    *state = &bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    testbed_destroy(bench->testbed);
    two_networks_close(&bench->setup);
    return 0;
}

/* The frame, and as much of its body as BODY_BYTES. */
static void send_frame(const struct client *client, struct wire_frame frame)
{
    const struct {
        struct wire_frame frame;
        uint8_t body[BODY_BYTES];
    } bytes = {frame, {0}};
    const size_t length = sizeof frame + (frame.body_bytes < BODY_BYTES ? frame.body_bytes : BODY_BYTES);

    assert_int_equal(write(client->socket, &bytes, length), length);
}

/* Its kind is 0 when the relay has closed the connection. */
static struct wire_frame receive(const struct bench *bench, const struct client *client)
{
    struct wire_frame frame = {0};
    uint8_t body[BODY_BYTES];

    while (read(client->socket, &frame, sizeof frame) < 0 && errno == EAGAIN)
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    assert_in_range(frame.body_bytes, 0, BODY_BYTES);
    assert_int_equal(read(client->socket, body, frame.body_bytes), frame.body_bytes);
    return frame;
}

/* With one queue pair. */
static struct client add_client(const struct bench *bench, uint32_t node)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    relay_service.accept(bench->relay, &(struct service_client){.socket = ends[0], .node = node});
    struct client client = {.socket = ends[1]};
    send_frame(&client, (struct wire_frame){.kind = WIRE_CREATE_QP});
    const struct relay_qp *qp = relay_find_qp(bench->relay, receive(bench, &client).qpn);
    assert_non_null(qp);
    client.address = relay_address_of(bench->relay, qp, 0);
    return client;
}

static struct wire_frame message_between(const struct client *from, const struct client *to)
{
    return (struct wire_frame){.kind = WIRE_MESSAGE,
                               .qpn = from->address.qpn,
                               .peer = to->address,
                               .body_bytes = BODY_BYTES,
                               .payload_bytes = BODY_BYTES};
}

static void expect_nothing_left(const struct bench *bench)
{
    while (!LIST_EMPTY(&bench->relay->clients) || !LIST_EMPTY(&bench->relay->orphans))
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    assert_int_equal(pool_in_use(&bench->relay->slot_pool), 0);
    assert_int_equal(bench->testbed->pacer.holds[PACER_PUNCTUAL], 0);
}

static void test_a_malformed_frame_ends_only_its_client(void **state)
{
    const struct bench *bench = *state;
    const struct client bystander = add_client(bench, OTHER_BLUE_NODE);
    const struct wire_frame frames[] = {
        {.kind = 0},
        {.kind = UINT32_MAX},
        {.kind = WIRE_UNDELIVERED},
        {.kind = WIRE_DEVICES, .body_bytes = 1},
        {.kind = WIRE_DESTROY_QP, .qpn = UINT32_MAX},
        {.kind = WIRE_DESTROY_QP, .qpn = bystander.address.qpn},
        {.kind = WIRE_MESSAGE, .qpn = bystander.address.qpn},
        {.kind = WIRE_MESSAGE, .body_bytes = WIRE_MAX_BODY_BYTES + 1},
        {.kind = WIRE_MESSAGE, .payload_bytes = 1},
        {.kind = WIRE_MESSAGE, .traffic = WIRE_TRAFFIC_KINDS},
        {.kind = WIRE_MESSAGE, .sl = SERVICE_LEVELS},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        const struct client client = add_client(bench, BLUE_NODE);
        struct wire_frame frame = frames[i];
        frame.qpn = frame.qpn ? frame.qpn : client.address.qpn;
        send_frame(&client, frame);
        assert_int_equal(receive(bench, &client).kind, 0);
        close(client.socket);
        send_frame(&bystander, message_between(&bystander, &bystander));
        assert_int_equal(receive(bench, &bystander).kind, WIRE_MESSAGE);
    }
    close(bystander.socket);
    expect_nothing_left(bench);
}

static void test_a_client_that_ends_within_a_message_fails_its_peer(void **state)
{
    const struct bench *bench = *state;
    const struct client quitter = add_client(bench, BLUE_NODE);
    const struct client peer = add_client(bench, OTHER_BLUE_NODE);
    struct wire_frame unfinished = message_between(&quitter, &peer);

    send_frame(&peer, message_between(&peer, &quitter));
    assert_int_equal(receive(bench, &quitter).peer.qpn, peer.address.qpn);
    unfinished.body_bytes = WIRE_MAX_BODY_BYTES;
    send_frame(&quitter, unfinished);
    close(quitter.socket);
    const struct wire_frame notice = receive(bench, &peer);
    assert_int_equal(notice.kind, WIRE_UNDELIVERED);
    assert_int_equal(notice.reason, WIRE_NO_SUCH_QP);
    close(peer.socket);
    expect_nothing_left(bench);
}

static void test_another_network_is_unreachable(void **state)
{
    const struct bench *bench = *state;
    const struct client blue = add_client(bench, BLUE_NODE);
    const struct client green = add_client(bench, GREEN_NODE);

    send_frame(&blue, message_between(&blue, &green));
    assert_int_equal(receive(bench, &blue).reason, WIRE_UNREACHABLE);
    assert_int_equal(read(green.socket, &(char){0}, 1), -1);
    close(blue.socket);
    close(green.socket);
    expect_nothing_left(bench);
}

static void scramble(struct wire_frame *frame, struct random *random)
{
    frame->traffic = (uint8_t)random_below(random, WIRE_TRAFFIC_KINDS);
    frame->sl = (uint8_t)random_below(random, SERVICE_LEVELS);
    frame->payload_bytes = random_below(random, BODY_BYTES + 1);
    frame->mtu_bytes = (uint16_t)random_below(random, 5000);
    frame->gid_index = (uint8_t)random_next(random);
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
        const struct client clients[] = {add_client(bench, BLUE_NODE), add_client(bench, OTHER_BLUE_NODE)};
        for (uint32_t i = 0; i < MESSAGES_A_ROUND; i++) {
            const struct client *from = &clients[random_below(&random, 2)];
            struct wire_frame frame = message_between(from, &clients[random_below(&random, 2)]);
            scramble(&frame, &random);
            send_frame(from, frame);
            if (random_below(&random, 8) == 0)
                uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
        }
        close(clients[0].socket);
        close(clients[1].socket);
        expect_nothing_left(bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_malformed_frame_ends_only_its_client),
        cmocka_unit_test(test_a_client_that_ends_within_a_message_fails_its_peer),
        cmocka_unit_test(test_another_network_is_unreachable),
        cmocka_unit_test(test_any_well_formed_messages_leave_nothing),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
