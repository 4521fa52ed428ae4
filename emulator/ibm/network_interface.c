/* An instance's network interfaces: the older view of its network attachments, under the ids of their VNIs.
 */
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

static json_t *vni_of(struct ibm_call *call, const json_t *attachment)
{
    return ibm_follow(call, attachment, "virtual_network_interface");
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
    json_t *attachments = ibm_references(call, ibm_network_attachment_kind.list(call, instance));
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
    json_t *attachment = ibm_attach_older_interface(call, instance, NULL, ibm_body(call));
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
