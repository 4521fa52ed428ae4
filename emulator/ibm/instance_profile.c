/* The catalogue of instance profiles, and the hardware that an instance shows for its own. */
#include "emulator/cloud/settings.h"
#include "emulator/ibm/cluster.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

/* IBM gives volumes a quarter of the bandwidth by default. */
enum {
    VOLUME_SHARE_DIVISOR = 4
};

const struct ibm_instance_profile *ibm_profile_of(const json_t *instance)
{
    return ibm_instance_profile_find(ibm_string(instance, "profile"));
}

struct instance_gpus ibm_instance_gpus(const json_t *instance)
{
    const struct ibm_instance_profile *profile =
        ibm_string(instance, "profile") ? ibm_profile_of(instance) : NULL;
    return profile && profile->gpu_model ? (struct instance_gpus){profile->gpu_model, profile->gpus}
                                         : (struct instance_gpus){.model = ""};
}

int64_t ibm_default_volume_mbps(const struct ibm_instance_profile *profile)
{
    return profile->bandwidth_mbps / VOLUME_SHARE_DIVISOR;
}

static json_t *fixed(struct ibm_call *call, int64_t value)
{
    return ibm_json(call, "{ss sI}", "type", "fixed", "value", (json_int_t)value);
}

static json_t *one_of(struct ibm_call *call, const char *value)
{
    return ibm_json(call, "{ss ss s[s]}", "type", "enum", "default", value, "values", value);
}

static void describe_gpus(struct ibm_call *call, const struct ibm_instance_profile *profile, json_t *record)
{
    ibm_set(call, record, "gpu_count", fixed(call, profile->gpus));
    ibm_set(call, record, "gpu_memory", fixed(call, (int64_t)profile->gpus * profile->gpu_memory_gb));
    ibm_set(call, record, "gpu_manufacturer",
            ibm_json(call, "{ss s[s]}", "type", "enum", "values", "nvidia"));
    ibm_set(call, record, "gpu_model",
            ibm_json(call, "{ss s[s]}", "type", "enum", "values", profile->gpu_model));
}

static void describe_networks(struct ibm_call *call, const struct ibm_instance_profile *profile,
                              json_t *record)
{
    json_t *counts = ibm_json(call, "[]");
    for (size_t count = 0; count <= IBM_CLUSTER_ATTACHMENTS_MAX; count++)
        if (ibm_instance_profile_starts_with(profile, count))
            ibm_append(call, counts, ibm_json(call, "i", (int)count));
    ibm_set(call, record, "cluster_network_attachment_count",
            ibm_json(call, "{ss si sO}", "type", "enum", "default", 0, "values", counts));
    json_t *interfaces =
        ibm_json(call, "{ss si si}", "type", "range", "min", 1, "max", (int)profile->vpc_interfaces_max);
    ibm_set(call, record, "network_attachment_count", interfaces);
    ibm_set(call, record, "network_interface_count", interfaces);
    ibm_set(call, record, "bandwidth", fixed(call, profile->bandwidth_mbps));
    ibm_set(call, record, "port_speed", fixed(call, profile->bandwidth_mbps));
    ibm_set(call, record, "total_volume_bandwidth",
            ibm_json(call, "{ss si sI si si}", "type", "range", "step", 1, "default",
                     (json_int_t)ibm_default_volume_mbps(profile), "min", IBM_SHARE_MIN_MBPS, "max",
                     (int)profile->bandwidth_mbps - IBM_SHARE_MIN_MBPS));
}

