/* A managed disk is its instance's child in the store. */
#include "emulator/nebius/attachment.h"

#include <string.h>

#include "emulator/nebius/disk.h"
#include "emulator/nebius/image.h"
#include "emulator/nebius/operation.h"
#include "emulator/nebius/rules.h"

struct attaching {
    struct nebius_call *call;
    struct store_record *instance;
    const json_t *before; /* its spec until now, or NULL */
    json_t *old;          /* the instance's status.disk_attachments until now */
};

static bool is_managed_by(const struct store_record *disk, const struct store_record *instance)
{
    return disk->parent && strcmp(disk->parent, instance->id) == 0;
}

/* A record's parent is fixed, so the disk is stored anew. */
static bool set_manager(struct nebius_call *call, struct store_record *disk, const char *instance)
{
    const struct store_record *user = store_referrer(call->store, disk->id, NULL, NULL);
    if (user)
        return nebius_refuse_attached(call, disk, user->id);
    disk->parent = instance;
    return nebius_operation_check_idle(call, disk) &&
           nebius_stored(call, store_delete(call->store, disk->id)) &&
           nebius_stored(call, store_insert(call->store, disk));
}

static bool adopt(const struct attaching *work, struct store_record *disk, const json_t *managed)
{
    if (!nebius_same(json_object_get(disk->body, "spec"), json_object_get(managed, "spec")))
        return nebius_refuse(work->call->error, NEBIUS_INVALID_ARGUMENT,
                             "to become a managed disk, \"%s\" needs its spec exactly as it is", disk->id);
    return nebius_check_unprotected(work->call, disk) && set_manager(work->call, disk, work->instance->id);
}

static struct store_record *insert_managed(const struct attaching *work, json_t *message)
{
    struct nebius_call *call = work->call;
    const struct nebius_id id =
        nebius_id_make(nebius_disk_kind.id_prefix, work->instance->scope, store_random(call->store));
    return nebius_set(call, message, "metadata.id", json_string(id.text))
               ? nebius_insert(call, &nebius_disk_kind, work->instance->id, message)
               : NULL;
}

static bool follow_managed(struct nebius_call *call, struct store_record *disk, const json_t *message,
                           bool is_new)
{
    json_t *before = is_new ? NULL : json_incref(json_object_get(disk->body, "spec"));
    json_t *spec = json_object_get(message, "spec");
    json_t *labels = nebius_at(message, "metadata.labels");
    const bool ok = nebius_set(call, disk->body, "spec", json_incref(spec)) &&
                    (!labels || nebius_set(call, disk->body, "metadata.labels", json_incref(labels))) &&
                    nebius_disk_configure(call, disk, before, &(struct nebius_change){0}) &&
                    nebius_stored(call, store_update(call->store, disk));
    json_decref(before);
    return ok;
}

static bool labels_disk(const json_t *attachment, const char *name)
{
    return nebius_at(attachment, "managed_disk.labels") &&
           strcmp(nebius_text(attachment, "managed_disk.name"), name) == 0;
}

/* Labels that a disk had before it was managed stay until the instance's spec gives others. */
static bool was_labelled(const json_t *before, const char *name)
{
    const json_t *secondary = json_object_get(before, "secondary_disks");
    bool found = labels_disk(json_object_get(before, "boot_disk"), name);
    for (size_t i = 0; !found && i < json_array_size(secondary); i++)
        found = labels_disk(json_array_get(secondary, i), name);
    return found;
}

