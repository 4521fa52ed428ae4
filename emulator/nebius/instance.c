/* The rules of an instance, its addresses, and its starts and stops. A record's rank is its first address. */
#include "emulator/nebius/instance.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "emulator/cloud/machine.h"
#include "emulator/cloud/settings.h"
#include "emulator/host/calendar.h"
#include "emulator/nebius/catalog.h"
#include "emulator/nebius/cluster.h"
#include "emulator/nebius/disk.h"
#include "emulator/nebius/operation.h"
#include "emulator/nebius/project.h"
#include "fabric-model/base/array.h"

#define PUBLIC_SCOPE "nebius.public"
/* RFC 2544's range for tests, which leads nowhere. */
#define PUBLIC_PREFIX ((struct ipv4_prefix){IPV4(198, 18, 0, 0), 15})

enum {
    MAX_INTERFACES = 8, /* nebius/compute/v1/instance.proto */
    FIRST_HOST = 2,     /* after the subnet's own address and its gateway */
};

static const char *cluster_id(const struct store_record *instance)
{
    return json_string_value(nebius_at(instance->body, "spec.gpu_cluster.id"));
}

static const char *machine_name(const struct store_record *instance)
{
    return instance->name ? instance->name : instance->id;
}

static const char *host_name(const struct store_record *instance)
{
    return json_string_value(nebius_at(instance->body, "spec.hostname"));
}

static bool is_running(const struct store_record *instance)
{
    return strcmp(nebius_text(instance->body, "status.state"), "RUNNING") == 0;
}

static bool join_cluster(struct nebius_call *call, const struct store_record *instance)
{
    const char *platform = nebius_text(instance->body, "spec.resources.platform");
    const char *preset = nebius_text(instance->body, "spec.resources.preset");
    if (!cluster_id(instance))
        return nebius_check_resources(platform, preset, NULL, call->error);
    const struct store_record *cluster = nebius_find_usable(call, &nebius_cluster_kind, cluster_id(instance));
    if (!cluster)
        return false;
    if (strcmp(cluster->scope, instance->scope) != 0)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "gpu cluster \"%s\" is in \"%s\"; its instances must be in the same project",
                             cluster->id, cluster->scope);
    return nebius_check_resources(platform, preset, nebius_text(cluster->body, "spec.infiniband_fabric"),
                                  call->error) &&
           nebius_stored(call, store_refer(call->store, instance->id, NEBIUS_ROLE_CLUSTER, cluster->id));
}

static bool claim_address(struct nebius_call *call, const char *scope, struct ipv4_prefix prefix,
                          const char *owner, uint32_t *address)
{
    const int64_t broadcast = prefix.address + (int64_t)ipv4_prefix_size(prefix) - 1;
    int64_t value = 0;
    if (!store_lowest_free(call->store, scope, prefix.address + FIRST_HOST, broadcast - 1, &value))
        return nebius_refuse(call->error, NEBIUS_RESOURCE_EXHAUSTED, "no address is free in %s",
                             ipv4_prefix_name(prefix).text);
    *address = (uint32_t)value;
    return nebius_stored(call, store_claim(call->store, scope, value, owner));
}

static json_t *address_status(uint32_t address)
{
    return json_pack("{ss+}", "address", ipv4_name(address).text, "/32");
}

static struct machine_interface interface_at(uint32_t address)
{
    return (struct machine_interface){
        .subnet = NEBIUS_SUBNET_PREFIX,
        .address = address,
        .mac = {0x02, 0x4e, (uint8_t)(address >> 24), (uint8_t)(address >> 16), (uint8_t)(address >> 8),
                (uint8_t)address},
    };
}

static bool add_interface(struct nebius_call *call, struct store_record *instance, const json_t *spec,
                          size_t index)
{
    const struct store_record *subnet =
        nebius_find(call, &nebius_subnet_kind, nebius_text(spec, "subnet_id"));
    const bool is_public = json_object_get(spec, "public_ip_address") != NULL;
    uint32_t address = 0;
    uint32_t public_address = 0;
    if (!subnet || !claim_address(call, subnet->id, NEBIUS_SUBNET_PREFIX, instance->id, &address) ||
        (is_public && !claim_address(call, PUBLIC_SCOPE, PUBLIC_PREFIX, instance->id, &public_address)))
        return false;
    if (index == 0)
        instance->rank = address;
    const struct machine_interface interface = interface_at(address);
    const uint8_t *mac = interface.mac;
    return nebius_add(call, instance->body, "status.network_interfaces",
                      json_pack("{so* sO so so* so}", "index", index ? json_integer((json_int_t)index) : NULL,
                                "name", json_object_get(spec, "name"), "ip_address", address_status(address),
                                "public_ip_address", is_public ? address_status(public_address) : NULL,
                                "mac_address",
                                json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3],
                                             mac[4], mac[5])));
}

static bool add_interfaces(struct nebius_call *call, struct store_record *instance)
{
    const json_t *interfaces = nebius_at(instance->body, "spec.network_interfaces");
    if (json_array_size(interfaces) > MAX_INTERFACES)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "an instance has at most %d network interfaces", MAX_INTERFACES);
    for (size_t i = 0; i < json_array_size(interfaces); i++) {
        if (!add_interface(call, instance, json_array_get(interfaces, i), i))
            return false;
    }
    return true;
}

