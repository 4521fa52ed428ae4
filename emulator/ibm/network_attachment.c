/*
 * An instance's interfaces in its VPC. IBM has two styles: network attachments of virtual network interfaces
 * (VNIs), and the older network interfaces. Both are stored as attachments. A network interface is a view of
 * an attachment under its VNI's id, so that a floating IP or a security group can take it as a target.
 */
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

static bool check_room(struct ibm_call *call, const json_t *instance, json_t *attachment)
{
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    const json_t *older = ibm_extract(call, attachment, "_older_style");
    if (json_is_true(older) != ibm_flag(instance, "_older_style"))
        return ibm_refuse(call, 400, "validation_only_one", NULL,
                          "An instance has network attachments or network interfaces, not both.");
    return json_array_size(ibm_list(call, &ibm_network_attachment_kind, instance)) <=
               profile->vpc_interfaces_max ||
           ibm_refuse(call, 400, "bad_field", NULL,
                      "The instance profile %s takes at most %u VPC interfaces.", profile->name,
                      profile->vpc_interfaces_max);
}

static bool may_delete(struct ibm_call *call, json_t *attachment)
{
    return !ibm_is(attachment, "type", "primary") ||
           ibm_refuse(call, 409, "resource_in_use", NULL, "An instance keeps its primary VPC interface.");
}

static bool create(struct ibm_call *call, json_t *attachment)
{
    json_t *instance = ibm_follow(call, attachment, "_parent");
    const json_t *vni =
        instance && check_room(call, instance, attachment) ? ibm_vni_bind(call, attachment) : NULL;
    if (!vni)
        return false;
    if (!ibm_string(instance, "vpc"))
        ibm_set_string(call, instance, "vpc", ibm_string(vni, "vpc"));
    if (!ibm_is(vni, "vpc", ibm_string(instance, "vpc")))
        return ibm_refuse(call, 400, "bad_field", "subnet",
                          "The subnet %s is in another VPC than the instance.",
                          ibm_string(ibm_follow(call, vni, "subnet"), "name"));
    if (!ibm_is(vni, "zone", ibm_string(instance, "zone")))
        return ibm_refuse(call, 400, "bad_field", "subnet",
                          "The subnet %s is in %s, and the instance is in %s.",
                          ibm_string(ibm_follow(call, vni, "subnet"), "name"), ibm_string(vni, "zone"),
                          ibm_string(instance, "zone"));
    bool is_primary = !ibm_string(instance, "_vni");
    if (is_primary)
        ibm_set_string(call, instance, "_vni", ibm_id(vni));
    ibm_set_string(call, attachment, "subnet", ibm_string(vni, "subnet"));
    ibm_set_string(call, attachment, "primary_ip", ibm_string(vni, "primary_ip"));
    ibm_set_integer(call, attachment, "port_speed", ibm_profile_of(instance)->bandwidth_mbps);
    return ibm_set_string(call, attachment, "type", is_primary ? "primary" : "secondary");
}

static json_t *list_shown(struct ibm_call *call, json_t *instance)
{
    return ibm_flag(instance, "_older_style") ? ibm_json(call, "[]")
                                              : ibm_list(call, &ibm_network_attachment_kind, instance);
}

static const struct ibm_field fields[] = {
    {"virtual_network_interface", IBM_REFERENCE, IBM_REQUIRED | IBM_INLINE, .kind = &ibm_vni_kind},
    {"subnet", IBM_REFERENCE, IBM_WEAK, .kind = &ibm_subnet_kind},
    {"primary_ip", IBM_REFERENCE, IBM_WEAK, .kind = &ibm_reserved_ip_kind},
    {"lifecycle_state", IBM_STRING, .initial = "\"stable\""},
    {0},
};

const struct ibm_kind ibm_network_attachment_kind = {
    .type = "instance_network_attachment",
    .path = "network_attachments",
    .parent = &ibm_instance_kind,
    .flags = IBM_UNPAGED | IBM_DELETE_ECHOES,
    .fields = fields,
    .reference_fields = "primary_ip subnet virtual_network_interface",
    .create = create,
    .may_delete = may_delete,
    .list = list_shown,
};

/* The name of an older interface is unique only within its instance, so it goes to the attachment. */
static json_t *as_attachment(struct ibm_call *call, const json_t *interface)
{
    json_t *vni = ibm_own(call, json_deep_copy(interface));
    json_t *name = ibm_extract(call, vni, "name");
    return ibm_json(call, "{sO* sO}", "name", name, "virtual_network_interface", vni);
}

json_t *ibm_attach_older_interface(struct ibm_call *call, json_t *instance, const char *path,
                                   const json_t *request)
{
    json_t *body = as_attachment(call, request);
    json_t *preset = ibm_json(call, "{sb}", "_older_style", true);
    return path ? ibm_create_at(call, path, &ibm_network_attachment_kind, instance, body, preset)
                : ibm_create(call, &ibm_network_attachment_kind, instance, body, preset);
}

static bool attach(struct ibm_call *call, json_t *instance, const char *path, json_t *request)
{
    if (ibm_flag(instance, "_older_style"))
        return ibm_attach_older_interface(call, instance, path, request) != NULL;
    return ibm_create_at(call, path, &ibm_network_attachment_kind, instance, request, NULL) != NULL;
}

bool ibm_attach_vpc_interfaces(struct ibm_call *call, json_t *instance)
{
    if (!ibm_check_interface_style(call, instance))
        return false;
    bool older = json_object_get(instance, "primary_network_interface") != NULL;
    const char *others_key = older ? "network_interfaces" : "network_attachments";
    const char *primary_key = older ? "primary_network_interface" : "primary_network_attachment";
    json_t *primary = ibm_extract(call, instance, primary_key);
    json_t *others = ibm_extract(call, instance, others_key);
    const struct ibm_instance_profile *profile = ibm_profile_of(instance);
    if (json_array_size(others) >= profile->vpc_interfaces_max)
        return ibm_refuse(call, 400, "bad_field", others_key,
                          "The instance profile %s takes at most %u VPC interfaces.", profile->name,
                          profile->vpc_interfaces_max);
    if (!ibm_set(call, instance, "_older_style", json_boolean(older)) ||
        !attach(call, instance, primary_key, primary))
        return false;
    for (size_t i = 0; i < json_array_size(others); i++)
        if (!attach(call, instance, ibm_print(call, "%s[%zu]", others_key, i), json_array_get(others, i)))
            return false;
    return true;
}
