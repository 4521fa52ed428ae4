/*
 * Places machines and records them. The placer runs ahead with the open transaction, so that one request can
 * start many; each change leaves a hook that either undoes that or brings the live model into step.
 */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/cloud/machine_state.h"
#include "emulator/store/store.h"

#define NODE_CLAIMS "nodes"
/* Shared address space (RFC 6598), which stays clear of the private ranges that VPCs use. */
#define AUTOMATIC_PREFIX ((struct ipv4_prefix){IPV4(100, 64, 0, 0), 10})

/* A generated MAC is locally administered, and encodes the interface's number and its node. */
enum {
    GENERATED_MAC_PREFIX = 0x06,
    VPC_INTERFACE_NUMBER = 0xff,
};

struct change {
    struct machines *machines;
    struct cluster *cluster;
    struct machine machine;
};

struct record_id {
    char text[sizeof MACHINE_KIND + MACHINE_NAME_BYTES];
};

static struct record_id record_id(const char *id)
{
    struct record_id record;
    (void)snprintf(record.text, sizeof record.text, MACHINE_KIND "/%s", id);
    return record;
}

static struct change *change_create(struct machines *machines, const struct machine *machine,
                                    struct error *error)
{
    struct change *change = malloc(sizeof *change);
    struct cluster *cluster = change ? cluster_with(machines, machine->cluster, error) : NULL;
    if (!cluster) {
        free(change);
        (void)error_out_of_memory(error);
        return NULL;
    }
    cluster->pending_changes++;
    *change = (struct change){machines, cluster, *machine};
    return change;
}

static void change_destroy(struct change *change)
{
    assert(change->cluster->pending_changes > 0);
    if (--change->cluster->pending_changes == 0 && change->cluster->members.total == 0)
        cluster_remove(change->machines, change->cluster);
    free(change);
}

/* If the live model cannot take a committed change, the testbed stops. The next `up` rebuilds it from the
 * store. */
static void start_ended(void *context, bool committed)
{
    struct change *change = context;
    struct machines *machines = change->machines;
    if (!committed)
        placer_release(&machines->placer, change->machine.node, &change->cluster->members);
    else if (!tenant_move_in(machines, &change->machine, &machines->nodes->pacer->failure))
        uv_stop(machines->nodes->pacer->loop);
    change_destroy(change);
}

static void stop_ended(void *context, bool committed)
{
    struct change *change = context;
    if (committed)
        tenant_move_out(change->machines, change->machine.node);
    else
        placer_take(&change->machines->placer, change->machine.node, &change->cluster->members);
    change_destroy(change);
}

static void rename_ended(void *context, bool committed)
{
    struct change *change = context;
    struct tenant *tenant = change->machines->tenant_of_node[change->machine.node];
    if (committed && tenant) {
        tenant->machine = change->machine;
        tenants_announce(change->machines);
    }
    change_destroy(change);
}

static void reboot_ended(void *context, bool committed)
{
    struct change *change = context;
    if (committed)
        nodes_vacate(change->machines->nodes, change->machine.node, "the instance was rebooted");
    change_destroy(change);
}

static bool copy_name(char name[MACHINE_NAME_BYTES], const char *text, struct error *error)
{
    return snprintf(name, MACHINE_NAME_BYTES, "%s", text ? text : "") < MACHINE_NAME_BYTES ||
           error_set(error, ERROR_INPUT, "\"%.64s...\" is too long; a name or an id has at most %d bytes",
                     text, MACHINE_NAME_BYTES - 1);
}

static bool read_spec(const struct machine_spec *spec, struct machine *machine, struct error *error)
{
    *machine = (struct machine){.provider = spec->provider,
                                .cluster_prefix = spec->cluster_prefix,
                                .vpc_interface = spec->vpc_interface,
                                .gpus = spec->gpus,
                                .attachment_count = spec->cluster ? spec->attachment_count : 0};
    if (machine->attachment_count > MACHINE_MAX_ATTACHMENTS)
        return error_set(error, ERROR_INPUT, "an instance has at most %d attachments",
                         MACHINE_MAX_ATTACHMENTS);
    for (uint32_t i = 0; i < machine->attachment_count; i++)
        machine->attachments[i] = spec->attachments[i];
    return copy_name(machine->id, spec->id, error) && copy_name(machine->name, spec->name, error) &&
           copy_name(machine->host_name, spec->host_name, error) &&
           copy_name(machine->vpc, spec->vpc, error) && copy_name(machine->cluster, spec->cluster, error);
}

static void supply_mac(struct machine_interface *interface, uint32_t node, uint32_t number)
{
    static const uint8_t unset[MAC_BYTES];
    const uint8_t made[MAC_BYTES] = {GENERATED_MAC_PREFIX,  (uint8_t)number,      (uint8_t)(node >> 24),
                                     (uint8_t)(node >> 16), (uint8_t)(node >> 8), (uint8_t)node};
    if (memcmp(interface->mac, unset, MAC_BYTES) == 0)
        memcpy(interface->mac, made, MAC_BYTES);
}

