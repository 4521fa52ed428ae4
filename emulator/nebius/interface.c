/* An address that release 0.1.0 stored has no allocation: its instance claims it, until that is deleted. */
#include "emulator/nebius/interface.h"

#include <string.h>

#include "emulator/nebius/allocation.h"
#include "emulator/nebius/project.h"
#include "emulator/nebius/rules.h"

enum {
    MAX_INTERFACES = 8, /* nebius/compute/v1/instance.proto */
};

enum use {
    USE_PRIMARY,
    USE_PUBLIC,
    USE_ALIAS,
};

struct updating {
    struct nebius_call *call;
    struct store_record *instance;
    const json_t *spec;
    const json_t *old_spec, *old_status; /* NULL for a new one */
    json_t *status;
};

struct machine_interface nebius_interface_at(uint32_t address)
{
    return (struct machine_interface){
        .subnet = NEBIUS_SUBNET_PREFIX,
        .address = address,
        .mac = {0x02, 0x4e, (uint8_t)(address >> 24), (uint8_t)(address >> 16), (uint8_t)(address >> 8),
                (uint8_t)address},
    };
}

const char *nebius_interfaces_caveat(const struct store_record *instance)
{
    const json_t *specs = nebius_at(instance->body, "spec.network_interfaces");
    for (size_t i = 0; i < json_array_size(specs); i++) {
        if (json_object_get(json_array_get(specs, i), "security_groups"))
            return "Nebius's security groups are not emulated, so every port of this instance is open";
    }
    return NULL;
}

static const char *cidr_of(const struct store_record *allocation)
{
    return nebius_text(allocation->body, "status.details.allocated_cidr");
}

static bool assign(const struct updating *interface, const struct store_record *allocation, enum use use)
{
    struct nebius_call *call = interface->call;
    const char *subnet = nebius_text(interface->spec, "subnet_id");
    const char *path = use == USE_PUBLIC ? "spec.ipv4_public.subnet_id" : "spec.ipv4_private.subnet_id";
    const struct store_record *user = store_referrer(call->store, allocation->id, NULL, NULL);
    if (strcmp(nebius_text(allocation->body, path), subnet) != 0)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "allocation \"%s\" is not a %s one of subnet \"%s\"", allocation->id,
                             use == USE_PUBLIC ? "public" : "private", subnet);
    if (use != USE_ALIAS && !strstr(cidr_of(allocation), "/32"))
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "allocation \"%s\" is the block %s, which only an alias can take",
                             allocation->id, cidr_of(allocation));
    if (user)
        return nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION,
                             "allocation \"%s\" is assigned to instance \"%s\"", allocation->id, user->id);
    return nebius_stored(
        call, store_refer(call->store, interface->instance->id, NEBIUS_ROLE_ADDRESS, allocation->id));
}

static const char *address_key(enum use use)
{
    return use == USE_PUBLIC ? "public_ip_address" : "ip_address";
}

/* The allocation that the spec names, or else a new one. */
static const struct store_record *acquire(const struct updating *interface, enum use use)
{
    struct nebius_call *call = interface->call;
    const char *key = address_key(use);
    const char *id = nebius_text(json_object_get(interface->spec, key), "allocation_id");
    struct store_record *allocation = NULL;
    if (id[0] && !nebius_resolve(call, &nebius_allocation_kind, id, false, &allocation))
        return NULL;
    if (!allocation)
        allocation = nebius_allocate(call, interface->instance, nebius_text(interface->spec, "subnet_id"),
                                     use == USE_PUBLIC);
    const bool ok =
        allocation && assign(interface, allocation, use) &&
        nebius_set(call, interface->status, key,
                   json_pack("{ss ss}", "address", cidr_of(allocation), "allocation_id", allocation->id));
    return ok ? allocation : NULL;
}

static bool keep(const struct updating *interface, enum use use)
{
    struct nebius_call *call = interface->call;
    const json_t *held = json_object_get(interface->old_status, address_key(use));
    const struct store_record *allocation =
        store_get(call->store, nebius_allocation_kind.name, nebius_text(held, "allocation_id"));
    return (!allocation || assign(interface, allocation, use)) &&
           nebius_set(call, interface->status, address_key(use), json_deep_copy(held));
}

