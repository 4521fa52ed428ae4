/* The set of networks and their interfaces: its lookups, and how one node leaves a network or joins one. */
#include "fabric-model/network/network.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/random.h"
#include "fabric-model/network/slots.h"

enum {
    /* An InfiniBand partition key is a membership bit and 15 bits that name the partition. */
    PARTITION_FULL_MEMBER = 0x8000,
    PARTITION_DEFAULT = 0x7fff,
    MAX_NETWORKS = PARTITION_DEFAULT - 1,
};

static size_t bucket_count_for(const struct fabric *fabric)
{
    size_t count = 1;

    while (count < fabric->nic_count)
        count *= 2;
    return count;
}

struct networks *networks_create(const struct fabric *fabric, struct error *error)
{
    struct networks *networks = calloc(1, sizeof *networks);
    const size_t bucket_count = bucket_count_for(fabric);

    if (networks) {
        networks->interface_of_nic = indices_create((size_t)fabric->nic_count + 1);
        networks->suspended_of_nic = indices_create((size_t)fabric->nic_count + 1);
        networks->buckets = indices_create(bucket_count);
    }
    if (!networks || !networks->interface_of_nic || !networks->suspended_of_nic || !networks->buckets) {
        networks_destroy(networks);
        (void)error_out_of_memory(error);
        return NULL;
    }
    networks->fabric = fabric;
    networks->bucket_mask = (uint32_t)(bucket_count - 1);
    networks->vacant_network = networks->vacant_interface = NO_INDEX;
    networks->rail_count = 1;
    for (uint32_t node = 0; node < fabric->node_count; node++)
        networks->rail_count = MAX(fabric->nodes[node].nic_count, networks->rail_count);
    return networks;
}

static void network_free(struct network *network)
{
    free(network->name);
    free(network->subnets);
}

void networks_destroy(struct networks *networks)
{
    if (!networks)
        return;
    for (uint32_t i = 0; i < networks->count; i++)
        network_free(&networks->items[i]);
    name_map_free(&networks->names);
    free(networks->items);
    free(networks->interfaces);
    free(networks->interface_of_nic);
    free(networks->suspended_of_nic);
    free(networks->buckets);
    free(networks->claims);
    free(networks);
}

static uint32_t *bucket_of(const struct networks *networks, uint32_t network, uint32_t address)
{
    return &networks->buckets[random_mix((uint64_t)network << 32 | address) & networks->bucket_mask];
}

static void hash_interface(struct networks *networks, uint32_t index)
{
    struct interface *interface = &networks->interfaces[index];
    uint32_t *bucket = bucket_of(networks, interface->network, interface->address);

    interface->next_in_bucket = *bucket;
    *bucket = index;
}

static void link_interface(struct networks *networks, uint32_t index)
{
    struct interface *interface = &networks->interfaces[index];
    uint32_t *last = &networks->interface_of_nic[interface->nic];

    while (*last != NO_INDEX)
        last = &networks->interfaces[*last].next_on_nic;
    *last = index;
    interface->next_on_nic = NO_INDEX;
    hash_interface(networks, index);
    networks->items[interface->network].subnets[interface->subnet].interface_count++;
}

/* Takes the NIC's first interface out of every lookup, and returns it. */
static uint32_t unlink_interface(struct networks *networks, uint32_t nic)
{
    const uint32_t index = networks->interface_of_nic[nic];
    const struct interface *interface = &networks->interfaces[index];
    uint32_t *link = bucket_of(networks, interface->network, interface->address);

    while (*link != index)
        link = &networks->interfaces[*link].next_in_bucket;
    *link = interface->next_in_bucket;
    networks->interface_of_nic[nic] = interface->next_on_nic;
    networks->items[interface->network].subnets[interface->subnet].interface_count--;
    return index;
}

void networks_add_interface(struct networks *networks, const struct interface *interface)
{
    uint32_t index = networks->vacant_interface;

    if (index == NO_INDEX)
        index = networks->interface_count++;
    else
        networks->vacant_interface = networks->interfaces[index].next_on_nic;
    networks->interfaces[index] = *interface;
    link_interface(networks, index);
}

static uint32_t network_of_nic(const struct networks *networks, uint32_t nic)
{
    const uint32_t interface = networks->interface_of_nic[nic];

    return interface == NO_INDEX ? NO_INDEX : networks->interfaces[interface].network;
}

