/* Records in the store and in catalogues: finding them, saving them, and telling the store what they refer
 * to. */
#include <arpa/inet.h>
#include <assert.h>
#include <string.h>

#include "emulator/ibm/framework/internal.h"

const struct ibm_kind *ibm_kind_of(const json_t *record)
{
    const char *type = ibm_string(record, "_kind");

    for (const struct ibm_kind *const *kind = ibm_kinds; type && *kind; kind++)
        if (strcmp((*kind)->type, type) == 0)
            return *kind;
    return NULL;
}

const char *ibm_store_kind(struct ibm_call *call, const struct ibm_kind *kind)
{
    return ibm_print(call, "ibm.%s", kind->type);
}

const char *ibm_noun(struct ibm_call *call, const struct ibm_kind *kind)
{
    char noun[64];

    snprintf(noun, sizeof noun, "%s", kind ? kind->type : "resource");
    for (char *at = noun; (at = strchr(at, '_'));)
        *at = ' ';
    return ibm_print(call, "%s", noun);
}

const struct ibm_field *ibm_field_find(const struct ibm_field *fields, const char *name)
{
    for (; fields && fields->name; fields++)
        if (strcmp(fields->name, name) == 0)
            return fields;
    return NULL;
}

bool ibm_locate(struct ibm_call *call, json_t *record, const struct ibm_kind *kind, const json_t *parent)
{
    const char *above = parent ? ibm_print(call, "%s/", ibm_string(parent, "_path")) : IBM_ROOT;

    return ibm_set_string(call, record, "_kind", kind->type) &&
           ibm_set_string(call, record, "_parent", ibm_id(parent)) &&
           ibm_set_string(call, record, "_path",
                          ibm_print(call, "%s%s/%s", above, kind->path, ibm_id(record)));
}

static json_t *catalog_records(struct ibm_call *call, const struct ibm_kind *kind)
{
    json_t *records = json_object_get(call->catalogs, kind->type);
    json_t *record;
    size_t i;

    if (records)
        return records;
    records = kind->catalog(call);
    json_array_foreach (records, i, record) {
        if (kind->id_style == IBM_ID_NAME)
            ibm_set(call, record, "id", json_object_get(record, "name"));
        ibm_locate(call, record, kind, ibm_find(call, kind->parent, ibm_string(record, "_parent")));
    }
    return ibm_set(call, call->catalogs, kind->type, records) ? records : NULL;
}

static json_t *search_catalog(struct ibm_call *call, const struct ibm_kind *kind, const char *key,
                              const char *value)
{
    json_t *records = catalog_records(call, kind);
    json_t *record;
    size_t i;

    json_array_foreach (records, i, record)
        if (ibm_is(record, key, value))
            return record;
    return NULL;
}

json_t *ibm_adopt(struct ibm_call *call, const struct store_record *stored)
{
    if (!stored || !ibm_kind_of(stored->body))
        return NULL;
    json_t *known = json_object_get(call->records, stored->id);
    if (known)
        return known;
    if (json_object_set(call->records, stored->id, stored->body) == 0)
        return stored->body;
    ibm_out_of_memory(call);
    return NULL;
}

json_t *ibm_adopt_page(struct ibm_call *call, struct store_page page)
{
    json_t *records = ibm_json(call, "[]");

    for (uint32_t i = 0; i < page.count; i++)
        ibm_append(call, records, ibm_adopt(call, page.records[i]));
    return records;
}

json_t *ibm_find(struct ibm_call *call, const struct ibm_kind *kind, const char *id)
{
    if (!id)
        return NULL;
    if (kind && kind->catalog)
        return search_catalog(call, kind, "id", id);
    json_t *record = json_object_get(call->records, id);
    if (!record)
        record = ibm_adopt(call, store_get(call->store, NULL, id));
    return !kind || ibm_is(record, "_kind", kind->type) ? record : NULL;
}

json_t *ibm_find_named(struct ibm_call *call, const struct ibm_kind *kind, const char *scope,
                       const char *name)
{
    if (!name)
        return NULL;
    if (kind->catalog)
        return search_catalog(call, kind, "name", name);
    return ibm_adopt(call, store_find(call->store, ibm_store_kind(call, kind), scope, name));
}

json_t *ibm_follow(struct ibm_call *call, const json_t *record, const char *key)
{
    const struct ibm_kind *kind = ibm_kind_of(record);
    const struct ibm_field *field = kind ? ibm_field_find(kind->fields, key) : NULL;
    const struct ibm_kind *target = field ? field->kind : NULL;

    if (kind && strcmp(key, "_parent") == 0)
        target = kind->parent;
    return ibm_find(call, target, ibm_string(record, key));
}

