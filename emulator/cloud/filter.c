/*
 * A tracked connection is only a memory of who spoke first. Every packet of it, either way, is judged as its
 * opening packet would be by the present rules, so a rule that is taken away also ends what it had let in.
 * Headers: RFC 791 (IPv4), 792 (ICMP), 768 (UDP) and 9293 (TCP).
 */
#include "emulator/cloud/filter.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/core/big_endian.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/random.h"

enum {
    WAYS = 8,          /* connections that share a hash */
    LEADING_BYTES = 8, /* of a transport header: all that an ICMP error is sure to quote */
    TCP_FLAGS_AT = 13,
    ICMP_IDENTIFIER_AT = 4,
    /* Linux's defaults (Documentation/networking/nf_conntrack-sysctl.rst and ipfrag_time). */
    TCP_IDLE_MS = 432000 * 1000,
    OTHER_IDLE_MS = 120 * 1000,
    FRAGMENT_IDLE_MS = 30 * 1000,
    /* In place of a protocol: a datagram whose first fragment passed. */
    FRAGMENTS = 0x100,
};

/* It has no padding. For ICMP the ports are an echo's identifier, and 0. */
struct flow {
    uint32_t source, destination;
    uint16_t source_port, destination_port;
    uint16_t protocol;
    uint16_t direction;
};

struct packet {
    struct flow flow;
    uint8_t icmp_type, icmp_code;
    bool opens; /* it is never a reply: a SYN or an echo request */
    bool is_later_fragment, has_more_fragments;
    uint16_t datagram;
    const uint8_t *payload; /* after the leading bytes */
    uint32_t payload_bytes;
};

struct connection {
    struct flow flow;
    uint64_t expires_ms; /* 0 in an unused slot */
    uint64_t seen_ms;
};

struct filter {
    struct ipv4_prefix subnet;
    struct connection sets[FILTER_MAX_CONNECTIONS / WAYS][WAYS];
};

bool filter_list_add(struct filter_list *list, const struct filter_rule *rule, struct error *error)
{
    if (!ARRAY_RESERVE(list->rules, list->capacity, list->count + 1))
        return error_out_of_memory(error);
    list->rules[list->count++] = *rule;
    return true;
}

void filter_rules_free(struct filter_rules *rules)
{
    free(rules->groups.rules);
    free(rules->acl.rules);
    *rules = (struct filter_rules){0};
}

struct filter *filter_create(struct ipv4_prefix subnet, struct error *error)
{
    struct filter *filter = calloc(1, sizeof *filter);
    if (filter)
        filter->subnet = subnet;
    else
        (void)error_out_of_memory(error);
    return filter;
}

void filter_destroy(struct filter *filter)
{
    free(filter);
}

static bool has_ports(uint16_t protocol)
{
    return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;
}

static bool read_transport(const uint8_t *bytes, uint32_t length, struct packet *packet)
{
    struct flow *flow = &packet->flow;
    if (!has_ports(flow->protocol) && flow->protocol != IPPROTO_ICMP)
        return true;
    if (length < LEADING_BYTES)
        return false;
    packet->payload = bytes + LEADING_BYTES;
    packet->payload_bytes = length - LEADING_BYTES;
    if (has_ports(flow->protocol)) {
        flow->source_port = big_endian_16(bytes);
        flow->destination_port = big_endian_16(bytes + sizeof flow->source_port);
        packet->opens = flow->protocol == IPPROTO_TCP && length > TCP_FLAGS_AT &&
                        (bytes[TCP_FLAGS_AT] & (TH_SYN | TH_ACK)) == TH_SYN;
        return true;
    }
    packet->icmp_type = bytes[0];
    packet->icmp_code = bytes[1];
    packet->opens = packet->icmp_type == ICMP_ECHO;
    if (packet->icmp_type == ICMP_ECHO)
        flow->source_port = big_endian_16(bytes + ICMP_IDENTIFIER_AT);
    if (packet->icmp_type == ICMP_ECHOREPLY)
        flow->destination_port = big_endian_16(bytes + ICMP_IDENTIFIER_AT);
    return true;
}

/* The packet may be cut short, as when an ICMP error quotes it. */
static bool read_packet(const uint8_t *bytes, uint32_t length, enum filter_direction direction,
                        struct packet *packet)
{
    struct ip header;
    if (length < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    uint32_t header_bytes = header.ip_hl * (uint32_t)sizeof(uint32_t);
    uint32_t total_bytes = MIN(ntohs(header.ip_len), length);
    if (header.ip_v != IPVERSION || header_bytes < sizeof header || header_bytes > total_bytes)
        return false;
    *packet = (struct packet){.flow = {.source = ntohl(header.ip_src.s_addr),
                                       .destination = ntohl(header.ip_dst.s_addr),
                                       .protocol = header.ip_p,
                                       .direction = (uint16_t)direction},
                              .is_later_fragment = ntohs(header.ip_off) & IP_OFFMASK,
                              .has_more_fragments = ntohs(header.ip_off) & IP_MF,
                              .datagram = header.ip_id};
    return packet->is_later_fragment ||
           read_transport(bytes + header_bytes, total_bytes - header_bytes, packet);
}

static bool in_range(struct filter_range range, uint16_t value)
{
    return !range.limited || (value >= range.least && value <= range.most);
}

static bool matches(const struct filter_rule *rule, const struct packet *packet)
{
    const struct flow *flow = &packet->flow;
    bool is_icmp = flow->protocol == IPPROTO_ICMP;
    if (rule->direction != flow->direction || !ipv4_prefix_contains(rule->source, flow->source) ||
        !ipv4_prefix_contains(rule->destination, flow->destination))
        return false;
    if (rule->protocol == FILTER_ANY_PROTOCOL)
        return true;
    if (rule->protocol == FILTER_ICMP_TCP_UDP)
        return is_icmp || has_ports(flow->protocol);
    if (rule->protocol != flow->protocol)
        return false;
    if (is_icmp)
        return in_range(rule->icmp_types, packet->icmp_type) && in_range(rule->icmp_codes, packet->icmp_code);
    return in_range(rule->source_ports, flow->source_port) &&
           in_range(rule->destination_ports, flow->destination_port);
}

static bool allows(const struct filter_list *list, const struct packet *packet)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (matches(&list->rules[i], packet))
            return !list->rules[i].deny;
    return false;
}

