/* A region's public images are stored when they are first looked for, under ids that follow from their names.
 */
#include "emulator/nebius/image.h"

#include <fnmatch.h>
#include <string.h>

#include "emulator/nebius/catalog.h"
#include "emulator/nebius/project.h"
#include "emulator/nebius/rules.h"
#include "fabric-model/base/array.h"

#define PUBLIC_SUFFIX "public-images"
/* Nebius has more families than those below, and adds to them. A disk may name any that has their form. */
#define PUBLIC_FAMILY_FORM "*ubuntu2[0-9].04-cuda1[0-9]*"

static const char *const public_families[] = {
    "ubuntu22.04-driverless", "ubuntu22.04-cuda12",   "ubuntu24.04-driverless",
    "ubuntu24.04-cuda12",     "ubuntu24.04-cuda13.0",
};

/* From nebius/compute/v1/image.proto. */
static const struct nebius_rule rules[] = {
    {"spec.description", .max_characters = 1024},
    {"spec.cpu_architecture", .immutable = true, .zero = "UNSPECIFIED"},
    {"spec.source_storage", .left_out = "object storage", .binds_replay = true},
    {"spec.source_disk_snapshot_id", .left_out = "disk snapshots", .binds_replay = true},
    {0},
};

static struct nebius_id public_project(const char *code)
{
    struct nebius_id project;
    (void)snprintf(project.text, sizeof project.text, "project-%.3s" PUBLIC_SUFFIX, code);
    return project;
}

static struct nebius_id public_project_near(const char *id)
{
    return public_project(id + strcspn(id, "-") + 1);
}

bool nebius_is_public_images(const char *project)
{
    return fnmatch("project-???" PUBLIC_SUFFIX, project, 0) == 0;
}

static bool provide(struct nebius_call *call, const char *id)
{
    const struct nebius_id project = public_project_near(id);
    bool ok = true;
    for (size_t i = 0; ok && i < ARRAY_LENGTH(public_families); i++) {
        const char *family = public_families[i];
        const struct nebius_id image = nebius_id_make(nebius_image_kind.id_prefix, id, nebius_hash(family));
        ok = nebius_provide(call, &nebius_image_kind,
                            json_pack("{s{ss ss ss} s{ss ss} s{ss}}", "metadata", "id", image.text,
                                      "parent_id", project.text, "name", family, "spec", "image_family",
                                      family, "cpu_architecture", "AMD64", "status", "state", "READY"));
    }
    return ok;
}

static bool is_in_family(const struct store_record *image, void *family)
{
    return strcmp(nebius_text(image->body, "spec.image_family"), json_string_value(family)) == 0;
}

/* `request` has an image_family and perhaps a parent_id; the default is the public project in `near`'s
 * region. */
static bool find_latest(struct nebius_call *call, const json_t *request, const char *near, bool for_disk,
                        struct store_record **image)
{
    const struct nebius_id fallback = public_project_near(near);
    const char *project = nebius_at(request, "parent_id") ? nebius_text(request, "parent_id") : fallback.text;
    const char *family = nebius_text(request, "image_family");
    const struct store_query query = {.kind = nebius_image_kind.name,
                                      .scope = project,
                                      .keep = is_in_family,
                                      .context = nebius_at(request, "image_family"),
                                      .descending = true,
                                      .limit = 1};
    const bool is_waived = for_disk && nebius_is_replay(call);
    if (!is_waived && !nebius_id_check("project", project, call->error))
        return false;
    if (nebius_is_public_images(project) && !provide(call, project))
        return false;
    const struct store_page page = store_list(call->store, &query);
    *image = page.count ? page.records[0] : NULL;
    return *image || is_waived ||
           (for_disk && nebius_is_public_images(project) && fnmatch(PUBLIC_FAMILY_FORM, family, 0) == 0) ||
           nebius_refuse(call->error, NEBIUS_NOT_FOUND, "no image of family \"%s\" is in \"%s\"", family,
                         project);
}

bool nebius_image_of_disk(struct nebius_call *call, const struct store_record *disk,
                          struct store_record **image)
{
    const char *id = nebius_text(disk->body, "spec.source_image_id");
    const json_t *family = nebius_at(disk->body, "spec.source_image_family");
    *image = NULL;
    if (family)
        return find_latest(call, family, disk->scope, true, image);
    return !id[0] || nebius_resolve(call, &nebius_image_kind, id, false, image);
}

bool nebius_image_check_resources(struct nebius_call *call, const char *id, const json_t *resources)
{
    const struct store_record *image = store_get(call->store, nebius_image_kind.name, id);
    const json_t *spec = image ? json_object_get(image->body, "spec") : NULL;
    const json_t *presets = json_object_get(spec, "unsupported_presets");
    const char *platform = nebius_text(resources, "platform");
    const char *preset = nebius_text(resources, "preset");
    const char *reason =
        json_string_value(json_object_get(json_object_get(spec, "unsupported_platforms"), platform));
    for (size_t i = 0; i < json_array_size(presets); i++) {
        const json_t *item = json_array_get(presets, i);
        if (strcmp(nebius_text(item, "platform"), platform) == 0 &&
            strcmp(nebius_text(item, "preset"), preset) == 0)
            reason = nebius_text(item, "reason");
    }
    return !reason || nebius_refuse(call->error, NEBIUS_INVALID_ARGUMENT,
                                    "image \"%s\" does not support %s %s: %s", id, platform, preset, reason);
}

bool nebius_image_latest(struct nebius_call *call)
{
    const char *project = nebius_project(call, "parent_id");
    struct store_record *image = NULL;
    return project && find_latest(call, call->body, project, false, &image) && nebius_reply_with(call, image);
}

bool nebius_image_list_public(struct nebius_call *call)
{
    const struct nebius_region *region = nebius_region_named(nebius_text(call->body, "region"), call->error);
    if (!region)
        return false;
    const struct nebius_id project = public_project(region->code);
    struct store_query query = {.kind = nebius_image_kind.name, .scope = project.text};
    return provide(call, project.text) && nebius_reply_with_page(call, &query);
}

static bool check_private(struct nebius_call *call, struct store_record *image)
{
    return !nebius_is_public_images(image->scope) ||
           nebius_refuse(call->error, NEBIUS_FAILED_PRECONDITION, "the images of \"%s\" can only be read",
                         image->scope);
}

static bool configure(struct nebius_call *call, struct store_record *image, const json_t *before,
                      struct nebius_change *change)
{
    change->final = "READY";
    if (!check_private(call, image))
        return false;
    if (before)
        return true;
    const struct store_record *disk =
        nebius_find_usable(call, &nebius_disk_kind, nebius_text(image->body, "spec.source_disk_id"));
    return disk && nebius_set(call, image->body, "status",
                              json_pack("{ss sO}", "state", change->final, "min_disk_size_bytes",
                                        nebius_at(disk->body, "status.size_bytes")));
}

const struct nebius_kind nebius_image_kind = {
    .name = "nebius.image",
    .noun = "image",
    .id_prefix = "computeimage",
    .transition = "image",
    .rules = rules,
    .provide = provide,
    .configure = configure,
    .release = check_private,
};
