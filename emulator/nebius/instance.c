/* The rules of an instance, and its starts and stops. A record's rank is its first address. */
#include "emulator/nebius/instance.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "emulator/cloud/machine.h"
#include "emulator/cloud/settings.h"
#include "emulator/host/calendar.h"
#include "emulator/nebius/attachment.h"
#include "emulator/nebius/catalog.h"
#include "emulator/nebius/cluster.h"
#include "emulator/nebius/interface.h"
#include "emulator/nebius/operation.h"
#include "emulator/nebius/rules.h"
#include "fabric-model/base/array.h"

/* From nebius/compute/v1/instance.proto and network_interface.proto. */
static const struct nebius_rule rules[] = {
    {"spec.service_account_id", .immutable = true},
    {"spec.resources.platform", .immutable = true},
    {"spec.gpu_cluster.id", .immutable = true, .binds_replay = true},
    {"spec.network_interfaces[].subnet_id", .immutable = true, .binds_replay = true},
    {"spec.network_interfaces[].ip_address", .immutable = true, .binds_replay = true},
    {"spec.network_interfaces[].name", .immutable = true, .unique = true, .max_characters = 60,
     .pattern = "^[0-9a-z][0-9a-z-]*$", .meaning = "small letters, digits and, after the first, hyphens"},
    {"spec.boot_disk.device_id", .max_characters = 20},
    {"spec.secondary_disks[].device_id", .max_characters = 20},
    {"spec.filesystems[].mount_tag", .required = true, .max_characters = 37},
    {"spec.cloud_init_user_data", .max_characters = 32768},
    {"spec.recovery_policy", .immutable = true, .zero = "RECOVER", .pattern = "^FAIL$",
     .meaning = "RECOVER or FAIL outside an NVLink instance group"},
    {"spec.preemptible", .immutable = true},
    {"spec.hostname", .max_characters = 63, .pattern = "^[a-z0-9][a-z0-9-]*[a-z0-9]$",
     .meaning = "two or more small letters and digits, with hyphens between them"},
    {"spec.nvl_instance_group_id", .left_out = "NVLink instance groups", .binds_replay = true},
    {0},
};

static const char *cluster_id(const struct store_record *instance)
{
    return json_string_value(nebius_at(instance->body, "spec.gpu_cluster.id"));
}

