/* Virtual server instances: their fields, and what creating, changing and deleting one involves. */
#include <string.h>

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"
#include "emulator/ibm/cluster.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/iam.h"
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

/* Reservations and shared processors are not emulated, so a request that needs one cannot be met. A history
 * may hold one that an earlier release accepted. */
static bool check_reservation(struct ibm_call *call, const json_t *request)
{
    if (ibm_cloud(call)->settings->is_replay)
        return true;
    const json_t *affinity = json_object_get(request, "reservation_affinity");
    if (json_array_size(json_object_get(affinity, "pool")) > 0)
        return ibm_refuse(call, 404, "not_found", "reservation_affinity.pool[0]",
                          "There is no such reservation: Railyard does not emulate reservations.");
    return !ibm_is(affinity, "policy", "manual") ||
           ibm_refuse(call, 400, "validation_required_field", "reservation_affinity.pool",
                      "The policy manual needs a reservation in its pool.");
}

static bool check_vcpu(struct ibm_call *call, const json_t *request)
{
    const json_t *percentage = json_object_get(json_object_get(request, "vcpu"), "percentage");
    return !percentage || json_integer_value(percentage) == 100 ||
           ibm_refuse(call, 400, "bad_field", "vcpu.percentage",
                      "Every profile has a vcpu.percentage of 100.");
}

bool ibm_check_instance_request(struct ibm_call *call, const json_t *request)
{
    const json_t *boot = json_object_get(json_object_get(request, "boot_volume_attachment"), "volume");
    const json_t *trusted = json_object_get(request, "default_trusted_profile");
    const json_t *target = json_object_get(trusted, "target");
    if (!ibm_string(request, "image") && !ibm_id(boot) && !ibm_string(boot, "crn") &&
        !ibm_string(boot, "href"))
        return ibm_refuse(call, 400, "validation_required_field", "image",
                          "image is required, unless boot_volume_attachment names a volume.");
    if (trusted && !ibm_id(target) && !ibm_string(target, "crn"))
        return ibm_refuse(call, 400, "validation_required_field", "default_trusted_profile.target",
                          "default_trusted_profile.target needs an id or a crn.");
    return check_reservation(call, request) && check_vcpu(call, request);
}