static struct store_record *provide_managed(const struct attaching *work, const json_t *managed)
{
    struct nebius_call *call = work->call;
    const char *project = work->instance->scope;
    struct store_record *disk =
        store_find(call->store, nebius_disk_kind.name, project, nebius_text(managed, "name"));
    if (disk && !disk->parent && nebius_list_has(work->old, "id", disk->id) && !adopt(work, disk, managed))
        return NULL;
    const bool is_new = !disk || !is_managed_by(disk, work->instance);
    json_t *message = json_pack("{s{ss sO sO*} sO}", "metadata", "parent_id", project, "name",
                                json_object_get(managed, "name"), "labels",
                                json_object_get(managed, "labels"), "spec", json_object_get(managed, "spec"));
    bool ok = message ? nebius_rules_check(call, &nebius_disk_kind, message, is_new ? NULL : disk->body)
                      : nebius_out_of_memory(call->error);
    if (ok && is_new)
        disk = insert_managed(work, message);
    else if (ok && was_labelled(work->before, disk->name))
        (void)json_object_del(json_object_get(disk->body, "metadata"), "labels");
    ok = ok && disk && follow_managed(call, disk, message, is_new);
    json_decref(message);
    return ok ? disk : NULL;
}

static struct store_record *find_existing(const struct attaching *work, const char *id)
{
    struct store_record *disk = nebius_find_usable(work->call, &nebius_disk_kind, id);
    if (!disk || !disk->parent)
        return disk;
    const bool ok = is_managed_by(disk, work->instance)
                        ? set_manager(work->call, disk, NULL)
                        : nebius_refuse_attached(work->call, disk, disk->parent);
    return ok ? disk : NULL;
}

static bool take(struct nebius_call *call, const struct store_record *instance,
                 const struct store_record *disk)
{
    const struct store_query query = {
        .kind = nebius_instance_kind.name, .target = disk->id, .role = NEBIUS_READ_WRITE};
    const struct store_page writers = store_list(call->store, &query);
    for (uint32_t i = 0; i < writers.count; i++) {
        const struct store_record *writer = writers.records[i];
        if (strcmp(writer->id, instance->id) != 0 &&
            strcmp(nebius_text(writer->body, "status.state"), "STOPPED") != 0)
            return nebius_refuse_attached(call, disk, writer->id);
        store_unrefer(call->store, writer->id, NEBIUS_ROLE_OWNER, disk->id);
    }
    return nebius_stored(call, store_refer(call->store, instance->id, NEBIUS_ROLE_OWNER, disk->id));
}

static bool is_running(const struct store_record *instance)
{
    return strcmp(nebius_text(instance->body, "status.state"), "RUNNING") == 0;
}

/* Readers may share a disk, and so may writers of which at most one runs. */
static bool attach_disk(const struct attaching *work, const json_t *attachment)
{
    struct nebius_call *call = work->call;
    struct store_record *instance = work->instance;
    const json_t *managed = json_object_get(attachment, "managed_disk");
    const char *mode = nebius_text(attachment, "attach_mode");
    const bool writes = strcmp(mode, NEBIUS_READ_WRITE) == 0;
    const struct store_record *disk = managed
                                          ? provide_managed(work, managed)
                                          : find_existing(work, nebius_text(attachment, "existing_disk.id"));
    if (!disk)
        return false;
    const struct store_record *user =
        store_referrer(call->store, disk->id, NULL, writes ? NEBIUS_READ_ONLY : NEBIUS_READ_WRITE);
    if (writes && nebius_list_has(nebius_at(instance->body, "status.disk_attachments"), "id", disk->id))
        user = instance;
    if (user)
        return nebius_refuse_attached(call, disk, user->id);
    const bool is_owned = store_referrer(call->store, disk->id, NULL, NEBIUS_ROLE_OWNER) != NULL;
    const bool takes =
        writes && (!is_owned || is_running(instance) || !nebius_list_has(work->old, "id", disk->id));
    return (!takes || take(call, instance, disk)) &&
           nebius_stored(call, store_refer(call->store, instance->id, mode, disk->id)) &&
           nebius_add(call, instance->body, "status.disk_attachments",
                      json_pack("{ss ss* so*}", "id", disk->id, "name", disk->name, "is_managed",
                                managed ? json_true() : NULL));
}

