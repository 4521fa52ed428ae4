/* The rules of disks and filesystems, which differ little. */
#include "emulator/nebius/disk.h"

#include <inttypes.h>
#include <string.h>

#include "emulator/nebius/image.h"
#include "emulator/nebius/rules.h"
#include "fabric-model/base/array.h"

/* From nebius/compute/v1/disk.proto and filesystem.proto. */
enum {
    MIN_BLOCK_BYTES = 4096,
    MAX_BLOCK_BYTES = 131072,
};

static const struct nebius_rule disk_rules[] = {
    {"spec.block_size_bytes", .immutable = true},
    {"spec.type", .immutable = true},
    {"spec.source_image_id", .immutable = true},
    {"spec.source_image_family", .immutable = true},
    {"spec.source_snapshot_id", .left_out = "disk snapshots", .binds_replay = true},
    {"spec.disk_encryption.type", .immutable = true, .zero = "DISK_ENCRYPTION_UNSPECIFIED"},
    {0},
};

/* 0 when it is negative or does not fit. */
static int64_t size_bytes(const json_t *spec)
{
    static const char *const units[] = {"size_bytes", "size_kibibytes", "size_mebibytes", "size_gibibytes"};
    for (uint32_t i = 0; i < ARRAY_LENGTH(units); i++) {
        const int64_t unit = INT64_C(1) << (10 * i);
        const int64_t count = nebius_number(spec, units[i]);
        if (count > 0 && count <= INT64_MAX / unit)
            return count * unit;
    }
    return 0;
}

static bool configure_size(struct nebius_call *call, struct store_record *record, const json_t *before,
                           struct nebius_change *change)
{
    const json_t *spec = json_object_get(record->body, "spec");
    const int64_t block =
        nebius_at(spec, "block_size_bytes") ? nebius_number(spec, "block_size_bytes") : MIN_BLOCK_BYTES;
    if (size_bytes(spec) == 0)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT, "the size must be from 1 to 2^63-1 bytes");
    if (size_bytes(spec) < size_bytes(before))
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT, "\"%s\" cannot shrink", record->id);
    if (block < MIN_BLOCK_BYTES || block > MAX_BLOCK_BYTES || (block & (block - 1)) != 0)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "block_size_bytes must be a power of two from %d to %d", MIN_BLOCK_BYTES,
                             MAX_BLOCK_BYTES);
    change->passing = before ? "UPDATING" : "CREATING";
    change->final = "READY";
    return nebius_set(call, record->body, "status.state", json_string(change->final)) &&
           nebius_set(call, record->body, "status.size_bytes", json_sprintf("%" PRId64, size_bytes(spec))) &&
           nebius_set(call, record->body, "status.block_size_bytes", json_sprintf("%" PRId64, block));
}

static bool copy_image(struct nebius_call *call, struct store_record *disk)
{
    struct store_record *image = NULL;
    if (!nebius_image_of_disk(call, disk, &image))
        return false;
    if (!image)
        return true;
    const int64_t least = nebius_number(image->body, "status.min_disk_size_bytes");
    const char *architecture = nebius_text(image->body, "spec.cpu_architecture");
    if (nebius_number(disk->body, "status.size_bytes") < least)
        return nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                             "image \"%s\" needs a disk of at least %" PRId64 " bytes", image->id, least);
    return nebius_set(call, disk->body, "status.source_image_id", json_string(image->id)) &&
           nebius_set(call, disk->body, "status.source_image_cpu_architecture",
                      json_string(strcmp(architecture, "ARM64") == 0 ? architecture : "AMD64"));
}

bool nebius_disk_configure(struct nebius_call *call, struct store_record *disk, const json_t *before,
                           struct nebius_change *change)
{
    const char *type = nebius_text(disk->body, "spec.type");
    if (strcmp(nebius_text(disk->body, "spec.disk_encryption.type"), "DISK_ENCRYPTION_MANAGED") == 0 &&
        strcmp(type, "NETWORK_SSD_NON_REPLICATED") != 0 && strcmp(type, "NETWORK_SSD_IO_M3") != 0)
        return nebius_refuse(
            call->error, NEBIUS_INVALID_ARGUMENT,
            "disk_encryption is for NETWORK_SSD_NON_REPLICATED and NETWORK_SSD_IO_M3, not %s", type);
    return configure_size(call, disk, before, change) && (before || copy_image(call, disk));
}

static bool configure_disk(struct nebius_call *call, struct store_record *disk, const json_t *before,
                           struct nebius_change *change)
{
    if (disk->parent && !nebius_is_replay(call))
        return nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION,
                             "disk \"%s\" is managed by instance \"%s\"; update it in the instance's spec",
                             disk->id, disk->parent);
    return nebius_disk_configure(call, disk, before, change);
}

bool nebius_check_unprotected(struct nebius_call *call, const struct store_record *record)
{
    return !nebius_at(record->body, "spec.forbid_deletion") ||
           nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION, "\"%s\" has forbid_deletion set",
                         record->id);
}

bool nebius_refuse_attached(struct nebius_call *call, const struct store_record *record, const char *instance)
{
    return nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION, "\"%s\" is attached to instance \"%s\"",
                         record->id, instance);
}

static bool release(struct nebius_call *call, struct store_record *record)
{
    const struct store_record *user = store_referrer(call->store, record->id, NULL, NULL);
    return user ? nebius_refuse_attached(call, record, user->id) : nebius_check_unprotected(call, record);
}

static bool list_users(struct nebius_call *call, const char *id, const char *role, json_t *view,
                       const char *path)
{
    const struct store_query query = {.kind = nebius_instance_kind.name, .target = id, .role = role};
    const struct store_page users = store_list(call->store, &query);
    bool ok = true;
    for (uint32_t i = 0; ok && i < users.count; i++)
        ok = nebius_add(call, view, path, json_string(users.records[i]->id));
    return ok;
}

static bool describe_disk(struct nebius_call *call, const struct store_record *disk, json_t *view)
{
    const struct store_record *writer = store_referrer(call->store, disk->id, NULL, NEBIUS_ROLE_OWNER);
    if (!writer)
        writer = store_referrer(call->store, disk->id, NULL, NEBIUS_READ_WRITE);
    return list_users(call, disk->id, NEBIUS_READ_ONLY, view, "status.read_only_attachments") &&
           (!writer || nebius_set(call, view, "status.read_write_attachment", json_string(writer->id))) &&
           (!disk->parent || nebius_set(call, view, "status.managed_by", json_string(disk->parent)));
}

static bool describe_filesystem(struct nebius_call *call, const struct store_record *record, json_t *view)
{
    return list_users(call, record->id, NEBIUS_READ_WRITE, view, "status.read_write_attachments") &&
           list_users(call, record->id, NEBIUS_READ_ONLY, view, "status.read_only_attachments");
}

const struct nebius_kind nebius_disk_kind = {
    .name = "nebius.disk",
    .noun = "disk",
    .id_prefix = "computedisk",
    .transition = "disk",
    .rules = disk_rules,
    .configure = configure_disk,
    .release = release,
    .describe = describe_disk,
};

const struct nebius_kind nebius_filesystem_kind = {
    .name = "nebius.filesystem",
    .noun = "filesystem",
    .id_prefix = "computefilesystem",
    .transition = "filesystem",
    .configure = configure_size,
    .release = release,
    .describe = describe_filesystem,
};
