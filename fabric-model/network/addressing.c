/* A scenario's networks: which nodes each claims, whether its prefix has room, and the addresses it gives. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric-model/network/slots.h"

enum {
    /* Where the prefix has room, the rail shows in the second octet: 10.RAIL.0.4. */
    READABLE_SUBNET_LENGTH = 16,
};

/* What no host can use as its address (RFC 6890). */
static const struct {
    struct ipv4_prefix prefix;
    const char *purpose;
} special_prefixes[] = {
    {{IPV4(0, 0, 0, 0), 8}, "hosts that have no address yet"},
    {{IPV4(127, 0, 0, 0), 8}, "loopback"},
    {{IPV4(169, 254, 0, 0), 16}, "link-local addresses"},
    {{IPV4(224, 0, 0, 0), 3}, "multicast and future use"},
};

static void add_node(struct networks *networks, uint32_t network, const struct node *node)
{
    for (uint32_t rail = 0; rail < node->nic_count; rail++) {
        const uint32_t serial = ++networks->last_mac;
        const struct interface interface = {
            .network = network,
            .subnet = rail,
            .nic = node->first_nic + rail,
            .address = subnet_take_address(&networks->items[network].subnets[rail]),
            .mac = {0x02, 0x00, (uint8_t)(serial >> 24), (uint8_t)(serial >> 16), (uint8_t)(serial >> 8),
                    (uint8_t)serial},
        };

        networks_add_interface(networks, &interface);
    }
    networks->items[network].node_count++;
    networks->items[network].addressed_count++;
}

static void add_nodes(struct networks *networks, uint32_t network, const struct index_list *nodes)
{
    for (uint32_t i = 0; i < nodes->count; i++) {
        if (nodes->items[i] < networks->fabric->node_count)
            add_node(networks, network, &networks->fabric->nodes[nodes->items[i]]);
        else
            networks->claims[nodes->items[i]] = network + 1;
    }
}

/* The network that awaits a node, or NO_INDEX. */
static uint32_t claimant(const struct networks *networks, uint32_t node)
{
    return node < networks->claim_capacity ? networks->claims[node] - 1 : NO_INDEX;
}

static bool reserve_claim(struct networks *networks, uint32_t node, struct error *error)
{
    if (claimant(networks, node) != NO_INDEX)
        return error_set(error, ERROR_INPUT,
                         "node number %u is already in network \"%s\"; a node can be in only one", node + 1,
                         networks->items[claimant(networks, node)].name);
    return ARRAY_RESERVE(networks->claims, networks->claim_capacity, node + 1) || error_out_of_memory(error);
}

static bool check_unclaimed(struct networks *networks, const struct index_list *nodes, struct error *error)
{
    bool *listed = calloc((size_t)networks->fabric->node_count + 1, sizeof *listed);
    bool ok = listed || error_out_of_memory(error);

    for (uint32_t i = 0; ok && i < nodes->count; i++) {
        if (nodes->items[i] >= networks->fabric->node_count) {
            ok = reserve_claim(networks, nodes->items[i], error);
            continue;
        }

        const struct node *node = &networks->fabric->nodes[nodes->items[i]];
        const uint32_t owner = networks_index_of_node(networks, node);

        if (owner != NO_INDEX)
            ok = error_set(error, ERROR_INPUT, "%s is already in network \"%s\"; a node can be in only one",
                           node->name, networks->items[owner].name);
        else if (listed[nodes->items[i]])
            ok = error_set(error, ERROR_INPUT, "%s is listed twice", node->name);
        listed[nodes->items[i]] = true;
    }
    free(listed);
    return ok;
}

/* How many bits of a prefix go to telling its subnets apart. */
static int32_t rail_bits(const struct networks *networks)
{
    int32_t bits = 0;

    while (UINT64_C(1) << bits < networks->rail_count)
        bits++;
    return bits;
}

static bool check_room(const struct networks *networks, struct ipv4_prefix prefix, uint32_t node_count,
                       struct error *error)
{
    const int32_t longest = subnet_length_for(node_count) - rail_bits(networks);

    return prefix.length <= longest ||
           error_set(error, ERROR_INPUT,
                     "prefix %s is too small: %" PRIu32 " node(s) on %" PRIu32 " rail(s) need a /%" PRId32
                     " or shorter",
                     ipv4_prefix_name(prefix).text, node_count, networks->rail_count, longest);
}

static bool check_usable(struct ipv4_prefix prefix, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(special_prefixes); i++)
        if (ipv4_prefixes_overlap(prefix, special_prefixes[i].prefix))
            return error_set(error, ERROR_INPUT, "prefix %s overlaps %s, which is kept for %s; try %s",
                             ipv4_prefix_name(prefix).text, ipv4_prefix_name(special_prefixes[i].prefix).text,
                             special_prefixes[i].purpose, ipv4_prefix_name(NETWORK_DEFAULT_PREFIX).text);
    return true;
}

