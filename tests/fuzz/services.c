/*
 * Targets for the services of the soft data path, with a client on each of four nodes. The first byte of the
 * input picks the fabric. Each message then opens with a byte that picks its client and its enum action.
 */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/inside/protocol/cm.h"
#include "emulator/inside/protocol/nccl.h"
#include "emulator/mad/mad.h"
#include "emulator/soft/cm.h"
#include "emulator/soft/nccl.h"
#include "emulator/soft/relay.h"
#include "emulator/soft/soft.h"
#include "emulator/testbed.h"
#include "tests/emulator/node/frames.h"
#include "tests/emulator/soft/wire_client.h"
#include "tests/fuzz/peer.h"
#include "tests/support/fabrics.h"

enum {
    CLIENTS = 4,
    ACTIONS = 8, /* those after the last named one send */
};

enum action {
    ACTION_SEND, /* as one message, framed and filled up as its protocol wants */
    ACTION_SEND_RAW,
    ACTION_HANG_UP,
    ACTION_SET_LINK, /* a port in one byte, and whether it is up in the next */
    ACTION_VACATE,
};

struct service_protocol {
    const struct service *service;
    void (*send)(int socket, struct fuzz_input message);
    void (*send_by_ring)(struct wire_client *client, struct fuzz_input message); /* in its place */
};

struct bench {
    struct two_networks setup;
    struct testbed *testbed;
    const struct service_protocol *protocol;
    int sockets[CLIENTS]; /* -1 while the node has no client */
    struct wire_client wires[CLIENTS];
};

/* InfiniBand in two tiers, or RoCE with two networks. */
static void open_fabric(struct two_networks *setup, bool is_roce)
{
    struct error error;

    if (is_roce) {
        two_networks_open(setup, NETWORK_DEFAULT_PREFIX);
        return;
    }
    setup->fabric = fabrics_build((struct fabric_design){.nodes = CLIENTS, .rails = 1, .radix = 4});
    setup->networks = networks_create(setup->fabric, &error);
    assert_ok(setup->networks != NULL, &error);

    const struct index_list nodes = {.items = (uint32_t[CLIENTS]){0, 1, 2, 3}, .count = CLIENTS};

    assert_ok(networks_add(setup->networks, "all", NETWORK_DEFAULT_PREFIX, &nodes, &error), &error);
}

static void connect_client(struct bench *bench, uint32_t node)
{
    const struct service *service = bench->protocol->service;
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    service->accept(soft_service_state(bench->testbed->nodes.state, service),
                    &(struct service_client){.socket = ends[0], .node = node});
    bench->sockets[node] = ends[1];
}

static void hang_up(struct bench *bench, uint32_t node)
{
    if (bench->sockets[node] >= 0)
        close(bench->sockets[node]);
    bench->sockets[node] = -1;
    wire_client_detach(&bench->wires[node]);
}

static void set_link(const struct bench *bench, struct fuzz_input message)
{
    struct fault fault = {.device = NO_INDEX, .node = NO_INDEX, .changes = FAULT_STATE};
    struct error error;

    fault.port = fuzz_take_byte(&message) % bench->setup.fabric->port_count;
    fault.up = fuzz_take_byte(&message) % 2;
    if (bench->setup.fabric->ports[fault.port].peer != NO_INDEX)
        assert_ok(simulation_add_fault(bench->testbed->simulation, &fault, &error), &error);
}

static void act(struct bench *bench, struct fuzz_input message)
{
    const uint8_t choice = fuzz_take_byte(&message);
    const uint32_t node = choice % CLIENTS;
    struct wire_client *wire = &bench->wires[node];

    if (bench->sockets[node] < 0)
        connect_client(bench, node);
    switch (choice / CLIENTS % ACTIONS) {
    case ACTION_SEND_RAW:
        peer_write(bench->sockets[node], message.bytes, message.length);
        break;
    case ACTION_HANG_UP:
        hang_up(bench, node);
        break;
    case ACTION_SET_LINK:
        set_link(bench, message);
        break;
    case ACTION_VACATE:
        nodes_vacate(&bench->testbed->nodes, node, "its instance was deleted");
        break;
    default:
        if (bench->protocol->send)
            bench->protocol->send(bench->sockets[node], message);
        else if (wire->rings || wire_client_attach(wire, &bench->testbed->loop, bench->sockets[node]))
            bench->protocol->send_by_ring(wire, message);
    }
    if (!peer_settle(&bench->testbed->loop, bench->sockets[node]))
        hang_up(bench, node);
}