static json_t *describe(struct ibm_call *call, const struct ibm_instance_profile *profile)
{
    json_t *record = ibm_parse(
        call, "{\"status\": \"current\", \"disks\": [],"
              "\"vcpu_architecture\": {\"type\": \"fixed\", \"value\": \"amd64\"},"
              "\"vcpu_manufacturer\": {\"type\": \"fixed\", \"value\": \"intel\"},"
              "\"vcpu_percentage\": {\"type\": \"enum\", \"default\": 100, \"values\": [100]},"
              "\"network_bandwidth_mode\": {\"type\": \"fixed\", \"value\": \"divided\"},"
              "\"reservation_terms\": {\"type\": \"enum\", \"values\": []},"
              "\"secure_boot_modes\": {\"type\": \"enum\", \"default\": false, \"values\": [false, true]}}");
    ibm_set_string(call, record, "name", profile->name);
    ibm_set_string(call, record, "family", profile->family);
    ibm_set(call, record, "vcpu_count", fixed(call, profile->vcpus));
    ibm_set(call, record, "vcpu_burst_limit", fixed(call, 100));
    ibm_set(call, record, "threads_per_core",
            ibm_json(call, "{ss si s[ii]}", "type", "enum", "default", IBM_THREADS_PER_CORE, "values", 1,
                     IBM_THREADS_PER_CORE));
    ibm_set(call, record, "numa_count", fixed(call, profile->numa_nodes));
    ibm_set(call, record, "memory", fixed(call, profile->memory_gib));
    ibm_set(call, record, "os_architecture", one_of(call, "amd64"));
    ibm_set(call, record, "availability_class", one_of(call, "standard"));
    ibm_set(call, record, "confidential_compute_modes", one_of(call, "disabled"));
    ibm_set(call, record, "volume_bandwidth_qos_modes", one_of(call, "weighted"));
    if (profile->disks > 0)
        ibm_set(call, record, "disks",
                ibm_json(call, "[{sO sO sO}]", "quantity", fixed(call, profile->disks), "size",
                         fixed(call, profile->disk_gb), "supported_interface_types",
                         one_of(call, ibm_disk_interface(profile))));
    if (profile->gpus > 0)
        describe_gpus(call, profile, record);
    describe_networks(call, profile, record);
    return record;
}

/* Every instance refers to a profile, so a record is only a name until it is shown. */
static json_t *catalog(struct ibm_call *call)
{
    json_t *records = ibm_json(call, "[]");
    for (size_t i = 0; i < ibm_instance_profile_count; i++)
        ibm_append(call, records, ibm_json(call, "{ss}", "name", ibm_instance_profiles[i].name));
    return records;
}

static bool render(struct ibm_call *call, json_t *record, json_t *shown)
{
    const struct ibm_instance_profile *profile = ibm_instance_profile_find(ibm_string(record, "name"));
    const char *key;
    json_t *value;
    json_t *description = describe(call, profile);
    json_object_foreach (description, key, value)
        ibm_set(call, shown, key, value);
    const json_t *region = ibm_find(call, &ibm_region_kind, ibm_cloud(call)->settings->region);
    ibm_set(call, shown, "zones", ibm_references(call, ibm_list(call, &ibm_zone_kind, region)));
    json_t *supported = profile->joins_cluster_networks ? ibm_list(call, &ibm_cluster_profile_kind, NULL)
                                                        : ibm_json(call, "[]");
    return ibm_set(call, shown, "supported_cluster_network_profiles", ibm_references(call, supported));
}

const struct ibm_kind ibm_instance_profile_kind = {
    .type = "instance_profile",
    .path = "instance/profiles",
    .list_key = "profiles",
    .id_style = IBM_ID_NAME,
    .flags = IBM_NO_CREATED_AT,
    .catalog = catalog,
    .render = render,
};

bool ibm_render_hardware(struct ibm_call *call, json_t *instance, json_t *shown)
{
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    ibm_set(call, shown, "vcpu",
            ibm_json(call, "{ss ss si si}", "architecture", "amd64", "manufacturer", "intel", "percentage",
                     100, "count", (int)profile->vcpus));
    if (profile->gpus > 0)
        ibm_set(call, shown, "gpu",
                ibm_json(call, "{ss ss si si}", "manufacturer", "nvidia", "model", profile->gpu_model,
                         "count", (int)profile->gpus, "memory",
                         (int)(profile->gpus * profile->gpu_memory_gb)));
    if (!ibm_integer(instance, "threads_per_core"))
        ibm_set_integer(call, shown, "threads_per_core", IBM_THREADS_PER_CORE);
    ibm_set_integer(call, shown, "memory", profile->memory_gib);
    ibm_set_integer(call, shown, "numa_count", profile->numa_nodes);
    ibm_set_integer(call, shown, "bandwidth", profile->bandwidth_mbps);
    ibm_set_integer(call, shown, "total_network_bandwidth",
                    profile->bandwidth_mbps - ibm_integer(instance, "total_volume_bandwidth"));
    return ibm_set(call, shown, "disks", ibm_render_disks(call, instance));
}