static bool update_primary(const struct updating *interface, bool is_first)
{
    struct nebius_call *call = interface->call;
    if (interface->old_status)
        return keep(interface, USE_PRIMARY) &&
               nebius_set(call, interface->status, "mac_address",
                          json_incref(nebius_at(interface->old_status, "mac_address")));
    const struct store_record *allocation =
        nebius_find(call, &nebius_subnet_kind, nebius_text(interface->spec, "subnet_id"))
            ? acquire(interface, USE_PRIMARY)
            : NULL;
    if (!allocation)
        return false;
    if (is_first)
        interface->instance->rank = allocation->rank;
    const struct machine_interface made = nebius_interface_at((uint32_t)allocation->rank);
    const uint8_t *mac = made.mac;
    return nebius_set(
        call, interface->status, "mac_address",
        json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]));
}

static bool update_public(const struct updating *interface, bool runs)
{
    const json_t *wanted = json_object_get(interface->spec, "public_ip_address");
    json_t *named = json_object_get(wanted, "allocation_id");
    const bool is_static = named || json_object_get(wanted, "static");
    if (!wanted || !(is_static || runs))
        return true;
    const bool stays = json_object_get(interface->old_status, "public_ip_address") &&
                       nebius_same(named, nebius_at(interface->old_spec, "public_ip_address.allocation_id"));
    if (stays ? !keep(interface, USE_PUBLIC) : !acquire(interface, USE_PUBLIC))
        return false;
    (void)json_object_del(json_object_get(interface->status, "public_ip_address"), "static");
    return !is_static ||
           nebius_set(interface->call, interface->status, "public_ip_address.static", json_true());
}

static bool update_aliases(const struct updating *interface)
{
    const json_t *aliases = json_object_get(interface->spec, "aliases");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(aliases); i++) {
        const struct store_record *allocation =
            nebius_find_usable(interface->call, &nebius_allocation_kind,
                               nebius_text(json_array_get(aliases, i), "allocation_id"));
        ok =
            allocation && assign(interface, allocation, USE_ALIAS) &&
            nebius_add(interface->call, interface->status, "aliases.cidrs", json_string(cidr_of(allocation)));
    }
    return ok;
}

static bool delete_unused(struct nebius_call *call, const struct store_record *instance)
{
    const struct store_page owned = store_list(
        call->store, &(struct store_query){.kind = nebius_allocation_kind.name, .parent = instance->id});
    bool ok = true;
    for (uint32_t i = 0; ok && i < owned.count; i++) {
        if (!store_referrer(call->store, owned.records[i]->id, NULL, NULL))
            ok = nebius_stored(call, store_delete(call->store, owned.records[i]->id));
    }
    return ok;
}

bool nebius_interfaces_update(struct nebius_call *call, struct store_record *instance, const json_t *before,
                              bool runs)
{
    const json_t *specs = nebius_at(instance->body, "spec.network_interfaces");
    if (json_array_size(specs) > MAX_INTERFACES)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "an instance has at most %d network interfaces", MAX_INTERFACES);
    json_t *old = json_incref(nebius_at(instance->body, "status.network_interfaces"));
    bool ok = nebius_set(call, instance->body, "status.network_interfaces", json_array());
    store_unrefer(call->store, instance->id, NEBIUS_ROLE_ADDRESS, NULL);
    for (size_t i = 0; ok && i < json_array_size(specs); i++) {
        const json_t *spec = json_array_get(specs, i);
        const struct updating interface = {
            .call = call,
            .instance = instance,
            .spec = spec,
            .old_spec = json_array_get(json_object_get(before, "network_interfaces"), i),
            .old_status = json_array_get(old, i),
            .status = json_pack("{so* sO}", "index", i ? json_integer((json_int_t)i) : NULL, "name",
                                json_object_get(spec, "name")),
        };
        ok = nebius_add(call, instance->body, "status.network_interfaces", interface.status) &&
             update_primary(&interface, i == 0) && update_public(&interface, runs) &&
             update_aliases(&interface);
    }
    json_decref(old);
    const char *caveat = nebius_interfaces_caveat(instance);
    return ok && delete_unused(call, instance) &&
           (!caveat || nebius_set(call, call->reply, "warning", json_string(caveat)));
}
