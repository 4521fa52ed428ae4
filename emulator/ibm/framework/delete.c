/* Deleting a resource of any kind: what forbids it, and what goes or changes with it. */
#include <string.h>

#include "emulator/ibm/framework/internal.h"

static bool holds(const json_t *value, const char *id)
{
    json_t *item;
    size_t i;

    json_array_foreach (value, i, item)
        if (holds(item, id))
            return true;
    return json_is_string(value) && strcmp(json_string_value(value), id) == 0;
}

static bool depends_on(const struct ibm_field *fields, const json_t *object, const char *id)
{
    json_t *item;
    size_t i;

    json_array_foreach (object, i, item)
        if (depends_on(fields, item, id))
            return true;
    for (const struct ibm_field *field = fields; field && field->name; field++) {
        const json_t *value = json_object_get(object, field->name);

        if (field->flags & (IBM_WEAK | IBM_BINDING))
            continue;
        if (field->type == IBM_REFERENCE ? holds(value, id) : depends_on(field->fields, value, id))
            return true;
    }
    return false;
}

struct use {
    struct ibm_call *call;
    const json_t *target;
};

/* A record that is being deleted, or is deleted with the target, does not block the deletion. */
static bool blocks_deletion(const struct store_record *stored, void *context)
{
    const struct use *use = context;
    const json_t *record = ibm_adopt(use->call, stored);

    for (const json_t *holder = record; holder; holder = ibm_follow(use->call, holder, "_parent"))
        if (holder == use->target)
            return false;
    return record && depends_on(ibm_kind_of(record)->fields, record, ibm_id(use->target)) &&
           !ibm_is_leaving(use->call, record);
}

const char *ibm_in_use_code(const struct ibm_kind *kind)
{
    return kind->in_use_code ? kind->in_use_code : "resource_in_use";
}

static bool check_unused(struct ibm_call *call, const json_t *record)
{
    const struct ibm_kind *kind = ibm_kind_of(record);
    struct use use = {call, record};
    struct store_query query = {
        .target = ibm_id(record), .keep = blocks_deletion, .context = &use, .limit = 1};
    const json_t *user = json_array_get(ibm_adopt_page(call, store_list(call->store, &query)), 0);

    return !user ||
           ibm_refuse(call, 409, ibm_in_use_code(kind), NULL, "The %s %s is in use by the %s %s (%s).",
                      ibm_noun(call, kind), ibm_string(record, "name"), ibm_noun(call, ibm_kind_of(user)),
                      ibm_string(user, "name"), ibm_id(user));
}

bool ibm_delete(struct ibm_call *call, json_t *record)
{
    if (!record || ibm_failed(call))
        return false;
    const struct ibm_kind *kind = ibm_kind_of(record);
    if (ibm_flag(record, "_leaving"))
        return true;
    return (!kind->may_delete || kind->may_delete(call, record)) && check_unused(call, record) &&
           ibm_begin_deletion(call, record);
}

static void unbind(struct ibm_call *call, json_t *record, const char *key, const char *id)
{
    json_t *value = json_object_get(record, key);
    json_t *kept = json_is_array(value) ? ibm_json(call, "[]") : NULL;
    json_t *item;
    size_t i;

    json_array_foreach (value, i, item)
        if (!holds(item, id))
            ibm_append(call, kept, item);
    ibm_set(call, record, key, kept);
}

/* Keeps what a reference shows of a target that has gone. */
static void remember(struct ibm_call *call, json_t *record, json_t *target)
{
    json_t *shown = ibm_reference(call, target);

    if (!json_object_get(record, "_gone"))
        ibm_set(call, record, "_gone", ibm_json(call, "{}"));
    ibm_set_string(call, shown, "href", ibm_string(target, "_path"));
    ibm_set(call, json_object_get(record, "_gone"), ibm_id(target), shown);
}

/* Frees `record` of its references to `target`, and adds it to `orphans` if it is to go too. */
static void release(struct ibm_call *call, json_t *record, json_t *target, json_t *orphans)
{
    const char *id = ibm_id(target);

    for (const struct ibm_field *field = ibm_kind_of(record)->fields; field->name; field++) {
        if (field->type != IBM_REFERENCE && field->type != IBM_OBJECT)
            continue;
        store_unrefer(call->store, ibm_id(record), field->name, id);
        if (!holds(json_object_get(record, field->name), id))
            continue;
        if (!(field->flags & IBM_BINDING)) {
            remember(call, record, target);
            continue;
        }
        unbind(call, record, field->name, id);
        if (ibm_flag(record, "auto_delete"))
            ibm_append(call, orphans, record);
    }
    ibm_save(call, record);
}

static void destroy_all(struct ibm_call *call, json_t *records)
{
    for (size_t i = json_array_size(records); i-- > 0;)
        ibm_destroy(call, json_array_get(records, i));
}

bool ibm_destroy(struct ibm_call *call, json_t *record)
{
    if (!record || ibm_failed(call))
        return false;
    /* Bindings and hooks may lead back to a record that is already going. */
    if (ibm_flag(record, "_destroyed"))
        return true;
    ibm_set(call, record, "_destroyed", json_true());
    ibm_set(call, record, "_leaving", json_true());

    const struct ibm_kind *kind = ibm_kind_of(record);
    const char *id = ibm_id(record);
    destroy_all(call, ibm_adopt_page(call, store_list(call->store, &(struct store_query){.parent = id})));

    json_t *referrers = ibm_adopt_page(call, store_list(call->store, &(struct store_query){.target = id}));
    json_t *orphans = ibm_json(call, "[]");
    json_t *referrer;
    size_t i;

    json_array_foreach (referrers, i, referrer)
        release(call, referrer, record, orphans);
    if (store_delete(call->store, id) == STORE_IN_USE)
        return ibm_refuse(call, 409, "resource_in_use", NULL, "The %s %s is in use.", ibm_noun(call, kind),
                          id);
    ibm_set(call, call->records, id, NULL);
    destroy_all(call, orphans);
    return !ibm_failed(call) && (!kind->deleted || kind->deleted(call, record));
}
