/* Management addresses, switching and node names. */
#include "emulator/node/management.h"

#include <inttypes.h>

#include "emulator/node/ethernet.h"

/* Private space (RFC 1918), or shared space (RFC 6598) for a network that uses the first. */
#define USUAL_PREFIX ((struct ipv4_prefix){IPV4(172, 16, 0, 0), MANAGEMENT_PREFIX_LENGTH})
#define SPARE_PREFIX ((struct ipv4_prefix){IPV4(100, 64, 0, 0), MANAGEMENT_PREFIX_LENGTH})

enum {
    GROUP_BIT = 0x01, /* of a MAC's first byte: multicast or broadcast */
};

static bool same_network(const struct networks *networks, uint32_t node, uint32_t other)
{
    const struct node *nodes = networks->fabric->nodes;
    return networks_connected(networks, nodes[node].first_nic, nodes[other].first_nic);
}

uint32_t management_address(const struct networks *networks, uint32_t node)
{
    const struct network *network = networks_network_of(networks, networks->fabric->nodes[node].first_nic);
    bool taken = network && ipv4_prefixes_overlap(network->prefix, USUAL_PREFIX);
    return (taken ? SPARE_PREFIX : USUAL_PREFIX).address + node + 1;
}

bool management_delivers(const struct networks *networks, uint32_t from_node, uint32_t to_node,
                         const uint8_t *bytes, uint32_t length)
{
    if (length < ETHERNET_HEADER_BYTES || from_node == to_node ||
        !same_network(networks, from_node, to_node) ||
        ethernet_mac_number(MAC_OF_MANAGEMENT, bytes + ETHERNET_SOURCE_AT) != from_node)
        return false;
    const uint8_t *destination = bytes + ETHERNET_DESTINATION_AT;
    return (destination[0] & GROUP_BIT) || ethernet_mac_number(MAC_OF_MANAGEMENT, destination) == to_node;
}

uint32_t management_addressee(const struct networks *networks, uint32_t from_node, const uint8_t *bytes,
                              uint32_t length)
{
    struct arp_request request;
    if (length < ETHERNET_HEADER_BYTES)
        return NO_INDEX;
    const uint32_t node = ethernet_read_arp_request(bytes, length, &request)
                              ? request.target - management_address(networks, from_node) + from_node
                              : ethernet_mac_number(MAC_OF_MANAGEMENT, bytes + ETHERNET_DESTINATION_AT);
    return node < networks->fabric->node_count &&
                   management_delivers(networks, from_node, node, bytes, length)
               ? node
               : NO_INDEX;
}

void management_write_hosts(const struct networks *networks, uint32_t node, struct text *hosts)
{
    const struct fabric *fabric = networks->fabric;
    for (uint32_t other = 0; other < fabric->node_count; other++)
        if (same_network(networks, node, other))
            text_print(hosts, "%s %s\n", ipv4_name(management_address(networks, other)).text,
                       fabric->nodes[other].name);
    for (uint32_t nic = 0; nic < fabric->nic_count; nic++) {
        const struct node *owner = &fabric->nodes[fabric->nics[nic].node];
        if (networks_connected(networks, fabric->nodes[node].first_nic, nic))
            text_print(hosts, "%s %s-rail%" PRIu32 "\n",
                       ipv4_name(networks_interface_of(networks, nic)->address).text, owner->name,
                       nic - owner->first_nic);
    }
}
