/*
 * Instance templates. A template keeps a request for an instance as it came. What the request names must
 * exist when the template is made, but the template does not keep it from being deleted.
 */
#include "emulator/ibm/cluster.h"
#include "emulator/ibm/compute.h"
#include "emulator/ibm/vpc.h"

json_t *ibm_template_request(struct ibm_call *call, const json_t *template)
{
    return ibm_own(call, json_deep_copy(json_object_get(template, "request")));
}

static const struct ibm_field source_fields[] = {
    {"source_template", IBM_REFERENCE, IBM_REQUIRED, .kind = &ibm_instance_template_kind},
    {0},
};

json_t *ibm_apply_source_template(struct ibm_call *call, json_t *body)
{
    json_t *source = json_object_get(body, "source_template");
    if (!source)
        return body;
    const json_t *checked = ibm_check(call, source_fields, ibm_json(call, "{sO}", "source_template", source));
    const json_t *template =
        ibm_find(call, &ibm_instance_template_kind, ibm_string(checked, "source_template"));
    if (!template)
        return NULL;
    json_t *merged = ibm_template_request(call, template);
    if (json_object_get(body, "primary_network_attachment") ||
        json_object_get(body, "primary_network_interface")) {
        json_object_del(merged, "primary_network_attachment");
        json_object_del(merged, "primary_network_interface");
    }
    const char *key;
    json_t *value;
    json_object_foreach (body, key, value)
        ibm_set(call, merged, key, value);
    json_object_del(merged, "source_template");
    return ibm_failed(call) ? NULL : merged;
}

static json_t *prepare(struct ibm_call *call, json_t *body)
{
    json_t *merged = ibm_apply_source_template(call, body);
    if (!merged)
        return NULL;
    json_t *request = ibm_own(call, json_deep_copy(merged));
    json_t *name = ibm_extract(call, request, "name");
    json_t *group = ibm_extract(call, request, "resource_group");
    return ibm_json(call, "{sO* sO* sO* sO}", "name", name, "resource_group", group, "zone",
                    json_object_get(request, "zone"), "request", request);
}

/* Checks the subnet of an interface's prototype, if it has one. */
static bool check_subnet(struct ibm_call *call, const json_t *interface, const struct ibm_kind *kind)
{
    const struct ibm_field fields[] = {{"subnet", IBM_REFERENCE, IBM_CREATE, .kind = kind}, {0}};
    return ibm_check(call, fields, ibm_json(call, "{sO*}", "subnet", json_object_get(interface, "subnet"))) !=
           NULL;
}

static bool check_cluster_attachments(struct ibm_call *call, const json_t *request)
{
    const json_t *attachments = json_object_get(request, "cluster_network_attachments");
    const struct ibm_instance_profile *profile =
        ibm_string(request, "profile") ? ibm_profile_of(request) : ibm_instance_profile_default();
    if (!ibm_instance_profile_starts_with(profile, json_array_size(attachments)))
        return ibm_refuse(call, 400, "bad_field", "cluster_network_attachments",
                          "The instance profile %s starts with %s cluster network attachments, not %zu.",
                          profile->name, profile->joins_cluster_networks ? "0, 8, 16 or 32" : "no",
                          json_array_size(attachments));
    for (size_t i = 0; i < json_array_size(attachments); i++) {
        const json_t *interface =
            json_object_get(json_array_get(attachments, i), "cluster_network_interface");
        if (!json_is_object(interface))
            return ibm_refuse(call, 400, "validation_required_field", "cluster_network_attachments",
                              "Attachment %zu needs a cluster_network_interface.", i);
        if (!check_subnet(call, interface, &ibm_cluster_subnet_kind))
            return false;
    }
    return true;
}

static bool create(struct ibm_call *call, json_t *template)
{
    const json_t *request = ibm_check(call, ibm_instance_kind.fields, ibm_template_request(call, template));
    if (!request || !ibm_zone_check(call, template) || !ibm_check_interface_style(call, request) ||
        !ibm_check_instance_request(call, request))
        return false;
    const json_t *attachment = json_object_get(request, "primary_network_attachment");
    const json_t *interface = attachment ? json_object_get(attachment, "virtual_network_interface")
                                         : json_object_get(request, "primary_network_interface");
    return check_subnet(call, interface, &ibm_subnet_kind) && check_cluster_attachments(call, request);
}

static void fill(struct ibm_call *call, json_t *object, const char *key, json_t *value)
{
    const json_t *held = json_object_get(object, key);
    if (json_is_object(object) && (!held || json_is_null(held)))
        ibm_set(call, object, key, value);
}

static void fill_name(struct ibm_call *call, json_t *object, const char *stem, size_t number)
{
    fill(call, object, "name", ibm_json(call, "s", ibm_print(call, "unnamed-%s-%zu", stem, number)));
}

/* IBM answers with these whether they were given or not, and Terraform's provider counts on it. */
static json_t *complete_request(struct ibm_call *call, const json_t *template)
{
    json_t *request = ibm_template_request(call, template);
    json_t *item;
    size_t i;
    fill_name(call, json_object_get(request, "primary_network_interface"), "interface", 0);
    json_array_foreach (json_object_get(request, "network_interfaces"), i, item)
        fill_name(call, item, "interface", i + 1);
    fill(call, json_object_get(request, "boot_volume_attachment"), "delete_volume_on_instance_delete",
         json_true());
    json_array_foreach (json_object_get(request, "volume_attachments"), i, item) {
        fill_name(call, item, "attachment", i + 1);
        fill(call, item, "delete_volume_on_instance_delete", json_false());
    }
    return request;
}

static bool render(struct ibm_call *call, json_t *template, json_t *shown)
{
    const char *key;
    json_t *value;
    json_t *request = complete_request(call, template);
    json_object_foreach (request, key, value)
        if (!json_object_get(shown, key))
            ibm_set(call, shown, key, value);
    return !ibm_failed(call);
}

static const struct ibm_field fields[] = {
    {"zone", IBM_REFERENCE, IBM_REQUIRED, .kind = &ibm_zone_kind},
    {"request", IBM_OBJECT, .flags = IBM_REQUIRED | IBM_HIDDEN},
    {0},
};

const struct ibm_kind ibm_instance_template_kind = {
    .type = "instance_template",
    .path = "instance/templates",
    .list_key = "templates",
    .crn_type = "instance-template",
    .flags = IBM_RESOURCE_GROUP | IBM_UNTYPED,
    .fields = fields,
    .prepare = prepare,
    .create = create,
    .render = render,
};
