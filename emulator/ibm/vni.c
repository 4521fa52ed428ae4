/* Virtual network interfaces: an instance's place on a VPC subnet, with its addresses and security groups. */
#include "emulator/ibm/relation.h"
#include "emulator/ibm/rule.h"
#include "emulator/ibm/vpc.h"

static bool charge_groups(struct ibm_call *call, const json_t *vni)
{
    return ibm_charge(call, vni, QUOTA_TARGET_GROUPS, ibm_id(vni),
                      json_array_size(json_object_get(vni, "security_groups")));
}

bool ibm_vni_join(struct ibm_call *call, json_t *vni, const json_t *group)
{
    json_t *groups = json_object_get(vni, "security_groups");
    if (ibm_position(groups, ibm_id(group)) != IBM_NOWHERE)
        return true;
    return ibm_check_shared(call, vni, group, "vpc", "security_groups") &&
           ibm_append(call, groups, json_object_get(group, "id")) && charge_groups(call, vni);
}

bool ibm_vni_leave(struct ibm_call *call, json_t *vni, const json_t *group)
{
    json_t *groups = json_object_get(vni, "security_groups");
    if (json_array_size(groups) == 1)
        return ibm_refuse(call, 409, "security_group_required", NULL,
                          "%s is the only security group of %s; add another first", ibm_string(group, "name"),
                          ibm_string(vni, "name"));
    json_array_remove(groups, ibm_position(groups, ibm_id(group)));
    return charge_groups(call, vni);
}

static bool join_groups(struct ibm_call *call, json_t *vni)
{
    json_t *wanted = ibm_json(call, "O?", json_object_get(vni, "security_groups"));
    if (!ibm_set(call, vni, "security_groups", ibm_json(call, "[]")))
        return false;
    if (json_array_size(wanted) == 0)
        wanted = ibm_json(call, "[s]", ibm_string(ibm_follow(call, vni, "vpc"), "default_security_group"));
    size_t i;
    json_t *id;
    json_array_foreach (wanted, i, id) {
        const json_t *group = ibm_find(call, &ibm_security_group_kind, json_string_value(id));
        if (!group || !ibm_vni_join(call, vni, group))
            return false;
    }
    return !ibm_failed(call);
}

static bool bind_ip(struct ibm_call *call, const json_t *vni, json_t *ip)
{
    if (!ip || ibm_is(ip, "target", ibm_id(vni)))
        return ip != NULL;
    if (!ibm_is(vni, "subnet", ibm_string(ip, "_parent")))
        return ibm_refuse(call, 400, "bad_field", "ips", "%s is not on the interface's subnet",
                          ibm_string(ip, "address"));
    if (ibm_string(ip, "target") || ibm_is(ip, "owner", "provider"))
        return ibm_refuse(call, 409, "reserved_ip_in_use", "ips", "%s is in use", ibm_string(ip, "address"));
    return ibm_set_string(call, ip, "target", ibm_id(vni)) && ibm_save(call, ip);
}

static json_t *resolve_ip(struct ibm_call *call, const json_t *vni, json_t *given)
{
    static const struct ibm_field fields[] = {
        {"ips", IBM_REFERENCE, .flags = IBM_REQUIRED | IBM_INLINE, .kind = &ibm_reserved_ip_kind},
        {0},
    };
    if (json_object_get(given, "id") || json_object_get(given, "href")) {
        const json_t *checked = ibm_check(call, fields, ibm_json(call, "{s:O}", "ips", given));
        return ibm_find(call, &ibm_reserved_ip_kind, ibm_string(checked, "ips"));
    }
    bool auto_delete = !json_is_false(json_object_get(given, "auto_delete"));
    return ibm_create_at(call, "ips", &ibm_reserved_ip_kind, ibm_follow(call, vni, "subnet"), given,
                         ibm_json(call, "{s:s, s:b}", "target", ibm_id(vni), "auto_delete", auto_delete));
}

static bool bind_secondary_ips(struct ibm_call *call, json_t *vni)
{
    size_t i;
    json_t *given;
    json_array_foreach (json_object_get(vni, "ips"), i, given)
        if (!bind_ip(call, vni, resolve_ip(call, vni, given)))
            return false;
    return ibm_set(call, vni, "ips", NULL);
}