static bool attach_filesystem(const struct attaching *work, const json_t *attachment)
{
    const char *id = nebius_text(attachment, "existing_filesystem.id");
    const bool had_it =
        nebius_list_has(json_object_get(work->before, "filesystems"), "existing_filesystem.id", id);
    struct nebius_call *call = work->call;
    struct store_record *filesystem = NULL;
    if (!nebius_resolve(call, &nebius_filesystem_kind, id, had_it, &filesystem))
        return false;
    return !filesystem || nebius_stored(call, store_refer(call->store, work->instance->id,
                                                          nebius_text(attachment, "attach_mode"), id));
}

static struct store_page list_managed(struct nebius_call *call, const struct store_record *instance)
{
    return store_list(call->store,
                      &(struct store_query){.kind = nebius_disk_kind.name, .parent = instance->id});
}

static bool delete_unused(struct nebius_call *call, const struct store_record *instance)
{
    const struct store_page managed = list_managed(call, instance);
    bool ok = true;
    for (uint32_t i = 0; ok && i < managed.count; i++) {
        const struct store_record *disk = managed.records[i];
        if (!store_referrer(call->store, disk->id, NULL, NULL))
            ok = (nebius_is_replay(call) || nebius_check_unprotected(call, disk)) &&
                 nebius_stored(call, store_delete(call->store, disk->id));
    }
    return ok;
}

static bool check_boot_image(struct nebius_call *call, const struct store_record *instance,
                             const json_t *before)
{
    const json_t *spec = json_object_get(instance->body, "spec");
    const json_t *boot = json_array_get(nebius_at(instance->body, "status.disk_attachments"), 0);
    const struct store_record *disk = store_get(call->store, nebius_disk_kind.name, nebius_text(boot, "id"));
    if (!disk || (nebius_same(nebius_at(spec, "resources"), nebius_at(before, "resources")) &&
                  nebius_same(nebius_at(spec, "boot_disk"), nebius_at(before, "boot_disk"))))
        return true;
    return nebius_image_check_resources(call, nebius_text(disk->body, "status.source_image_id"),
                                        nebius_at(spec, "resources"));
}

bool nebius_attachments_update(struct nebius_call *call, struct store_record *instance, const json_t *before)
{
    const json_t *secondary = nebius_at(instance->body, "spec.secondary_disks");
    const json_t *filesystems = nebius_at(instance->body, "spec.filesystems");
    const struct attaching work = {call, instance, before,
                                   json_incref(nebius_at(instance->body, "status.disk_attachments"))};
    store_unrefer(call->store, instance->id, NEBIUS_READ_WRITE, NULL);
    store_unrefer(call->store, instance->id, NEBIUS_READ_ONLY, NULL);
    store_unrefer(call->store, instance->id, NEBIUS_ROLE_OWNER, NULL);
    (void)json_object_del(json_object_get(instance->body, "status"), "disk_attachments");
    bool ok = attach_disk(&work, nebius_at(instance->body, "spec.boot_disk"));
    for (size_t i = 0; ok && i < json_array_size(secondary); i++)
        ok = attach_disk(&work, json_array_get(secondary, i));
    for (size_t i = 0; ok && i < json_array_size(filesystems); i++)
        ok = attach_filesystem(&work, json_array_get(filesystems, i));
    json_decref(work.old);
    return ok && delete_unused(call, instance) && check_boot_image(call, instance, before);
}

bool nebius_attachments_take(struct nebius_call *call, const struct store_record *instance)
{
    const json_t *attached = nebius_at(instance->body, "status.disk_attachments");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(attached); i++) {
        const char *id = nebius_text(json_array_get(attached, i), "id");
        const struct store_record *disk = store_get(call->store, nebius_disk_kind.name, id);
        /* A disk has readers or writers, never both. */
        if (disk && store_referrer(call->store, id, NULL, NEBIUS_READ_WRITE))
            ok = take(call, instance, disk);
    }
    return ok;
}

bool nebius_attachments_check_deletion(struct nebius_call *call, const struct store_record *instance)
{
    const struct store_page managed = list_managed(call, instance);
    bool ok = true;
    for (uint32_t i = 0; ok && i < managed.count; i++)
        ok = nebius_is_replay(call) || nebius_check_unprotected(call, managed.records[i]);
    return ok;
}
