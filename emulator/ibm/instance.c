/* Virtual server instances: their fields, and what creating, changing and deleting one involves. */
#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"
#include "emulator/ibm/cluster.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

enum {
    USER_DATA_MAX_BYTES = 64 * 1024
};

bool ibm_check_interface_style(struct ibm_call *call, const json_t *request)
{
    bool newer = json_object_get(request, "primary_network_attachment") != NULL;
    bool older = json_object_get(request, "primary_network_interface") != NULL;
    if (!newer && !older)
        return ibm_refuse(call, 400, "validation_required_field", "primary_network_attachment",
                          "An instance needs a VPC interface: give primary_network_attachment or "
                          "primary_network_interface.");
    if ((newer && older) ||
        json_array_size(json_object_get(request, newer ? "network_interfaces" : "network_attachments")) > 0)
        return ibm_refuse(call, 400, "validation_only_one", "primary_network_attachment",
                          "An instance has network attachments or network interfaces, not both.");
    return true;
}

static bool charge_quotas(struct ibm_call *call, json_t *instance)
{
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    return ibm_charge(call, instance, QUOTA_VCPUS, NULL, profile->vcpus) &&
           ibm_charge(call, instance, QUOTA_MEMORY_GB, NULL, profile->memory_gib) &&
           ibm_charge(call, instance, QUOTA_GPUS, NULL, profile->gpus) &&
           ibm_charge(call, instance, QUOTA_INSTANCE_STORAGE_GB, NULL,
                      (uint64_t)profile->disks * profile->disk_gb);
}

static bool share_bandwidth(struct ibm_call *call, json_t *instance)
{
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    int64_t most_mbps = profile->bandwidth_mbps - IBM_SHARE_MIN_MBPS;
    if (!json_object_get(instance, "total_volume_bandwidth"))
        return ibm_set_integer(call, instance, "total_volume_bandwidth", ibm_default_volume_mbps(profile));
    return ibm_integer(instance, "total_volume_bandwidth") <= most_mbps ||
           ibm_refuse(call, 400, "bad_field", "total_volume_bandwidth",
                      "The instance profile %s gives volumes at most %d Mb/s.", profile->name,
                      (int)most_mbps);
}

/* A key may be deleted while instances hold it, so each remembers how its keys looked. */
static bool remember_keys(struct ibm_call *call, json_t *instance)
{
    const json_t *ids = ibm_extract(call, instance, "keys");
    json_t *keys = ibm_json(call, "[]");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        json_t *key = ibm_find(call, &ibm_key_kind, json_string_value(json_array_get(ids, i)));
        ibm_append(call, keys,
                   ibm_json(call, "{ss ss ss ss}", "id", ibm_id(key), "crn", ibm_crn(call, key), "name",
                            ibm_string(key, "name"), "fingerprint", ibm_string(key, "fingerprint")));
    }
    return ibm_set(call, instance, "_keys", keys) && ibm_remember_public_keys(call, instance);
}

static bool attach_cluster_network(struct ibm_call *call, json_t *instance)
{
    return ibm_set(call, instance, "_order", ibm_json(call, "[]")) &&
           ibm_create_each(call, instance, "cluster_network_attachments", &ibm_cluster_attachment_kind, NULL);
}

static bool create(struct ibm_call *call, json_t *instance)
{
    if (!ibm_string(instance, "profile") &&
        !ibm_set_string(call, instance, "profile", ibm_instance_profile_default()->name))
        return false;
    return ibm_zone_check(call, instance) && share_bandwidth(call, instance) &&
           remember_keys(call, instance) && ibm_attach_vpc_interfaces(call, instance) &&
           attach_cluster_network(call, instance) && charge_quotas(call, instance) &&
           ibm_attach_volumes(call, instance) && ibm_instance_boot(call, instance);
}

static bool resize(struct ibm_call *call, json_t *instance, const json_t *before)
{
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    if (!ibm_instance_require_stopped(call, instance, "profile"))
        return false;
    if (ibm_string(instance, "cluster_network") && !profile->joins_cluster_networks)
        return ibm_refuse(
            call, 400, "bad_field", "profile",
            "The instance profile %s supports no cluster network. Delete the attachments first.",
            profile->name);
    if (json_array_size(ibm_list(call, &ibm_network_attachment_kind, instance)) > profile->vpc_interfaces_max)
        return ibm_refuse(call, 400, "bad_field", "profile",
                          "The instance profile %s takes at most %u VPC interfaces.", profile->name,
                          profile->vpc_interfaces_max);
    if (ibm_integer(instance, "total_volume_bandwidth") == ibm_default_volume_mbps(ibm_profile_of(before)))
        json_object_del(instance, "total_volume_bandwidth");
    return charge_quotas(call, instance);
}