/* Automatic addresses come from the node's number, so no two machines of a cluster share one. */
static void supply_addresses(const struct networks *networks, struct machine *machine)
{
    if (*machine->cluster && machine->attachment_count == 0) {
        uint32_t rails = networks->fabric->nodes[machine->node].nic_count;
        machine->cluster_prefix = AUTOMATIC_PREFIX;
        machine->attachment_count = MIN(rails, MACHINE_MAX_ATTACHMENTS);
        for (uint32_t rail = 0; rail < machine->attachment_count; rail++) {
            struct machine_interface *attachment = &machine->attachments[rail];
            attachment->subnet = networks_rail_subnet(networks, AUTOMATIC_PREFIX, rail);
            attachment->address = subnet_address(attachment->subnet, machine->node);
        }
    }
    for (uint32_t i = 0; i < machine->attachment_count; i++)
        supply_mac(&machine->attachments[i], machine->node, i);
    supply_mac(&machine->vpc_interface, machine->node, VPC_INTERFACE_NUMBER);
}

static bool check_write(struct machines *machines, enum store_status status, struct error *error)
{
    return store_ok(machines->store, error) &&
           (status == STORE_OK ||
            error_set(error, ERROR_FAILED, "the store disagrees with the model about an instance's node"));
}

static bool save(struct machines *machines, const struct machine *machine,
                 enum store_status (*write)(struct store *, struct store_record *), struct error *error)
{
    struct record_id id = record_id(machine->id);
    struct store_record record = {.id = id.text, .kind = MACHINE_KIND, .body = machine_to_json(machine)};
    bool ok = record.body ? check_write(machines, write(machines->store, &record), error)
                          : error_out_of_memory(error);
    json_decref(record.body);
    return ok;
}

/* The node is NO_INDEX when no such machine runs. */
static bool load(struct machines *machines, const char *id, struct machine *machine, struct error *error)
{
    const struct store_record *record = store_get(machines->store, MACHINE_KIND, record_id(id).text);
    machine->node = NO_INDEX;
    return record ? machine_from_json(record->body, machine, error) : store_ok(machines->store, error);
}

enum machine_outcome machine_start(struct machines *machines, const struct machine_spec *spec,
                                   struct error *error)
{
    struct machine machine;
    if (!load(machines, spec->id, &machine, error))
        return MACHINE_FAILED;
    if (machine.node != NO_INDEX)
        return MACHINE_STARTED;
    if (machines->placer.free.total == 0) {
        error_format(error, ERROR_FAILED,
                     "no node is free among the fabric's %" PRIu32
                     "; stop an instance, or start the testbed with more nodes",
                     machines->fabric->node_count);
        return MACHINE_NO_CAPACITY;
    }
    struct change *change =
        read_spec(spec, &machine, error) ? change_create(machines, &machine, error) : NULL;
    if (!change)
        return MACHINE_FAILED;
    uint32_t node = placer_choose(&machines->placer, machines->policy, &change->cluster->members);
    change->machine.node = node;
    supply_addresses(machines->networks, &change->machine);
    if (!save(machines, &change->machine, store_insert, error) ||
        !check_write(machines, store_claim(machines->store, NODE_CLAIMS, node, record_id(spec->id).text),
                     error)) {
        store_fail(machines->store, error);
        change_destroy(change);
        return MACHINE_FAILED;
    }
    placer_take(&machines->placer, node, &change->cluster->members);
    store_after(machines->store, start_ended, change);
    return store_ok(machines->store, error) ? MACHINE_STARTED : MACHINE_FAILED;
}

/* Leaves `change` NULL when no such machine runs. */
static bool begin_change(struct machines *machines, const char *id, struct change **change,
                         struct error *error)
{
    struct machine machine;
    *change = NULL;
    if (!load(machines, id, &machine, error))
        return false;
    if (machine.node == NO_INDEX)
        return true;
    *change = change_create(machines, &machine, error);
    return *change != NULL;
}

/* A change that was not written fails the transaction, so that its hook undoes it. */
static bool end_change(struct change *change, bool written, void (*ended)(void *, bool), struct error *error)
{
    struct store *store = change->machines->store;
    if (!written)
        store_fail(store, error);
    store_after(store, ended, change);
    return store_ok(store, error);
}

bool machine_stop(struct machines *machines, const char *id, struct error *error)
{
    struct change *change;
    bool ok = begin_change(machines, id, &change, error);
    if (!change)
        return ok;
    placer_release(&machines->placer, change->machine.node, &change->cluster->members);
    ok = check_write(machines, store_delete(machines->store, record_id(id).text), error);
    return end_change(change, ok, stop_ended, error);
}