static bool create(struct ibm_call *call, json_t *instance)
{
    if (!ibm_string(instance, "profile") &&
        !ibm_set_string(call, instance, "profile", ibm_instance_profile_default()->name))
        return false;
    return ibm_check_instance_request(call, instance) && ibm_zone_check(call, instance) &&
           share_bandwidth(call, instance) && remember_keys(call, instance) &&
           ibm_attach_vpc_interfaces(call, instance) && attach_cluster_network(call, instance) &&
           charge_quotas(call, instance) && ibm_attach_volumes(call, instance) &&
           ibm_instance_boot(call, instance);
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

static bool is_unchanged(const json_t *instance, const json_t *before, const char *key)
{
    return json_equal(json_object_get(instance, key), json_object_get(before, key));
}

static bool update(struct ibm_call *call, json_t *instance, const json_t *before)
{
    struct error error;
    if (!ibm_string(instance, "profile"))
        return ibm_refuse(call, 400, "bad_field", "profile", "An instance cannot be without a profile.");
    if (!ibm_is(instance, "profile", ibm_string(before, "profile")) && !resize(call, instance, before))
        return false;
    if (!(is_unchanged(instance, before, "reservation_affinity") || check_reservation(call, instance)) ||
        !(is_unchanged(instance, before, "vcpu") || check_vcpu(call, instance)))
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
    /* An older store may hold a pool, of reservations that never existed. */
    ibm_set(call, json_object_get(shown, "reservation_affinity"), "pool", ibm_json(call, "[]"));
    ibm_set(call, shown, "software_attachments", ibm_json(call, "[]"));
    if (ibm_profile_of(instance)->gpus == 0 && ibm_is(instance, "status", "running"))
        ibm_set_string(
            call, shown, "railyard_notice",
            "This instance has no GPUs, and yet holds one of the fabric's GPU nodes while it runs.");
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

/* Any trusted profile is taken to exist, as any resource group is. */
static json_t *trusted_profile(struct ibm_call *call, const json_t *instance)
{
    const json_t *given = json_object_get(instance, "default_trusted_profile");
    const json_t *target = json_object_get(given, "target");
    const char *crn = ibm_string(target, "crn");
    const char *id = ibm_id(target);
    if (!id && !crn)
        return NULL;
    if (!id)
        id = strrchr(crn, ':') ? strrchr(crn, ':') + 1 : crn;
    if (!crn)
        crn = ibm_print(call, "crn:v1:bluemix:public:iam-identity::a/" IAM_ACCOUNT_ID "::profile:%s", id);
    return ibm_json(call, "{sb s{ss ss ss}}", "auto_link",
                    !json_is_false(json_object_get(given, "auto_link")), "target", "id", id, "crn", crn,
                    "resource_type", "trusted_profile");
}

static bool get_initialization(struct ibm_call *call, json_t *instance)
{
    const json_t *remembered = json_object_get(instance, "_keys");
    json_t *keys = ibm_json(call, "[]");
    for (size_t i = 0; i < json_array_size(remembered); i++)
        ibm_append(call, keys, key_reference(call, json_array_get(remembered, i)));
    return ibm_reply(call, ibm_json(call, "{sO sO*}", "keys", keys, "default_trusted_profile",
                                    trusted_profile(call, instance)));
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
    {"image", IBM_REFERENCE, IBM_CREATE, .kind = &ibm_image_kind},
    {"profile", IBM_REFERENCE, SETTING, .kind = &ibm_instance_profile_kind},
    {"vpc", IBM_REFERENCE, IBM_CREATE | IBM_FILTER, .kind = &ibm_vpc_kind},
    {"user_data", IBM_STRING, IBM_CREATE | IBM_HIDDEN, .max = USER_DATA_MAX_BYTES},
    {"default_trusted_profile", IBM_OBJECT, .flags = IBM_CREATE | IBM_HIDDEN},
    {"vcpu", IBM_OBJECT, .flags = SETTING | IBM_HIDDEN},
    {"threads_per_core", IBM_INTEGER, SETTING, .min = 1, .max = IBM_THREADS_PER_CORE},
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

static const struct ibm_field disk_fields[] = {
    {"name", IBM_STRING, .flags = IBM_REQUIRED},
    {0},
};

static const struct ibm_field interface_patch_fields[] = {
    {"name", IBM_STRING, .flags = IBM_CREATE},
    {"allow_ip_spoofing", IBM_BOOLEAN, .flags = IBM_CREATE},
    {0},
};

static const struct ibm_route routes[] = {
    {"POST", "actions", 201, .operates = true, .fields = action_fields, .handle = ibm_instance_act},
    {"GET", "initialization", 200, .handle = get_initialization},
    {"GET", "disks", 200, .handle = ibm_list_disks},
    {"GET", "disks/{id}", 200, .handle = ibm_get_disk},
    {"PATCH", "disks/{id}", 200, .fields = disk_fields, .handle = ibm_rename_disk},
    {"GET", "network_interfaces", 200, .handle = ibm_list_network_interfaces},
    {"GET", "network_interfaces/{id}", 200, .handle = ibm_get_network_interface},
    {"GET", "network_interfaces/{id}/floating_ips", 200, .handle = ibm_list_interface_floating_ips},
    {"POST", "network_interfaces", 201, .handle = ibm_create_network_interface},
    {"PATCH", "network_interfaces/{id}", 200, .fields = interface_patch_fields,
     .handle = ibm_patch_network_interface},
    {"DELETE", "network_interfaces/{id}", 204, .handle = ibm_delete_network_interface},
    {"GET", "network_interfaces/{id}/floating_ips/{id}", 200, .handle = ibm_get_interface_floating_ip},
    {"PUT", "network_interfaces/{id}/floating_ips/{id}", 201, .handle = ibm_put_interface_floating_ip},
    {"DELETE", "network_interfaces/{id}/floating_ips/{id}", 204, .handle = ibm_delete_interface_floating_ip},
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
    .shown_filters = "availability.class reservation_affinity.policy "
                     "dedicated_host.id dedicated_host.crn dedicated_host.name "
                     "placement_group.id placement_group.crn placement_group.name "
                     "reservation.id reservation.crn reservation.name",
    .prepare = ibm_apply_source_template,
    .create = create,
    .update = update,
    .may_delete = begin_deletion,
    .deleted = deleted,
    .render = render,
    .step = ibm_instance_step,
};