json_t *ibm_list(struct ibm_call *call, const struct ibm_kind *kind, const json_t *parent)
{
    if (ibm_failed(call))
        return NULL;
    if (!kind->catalog) {
        struct store_query query = {.kind = ibm_store_kind(call, kind), .parent = ibm_id(parent)};
        return ibm_adopt_page(call, store_list(call->store, &query));
    }
    json_t *all = catalog_records(call, kind);
    json_t *records = ibm_json(call, "[]");
    json_t *record;
    size_t i;

    json_array_foreach (all, i, record)
        if (!parent || ibm_is(record, "_parent", ibm_id(parent)))
            ibm_append(call, records, record);
    return records;
}

json_t *ibm_referrers(struct ibm_call *call, const struct ibm_kind *kind, const char *key,
                      const json_t *target)
{
    struct store_query query = {.kind = ibm_store_kind(call, kind), .target = ibm_id(target), .role = key};

    return target ? ibm_adopt_page(call, store_list(call->store, &query)) : ibm_json(call, "[]");
}

/* A reference at any depth takes its top-level key as its role. A target that has gone is passed over. */
static void refer(struct ibm_call *call, const char *source, const char *role, const struct ibm_field *field,
                  json_t *value, bool nested)
{
    json_t *item;
    size_t i;

    json_array_foreach (value, i, item)
        refer(call, source, role, field, item, nested);
    if (field->type == IBM_OBJECT && json_is_object(value))
        for (const struct ibm_field *inner = field->fields; inner && inner->name; inner++)
            refer(call, source, role, inner, json_object_get(value, inner->name), true);
    if (field->type != IBM_REFERENCE || !json_is_string(value) || (field->kind && field->kind->catalog))
        return;
    if (!nested || !(field->flags & (IBM_WEAK | IBM_BINDING)))
        store_refer(call->store, source, role, json_string_value(value));
}

static void update_references(struct ibm_call *call, json_t *record, const json_t *before)
{
    for (const struct ibm_field *field = ibm_kind_of(record)->fields; field && field->name; field++) {
        json_t *value = json_object_get(record, field->name);
        json_t *old = json_object_get(before, field->name);

        if ((field->type != IBM_REFERENCE && field->type != IBM_OBJECT) || json_equal(value, old))
            continue;
        if (old)
            store_unrefer(call->store, ibm_id(record), field->name, NULL);
        refer(call, ibm_id(record), field->name, field, value, false);
    }
}

static struct store_record describe(struct ibm_call *call, json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);
    const char *scope = ibm_string(record, kind->name_scope ? kind->name_scope : "_parent");
    const char *address = ibm_string(record, "address");
    struct in_addr parsed;

    return (struct store_record){
        .id = ibm_id(record),
        .kind = ibm_store_kind(call, kind),
        .parent = kind->parent && !kind->parent->catalog ? ibm_string(record, "_parent") : NULL,
        /* Until a hook fills in the scope, the name cannot clash with another. */
        .scope = kind->name_scope && !scope ? ibm_id(record) : scope,
        .name = ibm_string(record, "name"),
        .rank = address && inet_pton(AF_INET, address, &parsed) == 1 ? ntohl(parsed.s_addr) : 0,
        .body = record,
    };
}

static bool check_written(struct ibm_call *call, const json_t *record, enum store_status status)
{
    const char *name = ibm_string(record, "name");

    if (status == STORE_OK)
        return !ibm_failed(call);
    if (status == STORE_TAKEN)
        return ibm_refuse(call, 400, "validation_unique_failed", "name", "Another %s has the name \"%s\".",
                          ibm_noun(call, ibm_kind_of(record)), name);
    return ibm_refuse(call, 500, "internal_error", NULL, "The store did not take %s.", ibm_id(record));
}

bool ibm_insert(struct ibm_call *call, json_t *record)
{
    assert(ibm_kind_of(record)); /* a kind must be in kinds.c */
    struct store_record stored = describe(call, record);

    if (!check_written(call, record, store_insert(call->store, &stored)))
        return false;
    update_references(call, record, NULL);
    return ibm_set(call, call->records, stored.id, record);
}

bool ibm_save(struct ibm_call *call, json_t *record)
{
    if (!record || ibm_failed(call))
        return false;
    const struct store_record *before = store_get(call->store, NULL, ibm_id(record));
    /* A hook may have deleted it. */
    if (!before || json_equal(before->body, record))
        return true;
    struct store_record stored = describe(call, record);
    update_references(call, record, before->body);
    return check_written(call, record, store_update(call->store, &stored));
}
