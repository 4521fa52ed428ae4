/* Header layouts: RFC 826 for ARP and RFC 791 for IPv4. Headers are copied out, since they are unaligned. */
#include "emulator/node/ethernet.h"

#include <arpa/inet.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <stddef.h>
#include <string.h>

#include "emulator/core/big_endian.h"
#include "emulator/inside/protocol/holder.h"

enum {
    TYPE_AT = offsetof(struct ether_header, ether_type),
    IPV4_WORD_BYTES = 4,
    LOCALLY_ADMINISTERED = 0x02,
};

bool ethernet_read_arp_request(const uint8_t *frame, uint32_t length, struct arp_request *request)
{
    if (length < ARP_FRAME_BYTES || big_endian_16(frame + TYPE_AT) != ETHERTYPE_ARP)
        return false;
    struct ether_arp arp;
    memcpy(&arp, frame + ETHERNET_HEADER_BYTES, sizeof arp);
    *request = (struct arp_request){.target = big_endian_32(arp.arp_tpa)};
    return ntohs(arp.arp_hrd) == ARPHRD_ETHER && ntohs(arp.arp_pro) == ETHERTYPE_IP &&
           arp.arp_hln == MAC_BYTES && arp.arp_pln == sizeof arp.arp_spa &&
           ntohs(arp.arp_op) == ARPOP_REQUEST;
}

void ethernet_write_arp_reply(const uint8_t *request, const uint8_t mac[MAC_BYTES],
                              uint8_t reply[ARP_FRAME_BYTES])
{
    struct ether_arp asked;
    memcpy(&asked, request + ETHERNET_HEADER_BYTES, sizeof asked);
    struct ether_arp answer = asked;
    answer.arp_op = htons(ARPOP_REPLY);
    memcpy(answer.arp_sha, mac, MAC_BYTES);
    memcpy(answer.arp_spa, asked.arp_tpa, sizeof answer.arp_spa);
    memcpy(answer.arp_tha, asked.arp_sha, MAC_BYTES);
    memcpy(answer.arp_tpa, asked.arp_spa, sizeof answer.arp_tpa);

    memcpy(reply, request, ETHERNET_HEADER_BYTES);
    memcpy(reply + ETHERNET_DESTINATION_AT, asked.arp_sha, MAC_BYTES);
    memcpy(reply + ETHERNET_SOURCE_AT, mac, MAC_BYTES);
    memcpy(reply + ETHERNET_HEADER_BYTES, &answer, sizeof answer);
}

/* RFC 1071. It is 0 over a header whose checksum is right. */
static uint16_t checksum(const uint8_t *header, uint32_t length)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < length; i += 2)
        sum += big_endian_16(header + i);
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return (uint16_t)~sum;
}

static struct ip load_ipv4(const uint8_t *frame)
{
    struct ip header;
    memcpy(&header, frame + ETHERNET_HEADER_BYTES, sizeof header);
    return header;
}

static void store_ipv4(uint8_t *frame, struct ip header)
{
    uint8_t *start = frame + ETHERNET_HEADER_BYTES;
    header.ip_sum = 0;
    memcpy(start, &header, sizeof header);
    header.ip_sum = htons(checksum(start, (uint32_t)header.ip_hl * IPV4_WORD_BYTES));
    memcpy(start, &header, sizeof header);
}

bool ethernet_read_ipv4(const uint8_t *frame, uint32_t length, struct ipv4_packet *packet)
{
    if (length < ETHERNET_HEADER_BYTES + sizeof(struct ip) || big_endian_16(frame + TYPE_AT) != ETHERTYPE_IP)
        return false;
    const uint8_t *start = frame + ETHERNET_HEADER_BYTES;
    struct ip header = load_ipv4(frame);
    uint32_t header_bytes = (uint32_t)header.ip_hl * IPV4_WORD_BYTES;
    uint32_t total_bytes = ntohs(header.ip_len);
    if (header.ip_v != IPVERSION || header_bytes < sizeof header || total_bytes < header_bytes ||
        total_bytes > length - ETHERNET_HEADER_BYTES || checksum(start, header_bytes) != 0)
        return false;
    bool has_port = (header.ip_p == IPPROTO_UDP || header.ip_p == IPPROTO_TCP) &&
                    !(ntohs(header.ip_off) & (IP_MF | IP_OFFMASK)) &&
                    total_bytes >= header_bytes + sizeof packet->source_port;
    *packet = (struct ipv4_packet){.source = ntohl(header.ip_src.s_addr),
                                   .destination = ntohl(header.ip_dst.s_addr),
                                   .dscp = header.ip_tos >> 2,
                                   .source_port = has_port ? big_endian_16(start + header_bytes) : 0};
    packet->is_to_sshd = has_port && header.ip_p == IPPROTO_TCP &&
                         total_bytes >= header_bytes + 2 * sizeof packet->source_port &&
                         big_endian_16(start + header_bytes + sizeof packet->source_port) == SSH_PORT;
    return true;
}

void ethernet_lower_ttl(uint8_t *frame)
{
    struct ip header = load_ipv4(frame);
    if (header.ip_ttl > 1)
        header.ip_ttl--;
    store_ipv4(frame, header);
}

void ethernet_mark_congestion(uint8_t *frame)
{
    struct ip header = load_ipv4(frame);
    if (IPTOS_ECN(header.ip_tos) != IPTOS_ECN_NOT_ECT)
        header.ip_tos |= IPTOS_ECN_CE;
    store_ipv4(frame, header);
}

void ethernet_make_mac(enum mac_family family, uint32_t number, uint8_t mac[MAC_BYTES])
{
    uint32_t big_endian = htonl(number);
    mac[0] = LOCALLY_ADMINISTERED;
    mac[1] = (uint8_t)family;
    memcpy(mac + 2, &big_endian, sizeof big_endian);
}

uint32_t ethernet_mac_number(enum mac_family family, const uint8_t mac[MAC_BYTES])
{
    return mac[0] == LOCALLY_ADMINISTERED && mac[1] == family ? big_endian_32(mac + 2) : NO_INDEX;
}