static void converse(const struct service_protocol *protocol, struct fuzz_input input)
{
    struct bench bench = {.protocol = protocol, .sockets = {-1, -1, -1, -1}};
    struct error error;

    open_fabric(&bench.setup, fuzz_take_byte(&input) % 2);
    bench.testbed = testbed_create(&(struct testbed_config){.fabric = bench.setup.fabric,
                                                            .networks = bench.setup.networks,
                                                            .datapath = &soft_datapath},
                                   &error);
    assert_ok(bench.testbed != NULL, &error);
    for (struct fuzz_input message; fuzz_next(&input, &message);)
        act(&bench, message);
    assert_ok(bench.testbed->pacer.failure.kind == ERROR_NONE, &bench.testbed->pacer.failure);
    testbed_destroy(bench.testbed);
    for (uint32_t node = 0; node < CLIENTS; node++)
        hang_up(&bench, node);
    two_networks_close(&bench.setup);
}

/* The first byte says whether the rest is a slot or the rings' counts, and whether the client then reads. */
static void send_wire_slot(struct wire_client *client, struct fuzz_input message)
{
    const uint8_t choice = fuzz_take_byte(&message);
    struct wire_slot slot;

    if (choice == UINT8_MAX) {
        fuzz_take(&message, &client->rings->to_relay.written, 2 * sizeof(uint32_t));
        fuzz_take(&message, &client->rings->to_client.read, 2 * sizeof(uint32_t));
        peer_write(client->socket, "", 1);
        return;
    }
    fuzz_take(&message, &slot, sizeof slot);
    wire_client_send(client, &slot);
    while (choice % 2 && wire_client_receive(client, &slot))
        continue;
}

void fuzz_relay(struct fuzz_input input)
{
    converse(&(struct service_protocol){.service = &relay_service, .send_by_ring = send_wire_slot}, input);
}

static void send_cm_message(int socket, struct fuzz_input message)
{
    struct cm_message request;

    fuzz_take(&message, &request, sizeof request);
    peer_send(socket, &request, sizeof request, message);
}

void fuzz_cm(struct fuzz_input input)
{
    converse(&(struct service_protocol){.service = &cm_service, .send = send_cm_message}, input);
}

/* A byte stands for each member that matters, so that ranks often agree. Raw sends reach the other values. */
static void send_nccl_request(int socket, struct fuzz_input message)
{
    uint8_t bytes[8];
    struct nccl_part parts[UINT8_MAX] = {0};

    fuzz_take(&message, bytes, sizeof bytes);

    struct nccl_request request = {.kind = bytes[0] % 4U + 1};

    request.is_untimed = request.kind == NCCL_REQUEST_COLLECTIVE && bytes[0] >> 7;
    if (request.kind == NCCL_REQUEST_JOIN)
        request.join = (struct nccl_join){
            {bytes[1]}, 1,        bytes[2],
            bytes[3],   bytes[4], .settings = {~(uint64_t)bytes[5], .qps = bytes[6], .timeout = bytes[7]}};
    else
        request.call = (struct nccl_call){
            UINT64_C(1) << bytes[1] % 64, bytes[2], bytes[3], bytes[4], bytes[5], .protocols = bytes[6]};
    while (request.kind == NCCL_REQUEST_SENDS && message.length > 0 &&
           request.part_count < ARRAY_LENGTH(parts)) {
        fuzz_take(&message, bytes, 2);
        parts[request.part_count++] =
            (struct nccl_part){(UINT64_C(1) << bytes[0] % 64) - 1, bytes[1] / 2U, bytes[1] % 2U};
    }
    peer_write(socket, &request, sizeof request);
    peer_write(socket, parts, request.part_count * sizeof *parts);
}

void fuzz_nccl(struct fuzz_input input)
{
    converse(&(struct service_protocol){.service = &nccl_service, .send = send_nccl_request}, input);
}

/* Four bytes stand for the bulky header, so that most mutations fall on the MAD. */
static void send_mad_message(int socket, struct fuzz_input message)
{
    struct mad_message head = {0};

    head.kind = fuzz_take_byte(&message);
    head.rail = head.agent = fuzz_take_byte(&message);
    head.address.lid = htobe16(fuzz_take_byte(&message));
    head.timeout_ms = head.retries = head.address.sl = fuzz_take_byte(&message);
    peer_send(socket, &head, sizeof head, message);
}

void fuzz_mad(struct fuzz_input input)
{
    converse(&(struct service_protocol){.service = &mad_service, .send = send_mad_message}, input);
}
