/*
 * An instance's interfaces in its VPC. IBM has two styles: network attachments of virtual network interfaces
 * (VNIs), and the older network interfaces. Both are stored as attachments. A network interface is a view of
 * an attachment under its VNI's id, so that a floating IP or a security group can take it as a target.
 */
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

static json_t *vni_of(struct ibm_call *call, const json_t *attachment)
{
    return ibm_follow(call, attachment, "virtual_network_interface");
}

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

static json_t *style_preset(struct ibm_call *call, bool older)
{
    return ibm_json(call, "{sb}", "_older_style", older);
}

static bool attach(struct ibm_call *call, json_t *instance, const char *path, json_t *request)
{
    bool older = ibm_flag(instance, "_older_style");
    json_t *body = older ? as_attachment(call, request) : request;
    return body &&
           ibm_create_at(call, path, &ibm_network_attachment_kind, instance, body, style_preset(call, older));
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

static json_t *interface_reference(struct ibm_call *call, json_t *instance, json_t *attachment)
{
    const char *id = ibm_string(attachment, "virtual_network_interface");
    json_t *shown = ibm_own(call, json_copy(ibm_reference(call, attachment)));
    json_object_del(shown, "virtual_network_interface");
    ibm_set_string(call, shown, "id", id);
    ibm_set_string(call, shown, "href",
                   ibm_print(call, "%s/network_interfaces/%s", ibm_href(call, instance), id));
    ibm_set_string(call, shown, "resource_type", "network_interface");
    return shown;
}

static json_t *floating_ips_of(struct ibm_call *call, const json_t *vni)
{
    return vni ? ibm_references(call, ibm_referrers(call, &ibm_floating_ip_kind, "target", vni)) : NULL;
}

static json_t *render_interface(struct ibm_call *call, json_t *instance, json_t *attachment)
{
    json_t *shown = interface_reference(call, instance, attachment);
    json_t *vni = vni_of(call, attachment);
    ibm_set(call, shown, "created_at", json_object_get(attachment, "created_at"));
    ibm_set(call, shown, "port_speed", json_object_get(attachment, "port_speed"));
    ibm_set(call, shown, "type", json_object_get(attachment, "type"));
    ibm_set(call, shown, "allow_ip_spoofing", json_object_get(vni, "allow_ip_spoofing"));
    ibm_set(call, shown, "security_groups", json_object_get(ibm_render(call, vni), "security_groups"));
    ibm_set(call, shown, "floating_ips", floating_ips_of(call, vni));
    ibm_set_string(call, shown, "status", "available");
    return shown;
}

static json_t *show_interfaces(struct ibm_call *call, json_t *instance,
                               json_t *(*show)(struct ibm_call *call, json_t *instance, json_t *attachment))
{
    json_t *shown = ibm_json(call, "[]");
    const json_t *attachments = ibm_list(call, &ibm_network_attachment_kind, instance);
    for (size_t i = 0; i < json_array_size(attachments); i++)
        ibm_append(call, shown, show(call, instance, json_array_get(attachments, i)));
    return shown;
}

bool ibm_render_vpc_interfaces(struct ibm_call *call, json_t *instance, json_t *shown)
{
    json_t *attachments = ibm_references(call, list_shown(call, instance));
    json_t *interfaces = show_interfaces(call, instance, interface_reference);
    return ibm_set(call, shown, "network_attachments", attachments) &&
           ibm_set(call, shown, "primary_network_attachment", json_array_get(attachments, 0)) &&
           ibm_set(call, shown, "network_interfaces", interfaces) &&
           ibm_set(call, shown, "primary_network_interface", json_array_get(interfaces, 0));
}

bool ibm_list_network_interfaces(struct ibm_call *call, json_t *instance)
{
    return ibm_reply(call, ibm_json(call, "{sO}", "network_interfaces",
                                    show_interfaces(call, instance, render_interface)));
}

static json_t *attachment_in_path(struct ibm_call *call, const json_t *instance)
{
    const json_t *attachments = ibm_list(call, &ibm_network_attachment_kind, instance);
    for (size_t i = 0; i < json_array_size(attachments); i++)
        if (ibm_is(json_array_get(attachments, i), "virtual_network_interface", ibm_argument(call)))
            return json_array_get(attachments, i);
    ibm_refusal(call, 404, "not_found", NULL, "The instance %s has no such network interface.",
                ibm_string(instance, "name"));
    return NULL;
}

static json_t *interface_in_path(struct ibm_call *call, json_t *instance)
{
    json_t *attachment = attachment_in_path(call, instance);
    return attachment ? render_interface(call, instance, attachment) : NULL;
}

bool ibm_create_network_interface(struct ibm_call *call, json_t *instance)
{
    json_t *attachment = ibm_create(call, &ibm_network_attachment_kind, instance,
                                    as_attachment(call, ibm_body(call)), style_preset(call, true));
    return attachment && ibm_reply(call, render_interface(call, instance, attachment));
}

bool ibm_patch_network_interface(struct ibm_call *call, json_t *instance)
{
    json_t *attachment = attachment_in_path(call, instance);
    json_t *name = ibm_extract(call, ibm_body(call), "name");
    return attachment && ibm_patch(call, attachment, ibm_json(call, "{sO*}", "name", name)) &&
           ibm_patch(call, vni_of(call, attachment), ibm_body(call)) &&
           ibm_get_network_interface(call, instance);
}

bool ibm_delete_network_interface(struct ibm_call *call, json_t *instance)
{
    return ibm_delete(call, attachment_in_path(call, instance));
}

/* The floating IP that ends the path. With `bound`, it must be the interface's. */
static json_t *floating_ip_in_path(struct ibm_call *call, const json_t *instance, bool bound)
{
    json_t *ip = ibm_find(call, &ibm_floating_ip_kind, ibm_last_segment(call));
    if (!attachment_in_path(call, instance))
        return NULL;
    if (ip && (!bound || ibm_is(ip, "target", ibm_argument(call))))
        return ip;
    ibm_refusal(call, 404, "not_found", NULL, "There is no floating IP \"%s\"%s.", ibm_last_segment(call),
                ip ? " on this network interface" : "");
    return NULL;
}

bool ibm_get_interface_floating_ip(struct ibm_call *call, json_t *instance)
{
    return ibm_reply(call, ibm_render(call, floating_ip_in_path(call, instance, true)));
}

bool ibm_put_interface_floating_ip(struct ibm_call *call, json_t *instance)
{
    json_t *ip = floating_ip_in_path(call, instance, false);
    return ip && ibm_floating_ip_bind(call, ip, ibm_find(call, &ibm_vni_kind, ibm_argument(call))) &&
           ibm_reply(call, ibm_render(call, ip));
}

bool ibm_delete_interface_floating_ip(struct ibm_call *call, json_t *instance)
{
    json_t *ip = floating_ip_in_path(call, instance, true);
    return ibm_set(call, ip, "target", NULL) && ibm_save(call, ip);
}

bool ibm_get_network_interface(struct ibm_call *call, json_t *instance)
{
    return ibm_reply(call, interface_in_path(call, instance));
}

bool ibm_list_interface_floating_ips(struct ibm_call *call, json_t *instance)
{
    const json_t *interface = interface_in_path(call, instance);
    if (!interface)
        return false;
    json_t *shown = ibm_json(call, "[]");
    const json_t *references = json_object_get(interface, "floating_ips");
    for (size_t i = 0; i < json_array_size(references); i++)
        ibm_append(
            call, shown,
            ibm_render(call, ibm_find(call, &ibm_floating_ip_kind, ibm_id(json_array_get(references, i)))));
    return ibm_reply(call, ibm_json(call, "{sO}", "floating_ips", shown));
}