static bool check_name(const struct networks *networks, const char *name, struct error *error)
{
    if (!*name)
        return error_set(error, ERROR_INPUT, "its name is empty");
    if (name_map_get(&networks->names, name) != NO_INDEX)
        return error_set(error, ERROR_INPUT, "another network has that name");
    return true;
}

/* A subnet's size depends on the fabric and not on the nodes claimed, so equal prefixes give equal subnets.
 */
struct ipv4_prefix networks_rail_subnet(const struct networks *networks, struct ipv4_prefix prefix,
                                        uint32_t rail)
{
    const uint8_t for_every_node = subnet_length_for(networks->fabric->node_count);
    const uint8_t ample = MIN(for_every_node, READABLE_SUBNET_LENGTH);
    const uint8_t largest = (uint8_t)(prefix.length + rail_bits(networks));
    struct ipv4_prefix subnet = {prefix.address, MAX(largest, ample)};

    subnet.address += rail * (uint32_t)ipv4_prefix_size(subnet);
    return subnet;
}

/* It makes room for an interface on every NIC, so that adding nodes cannot fail. */
bool networks_add(struct networks *networks, const char *name, struct ipv4_prefix prefix,
                  const struct index_list *nodes, struct error *error)
{
    const bool ok = check_name(networks, name, error) && check_usable(prefix, error) &&
                    check_room(networks, prefix, nodes->count, error) &&
                    check_unclaimed(networks, nodes, error) &&
                    networks_reserve_interfaces(networks, networks->fabric->nic_count, error);
    const uint32_t index = ok ? networks_open(networks, name, prefix, networks->rail_count, error) : NO_INDEX;

    if (index == NO_INDEX)
        return error_prefix(error, "network \"%s\": ", name);

    struct network *network = &networks->items[index];

    for (uint32_t rail = 0; rail < networks->rail_count; rail++)
        network->subnets[rail] = subnet_from_prefix(networks_rail_subnet(networks, prefix, rail));
    network->subnet_count = networks->rail_count;
    add_nodes(networks, index, nodes);
    return true;
}

/* The default network may have been added by name, to choose its prefix or its first nodes. */
static bool add_to_default(struct networks *networks, const struct index_list *nodes, struct error *error)
{
    const uint32_t index = name_map_get(&networks->names, NETWORK_DEFAULT_NAME);

    if (index == NO_INDEX)
        return networks_add(networks, NETWORK_DEFAULT_NAME, NETWORK_DEFAULT_PREFIX, nodes, error);

    const struct network *network = &networks->items[index];

    if (!check_room(networks, network->prefix, network->addressed_count + nodes->count, error))
        return error_prefix(error, "network \"%s\", with the nodes that no network claims: ", network->name);
    add_nodes(networks, index, nodes);
    return true;
}

/* Adds to the default network the nodes from `first` on that are in no other. */
static bool add_unclaimed(struct networks *networks, uint32_t first, struct error *error)
{
    const struct fabric *fabric = networks->fabric;
    struct index_list unclaimed = {0};
    bool ok = true;

    for (uint32_t node = first; ok && node < fabric->node_count; node++)
        if (networks_index_of_node(networks, &fabric->nodes[node]) == NO_INDEX)
            ok = index_list_add(&unclaimed, node) || error_out_of_memory(error);
    ok = ok && (unclaimed.count == 0 || add_to_default(networks, &unclaimed, error));
    index_list_free(&unclaimed);
    return ok;
}

bool networks_add_default(struct networks *networks, struct error *error)
{
    return add_unclaimed(networks, 0, error);
}

bool networks_grow(struct networks *networks, const struct fabric *before, struct error *error)
{
    const struct fabric *fabric = networks->fabric;

    if (!networks_make_room(networks, before, error) ||
        !networks_reserve_interfaces(
            networks, networks->interface_count + fabric->nic_count - before->nic_count, error))
        return false;
    for (uint32_t node = before->node_count; node < fabric->node_count; node++)
        if (claimant(networks, node) != NO_INDEX)
            add_node(networks, claimant(networks, node), &fabric->nodes[node]);
    return add_unclaimed(networks, before->node_count, error);
}

/* The other networks were checked with the nodes that they await. */
bool networks_check_growth(const struct networks *networks, uint32_t node_count, struct error *error)
{
    const uint32_t index = name_map_get(&networks->names, NETWORK_DEFAULT_NAME);

    if (index == NO_INDEX)
        return true;

    uint32_t members = networks->items[index].addressed_count;

    for (uint32_t node = networks->fabric->node_count; node < node_count; node++)
        members += claimant(networks, node) == NO_INDEX || claimant(networks, node) == index;
    return check_room(networks, networks->items[index].prefix, members, error) ||
           error_prefix(error, "network \"" NETWORK_DEFAULT_NAME "\", with the new nodes: ");
}
