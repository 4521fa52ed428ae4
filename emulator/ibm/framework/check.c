/* Checks a request's body against a table of fields, and names the field at fault. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "emulator/ibm/framework/internal.h"
#include "fabric-model/network/ipv4.h"

static json_t *check_object(struct ibm_call *call, const struct ibm_field *fields, const char *prefix,
                            json_t *body);

static bool check_range(struct ibm_call *call, const struct ibm_field *field, const char *path,
                        int64_t amount, const char *what)
{
    if (amount < field->min)
        return ibm_refuse(call, 400, "bad_field", path, "The %s of %s must be at least %" PRId64 ".", what,
                          path, field->min);
    if (field->max && amount > field->max)
        return ibm_refuse(call, 400, "bad_field", path, "The %s of %s must be at most %" PRId64 ".", what,
                          path, field->max);
    return true;
}

static bool wrong_type(struct ibm_call *call, const char *path, const char *wanted)
{
    return ibm_refuse(call, 400, "bad_field", path, "%s must be %s.", path, wanted);
}

static bool check_string(struct ibm_call *call, const struct ibm_field *field, const char *path,
                         const char *text)
{
    struct ipv4_prefix prefix;
    struct in_addr address;
    struct error error;

    if (!text)
        return wrong_type(call, path, "a string");
    if (field->type == IBM_ADDRESS && inet_pton(AF_INET, text, &address) != 1)
        return wrong_type(call, path, "an IPv4 address, such as 10.0.0.4");
    if (field->type == IBM_CIDR && !ipv4_prefix_parse(text, &prefix, &error))
        return ibm_refuse(call, 400, "validation_invalid_cidr", path, "%s: %s.", path, error.message);
    if (field->choices && !ibm_among(field->choices, ' ', text))
        return ibm_refuse(call, 400, "validation_enum", path, "%s is \"%s\" but must be one of: %s.", path,
                          text, field->choices);
    return field->flags & IBM_ARRAY || check_range(call, field, path, (int64_t)strlen(text), "length");
}

static json_t *check_item(struct ibm_call *call, const struct ibm_field *field, const char *path,
                          json_t *value)
{
    bool good = false;

    switch (field->type) {
    case IBM_STRING:
    case IBM_ADDRESS:
    case IBM_CIDR:
        good = check_string(call, field, path, json_string_value(value));
        break;
    case IBM_INTEGER:
        good =
            (json_is_integer(value) || wrong_type(call, path, "an integer")) &&
            (field->flags & IBM_ARRAY || check_range(call, field, path, json_integer_value(value), "value"));
        break;
    case IBM_BOOLEAN:
        good = json_is_boolean(value) || wrong_type(call, path, "true or false");
        break;
    case IBM_REFERENCE:
        return ibm_check_reference(call, field, path, value);
    case IBM_OBJECT:
        good = json_is_object(value) || wrong_type(call, path, "an object");
        if (good && field->fields)
            return check_object(call, field->fields, ibm_print(call, "%s.", path), value);
        break;
    }
    return good ? value : NULL;
}

static json_t *check_value(struct ibm_call *call, const struct ibm_field *field, const char *path,
                           json_t *value)
{
    if (!(field->flags & IBM_ARRAY))
        return check_item(call, field, path, value);
    if (!(json_is_array(value) || wrong_type(call, path, "an array")) ||
        !check_range(call, field, path, (int64_t)json_array_size(value), "length"))
        return NULL;

    json_t *checked = ibm_json(call, "[]");
    json_t *item;
    size_t i;

    json_array_foreach (value, i, item)
        if (!ibm_append(call, checked, check_item(call, field, ibm_print(call, "%s[%zu]", path, i), item)))
            return NULL;
    return checked;
}

/* The row of a key that a request may give, where `permission` is IBM_CREATE or IBM_PATCH. */
static const struct ibm_field *writable_field(struct ibm_call *call, const struct ibm_field *fields,
                                              const char *key, const char *path, uint32_t permission)
{
    const struct ibm_field *field = ibm_field_find(fields, key);

    if (field && field->flags & permission)
        return field;
    if (field)
        ibm_refusal(call, 400, "bad_field", path, "%s cannot be %s.", path,
                    permission == IBM_PATCH ? "changed" : "set");
    else
        ibm_refusal(call, 400, "bad_field", path, "%s is not a field of this request.", path);
    return NULL;
}

/* Gives an absent field its default, if it may be absent. */
static bool fall_back(struct ibm_call *call, const struct ibm_field *field, const char *prefix,
                      json_t *object)
{
    if ((field->flags & IBM_REQUIRED) == IBM_REQUIRED) {
        const char *path = ibm_print(call, "%s%s", prefix, field->name);
        return ibm_refuse(call, 400, "validation_required_field", path, "%s is required.", path);
    }
    return ibm_set(call, object, field->name, field->initial ? ibm_parse(call, field->initial) : NULL);
}

static json_t *check_object(struct ibm_call *call, const struct ibm_field *fields, const char *prefix,
                            json_t *body)
{
    json_t *checked = ibm_json(call, "{}");
    const char *key;
    json_t *value;

    json_object_foreach (body, key, value) {
        const char *path = ibm_print(call, "%s%s", prefix, key);
        const struct ibm_field *field = writable_field(call, fields, key, path, IBM_CREATE);

        if (!field ||
            (!json_is_null(value) && !ibm_set(call, checked, key, check_value(call, field, path, value))))
            return NULL;
    }
    for (const struct ibm_field *field = fields; field && field->name; field++)
        if (!json_object_get(checked, field->name) && !fall_back(call, field, prefix, checked))
            return NULL;
    return checked;
}

json_t *ibm_check(struct ibm_call *call, const struct ibm_field *fields, json_t *body)
{
    return ibm_failed(call) ? NULL : check_object(call, fields, "", body);
}

/* RFC 7396: null removes a key, an object is merged, and anything else replaces. */
static bool merge(struct ibm_call *call, const struct ibm_field *fields, const char *prefix, json_t *object,
                  json_t *patch)
{
    const char *key;
    json_t *value;

    json_object_foreach (patch, key, value) {
        const char *path = ibm_print(call, "%s%s", prefix, key);
        /* Within a patchable object, every field that a create accepts may be patched. */
        const struct ibm_field *field =
            writable_field(call, fields, key, path, *prefix ? IBM_PATCH | IBM_CREATE : IBM_PATCH);
        json_t *old = json_object_get(object, key);

        if (!field)
            return false;
        if (json_is_null(value))
            fall_back(call, field, prefix, object);
        else if (field->fields && json_is_object(value) && json_is_object(old))
            merge(call, field->fields, ibm_print(call, "%s.", path), old, value);
        else
            ibm_set(call, object, key, check_value(call, field, path, value));
    }
    return !ibm_failed(call);
}

bool ibm_merge(struct ibm_call *call, const struct ibm_field *fields, json_t *object, json_t *patch)
{
    return merge(call, fields, "", object, patch);
}
