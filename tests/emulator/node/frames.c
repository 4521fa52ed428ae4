/* Builds the networks, and RoCE frames with right checksums. */
#include "tests/emulator/node/frames.h"

#include <arpa/inet.h>
#include <string.h>

#include "fabric-model/topology/design.h"
#include "tests/support/fabrics.h"

void two_networks_open(struct two_networks *setup, struct ipv4_prefix prefix)
{
    struct error error;
    struct fabric_settings settings = fabric_settings_default(LINK_LAYER_ROCE);
    struct fabric_design design = {.nodes = 5, .rails = 2, .radix = 16, .link_bps = UINT64_C(400000000000)};
    setup->fabric = fabric_build("test", &design, &settings, &error);
    assert_ok(setup->fabric != NULL, &error);
    fabrics_equip(setup->fabric);
    setup->networks = networks_create(setup->fabric, &error);
    assert_ok(setup->networks != NULL, &error);
    struct index_list blue = {.items = (uint32_t[]){0, 1, 2}, .count = 3};
    struct index_list green = {.items = (uint32_t[]){3, 4}, .count = 2};
    assert_ok(networks_add(setup->networks, "blue", prefix, &blue, &error), &error);
    assert_ok(networks_add(setup->networks, "green", prefix, &green, &error), &error);
}

void two_networks_close(struct two_networks *setup)
{
    networks_destroy(setup->networks);
    fabric_destroy(setup->fabric);
}

void seal_ipv4_header(uint8_t *frame)
{
    uint32_t sum = 0;
    for (uint32_t at = 14; at < 34; at += 2)
        sum += at == IPV4_CHECKSUM_AT ? 0 : frame[at] * 256U + frame[at + 1];
    uint16_t checksum = htons((uint16_t)((UINT16_MAX - sum % UINT16_MAX) % UINT16_MAX));
    memcpy(frame + IPV4_CHECKSUM_AT, &checksum, sizeof checksum);
}

void make_roce_frame(const struct interface *sender, uint32_t destination, uint8_t tos,
                     uint8_t frame[ROCE_FRAME_BYTES])
{
    const uint8_t type_and_ipv4[] = {0x08, 0x00, 0x45, tos, 0x10, 0x2c, 0, 1, 0x40, 0, 64, 17, 0, 0};
    const uint32_t addresses[] = {htonl(sender->address), htonl(destination)};
    const uint16_t udp[] = {htons(ROCE_SOURCE_PORT), htons(4791), htons(ROCE_FRAME_BYTES - 34), 0};
    memset(frame, 0, ROCE_FRAME_BYTES);
    uint8_t *cursor = mempcpy(frame + MAC_BYTES, sender->mac, MAC_BYTES);
    cursor = mempcpy(cursor, type_and_ipv4, sizeof type_and_ipv4);
    cursor = mempcpy(cursor, addresses, sizeof addresses);
    memcpy(cursor, udp, sizeof udp);
    seal_ipv4_header(frame);
}
