/* What an instance's machine boots with, and which instance a floating IP leads to. */
#include <stdio.h>

#include "emulator/cloud/machine_boot.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

/* Each of IBM's stock Linux images has one or two of these. */
#define IMAGE_USERS "root ubuntu vpcuser"

static json_t *public_keys(struct ibm_call *call, const json_t *instance)
{
    const json_t *keys = json_object_get(instance, "_keys");
    json_t *found = ibm_json(call, "[]");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = ibm_find(call, &ibm_key_kind, ibm_id(json_array_get(keys, i)));
        if (key)
            ibm_append(call, found, ibm_json(call, "s", ibm_string(key, "public_key")));
    }
    return found;
}

bool ibm_remember_public_keys(struct ibm_call *call, json_t *instance)
{
    return ibm_set(call, instance, "_public_keys", public_keys(call, instance));
}

struct boot_request {
    const char *instance_id;
    struct machine_boot *boot;
};

static bool add_boot(struct ibm_call *call, void *context)
{
    const struct boot_request *request = context;
    struct machine_boot *boot = request->boot;
    const json_t *instance = ibm_find(call, &ibm_instance_kind, request->instance_id);
    const json_t *keys = json_object_get(instance, "_public_keys");
    /* An instance of an older store has only references. */
    if (!keys)
        keys = public_keys(call, instance);
    for (size_t i = 0; i < json_array_size(keys); i++)
        text_print(&boot->keys, "%s\n", json_string_value(json_array_get(keys, i)));
    if (ibm_string(instance, "user_data"))
        text_print(&boot->user_data, "%s", ibm_string(instance, "user_data"));
    boot->gpus = ibm_instance_gpus(instance);
    boot->image_users = IMAGE_USERS;
    boot->default_user = "ubuntu";
    return true;
}

static bool describe(void *cloud, const char *id, struct machine_boot *boot, struct error *error)
{
    return ibm_run(cloud, add_boot, &(struct boot_request){id, boot}, error);
}

struct owner_request {
    uint32_t address;
    struct machine_owner *owner;
};

static bool add_owner(struct ibm_call *call, void *context)
{
    const struct owner_request *request = context;
    struct machine_owner *owner = request->owner;
    const char *target = ibm_string(ibm_floating_ip_at(call, request->address), "target");
    const json_t *attachment = ibm_follow(call, ibm_find(call, &ibm_vni_kind, target), "target");
    const json_t *instance = attachment ? ibm_follow(call, attachment, "_parent") : NULL;
    if (instance && ibm_is(instance, "_vni", target)) {
        (void)snprintf(owner->id, sizeof owner->id, "%s", ibm_id(instance));
        (void)snprintf(owner->name, sizeof owner->name, "%s", ibm_string(instance, "name"));
        (void)snprintf(owner->status, sizeof owner->status, "%s", ibm_string(instance, "status"));
        owner->is_booting = ibm_is(instance, "status", "restarting");
    }
    return true;
}

static bool find_public(void *cloud, uint32_t address, struct machine_owner *owner, struct error *error)
{
    return ibm_run(cloud, add_owner, &(struct owner_request){address, owner}, error);
}

static bool start(struct cloud *cloud, struct error *error)
{
    (void)error;
    machines_set_boot_source(cloud->machines, MACHINE_IBM,
                             (struct machine_boot_source){describe, find_public, cloud});
    return true;
}

const struct cloud_part ibm_boot_part = {.start = start};