static bool vni_update(struct ibm_call *call, json_t *vni, const json_t *before)
{
    if (!ibm_flag(vni, "enable_infrastructure_nat") &&
        (ibm_flag(vni, "allow_ip_spoofing") || ibm_string(vni, "target")))
        return ibm_refuse(call, 400, "bad_field", "enable_infrastructure_nat",
                          "an interface without infrastructure NAT can neither allow IP spoofing nor attach "
                          "to an instance");
    return ibm_auto_delete_update(call, vni, before);
}

static bool vni_create(struct ibm_call *call, json_t *vni)
{
    if (!vni_update(call, vni, NULL) || !ibm_bind_primary_ip(call, vni))
        return false;
    const json_t *subnet = ibm_follow(call, vni, "subnet");
    return ibm_set_string(call, vni, "vpc", ibm_string(subnet, "vpc")) &&
           ibm_set_string(call, vni, "zone", ibm_string(subnet, "zone")) &&
           ibm_assign_mac_address(call, vni) && join_groups(call, vni) && bind_secondary_ips(call, vni);
}

static bool vni_may_delete(struct ibm_call *call, json_t *vni)
{
    const json_t *attachment = ibm_follow(call, vni, "target");
    if (attachment && !ibm_is_leaving(call, attachment))
        return ibm_refuse(call, 409, "virtual_network_interface_in_use", NULL,
                          "%s is attached to an instance; delete that first", ibm_string(vni, "name"));
    return true;
}

json_t *ibm_vni_bind(struct ibm_call *call, json_t *attachment)
{
    json_t *vni = ibm_bind(call, attachment, "virtual_network_interface", NULL);
    return vni && vni_update(call, vni, NULL) ? vni : NULL;
}

bool ibm_vni_rules(struct ibm_call *call, const json_t *vni, struct filter_rules *rules)
{
    size_t i;
    json_t *id;
    json_array_foreach (json_object_get(vni, "security_groups"), i, id) {
        const json_t *group = ibm_find(call, &ibm_security_group_kind, json_string_value(id));
        if (group && !ibm_security_group_filter(call, group, &rules->groups))
            return false;
    }
    const json_t *acl = ibm_follow(call, ibm_follow(call, vni, "subnet"), "network_acl");
    return ibm_network_acl_filter(call, acl, &rules->acl);
}

static json_t *bound_references(struct ibm_call *call, const json_t *vni, const struct ibm_kind *kind)
{
    return ibm_references(call, ibm_referrers(call, kind, "target", vni));
}

static bool vni_render(struct ibm_call *call, json_t *vni, json_t *shown)
{
    return ibm_set(call, shown, "ips", bound_references(call, vni, &ibm_reserved_ip_kind));
}

/* The record that "{id}" names, if it is bound to the VNI. */
static json_t *argument_bound(struct ibm_call *call, const json_t *vni, const struct ibm_kind *kind)
{
    json_t *record = ibm_argument_record(call, kind);
    if (!record || ibm_is(record, "target", ibm_id(vni)))
        return record;
    ibm_refusal(call, 404, "not_found", NULL, "%s is not bound to %s", ibm_string(record, "address"),
                ibm_string(vni, "name"));
    return NULL;
}

static bool unbind(struct ibm_call *call, json_t *record)
{
    return record && ibm_set(call, record, "target", NULL) &&
           (ibm_flag(record, "auto_delete") ? ibm_destroy(call, record) : ibm_save(call, record));
}

static bool list_ips(struct ibm_call *call, json_t *vni)
{
    return ibm_reply_addresses(call, "ips", bound_references(call, vni, &ibm_reserved_ip_kind));
}

static bool get_ip(struct ibm_call *call, json_t *vni)
{
    return ibm_reply(call, ibm_reference(call, argument_bound(call, vni, &ibm_reserved_ip_kind)));
}

static bool put_ip(struct ibm_call *call, json_t *vni)
{
    return bind_ip(call, vni, ibm_argument_record(call, &ibm_reserved_ip_kind)) && get_ip(call, vni);
}