static bool place(struct nebius_call *call, const struct store_record *instance)
{
    const json_t *interface = json_array_get(nebius_at(instance->body, "spec.network_interfaces"), 0);
    const struct machine_spec spec = {
        .provider = MACHINE_NEBIUS,
        .id = instance->id,
        .name = machine_name(instance),
        .host_name = host_name(instance),
        .vpc = nebius_text(interface, "subnet_id"),
        .vpc_interface = interface_at((uint32_t)instance->rank),
        .cluster = cluster_id(instance),
    };
    const enum machine_outcome outcome = machine_start(call->cloud->machines, &spec, &call->error->cause);
    if (outcome == MACHINE_NO_CAPACITY) {
        call->error->status = NEBIUS_RESOURCE_EXHAUSTED;
        return error_prefix(&call->error->cause, "not enough resources: ");
    }
    return outcome == MACHINE_STARTED;
}

static bool release(struct nebius_call *call, struct store_record *instance)
{
    return machine_stop(call->cloud->machines, instance->id, &call->error->cause);
}

/* Starts or stops the instance to match its spec. */
static bool follow_spec(struct nebius_call *call, struct store_record *instance, struct nebius_change *change)
{
    const bool stopped = nebius_at(instance->body, "spec.stopped") != NULL;
    if (stopped != is_running(instance))
        return true;
    if (!stopped &&
        !injection_for_start(call->cloud, machine_name(instance), &change->fails, &call->error->cause))
        return false;
    change->passing = stopped ? "STOPPING" : "STARTING";
    change->final = stopped || change->fails ? "STOPPED" : "RUNNING";
    change->duration_ms += cloud_transition_ms(call->cloud->settings, nebius_instance_kind.transition,
                                               stopped ? VERB_STOP : VERB_START);
    return stopped ? release(call, instance) : change->fails || place(call, instance);
}

static bool check_running_update(struct nebius_call *call, const struct store_record *instance,
                                 const json_t *before)
{
    static const char *const fields[] = {"resources", "boot_disk", "filesystems", "preemptible",
                                         "reservation_policy"};
    for (size_t i = 0; is_running(instance) && i < ARRAY_LENGTH(fields); i++) {
        const json_t *old = json_object_get(before, fields[i]);
        const json_t *value = json_object_get(json_object_get(instance->body, "spec"), fields[i]);
        if ((old || value) && !json_equal(old, value))
            return nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION,
                                 "stop the instance before changing spec.%s", fields[i]);
    }
    return machine_rename(call->cloud->machines, instance->id, machine_name(instance), &call->error->cause);
}

static bool configure(struct nebius_call *call, struct store_record *instance, const json_t *before,
                      struct nebius_change *change)
{
    if (host_name(instance) && !machine_is_host_name(host_name(instance)))
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "spec.hostname takes up to %d letters, digits, hyphens, underscores and dots",
                             HOST_NAME_MAX);
    if (!join_cluster(call, instance))
        return false;
    if (before) {
        const bool toggled = !nebius_at(before, "stopped") != !nebius_at(instance->body, "spec.stopped");
        return check_running_update(call, instance, before) && nebius_disks_attach(call, instance) &&
               (!toggled || follow_spec(call, instance, change));
    }
    change->passing = "CREATING";
    change->final = "STOPPED";
    return nebius_set(call, instance->body, "status.state", json_string(change->final)) &&
           add_interfaces(call, instance) && nebius_disks_attach(call, instance) &&
           follow_spec(call, instance, change);
}

static bool describe(struct nebius_call *call, const struct store_record *instance, json_t *view)
{
    const struct store_record *cluster =
        store_get(call->store, nebius_cluster_kind.name, cluster_id(instance));
    json_t *path = NULL;
    if (cluster && !nebius_cluster_path(call, cluster, instance, &path))
        return false;
    return !path || nebius_set(call, view, "status.infiniband_topology_path.path", path);
}

const struct nebius_kind nebius_instance_kind = {
    .name = "nebius.instance",
    .noun = "instance",
    .id_prefix = "computeinstance",
    .transition = "instance",
    .configure = configure,
    .release = release,
    .describe = describe,
};

static bool set_stopped(struct nebius_call *call, bool stopped)
{
    struct store_record *instance = nebius_find_idle(call, "id");
    struct nebius_change change = {.verb = stopped ? "Stop" : "Start"};
    if (!instance)
        return false;
    json_t *body = instance->body;
    const int64_t version =
        nebius_number(body, "metadata.resource_version") + (stopped == !nebius_at(body, "spec.stopped"));
    (void)json_object_del(json_object_get(body, "spec"), "stopped");
    return (!stopped || nebius_set(call, body, "spec.stopped", json_true())) &&
           nebius_set(call, body, "metadata.resource_version", json_sprintf("%" PRId64, version)) &&
           nebius_set(call, body, "metadata.updated_at", nebius_timestamp(calendar_now_us())) &&
           follow_spec(call, instance, &change) && nebius_operation_begin(call, instance, &change);
}

bool nebius_instance_start(struct nebius_call *call)
{
    return set_stopped(call, false);
}

bool nebius_instance_stop(struct nebius_call *call)
{
    return set_stopped(call, true);
}
