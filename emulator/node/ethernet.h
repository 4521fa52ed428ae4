/* Reads and rewrites the Ethernet, ARP and IPv4 headers of frames from guests, which may hold anything. */
#ifndef EMULATOR_NODE_ETHERNET_H
#define EMULATOR_NODE_ETHERNET_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/network/network.h"

enum {
    ETHERNET_HEADER_BYTES = 14,
    ETHERNET_DESTINATION_AT = 0,
    ETHERNET_SOURCE_AT = 6,
    ARP_FRAME_BYTES = 42,
    /* As RoCE adapters map them by default: DSCP 0 to 7 is priority 0, and so on up to 7. */
    DSCPS_PER_SERVICE_LEVEL = 8,
    ECN_BITS = 2, /* of a traffic class, below its DSCP */
};

struct arp_request {
    uint32_t target;
};

struct ipv4_packet {
    uint32_t source, destination;
    uint8_t dscp;
    uint16_t source_port; /* 0 unless it is UDP or TCP, and whole */
    bool is_to_sshd;
};

/* Each is false for a frame of another kind, or a malformed one. */
bool ethernet_read_arp_request(const uint8_t *frame, uint32_t length, struct arp_request *request);
bool ethernet_read_ipv4(const uint8_t *frame, uint32_t length, struct ipv4_packet *packet);

/* These take a frame that was read as above. RoCEv2's invariant CRC covers nothing that they change. */
void ethernet_write_arp_reply(const uint8_t *request, const uint8_t mac[MAC_BYTES],
                              uint8_t reply[ARP_FRAME_BYTES]);
/* Stops at 1: one gateway cannot loop, and ibv_rc_pingpong sends with a hop limit of 1. */
void ethernet_lower_ttl(uint8_t *frame);
/* Sets ECN's Congestion Experienced if the sender declared itself ECN-capable (RFC 3168). */
void ethernet_mark_congestion(uint8_t *frame);

/* Locally administered MACs for gateways and management interfaces. The model's interfaces start with 02:00.
 */
enum mac_family {
    MAC_OF_GATEWAY = 1,
    MAC_OF_MANAGEMENT = 2,
};

void ethernet_make_mac(enum mac_family family, uint32_t number, uint8_t mac[MAC_BYTES]);
/* NO_INDEX for a MAC of another family. */
uint32_t ethernet_mac_number(enum mac_family family, const uint8_t mac[MAC_BYTES]);

/* RoCE takes the priority from the traffic class, unless that names no class of service. */
static inline uint8_t roce_service_level(uint8_t traffic_class, uint8_t sl)
{
    const uint8_t dscp = traffic_class >> ECN_BITS;

    return dscp ? dscp / DSCPS_PER_SERVICE_LEVEL : sl;
}

#endif