uint32_t networks_index_of_node(const struct networks *networks, const struct node *node)
{
    return node->nic_count ? network_of_nic(networks, node->first_nic) : NO_INDEX;
}

uint32_t networks_open(struct networks *networks, const char *name, struct ipv4_prefix prefix,
                       uint32_t subnet_room, struct error *error)
{
    const bool reuses = networks->vacant_network != NO_INDEX;
    const uint32_t index = reuses ? networks->vacant_network : networks->count;
    const uint32_t partition = strcmp(name, NETWORK_DEFAULT_NAME) == 0 ? PARTITION_DEFAULT : index + 1;

    if (index == MAX_NETWORKS) {
        error_format(error, ERROR_INPUT, "a fabric has partition keys for only %d networks", MAX_NETWORKS);
        return NO_INDEX;
    }

    struct network network = {
        .name = strdup(name),
        .prefix = prefix,
        .partition_key = (uint16_t)(PARTITION_FULL_MEMBER | partition),
    };

    if (!network.name || !ARRAY_RESERVE(network.subnets, network.subnet_capacity, subnet_room) ||
        !ARRAY_RESERVE(networks->items, networks->capacity, index + 1) ||
        !name_map_put(&networks->names, network.name, index)) {
        network_free(&network);
        (void)error_out_of_memory(error);
        return NO_INDEX;
    }
    if (reuses)
        networks->vacant_network = networks->items[index].next_vacant;
    else
        networks->count++;
    networks->items[index] = network;
    return index;
}

static void close_network(struct networks *networks, uint32_t index)
{
    struct network *network = &networks->items[index];

    name_map_remove(&networks->names, network->name);
    network_free(network);
    *network = (struct network){.next_vacant = networks->vacant_network};
    networks->vacant_network = index;
}

bool networks_reserve_interfaces(struct networks *networks, uint32_t total, struct error *error)
{
    return ARRAY_RESERVE(networks->interfaces, networks->interface_capacity, total) ||
           error_out_of_memory(error);
}

bool networks_make_room(struct networks *networks, const struct fabric *before, struct error *error)
{
    const uint32_t nic_count = networks->fabric->nic_count;
    const size_t bucket_count = bucket_count_for(networks->fabric);

    if (!ARRAY_EXTEND(networks->interface_of_nic, before->nic_count, nic_count) ||
        !ARRAY_EXTEND(networks->suspended_of_nic, before->nic_count, nic_count) ||
        !ARRAY_EXTEND(networks->buckets, networks->bucket_mask + 1, bucket_count))
        return error_out_of_memory(error);
    for (uint32_t nic = before->nic_count; nic < nic_count; nic++)
        networks->interface_of_nic[nic] = networks->suspended_of_nic[nic] = NO_INDEX;
    networks->bucket_mask = (uint32_t)(bucket_count - 1);
    memset(networks->buckets, 0xff, bucket_count * sizeof *networks->buckets);
    for (uint32_t nic = 0; nic < before->nic_count; nic++)
        for (uint32_t i = networks->interface_of_nic[nic]; i != NO_INDEX;
             i = networks->interfaces[i].next_on_nic)
            hash_interface(networks, i);
    return true;
}

void networks_suspend(struct networks *networks, uint32_t node)
{
    const struct node *owner = &networks->fabric->nodes[node];

    networks->items[networks_index_of_node(networks, owner)].node_count--;
    for (uint32_t nic = owner->first_nic; nic < owner->first_nic + owner->nic_count; nic++)
        networks->suspended_of_nic[nic] = unlink_interface(networks, nic);
}

void networks_resume(struct networks *networks, uint32_t node)
{
    const struct node *owner = &networks->fabric->nodes[node];

    for (uint32_t nic = owner->first_nic; nic < owner->first_nic + owner->nic_count; nic++)
        link_interface(networks, networks->suspended_of_nic[nic]);
    networks->items[networks_index_of_node(networks, owner)].node_count++;
}

