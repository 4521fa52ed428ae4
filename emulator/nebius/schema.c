/* Each message's fields, in the order in which they are printed. A kind's rules say more about their values.
 */
#include "emulator/nebius/schema.h"

#define STRING(key) .name = (key), .type = NEBIUS_STRING
#define INT64(key) .name = (key), .type = NEBIUS_INT64
#define BOOL(key) .name = (key), .type = NEBIUS_BOOL
#define LABELS(key) .name = (key), .type = NEBIUS_LABELS
#define IGNORED(key) .name = (key), .type = NEBIUS_IGNORED
#define ENUM(key, names) .name = (key), .type = NEBIUS_ENUM, .values = (names)
#define MESSAGE(key, table) .name = (key), .type = NEBIUS_MESSAGE, .fields = (table)

static const char *const disk_types[] = {
    "NETWORK_SSD", "NETWORK_HDD", "NETWORK_SSD_NON_REPLICATED", "NETWORK_SSD_IO_M3", NULL,
};
static const char *const filesystem_types[] = {"NETWORK_SSD", "NETWORK_HDD", "WEKA", "VAST", NULL};
static const char *const encryption_types[] = {"DISK_ENCRYPTION_UNSPECIFIED", "DISK_ENCRYPTION_MANAGED",
                                               NULL};
static const char *const architectures[] = {"UNSPECIFIED", "AMD64", "ARM64", NULL};
static const char *const attach_modes[] = {"READ_ONLY", "READ_WRITE", NULL};
static const char *const recovery_policies[] = {"RECOVER", "FAIL", "ALWAYS", NULL};
static const char *const preemption_policies[] = {"STOP", NULL};
static const char *const reservation_policies[] = {"AUTO", "FORBID", "STRICT", NULL};

static const struct nebius_field metadata[] = {
    {STRING("id")},
    {STRING("parent_id"), .immutable = true},
    {STRING("name")},
    {INT64("resource_version")},
    {STRING("created_at"), .output_only = true},
    {STRING("updated_at"), .output_only = true},
    {LABELS("labels")},
    {0},
};

static const struct nebius_field cluster_spec[] = {
    {STRING("infiniband_fabric"), .required = true, .immutable = true},
    {0},
};

static const struct nebius_field image_family[] = {
    {STRING("image_family"), .required = true},
    {STRING("parent_id")},
    {0},
};

/* clang-format off */
#define SIZES \
    {INT64("size_gibibytes"), .oneof = "size", .required = true}, \
    {INT64("size_mebibytes"), .oneof = "size", .required = true}, \
    {INT64("size_kibibytes"), .oneof = "size", .required = true}, \
    {INT64("size_bytes"), .oneof = "size", .required = true}
/* clang-format on */

static const struct nebius_field disk_encryption[] = {{ENUM("type", encryption_types)}, {0}};

static const struct nebius_field disk_spec[] = {
    SIZES,
    {INT64("block_size_bytes")},
    {ENUM("type", disk_types), .required = true},
    {STRING("source_image_id"), .oneof = "source"},
    {MESSAGE("source_image_family", image_family), .oneof = "source"},
    {STRING("source_snapshot_id"), .oneof = "source"},
    {MESSAGE("disk_encryption", disk_encryption)},
    {BOOL("forbid_deletion")},
    {0},
};

static const struct nebius_field managed_disk[] = {
    {STRING("name"), .required = true},
    {LABELS("labels")},
    {MESSAGE("spec", disk_spec), .required = true, .unprefixed = true},
    {0},
};

static const struct nebius_field attached_disk[] = {
    {ENUM("attach_mode", attach_modes), .required = true},
    {MESSAGE("existing_disk", nebius_id_fields), .oneof = "type", .required = true},
    {MESSAGE("managed_disk", managed_disk), .oneof = "type", .required = true},
    {STRING("device_id")},
    {0},
};

