/*
 * What may pass a machine's VPC interface: stateful security groups, and between subnets the stateless,
 * ordered ACL of its subnet. The cluster network is never filtered.
 *
 * A provider does not push rules. It gives machines_set_rule_source() a function that reads one machine's
 * rules from the store, which is called when a packet needs them and the last reading is stale.
 */
#ifndef EMULATOR_CLOUD_FILTER_H
#define EMULATOR_CLOUD_FILTER_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/network/ipv4.h"

enum filter_direction {
    FILTER_INBOUND,
    FILTER_OUTBOUND,
};

/* Beside IP's protocol numbers, such as IPPROTO_TCP. */
enum {
    FILTER_ANY_PROTOCOL = 256,
    FILTER_ICMP_TCP_UDP,
};

/* From `least` to `most` when `limited`; zero matches anything. */
struct filter_range {
    bool limited;
    uint16_t least, most;
};

/* A zero prefix is 0.0.0.0/0. A security group's `remote` is the source of an inbound rule and the
 * destination of an outbound one; a remote group becomes a rule for each member's address. */
struct filter_rule {
    enum filter_direction direction;
    bool deny; /* only in an ACL */
    uint16_t protocol;
    struct ipv4_prefix source, destination;
    struct filter_range source_ports, destination_ports; /* of TCP and UDP */
    struct filter_range icmp_types, icmp_codes;
};

/* The first rule that matches decides; with none the packet is dropped. Zero is a valid empty list. */
struct filter_list {
    struct filter_rule *rules;
    uint32_t count, capacity;
};

struct filter_rules {
    struct filter_list groups; /* of all the interface's security groups together */
    struct filter_list acl;
};

bool filter_list_add(struct filter_list *list, const struct filter_rule *rule, struct error *error);
void filter_rules_free(struct filter_rules *rules);

enum {
    FILTER_RULE_LIFETIME_MS = 10,
    FILTER_MAX_CONNECTIONS = 4096, /* of one interface; the longest idle are evicted */
};

/* A TCP connection that comes to an interface from outside its subnet. */
struct filter_connection {
    uint32_t source;
    uint16_t source_port, port;
};

/* NULL if the rules let it through to `address`. Otherwise which of them does not. */
const char *filter_obstacle(const struct filter_rules *rules, uint32_t address,
                            struct filter_connection connection);

/* The connections of one interface. */
struct filter;

struct filter *filter_create(struct ipv4_prefix subnet, struct error *error);
void filter_destroy(struct filter *filter);
/* Filters an IPv4 packet, which starts at its IP header and may be malformed. */
bool filter_passes(struct filter *filter, const struct filter_rules *rules, enum filter_direction direction,
                   const uint8_t *packet, uint32_t length, uint64_t now_ms);

#endif
