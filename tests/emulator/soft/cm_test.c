/* The connection manager against clients that do not keep to its protocol. The sanitisers judge it too. */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/soft/cm.h"
#include "emulator/soft/cm_state.h"
#include "emulator/soft/soft.h"
#include "emulator/testbed.h"
#include "tests/emulator/node/frames.h"

enum {
    CLIENTS = 4, /* on two nodes of each network */
    ROUNDS = 40,
    REQUESTS_A_ROUND = 500,
    RECENT_IDS = 3,
};

struct packet {
    uint32_t length;
    struct cm_message message;
};

struct bench {
    struct two_networks setup;
    struct testbed *testbed;
    struct cm *cm;
    int sockets[CLIENTS];
    uint32_t last_ids[CLIENTS];
    uint32_t established;
};

static void add_client(struct bench *bench, uint32_t node)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    cm_service.accept(bench->cm, &(struct service_client){.socket = ends[0], .node = node});
    bench->sockets[node] = ends[1];
    bench->last_ids[node] = 0;
}

static void bench_open(struct bench *bench)
{
    struct error error;

    *bench = (struct bench){0};
    two_networks_open(&bench->setup, NETWORK_DEFAULT_PREFIX);
    const struct testbed_config config = {
        .fabric = bench->setup.fabric, .networks = bench->setup.networks, .datapath = &soft_datapath};
    bench->testbed = testbed_create(&config, &error);
    assert_ok(bench->testbed != NULL, &error);
    bench->cm = soft_service_state(bench->testbed->nodes.state, &cm_service);
}

static void bench_close(struct bench *bench)
{
    testbed_destroy(bench->testbed);
    two_networks_close(&bench->setup);
}

/* False when the manager has closed the connection. */
static bool receive(struct bench *bench, uint32_t node, struct cm_message *message)
{
    struct packet packet;
    ssize_t count;

    while ((count = read(bench->sockets[node], &packet, sizeof packet)) < 0 && errno == EAGAIN)
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
    if (count != sizeof packet)
        return false;
    *message = packet.message;
    return true;
}

/* Returns the reply's status. */
static int32_t call(struct bench *bench, uint32_t node, struct cm_message message)
{
    const struct packet packet = {.length = htonl(sizeof message), .message = message};

    assert_int_equal(write(bench->sockets[node], &packet, sizeof packet), sizeof packet);
    do {
        assert_true(receive(bench, node, &message));
        if (message.kind == CM_EVENT && message.value == RDMA_CM_EVENT_ESTABLISHED)
            bench->established++;
        if ((message.kind == CM_EVENT || message.status == 0) && message.id > bench->last_ids[node])
            bench->last_ids[node] = message.id;
    } while (message.kind != CM_REPLY);
    return message.status;
}

static void remove_clients(struct bench *bench, uint32_t count)
{
    for (uint32_t node = 0; node < count; node++)
        close(bench->sockets[node]);
    while (!LIST_EMPTY(&bench->cm->clients))
        uv_run(&bench->testbed->loop, UV_RUN_NOWAIT);
}

static void test_a_malformed_message_ends_only_its_client(void **state)
{
    const struct packet packets[] = {{.length = htonl(1)},
                                     {.length = UINT32_MAX},
                                     {.length = htonl(sizeof(struct cm_message)), .message.kind = CM_EVENT}};
    struct bench bench;
    struct cm_message message;

    (void)state;
    bench_open(&bench);
    add_client(&bench, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(packets); i++) {
        add_client(&bench, 1);
        assert_int_equal(write(bench.sockets[1], &packets[i], sizeof packets[i]), sizeof packets[i]);
        assert_false(receive(&bench, 1, &message));
        close(bench.sockets[1]);
    }
    assert_int_equal(call(&bench, 0, (struct cm_message){.kind = CM_CREATE, .value = RDMA_PS_TCP}), 0);
    remove_clients(&bench, 1);
    bench_close(&bench);
}

static void test_a_client_cannot_name_anothers_id(void **state)
{
    struct bench bench;

    (void)state;
    bench_open(&bench);
    add_client(&bench, 0);
    add_client(&bench, 1);
    assert_int_equal(call(&bench, 0, (struct cm_message){.kind = CM_CREATE, .value = RDMA_PS_TCP}), 0);
    const struct cm_message destroy = {.kind = CM_DESTROY, .id = bench.last_ids[0]};
    assert_int_equal(call(&bench, 1, destroy), ENOENT);
    assert_int_equal(call(&bench, 0, destroy), 0);
    remove_clients(&bench, 2);
    bench_close(&bench);
}

static void listen_on(struct bench *bench, uint32_t node, enum rdma_port_space space)
{
    assert_int_equal(call(bench, node, (struct cm_message){.kind = CM_CREATE, .value = space}), 0);
    const uint32_t id = bench->last_ids[node];
    assert_int_equal(call(bench, node, (struct cm_message){.kind = CM_BIND, .id = id, .route.local.port = 1}),
                     0);
    assert_int_equal(call(bench, node, (struct cm_message){.kind = CM_LISTEN, .id = id}), 0);
}