static bool update(struct ibm_call *call, json_t *instance, const json_t *before)
{
    struct error error;
    if (!ibm_string(instance, "profile"))
        return ibm_refuse(call, 400, "bad_field", "profile", "An instance cannot be without a profile.");
    if (!ibm_is(instance, "profile", ibm_string(before, "profile")) && !resize(call, instance, before))
        return false;
    if (!machine_rename(ibm_cloud(call)->machines, ibm_id(instance), ibm_string(instance, "name"), &error))
        return ibm_fail(call, &error);
    return share_bandwidth(call, instance);
}

static bool begin_deletion(struct ibm_call *call, json_t *instance)
{
    return ibm_set_string(call, instance, "status", "deleting") && ibm_instance_free_node(call, instance);
}

static bool deleted(struct ibm_call *call, json_t *instance)
{
    return ibm_instance_free_node(call, instance);
}

static bool render_membership(struct ibm_call *call, json_t *instance, json_t *shown)
{
    json_t *membership = json_array_get(ibm_referrers(call, &ibm_membership_kind, "instance", instance), 0);
    if (!membership)
        return true;
    json_t *reference = ibm_own(call, json_copy(ibm_reference(call, membership)));
    return ibm_set(call, reference, "instance_group",
                   ibm_reference(call, ibm_follow(call, membership, "_parent"))) &&
           ibm_set(call, shown, "instance_group_membership", reference);
}

static bool render(struct ibm_call *call, json_t *instance, json_t *shown)
{
    ibm_set(call, shown, "cluster_network_attachments",
            ibm_references(call, ibm_cluster_attachments(call, instance)));
    ibm_set(call, shown, "startable", json_boolean(ibm_instance_startable(call, instance)));
    ibm_set_string(call, shown, "health_state", ibm_is(instance, "status", "failed") ? "faulted" : "ok");
    return ibm_render_hardware(call, instance, shown) && ibm_render_vpc_interfaces(call, instance, shown) &&
           ibm_render_volumes(call, instance, shown) && render_membership(call, instance, shown);
}

static json_t *key_reference(struct ibm_call *call, const json_t *remembered)
{
    json_t *key = ibm_find(call, &ibm_key_kind, ibm_id(remembered));
    if (key)
        return ibm_reference(call, key);
    json_t *shown = ibm_own(call, json_deep_copy(remembered));
    ibm_set_string(call, shown, "href",
                   ibm_print(call, "%s/v1/keys/%s", ibm_origin(call), ibm_id(remembered)));
    ibm_set(call, shown, "deleted", ibm_json(call, "{ss}", "more_info", IBM_MORE_INFO "#deleted-resources"));
    return shown;
}

static bool get_initialization(struct ibm_call *call, json_t *instance)
{
    const json_t *remembered = json_object_get(instance, "_keys");
    json_t *keys = ibm_json(call, "[]");
    for (size_t i = 0; i < json_array_size(remembered); i++)
        ibm_append(call, keys, key_reference(call, json_array_get(remembered, i)));
    return ibm_reply(call, ibm_json(call, "{sO}", "keys", keys));
}

static bool list_disks(struct ibm_call *call, json_t *instance)
{
    return ibm_reply(call,
                     ibm_json(call, "{sO}", "disks", json_object_get(ibm_render(call, instance), "disks")));
}

#define SETTING (IBM_CREATE | IBM_PATCH)

static const struct ibm_field availability_fields[] = {
    {"class", IBM_STRING, SETTING, "\"standard\"", .choices = "standard"},
    {0},
};

static const struct ibm_field policy_fields[] = {
    {"host_failure", IBM_STRING, SETTING, "\"restart\"", .choices = "restart stop"},
    {"preemption", IBM_STRING, SETTING, "\"stop\"", .choices = "delete stop"},
    {0},
};

static const struct ibm_field metadata_fields[] = {
    {"enabled", IBM_BOOLEAN, SETTING, .initial = "false"},
    {"protocol", IBM_STRING, SETTING, "\"http\"", .choices = "http https"},
    {"response_hop_limit", IBM_INTEGER, SETTING, "1", .min = 1, .max = 64},
    {0},
};

static const struct ibm_field affinity_fields[] = {
    {"policy", IBM_STRING, SETTING, "\"disabled\"", .choices = "automatic disabled manual"},
    {"pool", IBM_OBJECT, SETTING | IBM_ARRAY, .initial = "[]"},
    {0},
};

