/* Block storage volumes and their attachments. They hold no data. */
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

/* From IBM's "Block Storage for VPC profiles" (general-purpose) and the instance profiles' limits. */
enum {
    CAPACITY_MIN_GB = 10,
    CAPACITY_MAX_GB = 32000,
    IOPS_MIN = 3000,
    IOPS_MAX = 48000,
    IO_BITS = 16384 * 8,
    BITS_PER_MEGABIT = 1000000,
    DATA_VOLUMES_MAX = 12,
};

static const struct tier {
    const char *profile;
    int64_t iops_per_gb;
} tiers[] = {{"general-purpose", 3}, {"5iops-tier", 5}, {"10iops-tier", 10}, {0}};

/* A tier's IOPS follow the capacity, unless the request gave a figure. */
static int64_t iops_of(const json_t *volume)
{
    int64_t given = ibm_integer(volume, "iops");
    for (const struct tier *tier = tiers; tier->profile && given == IOPS_MIN; tier++)
        if (ibm_is(json_object_get(volume, "profile"), "name", tier->profile)) {
            int64_t iops = tier->iops_per_gb * ibm_integer(volume, "capacity");
            return iops < IOPS_MIN ? IOPS_MIN : iops > IOPS_MAX ? IOPS_MAX : iops;
        }
    return given;
}

static int64_t bandwidth_mbps_of(const json_t *volume)
{
    int64_t iops = iops_of(volume);
    int64_t given = ibm_integer(volume, "bandwidth");
    return given ? given : (iops < IOPS_MAX ? iops : IOPS_MAX) * IO_BITS / BITS_PER_MEGABIT;
}

static bool create_volume(struct ibm_call *call, json_t *volume)
{
    if (!ibm_string(volume, "zone"))
        return ibm_refuse(call, 400, "validation_required_field", "zone", "zone is required.");
    return ibm_zone_check(call, volume) && ibm_charge(call, volume, QUOTA_VOLUMES, NULL, 1);
}

static bool update_volume(struct ibm_call *call, json_t *volume, const json_t *before)
{
    if (json_object_get(ibm_body(call), "user_tags"))
        ibm_set(call, volume, "_tags", NULL);
    return ibm_integer(volume, "capacity") >= ibm_integer(before, "capacity") ||
           ibm_refuse(call, 400, "bad_field", "capacity", "A volume can grow but not shrink.");
}

static json_t *attachment_seen_from_volume(struct ibm_call *call, json_t *attachment)
{
    json_t *shown = ibm_own(call, json_copy(ibm_reference(call, attachment)));
    json_object_del(shown, "volume");
    ibm_set(call, shown, "instance", ibm_reference(call, ibm_follow(call, attachment, "_parent")));
    ibm_set(call, shown, "type", json_object_get(attachment, "type"));
    ibm_set(call, shown, "delete_volume_on_instance_delete",
            json_object_get(attachment, "delete_volume_on_instance_delete"));
    return shown;
}

static bool render_volume(struct ibm_call *call, json_t *volume, json_t *shown)
{
    json_t *attachment =
        json_array_get(ibm_referrers(call, &ibm_volume_attachment_kind, "volume", volume), 0);
    json_t *attachments = ibm_json(call, "[]");
    if (attachment)
        ibm_append(call, attachments, attachment_seen_from_volume(call, attachment));
    bool active = attachment && ibm_is(ibm_follow(call, attachment, "_parent"), "status", "running");
    const char *profile = ibm_string(json_object_get(volume, "profile"), "name");
    ibm_set(call, shown, "profile",
            ibm_json(call, "{ss ss}", "name", profile, "href",
                     ibm_print(call, "%s/v1/volume/profiles/%s", ibm_origin(call), profile)));
    ibm_set(call, shown, "active", json_boolean(active));
    ibm_set_string(call, shown, "attachment_state", attachment ? "attached" : "unattached");
    ibm_set_integer(call, shown, "iops", iops_of(volume));
    ibm_set_integer(call, shown, "bandwidth", bandwidth_mbps_of(volume));
    ibm_set(call, shown, "user_tags", ibm_user_tags(call, volume));
    ibm_set(call, shown, "operating_system",
            ibm_render(call, ibm_follow(call, ibm_follow(call, volume, "source_image"), "operating_system")));
    return ibm_set(call, shown, "volume_attachments", attachments);
}