static bool delete_ip(struct ibm_call *call, json_t *vni)
{
    if (ibm_is(vni, "primary_ip", ibm_argument(call)))
        return ibm_refuse(call, 409, "reserved_ip_in_use", NULL, "the primary IP of %s cannot be unbound",
                          ibm_string(vni, "name"));
    return unbind(call, argument_bound(call, vni, &ibm_reserved_ip_kind));
}

static bool list_floating_ips(struct ibm_call *call, json_t *vni)
{
    return ibm_reply_addresses(call, "floating_ips", bound_references(call, vni, &ibm_floating_ip_kind));
}

static bool get_floating_ip(struct ibm_call *call, json_t *vni)
{
    return ibm_reply(call, ibm_reference(call, argument_bound(call, vni, &ibm_floating_ip_kind)));
}

static bool put_floating_ip(struct ibm_call *call, json_t *vni)
{
    return ibm_floating_ip_bind(call, ibm_argument_record(call, &ibm_floating_ip_kind), vni) &&
           get_floating_ip(call, vni);
}

static bool delete_floating_ip(struct ibm_call *call, json_t *vni)
{
    return unbind(call, argument_bound(call, vni, &ibm_floating_ip_kind));
}

static const struct ibm_route vni_routes[] = {
    {"GET", "ips", 200, .parameters = "sort", .handle = list_ips},
    {"GET", "ips/{id}", 200, .handle = get_ip},
    {"PUT", "ips/{id}", 201, .handle = put_ip},
    {"DELETE", "ips/{id}", 204, .handle = delete_ip},
    {"GET", "floating_ips", 200, .parameters = "sort", .handle = list_floating_ips},
    {"GET", "floating_ips/{id}", 200, .handle = get_floating_ip},
    {"PUT", "floating_ips/{id}", 201, .handle = put_floating_ip},
    {"DELETE", "floating_ips/{id}", 204, .handle = delete_floating_ip},
    {0},
};

static const struct ibm_field vni_fields[] = {
    {"subnet", IBM_REFERENCE, .flags = IBM_CREATE, .kind = &ibm_subnet_kind},
    {"primary_ip", IBM_REFERENCE, .flags = IBM_CREATE | IBM_INLINE, .kind = &ibm_reserved_ip_kind},
    {"ips", IBM_OBJECT, .flags = IBM_CREATE | IBM_ARRAY},
    {"security_groups", IBM_REFERENCE, .flags = IBM_CREATE | IBM_ARRAY, .kind = &ibm_security_group_kind},
    {"allow_ip_spoofing", IBM_BOOLEAN, .flags = IBM_CREATE | IBM_PATCH, .initial = "false"},
    {"auto_delete", IBM_BOOLEAN, .flags = IBM_CREATE | IBM_PATCH, .initial = "false"},
    {"enable_infrastructure_nat", IBM_BOOLEAN, .flags = IBM_CREATE | IBM_PATCH, .initial = "true"},
    {"protocol_state_filtering_mode", IBM_STRING, .flags = IBM_CREATE | IBM_PATCH, .initial = "\"auto\"",
     .choices = "auto disabled enabled"},
    {"target", IBM_REFERENCE, .flags = IBM_BINDING},
    {"vpc", IBM_REFERENCE, .kind = &ibm_vpc_kind},
    {"zone", IBM_REFERENCE, .kind = &ibm_zone_kind},
    {0},
};

const struct ibm_kind ibm_vni_kind = {
    .type = "virtual_network_interface",
    .path = "virtual_network_interfaces",
    .name_scope = "vpc",
    .id_style = IBM_ID_ZONAL,
    .crn_type = "virtual-network-interface",
    .flags = IBM_RESOURCE_GROUP | IBM_LIFECYCLE | IBM_DELETE_ECHOES,
    .fields = vni_fields,
    .routes = vni_routes,
    .reference_fields = "primary_ip subnet",
    .in_use_code = "virtual_network_interface_in_use",
    .create = vni_create,
    .update = vni_update,
    .may_delete = vni_may_delete,
    .render = vni_render,
};