static const struct nebius_field attached_filesystem[] = {
    {ENUM("attach_mode", attach_modes), .required = true},
    {STRING("mount_tag")},
    {MESSAGE("existing_filesystem", nebius_id_fields), .required = true},
    {0},
};

static const struct nebius_field private_address[] = {{STRING("allocation_id")}, {0}};
static const struct nebius_field public_address[] = {{STRING("allocation_id")}, {BOOL("static")}, {0}};

static const struct nebius_field alias[] = {{STRING("allocation_id"), .required = true}, {0}};

static const struct nebius_field interface[] = {
    {STRING("subnet_id"), .required = true},
    {STRING("name"), .required = true},
    {MESSAGE("ip_address", private_address), .required = true},
    {MESSAGE("public_ip_address", public_address)},
    {MESSAGE("aliases", alias), .repeated = true},
    {MESSAGE("security_groups", nebius_id_fields), .repeated = true},
    {0},
};

static const struct nebius_field resources[] = {
    {STRING("platform"), .required = true},
    {STRING("preset"), .required = true},
    {0},
};

static const struct nebius_field cluster_reference[] = {{STRING("id")}, {0}};

static const struct nebius_field preemptible[] = {
    {ENUM("on_preemption", preemption_policies), .required = true},
    {INT64("priority")},
    {0},
};

static const struct nebius_field reservation_policy[] = {
    {ENUM("policy", reservation_policies)},
    {STRING("reservation_ids"), .repeated = true},
    {0},
};

static const struct nebius_field passthrough_group[] = {{BOOL("requested")}, {0}};
static const struct nebius_field local_disks[] = {
    {MESSAGE("passthrough_group", passthrough_group), .required = true}, {0}};

static const struct nebius_field instance_spec[] = {
    {STRING("service_account_id")},
    {MESSAGE("resources", resources), .required = true},
    {MESSAGE("gpu_cluster", cluster_reference)},
    {MESSAGE("network_interfaces", interface), .repeated = true, .required = true},
    {MESSAGE("boot_disk", attached_disk), .required = true},
    {MESSAGE("secondary_disks", attached_disk), .repeated = true},
    {MESSAGE("filesystems", attached_filesystem), .repeated = true},
    {STRING("cloud_init_user_data")},
    {BOOL("stopped")},
    {ENUM("recovery_policy", recovery_policies)},
    {MESSAGE("preemptible", preemptible)},
    {STRING("hostname")},
    {STRING("nvl_instance_group_id")},
    {MESSAGE("reservation_policy", reservation_policy)},
    {MESSAGE("local_disks", local_disks)},
    {0},
};

static const struct nebius_field filesystem_spec[] = {
    SIZES,
    {INT64("block_size_bytes"), .immutable = true},
    {ENUM("type", filesystem_types), .required = true, .immutable = true},
    {BOOL("forbid_deletion")},
    {0},
};

static const struct nebius_field storage_object[] = {{STRING("bucket_name")}, {STRING("object_name")}, {0}};
static const struct nebius_field unsupported_preset[] = {
    {STRING("platform")}, {STRING("preset")}, {STRING("reason")}, {0}};

static const struct nebius_field image_spec[] = {
    {STRING("description")},
    {STRING("image_family"), .immutable = true},
    {STRING("version"), .immutable = true},
    {STRING("source_disk_id"), .oneof = "source", .required = true, .immutable = true},
    {MESSAGE("source_storage", storage_object), .oneof = "source", .required = true, .immutable = true},
    {STRING("source_disk_snapshot_id"), .oneof = "source", .required = true, .immutable = true},
    {ENUM("cpu_architecture", architectures)},
    {STRING("image_family_human_readable"), .immutable = true},
    {STRING("recommended_platforms"), .repeated = true},
    {LABELS("unsupported_platforms")},
    {MESSAGE("unsupported_presets", unsupported_preset), .repeated = true},
    {0},
};