static const struct ibm_field profile_fields[] = {
    {"name", IBM_STRING, IBM_REQUIRED, .choices = "general-purpose 5iops-tier 10iops-tier custom sdp"},
    {0},
};

static const struct ibm_field allowed_use_fields[] = {
    {"api_version", IBM_STRING, IBM_CREATE, .initial = "\"2024-11-28\""},
    {"bare_metal_server", IBM_STRING, IBM_CREATE, .initial = "\"true\""},
    {"instance", IBM_STRING, IBM_CREATE, .initial = "\"true\""},
    {0},
};

static const struct ibm_field volume_fields[] = {
    {"bandwidth", IBM_INTEGER, IBM_CREATE | IBM_PATCH, .min = 1},
    {"allowed_use", IBM_OBJECT, IBM_CREATE | IBM_PATCH, .fields = allowed_use_fields},
    {"profile", IBM_OBJECT, IBM_CREATE | IBM_PATCH, "{\"name\": \"general-purpose\"}",
     .fields = profile_fields},
    {"capacity", IBM_INTEGER, IBM_CREATE | IBM_PATCH, "100", .min = CAPACITY_MIN_GB, .max = CAPACITY_MAX_GB},
    {"iops", IBM_INTEGER, IBM_CREATE | IBM_PATCH, "3000", .min = 1},
    {"user_tags", IBM_STRING, IBM_CREATE | IBM_PATCH | IBM_ARRAY, .initial = "[]"},
    {"zone", IBM_REFERENCE, IBM_CREATE | IBM_FILTER, .kind = &ibm_zone_kind},
    {"source_image", IBM_REFERENCE, .kind = &ibm_image_kind},
    {"status", IBM_STRING, .initial = "\"available\""},
    {"status_reasons", IBM_OBJECT, IBM_ARRAY, .initial = "[]"},
    {"health_state", IBM_STRING, .initial = "\"ok\""},
    {"health_reasons", IBM_OBJECT, IBM_ARRAY, .initial = "[]"},
    {"encryption", IBM_STRING, IBM_FILTER, .initial = "\"provider_managed\""},
    {"busy", IBM_BOOLEAN, .initial = "false"},
    {"storage_generation", IBM_INTEGER, IBM_FILTER, .initial = "1"},
    {"adjustable_capacity_states", IBM_STRING, IBM_ARRAY, .initial = "[\"attached\"]"},
    {"adjustable_iops_states", IBM_STRING, IBM_ARRAY, .initial = "[\"attached\"]"},
    {0},
};

const struct ibm_kind ibm_volume_kind = {
    .type = "volume",
    .path = "volumes",
    .id_style = IBM_ID_REGIONAL,
    .crn_type = "volume",
    .flags = IBM_RESOURCE_GROUP,
    .fields = volume_fields,
    .shown_filters = "attachment_state tag operating_system.family operating_system.architecture",
    .create = create_volume,
    .update = update_volume,
    .render = render_volume,
};

