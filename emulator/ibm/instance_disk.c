/* An instance's own disks. Its profile gives them, and only their names are stored. */
#include <string.h>

#include "emulator/ibm/compute.h"

const char *ibm_disk_interface(const struct ibm_instance_profile *profile)
{
    return profile->gpus > 0 ? "nvme" : "virtio_blk";
}

json_t *ibm_render_disks(struct ibm_call *call, const json_t *instance)
{
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    json_t *disks = ibm_json(call, "[]");
    const char *uuid = strchr(ibm_id(instance), '_') + 1;
    int zone_length = (int)(uuid - 1 - ibm_id(instance));
    for (uint32_t i = 0; i < profile->disks; i++) {
        /* The instance's own id, with the disk's number as its first two digits. */
        const char *id = ibm_print(call, "%.*s-%02x%s", zone_length, ibm_id(instance), i, uuid + 2);
        const char *name = ibm_string(json_object_get(instance, "_disk_names"), id);
        ibm_append(call, disks,
                   ibm_json(call, "{ss ss ss ss ss ss si}", "id", id, "href",
                            ibm_print(call, "%s/disks/%s", ibm_href(call, instance), id), "name",
                            name ? name : ibm_print(call, "disk-%u", i), "created_at",
                            ibm_string(instance, "created_at"), "resource_type", "instance_disk",
                            "interface_type", ibm_disk_interface(profile), "size", (int)profile->disk_gb));
    }
    return disks;
}

bool ibm_list_disks(struct ibm_call *call, json_t *instance)
{
    return ibm_reply(call, ibm_json(call, "{sO}", "disks", ibm_render_disks(call, instance)));
}

static json_t *find_disk(struct ibm_call *call, json_t *instance, const char *key, const char *value)
{
    const json_t *disks = ibm_render_disks(call, instance);
    for (size_t i = 0; i < json_array_size(disks); i++)
        if (ibm_is(json_array_get(disks, i), key, value))
            return json_array_get(disks, i);
    return NULL;
}

bool ibm_get_disk(struct ibm_call *call, json_t *instance)
{
    json_t *disk = find_disk(call, instance, "id", ibm_argument(call));
    return disk ? ibm_reply(call, disk)
                : ibm_refuse(call, 404, "not_found", NULL, "The instance %s has no such disk.",
                             ibm_string(instance, "name"));
}

bool ibm_rename_disk(struct ibm_call *call, json_t *instance)
{
    json_t *name = json_object_get(ibm_body(call), "name");
    if (!ibm_get_disk(call, instance) || !ibm_check_name(call, name))
        return false;
    const json_t *namesake = find_disk(call, instance, "name", json_string_value(name));
    if (namesake && !ibm_is(namesake, "id", ibm_argument(call)))
        return ibm_refuse(call, 400, "validation_unique_failed", "name", "Another disk has the name \"%s\".",
                          json_string_value(name));
    if (!json_object_get(instance, "_disk_names"))
        ibm_set(call, instance, "_disk_names", ibm_json(call, "{}"));
    return ibm_set(call, json_object_get(instance, "_disk_names"), ibm_argument(call), name) &&
           ibm_save(call, instance) && ibm_get_disk(call, instance);
}
