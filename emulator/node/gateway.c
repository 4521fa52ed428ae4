/* ARP and routing for rails and VPCs. */
#include "emulator/node/gateway.h"

#include <string.h>

bool gateway_answer_arp(const struct networks *networks, const struct interface *sender, const uint8_t *bytes,
                        uint32_t length, uint8_t reply[ARP_FRAME_BYTES])
{
    struct arp_request request;
    if (!ethernet_read_arp_request(bytes, length, &request))
        return false;
    if (request.target == networks_subnet_of(networks, sender)->gateway) {
        uint8_t mac[MAC_BYTES];
        ethernet_make_mac(MAC_OF_GATEWAY, sender->subnet, mac);
        ethernet_write_arp_reply(bytes, mac, reply);
        return true;
    }
    const struct interface *target = networks_interface_at(networks, sender->network, request.target);
    if (!target || target->address == sender->address || target->subnet != sender->subnet)
        return false;
    ethernet_write_arp_reply(bytes, target->mac, reply);
    return true;
}

const struct interface *gateway_route(const struct networks *networks, const struct interface *sender,
                                      const uint8_t *bytes, uint32_t length, struct frame *frame)
{
    struct ipv4_packet packet;
    if (!ethernet_read_ipv4(bytes, length, &packet) || packet.source != sender->address ||
        memcmp(bytes + ETHERNET_SOURCE_AT, sender->mac, MAC_BYTES) != 0)
        return NULL;
    const struct interface *receiver = networks_interface_at(networks, sender->network, packet.destination);
    if (!receiver || receiver->address == sender->address)
        return NULL;
    *frame = (struct frame){.from_nic = sender->nic,
                            .to_nic = receiver->nic,
                            .bytes = length,
                            .entropy = packet.source_port,
                            .sl = packet.dscp / DSCPS_PER_SERVICE_LEVEL};
    return receiver;
}

void gateway_finish(const struct interface *sender, const struct interface *receiver, bool marked,
                    uint8_t *bytes)
{
    memcpy(bytes + ETHERNET_DESTINATION_AT, receiver->mac, MAC_BYTES);
    if (sender->subnet != receiver->subnet) {
        ethernet_make_mac(MAC_OF_GATEWAY, receiver->subnet, bytes + ETHERNET_SOURCE_AT);
        ethernet_lower_ttl(bytes);
    }
    if (marked)
        ethernet_mark_congestion(bytes);
}