static bool create_attachment(struct ibm_call *call, json_t *attachment)
{
    json_t *instance = ibm_follow(call, attachment, "_parent");
    bool is_boot = ibm_is(attachment, "type", "boot");
    const char *image = is_boot ? ibm_string(instance, "image") : NULL;
    if (json_array_size(ibm_list(call, &ibm_volume_attachment_kind, instance)) > 1 + DATA_VOLUMES_MAX)
        return ibm_refuse(call, 400, "bad_field", "volume", "An instance takes at most %d data volumes.",
                          DATA_VOLUMES_MAX);
    if (json_object_get(json_object_get(attachment, "volume"), "zone"))
        return ibm_refuse(call, 400, "bad_field", "volume.zone",
                          "A new volume takes the zone of its instance.");
    json_t *preset = ibm_json(call, "{ss ss*}", "zone", ibm_string(instance, "zone"), "source_image", image);
    json_t *volume = ibm_resolve(call, attachment, "volume", NULL, preset);
    if (!volume)
        return false;
    if (!ibm_is(volume, "zone", ibm_string(instance, "zone")))
        return ibm_refuse(call, 400, "bad_field", "volume",
                          "The volume %s is in another zone than the instance.", ibm_string(volume, "name"));
    const json_t *user =
        json_array_get(ibm_referrers(call, &ibm_volume_attachment_kind, "volume", volume), 0);
    if (user && user != attachment)
        return ibm_refuse(call, 409, "resource_in_use", "volume", "The volume %s is already attached.",
                          ibm_string(volume, "name"));
    if (is_boot && !image) {
        if (!ibm_string(volume, "source_image"))
            return ibm_refuse(call, 400, "bad_field", "volume", "The volume %s has no operating system.",
                              ibm_string(volume, "name"));
        ibm_set_string(call, instance, "image", ibm_string(volume, "source_image"));
    }
    if (!json_object_get(attachment, "delete_volume_on_instance_delete"))
        ibm_set(call, attachment, "delete_volume_on_instance_delete", json_boolean(is_boot));
    return ibm_set(call, attachment, "device", ibm_json(call, "{ss}", "id", ibm_id(attachment)));
}

static bool render_attachment(struct ibm_call *call, json_t *attachment, json_t *shown)
{
    return ibm_set_integer(call, shown, "bandwidth",
                           bandwidth_mbps_of(ibm_follow(call, attachment, "volume")));
}

/* A volume that is detached no longer goes with the instance. */
static bool detach(struct ibm_call *call, json_t *attachment)
{
    if (ibm_is(attachment, "type", "boot"))
        return ibm_refuse(call, 409, "resource_in_use", NULL, "A boot volume cannot be detached.");
    return ibm_set(call, attachment, "delete_volume_on_instance_delete", json_false()) &&
           ibm_save(call, attachment);
}

static bool attachment_deleted(struct ibm_call *call, json_t *attachment)
{
    json_t *volume = ibm_follow(call, attachment, "volume");
    return !volume || !ibm_flag(attachment, "delete_volume_on_instance_delete") || ibm_destroy(call, volume);
}

static const struct ibm_field attachment_fields[] = {
    {"volume", IBM_REFERENCE, IBM_REQUIRED | IBM_INLINE, .kind = &ibm_volume_kind},
    {"delete_volume_on_instance_delete", IBM_BOOLEAN, .flags = IBM_CREATE | IBM_PATCH},
    {"status", IBM_STRING, .initial = "\"attached\""},
    {"type", IBM_STRING, .initial = "\"data\""},
    {0},
};

const struct ibm_kind ibm_volume_attachment_kind = {
    .type = "volume_attachment",
    .path = "volume_attachments",
    .parent = &ibm_instance_kind,
    .flags = IBM_UNPAGED | IBM_UNTYPED,
    .fields = attachment_fields,
    .reference_fields = "device volume",
    .create = create_attachment,
    .may_delete = detach,
    .deleted = attachment_deleted,
    .render = render_attachment,
};

bool ibm_attach_volumes(struct ibm_call *call, json_t *instance)
{
    json_t *boot = ibm_extract(call, instance, "boot_volume_attachment");
    if (json_array_size(json_object_get(instance, "volume_attachments")) > DATA_VOLUMES_MAX)
        return ibm_refuse(call, 400, "bad_field", "volume_attachments",
                          "An instance takes at most %d data volumes.", DATA_VOLUMES_MAX);
    if (!boot)
        boot = ibm_json(call, "{s{s{ss}}}", "volume", "profile", "name", "general-purpose");
    return ibm_create_at(call, "boot_volume_attachment", &ibm_volume_attachment_kind, instance, boot,
                         ibm_json(call, "{ss}", "type", "boot")) &&
           ibm_create_each(call, instance, "volume_attachments", &ibm_volume_attachment_kind, NULL);
}

bool ibm_render_volumes(struct ibm_call *call, json_t *instance, json_t *shown)
{
    json_t *attachments = ibm_references(call, ibm_list(call, &ibm_volume_attachment_kind, instance));
    return ibm_set(call, shown, "volume_attachments", attachments) &&
           ibm_set(call, shown, "boot_volume_attachment", json_array_get(attachments, 0));
}
