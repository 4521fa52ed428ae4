/* Targets for what a guest may put on the wire. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/cloud/filter.h"
#include "emulator/node/gateway.h"
#include "emulator/node/management.h"
#include "emulator/testbed.h"
#include "tests/emulator/node/bare_vswitch.h"
#include "tests/emulator/node/frames.h"
#include "tests/fuzz/peer.h"

enum {
    PLAIN_HEADERS_BYTES = 34,
    SEAL = 0x80,
    MARK = 0x40,
    UNFRAMED = 0x20,
    RAIL_PORTS = 4,
    PORTS = RAIL_PORTS + 2,
};

static void check_arp(const struct networks *networks, const struct interface *sender, const uint8_t *bytes,
                      uint32_t length)
{
    uint8_t reply[ARP_FRAME_BYTES];
    struct arp_request request;

    if (gateway_answer_arp(networks, sender, bytes, length, reply))
        assert_false(ethernet_read_arp_request(reply, sizeof reply, &request));
}

static void check_route(const struct networks *networks, const struct interface *sender, uint8_t *bytes,
                        uint32_t length, bool marked)
{
    struct frame frame;
    struct ipv4_packet packet;
    const struct interface *receiver = gateway_route(networks, sender, bytes, length, &frame);

    if (!receiver)
        return;
    assert_int_equal(receiver->network, sender->network);
    gateway_finish(sender, receiver, marked, bytes);
    assert_true(ethernet_read_ipv4(bytes, length, &packet));
    assert_int_equal(packet.source, sender->address);
    assert_int_equal(packet.destination, receiver->address);
    assert_memory_equal(bytes + ETHERNET_DESTINATION_AT, receiver->mac, MAC_BYTES);
}

/* A byte of SEAL, MARK and the sender's NIC, then a frame. Nothing may cross from blue to green. */
void fuzz_frame(struct fuzz_input input)
{
    const uint8_t choice = fuzz_take_byte(&input);
    const uint32_t length = (uint32_t)input.length;
    uint8_t *bytes = fuzz_copy(input);
    struct two_networks setup;

    two_networks_open(&setup, NETWORK_DEFAULT_PREFIX);

    const struct interface *sender =
        networks_interface_of(setup.networks, choice % MARK % setup.fabric->nic_count);

    if (choice & SEAL && length >= PLAIN_HEADERS_BYTES)
        seal_ipv4_header(bytes);
    (void)management_delivers(setup.networks, 0, 1, bytes, length);
    assert_false(management_delivers(setup.networks, 0, 3, bytes, length));
    check_arp(setup.networks, sender, bytes, length);
    check_route(setup.networks, sender, bytes, length, choice & MARK);
    two_networks_close(&setup);
    free(bytes);
}

static void send_frame(int socket, uint8_t choice, struct fuzz_input frame)
{
    uint8_t *bytes = fuzz_copy(frame);

    if (choice & SEAL && frame.length >= PLAIN_HEADERS_BYTES)
        seal_ipv4_header(bytes);
    if (choice & UNFRAMED)
        peer_write(socket, bytes, frame.length);
    else
        peer_send(socket, "", 0, (struct fuzz_input){bytes, frame.length});
    free(bytes);
}

/* Frames through the switch and the packet engine, each after a byte of SEAL, UNFRAMED and its port. */
void fuzz_vswitch(struct fuzz_input input)
{
    struct two_networks setup;
    struct error error;
    int sockets[PORTS];

    two_networks_open(&setup, NETWORK_DEFAULT_PREFIX);

    struct testbed *testbed = testbed_create(&(struct testbed_config){.fabric = setup.fabric,
                                                                      .networks = setup.networks,
                                                                      .datapath = &bare_vswitch},
                                             &error);

    assert_ok(testbed != NULL, &error);
    for (uint32_t i = 0; i < PORTS; i++) {
        sockets[i] =
            i < RAIL_PORTS
                ? vswitch_connect_rail(testbed->nodes.state, networks_interface_of(setup.networks, i), &error)
                : vswitch_connect_management(testbed->nodes.state, i - RAIL_PORTS, &error);
        assert_ok(sockets[i] >= 0, &error);
    }
    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        const uint8_t choice = fuzz_take_byte(&message);
        const int socket = sockets[choice % UNFRAMED % PORTS];

        send_frame(socket, choice, message);
        (void)peer_settle(&testbed->loop, socket);
    }
    assert_ok(testbed->pacer.failure.kind == ERROR_NONE, &testbed->pacer.failure);
    testbed_destroy(testbed);
    for (uint32_t i = 0; i < PORTS; i++)
        close(sockets[i]);
    two_networks_close(&setup);
}

static struct filter_rule group_rules[] = {
    {.direction = FILTER_OUTBOUND, .protocol = FILTER_ICMP_TCP_UDP},
    {.direction = FILTER_INBOUND, .protocol = 6, .destination_ports = {true, 22, 22}},
    {.direction = FILTER_INBOUND, .protocol = 1, .icmp_types = {true, 8, 8}, .icmp_codes = {true, 0, 0}},
};

static struct filter_rule acl_rules[] = {
    {.direction = FILTER_INBOUND, .deny = true, .protocol = 17, .source_ports = {true, 1, 1023}},
    {.direction = FILTER_INBOUND, .protocol = FILTER_ANY_PROTOCOL},
    {.direction = FILTER_OUTBOUND, .protocol = FILTER_ANY_PROTOCOL},
};

/* Each message is a byte of seconds that pass, odd for outbound, then an IPv4 packet. */
void fuzz_filter(struct fuzz_input input)
{
    const struct ipv4_prefix subnet = {IPV4(10, 240, 0, 0), 24};
    const struct filter_rules rules = {.groups = {group_rules, .count = ARRAY_LENGTH(group_rules)},
                                       .acl = {acl_rules, .count = ARRAY_LENGTH(acl_rules)}};
    const struct filter_rules no_rules = {0};
    struct error error;
    struct filter *open = filter_create(subnet, &error);
    struct filter *shut = filter_create(subnet, &error);
    uint64_t now_ms = 0;

    assert_ok(open && shut, &error);
    for (struct fuzz_input message; fuzz_next(&input, &message);) {
        const uint8_t seconds = fuzz_take_byte(&message);
        const enum filter_direction direction = seconds % 2 ? FILTER_OUTBOUND : FILTER_INBOUND;
        uint8_t *packet = fuzz_copy(message);

        now_ms += seconds * UINT64_C(1000);
        (void)filter_passes(open, &rules, direction, packet, (uint32_t)message.length, now_ms);
        assert_false(filter_passes(shut, &no_rules, direction, packet, (uint32_t)message.length, now_ms));
        free(packet);
    }
    filter_destroy(shut);
    filter_destroy(open);
}
