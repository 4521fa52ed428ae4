/* The switch between guests' sockets, with this test in the guests' place. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/testbed.h"
#include "tests/emulator/node/bare_vswitch.h"
#include "tests/emulator/node/frames.h"

enum {
    FLOOD_FRAMES = 2000, /* 8 MB */
    SENDER_NIC = 0,
    RECEIVER_NIC = 2,
};

struct message {
    uint32_t length;
    uint8_t frame[ROCE_FRAME_BYTES];
};

#define MESSAGE_BYTES (sizeof(uint32_t) + ROCE_FRAME_BYTES)

struct bench {
    struct two_networks setup;
    struct testbed *testbed;
    int sender, receiver;
    uint32_t sent, received;
};

static void bench_open(struct bench *bench)
{
    struct error error;
    *bench = (struct bench){0};
    two_networks_open(&bench->setup, NETWORK_DEFAULT_PREFIX);
    struct testbed_config config = {
        .fabric = bench->setup.fabric, .networks = bench->setup.networks, .datapath = &bare_vswitch};
    bench->testbed = testbed_create(&config, &error);
    assert_ok(bench->testbed != NULL, &error);
    bench->sender = vswitch_connect_rail(bench->testbed->nodes.state,
                                         networks_interface_of(bench->setup.networks, SENDER_NIC), &error);
    bench->receiver = vswitch_connect_rail(
        bench->testbed->nodes.state, networks_interface_of(bench->setup.networks, RECEIVER_NIC), &error);
    assert_ok(bench->sender >= 0 && bench->receiver >= 0, &error);
}

static void bench_close(struct bench *bench)
{
    testbed_destroy(bench->testbed);
    close(bench->sender);
    close(bench->receiver);
    two_networks_close(&bench->setup);
}

/* Each frame carries its number. A unix socket takes a message this small whole or not at all. */
static bool try_to_send(struct bench *bench)
{
    const struct networks *networks = bench->setup.networks;
    struct message message = {.length = htonl(ROCE_FRAME_BYTES)};
    make_roce_frame(networks_interface_of(networks, SENDER_NIC),
                    networks_interface_of(networks, RECEIVER_NIC)->address, 0, message.frame);
    memcpy(message.frame + UDP_PAYLOAD_AT, &bench->sent, sizeof bench->sent);
    if (bench->sent == FLOOD_FRAMES || send(bench->sender, &message, MESSAGE_BYTES, MSG_DONTWAIT) < 0)
        return false;
    bench->sent++;
    return true;
}

/* Sends until the fabric has nothing left to do and the socket still takes no more. */
static void flood(struct bench *bench)
{
    for (uint32_t quiet_turns = 0; quiet_turns < 10; quiet_turns++) {
        while (try_to_send(bench))
            quiet_turns = 0;
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
        if (simulation_next_ps(bench->testbed->simulation) != TIME_NEVER)
            quiet_turns = 0;
    }
}

static void receive_what_waits(struct bench *bench)
{
    struct message message;
    while (recv(bench->receiver, &message, MESSAGE_BYTES, MSG_DONTWAIT | MSG_PEEK) == MESSAGE_BYTES) {
        assert_int_equal(recv(bench->receiver, &message, MESSAGE_BYTES, 0), MESSAGE_BYTES);
        assert_memory_equal(message.frame + UDP_PAYLOAD_AT, &bench->received, sizeof bench->received);
        bench->received++;
    }
}

static void a_deaf_receiver_stops_its_sender_and_loses_nothing(void **state)
{
    (void)state;
    struct bench bench;
    bench_open(&bench);
    flood(&bench);
    assert_in_range(bench.sent, 1, FLOOD_FRAMES / 4);

    for (uint32_t round = 0; round < FLOOD_FRAMES && bench.received < FLOOD_FRAMES; round++) {
        receive_what_waits(&bench);
        flood(&bench);
    }
    assert_int_equal(bench.received, FLOOD_FRAMES);
    assert_int_equal(bench.testbed->pacer.holds[PACER_REAL_TIME], 0);
    bench_close(&bench);
}

static void a_receiver_that_leaves_frees_the_fabric(void **state)
{
    (void)state;
    struct bench bench;
    bench_open(&bench);
    flood(&bench);
    shutdown(bench.receiver, SHUT_RDWR);
    flood(&bench);
    assert_int_equal(bench.sent, FLOOD_FRAMES);
    bench_close(&bench);
}

static void a_testbed_can_end_with_frames_in_flight(void **state)
{
    (void)state;
    struct bench bench;
    bench_open(&bench);
    flood(&bench);
    assert_true(bench.testbed->pacer.holds[PACER_REAL_TIME] > 0);
    bench_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deaf_receiver_stops_its_sender_and_loses_nothing),
        cmocka_unit_test(a_receiver_that_leaves_frees_the_fabric),
        cmocka_unit_test(a_testbed_can_end_with_frames_in_flight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