/* Finds the subnet, or makes it in a slot that no interface uses. There must be room for one more. */
static uint32_t subnet_with(struct network *network, struct ipv4_prefix prefix)
{
    uint32_t slot = network->subnet_count;

    for (uint32_t i = 0; i < network->subnet_count; i++) {
        const struct subnet *subnet = &network->subnets[i];

        if (subnet->prefix.address == prefix.address && subnet->prefix.length == prefix.length)
            return i;
        if (subnet->interface_count == 0)
            slot = i;
    }
    network->subnet_count += slot == network->subnet_count;
    network->subnets[slot] = subnet_from_prefix(prefix);
    return slot;
}

bool networks_join(struct networks *networks, const struct membership *membership, struct error *error)
{
    const struct node *node = &networks->fabric->nodes[membership->node];
    const uint32_t count = membership->attachment_count;
    uint32_t index = name_map_get(&networks->names, membership->network);

    assert(count > 0 && networks_index_of_node(networks, node) == NO_INDEX);
    if (!networks_reserve_interfaces(networks, networks->interface_count + count, error))
        return false;
    if (index == NO_INDEX)
        index = networks_open(networks, membership->network, membership->prefix, count, error);
    if (index == NO_INDEX)
        return false;

    struct network *network = &networks->items[index];

    if (!ARRAY_RESERVE(network->subnets, network->subnet_capacity, network->subnet_count + count))
        return error_out_of_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        const struct machine_interface *attachment = &membership->attachments[i];
        struct interface interface = {.network = index,
                                      .subnet = subnet_with(network, attachment->subnet),
                                      .nic = node->first_nic + i % node->nic_count,
                                      .address = attachment->address};

        memcpy(interface.mac, attachment->mac, MAC_BYTES);
        networks_add_interface(networks, &interface);
    }
    network->node_count++;
    return true;
}

void networks_leave(struct networks *networks, uint32_t node)
{
    const struct node *owner = &networks->fabric->nodes[node];
    const uint32_t network = networks_index_of_node(networks, owner);

    for (uint32_t nic = owner->first_nic; nic < owner->first_nic + owner->nic_count; nic++) {
        while (networks->interface_of_nic[nic] != NO_INDEX) {
            const uint32_t index = unlink_interface(networks, nic);

            networks->interfaces[index].next_on_nic = networks->vacant_interface;
            networks->vacant_interface = index;
        }
    }
    if (network != NO_INDEX && --networks->items[network].node_count == 0)
        close_network(networks, network);
}

const struct interface *networks_attachment(const struct networks *networks, uint32_t node, uint32_t number)
{
    const struct node *owner = &networks->fabric->nodes[node];
    uint32_t index = networks->interface_of_nic[owner->first_nic + number % owner->nic_count];

    for (uint32_t ahead = number / owner->nic_count; ahead > 0 && index != NO_INDEX; ahead--)
        index = networks->interfaces[index].next_on_nic;
    return index == NO_INDEX ? NULL : &networks->interfaces[index];
}

const struct interface *networks_interface_at(const struct networks *networks, uint32_t network,
                                              uint32_t address)
{
    for (uint32_t index = *bucket_of(networks, network, address); index != NO_INDEX;) {
        const struct interface *interface = &networks->interfaces[index];

        if (interface->network == network && interface->address == address)
            return interface;
        index = interface->next_in_bucket;
    }
    return NULL;
}

const struct interface *networks_interface_of(const struct networks *networks, uint32_t nic)
{
    const uint32_t index = networks->interface_of_nic[nic];

    return index == NO_INDEX ? NULL : &networks->interfaces[index];
}

const struct network *networks_network_of(const struct networks *networks, uint32_t nic)
{
    const uint32_t network = network_of_nic(networks, nic);

    return network == NO_INDEX ? NULL : &networks->items[network];
}

const struct subnet *networks_subnet_of(const struct networks *networks, const struct interface *interface)
{
    return &networks->items[interface->network].subnets[interface->subnet];
}

bool networks_is_in_default(const struct networks *networks, uint32_t node)
{
    const uint32_t network = networks_index_of_node(networks, &networks->fabric->nodes[node]);

    return network != NO_INDEX && network == name_map_get(&networks->names, NETWORK_DEFAULT_NAME);
}

bool networks_connected(const struct networks *networks, uint32_t from_nic, uint32_t to_nic)
{
    const uint32_t network = network_of_nic(networks, from_nic);

    return network != NO_INDEX && network == network_of_nic(networks, to_nic);
}