static const struct nebius_field address_block[] = {
    {STRING("cidr")},
    {STRING("subnet_id"), .oneof = "pool", .required = true},
    {STRING("pool_id"), .oneof = "pool", .required = true},
    {0},
};

static const struct nebius_field allocation_spec[] = {
    {MESSAGE("ipv4_private", address_block), .oneof = "ip_spec", .required = true, .immutable = true},
    {MESSAGE("ipv4_public", address_block), .oneof = "ip_spec", .required = true, .immutable = true},
    {0},
};

static const struct nebius_field project_spec[] = {{STRING("region")}, {0}};

#define RESOURCE(spec)                                                                                       \
    {MESSAGE("metadata", metadata), .unprefixed = true},                                                     \
        {MESSAGE("spec", spec), .required = true, .unprefixed = true},                                       \
    {                                                                                                        \
        IGNORED("status")                                                                                    \
    }

const struct nebius_field nebius_cluster_fields[] = {RESOURCE(cluster_spec), {0}};
const struct nebius_field nebius_instance_fields[] = {RESOURCE(instance_spec), {0}};
const struct nebius_field nebius_disk_fields[] = {RESOURCE(disk_spec), {0}};
const struct nebius_field nebius_filesystem_fields[] = {RESOURCE(filesystem_spec), {0}};
const struct nebius_field nebius_image_fields[] = {RESOURCE(image_spec), {0}};
const struct nebius_field nebius_allocation_fields[] = {RESOURCE(allocation_spec), {0}};
const struct nebius_field nebius_project_fields[] = {
    {MESSAGE("metadata", metadata), .unprefixed = true},
    {MESSAGE("spec", project_spec), .unprefixed = true},
    {IGNORED("status")},
    {0},
};

const struct nebius_field nebius_no_fields[] = {{0}};
const struct nebius_field nebius_id_fields[] = {{STRING("id"), .required = true}, {0}};
const struct nebius_field nebius_name_fields[] = {
    {STRING("parent_id")}, {STRING("name"), .required = true}, {0}};

const struct nebius_field nebius_list_fields[] = {
    {STRING("parent_id")}, {INT64("page_size")}, {STRING("page_token")},
    {STRING("filter")},    {BOOL("all")},        {0},
};

const struct nebius_field nebius_family_fields[] = {
    {STRING("image_family"), .required = true}, {STRING("parent_id")}, {0}};

/* clang-format off */
#define LIST_BY(key) {{STRING(key), .required = true}, {INT64("page_size")}, {STRING("page_token")}, {BOOL("all")}, {0}}
/* clang-format on */

const struct nebius_field nebius_region_list_fields[] = LIST_BY("region");
const struct nebius_field nebius_network_list_fields[] = LIST_BY("network_id");
const struct nebius_field nebius_subnet_list_fields[] = LIST_BY("subnet_id");
const struct nebius_field nebius_operation_list_fields[] = LIST_BY("resource_id");

const struct nebius_field nebius_property_fields[] = {{STRING("property"), .required = true}, {0}};

const struct nebius_field nebius_setting_fields[] = {
    {STRING("property"), .required = true},
    {STRING("value"), .required = true},
    {0},
};

const struct nebius_field nebius_option_fields[] = {
    {STRING("format")},
    {STRING("file")},
    {BOOL("async")},
    {STRING("timeout")},
    {INT64("retries")},
    {STRING("reset_mask")},
    {BOOL("help")},
    /* Accepted so that scripts run unchanged; there is nothing for them to do. */
    {STRING("profile")},
    {STRING("config")},
    {STRING("auth_timeout")},
    {STRING("per_retry_timeout")},
    {BOOL("color")},
    {BOOL("debug")},
    {BOOL("insecure")},
    {BOOL("no_browser")},
    {BOOL("no_check_update")},
    {BOOL("no_progress")},
    {0},
};
