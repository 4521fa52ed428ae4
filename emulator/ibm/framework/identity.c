/* Finds the resource that a request names by id, href, CRN or name. */
#include <string.h>

#include "emulator/ibm/framework/internal.h"

static bool contains(json_t *tree, const json_t *value)
{
    const char *key;
    json_t *item;
    size_t i;

    json_object_foreach (tree, key, item)
        if (contains(item, value))
            return true;
    json_array_foreach (tree, i, item)
        if (contains(item, value))
            return true;
    return tree == value;
}

static const char *after_last(const char *text, char separator)
{
    const char *last = strrchr(text, separator);

    return last ? last + 1 : text;
}

/* An href's host does not matter: a client may know the endpoint by several names. */
static json_t *find_by(struct ibm_call *call, const struct ibm_kind *kind, const char *key, const char *text)
{
    if (strcmp(key, "name") == 0)
        return ibm_find_named(call, kind, NULL, text);
    if (strcmp(key, "id") == 0)
        return ibm_find(call, kind, text);
    if (strcmp(key, "crn") == 0) {
        json_t *record = ibm_find(call, kind, after_last(text, ':'));
        const char *crn = ibm_crn(call, record);
        return crn && strcmp(crn, text) == 0 ? record : NULL;
    }
    json_t *record = ibm_find(call, kind, after_last(text, '/'));
    const char *path = strstr(text, IBM_ROOT);
    return ibm_is(record, "_path", path) ? record : NULL;
}

static const char *identity_keys(const struct ibm_kind *kind)
{
    if (kind && kind->id_style == IBM_ID_NAME)
        return "name href";
    return !kind || kind->crn_type ? "id crn href" : "id href";
}

static bool is_prototype(const json_t *value)
{
    return json_is_object(value) && !json_object_get(value, "id") && !json_object_get(value, "href") &&
           !json_object_get(value, "crn");
}

static json_t *accept_target(struct ibm_call *call, const struct ibm_field *field, const char *path,
                             json_t *record, const char *text)
{
    if (!record && field->kind && strcmp(field->kind->type, "zone") == 0)
        ibm_refusal(call, 400, "invalid_zone", path, "There is no zone \"%s\" in region %s.", text,
                    call->cloud->settings->region);
    else if (!record)
        ibm_refusal(call, 404, "not_found", path, "There is no %s \"%s\".", ibm_noun(call, field->kind),
                    text);
    else if (ibm_is_leaving(call, record))
        ibm_refusal(call, 409, "invalid_state", path, "The %s %s is being deleted.",
                    ibm_noun(call, ibm_kind_of(record)), ibm_string(record, "name"));
    else
        return json_object_get(record, "id");
    return NULL;
}

/* Whether `given` is unset, or says only what `shown` does. */
static bool agrees(json_t *given, const json_t *shown)
{
    const char *key;
    json_t *item;
    size_t i;

    json_object_foreach (given, key, item)
        if (!agrees(item, json_object_get(shown, key)))
            return false;
    json_array_foreach (given, i, item)
        if (!agrees(item, json_array_get(shown, i)))
            return false;
    return json_is_object(given) || json_is_array(given) || json_is_false(given) || json_is_null(given) ||
           json_equal(given, shown);
}

/* Beside an id, Terraform's provider sends the fields of a prototype: false or [] where its block leaves them
 * unset, and what it has read where it has. They change nothing, so any other value is refused, except for a
 * primary IP's auto_delete, which the provider's templates make true by default. */
static json_t *check_padded_identity(struct ibm_call *call, const struct ibm_field *field, const char *path,
                                     json_t *value)
{
    const char *text = ibm_id(value);
    json_t *record = ibm_find(call, field->kind, text);
    json_t *id = accept_target(call, field, ibm_print(call, "%s.id", path), record, text);
    const json_t *shown = ibm_render(call, record);
    const char *key;
    json_t *item;

    if (strcmp(field->name, "primary_ip") == 0) {
        value = ibm_own(call, json_copy(value));
        json_object_del(value, "auto_delete");
    }
    json_object_foreach (value, key, item)
        if (id && !agrees(item, json_object_get(shown, key))) {
            ibm_refusal(call, 400, "validation_only_one", path,
                        "%s names the %s %s, so it cannot also set %s. Change that with a PATCH.", path,
                        ibm_noun(call, field->kind), ibm_string(record, "name"), key);
            return NULL;
        }
    return id;
}

json_t *ibm_check_reference(struct ibm_call *call, const struct ibm_field *field, const char *path,
                            json_t *value)
{
    const char *keys = identity_keys(field->kind);
    const char *text = json_string_value(value);

    /* A plain id is for hooks alone: IBM would refuse it from a client. */
    if (text && !contains(call->sent, value))
        return accept_target(call, field, path, ibm_find(call, field->kind, text), text);
    if (field->flags & IBM_INLINE && is_prototype(value))
        return value;
    if (field->flags & IBM_INLINE && ibm_id(value) && json_object_size(value) > 1)
        return check_padded_identity(call, field, path, value);

    const char *key = json_object_iter_key(json_object_iter(value));
    text = key ? ibm_string(value, key) : NULL;
    if (json_object_size(value) == 1 && text && ibm_among(keys, ' ', key))
        return accept_target(call, field, ibm_print(call, "%s.%s", path, key),
                             find_by(call, field->kind, key, text), text);
    ibm_refusal(call, 400, json_object_size(value) > 1 ? "validation_only_one" : "bad_field", path,
                "%s must be an object with exactly one of these strings: %s.", path, keys);
    return NULL;
}