const char *nebius_machine_name(const struct store_record *instance)
{
    return instance->name && strlen(instance->name) < MACHINE_NAME_BYTES ? instance->name : instance->id;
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

struct instance_gpus nebius_instance_gpus(const struct store_record *instance)
{
    return nebius_gpus_of(nebius_text(instance->body, "spec.resources.platform"),
                          nebius_text(instance->body, "spec.resources.preset"));
}

static bool place(struct nebius_call *call, const struct store_record *instance)
{
    const json_t *interface = json_array_get(nebius_at(instance->body, "spec.network_interfaces"), 0);
    const struct machine_spec spec = {
        .provider = MACHINE_NEBIUS,
        .id = instance->id,
        .name = nebius_machine_name(instance),
        .host_name = host_name(instance),
        .vpc = nebius_text(interface, "subnet_id"),
        .vpc_interface = nebius_interface_at((uint32_t)instance->rank),
        .cluster = cluster_id(instance),
        .gpus = nebius_instance_gpus(instance),
    };
    const enum machine_outcome outcome = machine_start(call->cloud->machines, &spec, &call->error->cause);
    if (outcome == MACHINE_NO_CAPACITY) {
        call->error->status = NEBIUS_RESOURCE_EXHAUSTED;
        return error_prefix(&call->error->cause, "not enough resources: ");
    }
    return outcome == MACHINE_STARTED;
}

static bool halt(struct nebius_call *call, const struct store_record *instance)
{
    return machine_stop(call->cloud->machines, instance->id, &call->error->cause);
}

static bool release(struct nebius_call *call, struct store_record *instance)
{
    return nebius_attachments_check_deletion(call, instance) && halt(call, instance);
}

/* Starts or stops the instance to match its spec. */
static bool follow_spec(struct nebius_call *call, struct store_record *instance, struct nebius_change *change)
{
    const bool stopped = nebius_at(instance->body, "spec.stopped") != NULL;
    if (stopped != is_running(instance))
        return true;
    if (!stopped &&
        !injection_for_start(call->cloud, nebius_machine_name(instance), &change->fails, &call->error->cause))
        return false;
    change->passing = stopped ? "STOPPING" : "STARTING";
    change->final = stopped || change->fails ? "STOPPED" : "RUNNING";
    change->duration_ms += cloud_transition_ms(call->cloud->settings, nebius_instance_kind.transition,
                                               stopped ? VERB_STOP : VERB_START);
    if (!nebius_interfaces_update(call, instance, nebius_at(instance->body, "spec"),
                                  !stopped && !change->fails))
        return false;
    return stopped ? halt(call, instance)
                   : nebius_attachments_take(call, instance) && (change->fails || place(call, instance));
}

static bool check_running_update(struct nebius_call *call, const struct store_record *instance,
                                 const json_t *before)
{
    static const char *const fields[] = {"resources", "boot_disk", "filesystems", "preemptible",
                                         "reservation_policy"};
    for (size_t i = 0; is_running(instance) && i < ARRAY_LENGTH(fields); i++) {
        json_t *old = json_object_get(before, fields[i]);
        json_t *value = json_object_get(json_object_get(instance->body, "spec"), fields[i]);
        if (!nebius_same(old, value))
            return nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION,
                                 "stop the instance before changing spec.%s", fields[i]);
    }
    if (is_running(instance) && json_array_size(json_object_get(before, "network_interfaces")) !=
                                    json_array_size(nebius_at(instance->body, "spec.network_interfaces")))
        return nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION,
                             "stop the instance before adding or removing a network interface");
    return machine_rename(call->cloud->machines, instance->id, nebius_machine_name(instance),
                          &call->error->cause);
}

static bool check_scheduling(struct nebius_call *call, const json_t *spec, const json_t *before)
{
    json_t *policy = json_object_get(spec, "reservation_policy");
    const int64_t priority = nebius_number(spec, "preemptible.priority");
    if (nebius_is_replay(call))
        return true;
    if (!before && (priority < INT32_MIN || priority > INT32_MAX))
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT, "spec.preemptible.priority takes 32 bits");
    return strcmp(nebius_text(policy, "policy"), "FORBID") != 0 || !nebius_at(policy, "reservation_ids") ||
           nebius_same(policy, json_object_get(before, "reservation_policy")) ||
           nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                         "spec.reservation_policy takes no reservation_ids with the policy FORBID");
}

static bool configure(struct nebius_call *call, struct store_record *instance, const json_t *before,
                      struct nebius_change *change)
{
    if (host_name(instance) && !machine_is_host_name(host_name(instance)))
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "spec.hostname takes up to %d letters, digits, hyphens, underscores and dots",
                             HOST_NAME_MAX);
    if (!check_scheduling(call, nebius_at(instance->body, "spec"), before) || !join_cluster(call, instance))
        return false;
    if (before) {
        const bool toggled = !nebius_at(before, "stopped") != !nebius_at(instance->body, "spec.stopped");
        return check_running_update(call, instance, before) &&
               nebius_interfaces_update(call, instance, before, is_running(instance)) &&
               nebius_attachments_update(call, instance, before) &&
               (!toggled || follow_spec(call, instance, change));
    }
    change->passing = "CREATING";
    change->final = "STOPPED";
    return nebius_set(call, instance->body, "status.state", json_string(change->final)) &&
           nebius_interfaces_update(call, instance, NULL, false) &&
           nebius_attachments_update(call, instance, NULL) && follow_spec(call, instance, change);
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
    .rules = rules,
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