static const struct ibm_field fields[] = {
    {"zone", IBM_REFERENCE, IBM_REQUIRED, .kind = &ibm_zone_kind},
    {"image", IBM_REFERENCE, IBM_REQUIRED, .kind = &ibm_image_kind},
    {"profile", IBM_REFERENCE, SETTING, .kind = &ibm_instance_profile_kind},
    {"vpc", IBM_REFERENCE, IBM_CREATE | IBM_FILTER, .kind = &ibm_vpc_kind},
    {"user_data", IBM_STRING, IBM_CREATE | IBM_HIDDEN, .max = USER_DATA_MAX_BYTES},
    {"default_trusted_profile", IBM_OBJECT, .flags = IBM_CREATE | IBM_HIDDEN},
    {"vcpu", IBM_OBJECT, .flags = SETTING | IBM_HIDDEN},
    {"total_volume_bandwidth", IBM_INTEGER, SETTING, .min = IBM_SHARE_MIN_MBPS},
    {"volume_bandwidth_qos_mode", IBM_STRING, SETTING, "\"weighted\"", .choices = "pooled weighted"},
    {"confidential_compute_mode", IBM_STRING, SETTING, "\"disabled\"", .choices = "disabled"},
    {"enable_secure_boot", IBM_BOOLEAN, SETTING, .initial = "false"},
    {"availability", IBM_OBJECT, SETTING, "{\"class\": \"standard\"}", .fields = availability_fields},
    {"availability_policy", IBM_OBJECT, SETTING, "{\"host_failure\": \"restart\", \"preemption\": \"stop\"}",
     .fields = policy_fields},
    {"metadata_service", IBM_OBJECT, SETTING,
     "{\"enabled\": false, \"protocol\": \"http\", \"response_hop_limit\": 1}", .fields = metadata_fields},
    {"reservation_affinity", IBM_OBJECT, SETTING, "{\"policy\": \"disabled\", \"pool\": []}",
     .fields = affinity_fields},

    /* The `create` hook takes these out of the record, and makes children of most. */
    {"keys", IBM_REFERENCE, IBM_CREATE | IBM_ARRAY | IBM_WEAK, .kind = &ibm_key_kind},
    {"primary_network_attachment", IBM_OBJECT, .flags = IBM_CREATE},
    {"network_attachments", IBM_OBJECT, .flags = IBM_CREATE | IBM_ARRAY},
    {"primary_network_interface", IBM_OBJECT, .flags = IBM_CREATE},
    {"network_interfaces", IBM_OBJECT, .flags = IBM_CREATE | IBM_ARRAY},
    {"cluster_network_attachments", IBM_OBJECT, IBM_CREATE | IBM_ARRAY, .max = IBM_CLUSTER_ATTACHMENTS_MAX},
    {"boot_volume_attachment", IBM_OBJECT, .flags = IBM_CREATE},
    {"volume_attachments", IBM_OBJECT, .flags = IBM_CREATE | IBM_ARRAY},

    {"cluster_network", IBM_REFERENCE, IBM_FILTER, .kind = &ibm_cluster_network_kind},
    {IBM_INSTANCE_GROUP_KEY, IBM_REFERENCE, IBM_FILTER | IBM_HIDDEN | IBM_BINDING,
     .kind = &ibm_instance_group_kind},
    {"health_reasons", IBM_OBJECT, IBM_ARRAY, .initial = "[]"},
    {0},
};

static const struct ibm_field action_fields[] = {
    {"type", IBM_STRING, IBM_REQUIRED, .choices = "start stop reboot"},
    {"force", IBM_BOOLEAN, IBM_CREATE, .initial = "false"},
    {0},
};

static const struct ibm_route routes[] = {
    {"POST", "actions", 201, .operates = true, .fields = action_fields, .handle = ibm_instance_act},
    {"GET", "initialization", 200, .handle = get_initialization},
    {"GET", "disks", 200, .handle = list_disks},
    {"GET", "network_interfaces", 200, .handle = ibm_list_network_interfaces},
    {"GET", "network_interfaces/{id}", 200, .handle = ibm_get_network_interface},
    {"GET", "network_interfaces/{id}/floating_ips", 200, .handle = ibm_list_interface_floating_ips},
    {0},
};

const struct ibm_kind ibm_instance_kind = {
    .type = "instance",
    .path = "instances",
    .id_style = IBM_ID_INSTANCE,
    .crn_type = "instance",
    .flags = IBM_RESOURCE_GROUP | IBM_LIFECYCLE,
    .fields = fields,
    .routes = routes,
    .prepare = ibm_apply_source_template,
    .create = create,
    .update = update,
    .may_delete = begin_deletion,
    .deleted = deleted,
    .render = render,
    .step = ibm_instance_step,
};
