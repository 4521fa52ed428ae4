/* Shows records as IBM does: references carry their targets' present names, and links the client's host. */
#include <string.h>

#include "emulator/ibm/framework/internal.h"
#include "emulator/ibm/iam.h"

const char *ibm_href(struct ibm_call *call, const json_t *record)
{
    return record ? ibm_print(call, "%s%s", ibm_origin(call), ibm_string(record, "_path")) : NULL;
}

const char *ibm_crn(struct ibm_call *call, const json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);

    if (!kind || !kind->crn_type)
        return NULL;
    const char *zone = kind->id_style == IBM_ID_REGIONAL ? NULL : ibm_string(record, "zone");
    return ibm_print(call, "crn:v1:bluemix:public:is:%s:a/" IAM_ACCOUNT_ID "::%s:%s",
                     zone ? zone : call->cloud->settings->region, kind->crn_type, ibm_id(record));
}

static json_t *show_identity(struct ibm_call *call, const json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);
    const char *type = kind->shown_as ? kind->shown_as : kind->type;

    return ibm_json(call, "{s:s*, s:s*, s:s, s:s*, s:s*}", "id",
                    kind->id_style == IBM_ID_NAME ? NULL : ibm_id(record), "crn", ibm_crn(call, record),
                    "href", ibm_href(call, record), "name", ibm_string(record, "name"), "resource_type",
                    kind->flags & IBM_UNTYPED ? NULL : type);
}

static json_t *show_deleted(struct ibm_call *call, const json_t *record, const char *id)
{
    json_t *last = json_object_get(json_object_get(record, "_gone"), id);
    json_t *shown = last ? ibm_own(call, json_copy(last)) : ibm_json(call, "{s:s}", "id", id);

    if (last)
        ibm_set_string(call, shown, "href",
                       ibm_print(call, "%s%s", ibm_origin(call), ibm_string(last, "href")));
    ibm_set(call, shown, "deleted", ibm_json(call, "{s:s}", "more_info", IBM_MORE_INFO "#deleted-resources"));
    return shown;
}

static bool show_keys(struct ibm_call *call, const json_t *record, const struct ibm_field *fields,
                      json_t *object, const char *only, json_t *shown);

static json_t *show_value(struct ibm_call *call, const json_t *record, const struct ibm_field *field,
                          json_t *value)
{
    if (!field || (field->type != IBM_REFERENCE && !field->fields))
        return value;
    if (json_is_array(value)) {
        json_t *items = ibm_json(call, "[]");
        json_t *item;
        size_t i;

        json_array_foreach (value, i, item)
            ibm_append(call, items, show_value(call, record, field, item));
        return items;
    }
    if (json_is_string(value)) {
        json_t *target = ibm_find(call, field->kind, json_string_value(value));
        if (!target)
            return show_deleted(call, record, json_string_value(value));
        return field->flags & IBM_BRIEF ? show_identity(call, target) : ibm_reference(call, target);
    }
    json_t *shown = ibm_json(call, "{}");
    return show_keys(call, record, field->fields, value, NULL, shown) ? shown : NULL;
}

/* Copies the public keys of `object`, which is `record` or a part of it; with `only`, just those. */
static bool show_keys(struct ibm_call *call, const json_t *record, const struct ibm_field *fields,
                      json_t *object, const char *only, json_t *shown)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        if (key[0] == '_' || (only && !ibm_among(only, ' ', key)) ||
            (object == record && strcmp(key, "id") == 0))
            continue;
        const struct ibm_field *field = ibm_field_find(fields, key);
        if (!field || !(field->flags & IBM_HIDDEN))
            ibm_set(call, shown, key, show_value(call, record, field, value));
    }
    return !ibm_failed(call);
}

json_t *ibm_reference(struct ibm_call *call, json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);

    if (!kind)
        return NULL;
    json_t *shown = show_identity(call, record);
    if (kind->reference_fields &&
        !show_keys(call, record, kind->fields, record, kind->reference_fields, shown))
        return NULL;
    return shown;
}

json_t *ibm_references(struct ibm_call *call, json_t *records)
{
    json_t *shown = ibm_json(call, "[]");
    json_t *record;
    size_t i;

    json_array_foreach (records, i, record)
        ibm_append(call, shown, ibm_reference(call, record));
    return shown;
}

static json_t *show_resource_group(struct ibm_call *call, const char *id)
{
    bool is_default = !id || strcmp(id, IBM_RESOURCE_GROUP_ID) == 0;

    id = is_default ? IBM_RESOURCE_GROUP_ID : id;
    return ibm_json(call, "{s:s, s:s, s:s}", "id", id, "href",
                    ibm_print(call, "%s/v2/resource_groups/%s", ibm_origin(call), id), "name",
                    is_default ? IBM_RESOURCE_GROUP_NAME : id);
}

json_t *ibm_user_tags(struct ibm_call *call, const json_t *record)
{
    static const char *const keys[] = {"user_tags", "_tags", NULL};
    json_t *seen = ibm_json(call, "{}");
    json_t *tags = ibm_json(call, "[]");
    json_t *tag;
    size_t i;

    for (const char *const *key = keys; *key; key++)
        json_array_foreach (json_object_get(record, *key), i, tag)
            if (!json_object_get(seen, json_string_value(tag)) &&
                ibm_set(call, seen, json_string_value(tag), tag))
                ibm_append(call, tags, tag);
    return tags;
}

json_t *ibm_render(struct ibm_call *call, json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);

    if (!kind)
        return NULL;
    json_t *shown = show_identity(call, record);
    if (kind->flags & IBM_RESOURCE_GROUP)
        ibm_set(call, shown, "resource_group",
                show_resource_group(call, ibm_string(record, "_resource_group")));
    if (kind->flags & IBM_LIFECYCLE)
        ibm_set(call, shown, "lifecycle_reasons", ibm_json(call, "[]"));
    if (!show_keys(call, record, kind->fields, record, NULL, shown))
        return NULL;
    return !kind->render || kind->render(call, record, shown) ? shown : NULL;
}