bool machine_rename(struct machines *machines, const char *id, const char *name, struct error *error)
{
    struct change *change;
    bool ok = begin_change(machines, id, &change, error);
    if (!change)
        return ok;
    ok =
        copy_name(change->machine.name, name, error) && save(machines, &change->machine, store_update, error);
    return end_change(change, ok, rename_ended, error);
}

bool machine_reboot(struct machines *machines, const char *id, struct error *error)
{
    struct change *change;
    bool ok = begin_change(machines, id, &change, error);
    return change ? end_change(change, true, reboot_ended, error) : ok;
}

bool machine_locate(struct machines *machines, const char *id, struct machine_site *site, struct error *error)
{
    const struct fabric *fabric = machines->fabric;
    struct machine machine;
    if (!load(machines, id, &machine, error))
        return false;
    *site = (struct machine_site){.fabric = fabric->name, .node = machine.node};
    if (machine.node != NO_INDEX) {
        site->pod = fabric->nodes[machine.node].pod;
        site->su = fabric->nodes[machine.node].su;
    }
    return true;
}

uint32_t machines_free_node_count(const struct machines *machines)
{
    return machines->placer.free.total;
}

/* In the store, addresses and MACs are integers. */
static json_t *interface_to_json(const struct machine_interface *interface)
{
    uint64_t mac = 0;
    for (uint32_t i = 0; i < MAC_BYTES; i++)
        mac = mac << 8 | interface->mac[i];
    return json_pack("[I, i, I, I]", (json_int_t)interface->subnet.address, interface->subnet.length,
                     (json_int_t)interface->address, (json_int_t)mac);
}

json_t *machine_to_json(const struct machine *machine)
{
    json_t *attachments = json_array();
    for (uint32_t i = 0; i < machine->attachment_count; i++) {
        if (json_array_append_new(attachments, interface_to_json(&machine->attachments[i])) != 0) {
            json_decref(attachments);
            return NULL;
        }
    }
    return json_pack(
        "{s:i, s:s, s:s, s:s, s:s, s:[I, i], s:o, s:o, s:I, s:s*}", "provider", machine->provider, "id",
        machine->id, "name", machine->name, "vpc", machine->vpc, "cluster", machine->cluster,
        "cluster_prefix", (json_int_t)machine->cluster_prefix.address, machine->cluster_prefix.length,
        "vpc_interface", interface_to_json(&machine->vpc_interface), "attachments", attachments, "node",
        (json_int_t)machine->node, "host_name", *machine->host_name ? machine->host_name : NULL);
}

static bool prefix_from_json(const json_t *list, struct ipv4_prefix *prefix)
{
    json_int_t length = json_integer_value(json_array_get(list, 1));
    *prefix = (struct ipv4_prefix){(uint32_t)json_integer_value(json_array_get(list, 0)), (uint8_t)length};
    return json_is_array(list) && length >= 0 && length <= IPV4_BITS;
}

static bool interface_from_json(const json_t *list, struct machine_interface *interface)
{
    uint64_t mac = (uint64_t)json_integer_value(json_array_get(list, 3));
    for (uint32_t i = MAC_BYTES; i-- > 0; mac >>= 8)
        interface->mac[i] = (uint8_t)mac;
    interface->address = (uint32_t)json_integer_value(json_array_get(list, 2));
    return prefix_from_json(list, &interface->subnet);
}

static bool name_from_json(const json_t *body, const char *key, char name[MACHINE_NAME_BYTES])
{
    const char *text = json_string_value(json_object_get(body, key));
    return text && snprintf(name, MACHINE_NAME_BYTES, "%s", text) < MACHINE_NAME_BYTES;
}

bool machine_from_json(json_t *body, struct machine *machine, struct error *error)
{
    const json_t *attachments = json_object_get(body, "attachments");
    uint64_t provider = (uint64_t)json_integer_value(json_object_get(body, "provider"));
    *machine = (struct machine){.provider = (enum machine_provider)provider,
                                .attachment_count = (uint32_t)json_array_size(attachments),
                                .node = (uint32_t)json_integer_value(json_object_get(body, "node"))};
    bool ok =
        provider < MACHINE_PROVIDERS && machine->attachment_count <= MACHINE_MAX_ATTACHMENTS &&
        name_from_json(body, "id", machine->id) && name_from_json(body, "name", machine->name) &&
        (!json_object_get(body, "host_name") || name_from_json(body, "host_name", machine->host_name)) &&
        name_from_json(body, "vpc", machine->vpc) && name_from_json(body, "cluster", machine->cluster) &&
        prefix_from_json(json_object_get(body, "cluster_prefix"), &machine->cluster_prefix) &&
        interface_from_json(json_object_get(body, "vpc_interface"), &machine->vpc_interface);
    for (uint32_t i = 0; ok && i < machine->attachment_count; i++)
        ok = interface_from_json(json_array_get(attachments, i), &machine->attachments[i]);
    return ok || error_set(error, ERROR_INPUT, "the store's record of a running instance is damaged");
}