static struct cm_message random_request(const struct bench *bench, uint32_t node, struct random *random)
{
    static const uint32_t values[] = {RDMA_PS_TCP, RDMA_PS_TCP, RDMA_PS_UDP, CM_REJECT_BY_PROGRAM, 0};
    const uint32_t nic = random_below(random, bench->setup.fabric->nic_count);

    return (struct cm_message){
        .kind = random_below(random, CM_REQUEST_KINDS),
        .id = bench->last_ids[node] - random_below(random, RECENT_IDS),
        .value = values[random_below(random, ARRAY_LENGTH(values))],
        .route.remote = {.address = networks_interface_of(bench->setup.networks, nic)->address, .port = 1},
        .offer.data_bytes = (uint8_t)(random_below(random, 4) ? 0 : random_next(random)),
    };
}

/* Starts a handshake, for chance to carry on with. Returns the last status. */
static int32_t call_out(struct bench *bench, uint32_t node, struct cm_message request)
{
    static const enum cm_kind steps[] = {CM_CREATE, CM_RESOLVE_ADDRESS, CM_RESOLVE_ROUTE, CM_CONNECT};
    int32_t status = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        request.kind = steps[i];
        request.id = bench->last_ids[node];
        status = call(bench, node, request);
    }
    return status;
}

/* Returns the status of a request that is willing to wait for port 1 of node 1. */
static int32_t call_out_patiently(struct bench *bench)
{
    const uint32_t nic = bench->setup.fabric->nodes[1].first_nic;
    const uint32_t address = networks_interface_of(bench->setup.networks, nic)->address;

    return call_out(
        bench, 0, (struct cm_message){.value = RDMA_PS_TCP, .route.remote = {.address = address, .port = 1}});
}

static void test_only_a_repeated_connection_waits_for_a_listener(void **state)
{
    struct bench bench;

    (void)state;
    bench_open(&bench);
    add_client(&bench, 0);
    add_client(&bench, 1);
    assert_int_equal(call_out_patiently(&bench), 0);
    listen_on(&bench, 1, RDMA_PS_TCP);
    const uint32_t listener = bench.last_ids[1];
    assert_int_equal(call_out_patiently(&bench), 0);
    assert_int_equal(call(&bench, 1, (struct cm_message){.kind = CM_DESTROY, .id = listener}), 0);
    assert_int_equal(call(&bench, 1, (struct cm_message){.kind = CM_ACCEPT, .id = bench.last_ids[1]}), 0);
    assert_int_equal(call(&bench, 0, (struct cm_message){.kind = CM_ESTABLISH, .id = bench.last_ids[0]}), 0);
    assert_int_equal(call_out_patiently(&bench), EAGAIN);
    assert_int_equal(call(&bench, 0, (struct cm_message){.kind = CM_CONNECT, .id = bench.last_ids[0]}), 0);
    remove_clients(&bench, 2);
    bench_close(&bench);
}

static void expect_peers_in_one_network(const struct bench *bench)
{
    const struct node *nodes = bench->setup.fabric->nodes;

    for (struct cm_client *client = LIST_FIRST(&bench->cm->clients); client; client = LIST_NEXT(client, link))
        for (const struct cm_id *id = LIST_FIRST(&client->ids); id; id = LIST_NEXT(id, link))
            assert_true(!id->peer || (id->peer->peer == id &&
                                      networks_connected(bench->setup.networks, nodes[client->node].first_nic,
                                                         nodes[id->peer->client->node].first_nic)));
}

static void test_requests_in_any_order_are_answered_and_leave_nothing(void **state)
{
    struct random random = {1};
    struct bench bench;

    (void)state;
    bench_open(&bench);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (uint32_t node = 0; node < CLIENTS; node++) {
            add_client(&bench, node);
            listen_on(&bench, node, RDMA_PS_TCP);
            listen_on(&bench, node, RDMA_PS_UDP);
        }
        for (uint32_t i = 0; i < REQUESTS_A_ROUND; i++) {
            const uint32_t node = random_below(&random, CLIENTS);
            const struct cm_message request = random_request(&bench, node, &random);
            if (request.kind == CM_CREATE)
                call_out(&bench, node, request);
            else
                call(&bench, node, request);
            if (i % 100 == 0)
                fabric_link_enable(bench.setup.fabric, bench.setup.fabric->nics[0].port, i % 200 == 0);
            expect_peers_in_one_network(&bench);
        }
        remove_clients(&bench, CLIENTS);
    }
    assert_true(bench.established > 0);
    bench_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_malformed_message_ends_only_its_client),
        cmocka_unit_test(test_a_client_cannot_name_anothers_id),
        cmocka_unit_test(test_only_a_repeated_connection_waits_for_a_listener),
        cmocka_unit_test(test_requests_in_any_order_are_answered_and_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