static struct connection *set_of(struct filter *filter, struct flow flow)
{
    uint64_t halves[2];
    memcpy(halves, &flow, sizeof halves);
    return filter->sets[random_mix(random_mix(halves[0]) + halves[1]) % ARRAY_LENGTH(filter->sets)];
}

static struct connection *find(struct filter *filter, struct flow flow, uint64_t now_ms)
{
    struct connection *set = set_of(filter, flow);
    for (uint32_t way = 0; way < WAYS; way++)
        if (set[way].expires_ms > now_ms && memcmp(&set[way].flow, &flow, sizeof flow) == 0)
            return &set[way];
    return NULL;
}

static uint64_t idle_limit_ms(uint16_t protocol)
{
    if (protocol & FRAGMENTS)
        return FRAGMENT_IDLE_MS;
    return protocol == IPPROTO_TCP ? TCP_IDLE_MS : OTHER_IDLE_MS;
}

static void track(struct filter *filter, struct flow flow, uint64_t now_ms)
{
    struct connection *slot = find(filter, flow, now_ms);
    if (!slot) {
        struct connection *set = slot = set_of(filter, flow);
        for (uint32_t way = 1; way < WAYS && slot->expires_ms > now_ms; way++)
            if (set[way].expires_ms <= now_ms || set[way].seen_ms < slot->seen_ms)
                slot = &set[way];
    }
    *slot = (struct connection){flow, now_ms + idle_limit_ms(flow.protocol), now_ms};
}

static enum filter_direction opposite(uint16_t direction)
{
    return direction == FILTER_INBOUND ? FILTER_OUTBOUND : FILTER_INBOUND;
}

static struct flow reversed(struct flow flow)
{
    return (struct flow){.source = flow.destination,
                         .destination = flow.source,
                         .source_port = flow.destination_port,
                         .destination_port = flow.source_port,
                         .protocol = flow.protocol,
                         .direction = (uint16_t)opposite(flow.direction)};
}

const char *filter_obstacle(const struct filter_rules *rules, uint32_t address,
                            struct filter_connection connection)
{
    const struct packet opening = {.flow = {.source = connection.source,
                                            .destination = address,
                                            .source_port = connection.source_port,
                                            .destination_port = connection.port,
                                            .protocol = IPPROTO_TCP,
                                            .direction = FILTER_INBOUND}};
    if (!allows(&rules->acl, &opening))
        return "its subnet's network ACL does not let it in";
    if (!allows(&rules->groups, &opening))
        return "no inbound rule of its security groups allows it";
    if (!allows(&rules->acl, &(struct packet){.flow = reversed(opening.flow)}))
        return "its subnet's network ACL does not let the replies out";
    return NULL;
}

/* Fills in the flow to which this packet would be a reply. */
static bool read_reverse_flow(const struct packet *packet, struct packet *question)
{
    if (packet->opens)
        return false;
    if (packet->flow.protocol != IPPROTO_ICMP || packet->icmp_type == ICMP_ECHOREPLY) {
        *question = (struct packet){.flow = reversed(packet->flow), .icmp_type = ICMP_ECHO};
        return true;
    }
    return (packet->icmp_type == ICMP_DEST_UNREACH || packet->icmp_type == ICMP_TIME_EXCEEDED) &&
           read_packet(packet->payload, packet->payload_bytes, opposite(packet->flow.direction), question) &&
           question->flow.source == packet->flow.destination;
}

static bool groups_allow(struct filter *filter, const struct filter_list *groups, const struct packet *packet,
                         uint64_t now_ms)
{
    struct packet question;
    if (read_reverse_flow(packet, &question) && find(filter, question.flow, now_ms))
        packet = &question;
    if (!allows(groups, packet))
        return false;
    struct connection *superseded = find(filter, reversed(packet->flow), now_ms);
    if (superseded)
        superseded->expires_ms = 0;
    if (packet->flow.protocol != IPPROTO_ICMP || packet->icmp_type == ICMP_ECHO)
        track(filter, packet->flow, now_ms);
    return true;
}

/* A later fragment has no ports, so it gets the verdict of its datagram's first fragment. */
bool filter_passes(struct filter *filter, const struct filter_rules *rules, enum filter_direction direction,
                   const uint8_t *packet, uint32_t length, uint64_t now_ms)
{
    struct packet read;
    if (!read_packet(packet, length, direction, &read))
        return false;
    struct flow datagram = read.flow;
    datagram.protocol |= FRAGMENTS;
    datagram.source_port = datagram.destination_port = read.datagram;
    if (read.is_later_fragment)
        return find(filter, datagram, now_ms) != NULL;
    uint32_t remote = direction == FILTER_INBOUND ? read.flow.source : read.flow.destination;
    if ((!ipv4_prefix_contains(filter->subnet, remote) && !allows(&rules->acl, &read)) ||
        !groups_allow(filter, &rules->groups, &read, now_ms))
        return false;
    if (read.has_more_fragments)
        track(filter, datagram, now_ms);
    return true;
}
