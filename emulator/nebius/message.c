/* Reads, merges and checks messages against their tables. */
#include "emulator/nebius/message.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "emulator/core/json_member.h"
#include "fabric-model/base/suggest.h"
#include "fabric-model/base/text.h"

enum {
    MAX_LIST_ITEMS = 1000, /* the rules compare each item with every other */
};

json_t *nebius_at(const json_t *message, const char *path)
{
    const size_t length = strcspn(path, ".");
    json_t *value = member_get(message, path, length);
    return path[length] ? nebius_at(value, path + length + 1) : value;
}

const char *nebius_text(const json_t *message, const char *path)
{
    const char *text = json_string_value(nebius_at(message, path));
    return text ? text : "";
}

int64_t nebius_number(const json_t *message, const char *path)
{
    return strtoll(nebius_text(message, path), NULL, 10);
}

bool nebius_put(json_t *message, const char *path, json_t *value)
{
    const size_t length = strcspn(path, ".");
    if (!path[length])
        return json_object_set_new(message, path, value) == 0;
    if (!json_is_object(member_get(message, path, length)))
        (void)member_set_new(message, path, length, json_object());
    return nebius_put(member_get(message, path, length), path + length + 1, value);
}

static const char *join(const char *parent, const char *name, char path[NEBIUS_PATH_BYTES])
{
    (void)snprintf(path, NEBIUS_PATH_BYTES, "%s%s%s", parent, parent[0] ? "." : "", name);
    return path;
}

static json_t *expected(const char *what, const char *path, struct nebius_error *error)
{
    (void)nebius_refuse(error, NEBIUS_USAGE, "%s must be %s", path[0] ? path : "the request", what);
    return NULL;
}

static json_t *made(json_t *value, struct nebius_error *error)
{
    if (!value)
        (void)nebius_out_of_memory(error);
    return value;
}

static json_t *read_int64(const json_t *given, const char *path, struct nebius_error *error)
{
    const char *text = json_string_value(given);
    char *end = NULL;
    errno = 0;
    const json_int_t number = text ? strtoll(text, &end, 10) : json_integer_value(given);
    if (text ? end == text || *end || errno : !json_is_integer(given))
        return expected("a whole number", path, error);
    return made(json_sprintf("%" JSON_INTEGER_FORMAT, number), error);
}

static json_t *read_bool(json_t *given, const char *path, struct nebius_error *error)
{
    const char *text = json_is_string(given) ? json_string_value(given) : "";
    if (json_is_true(given) || strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0)
        return json_true();
    if (json_is_false(given) || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
        return json_false();
    return expected("true or false", path, error);
}

static json_t *read_enum(const struct nebius_field *field, const json_t *given, const char *path,
                         struct nebius_error *error)
{
    struct text names = {0};
    for (const char *const *value = field->values; json_is_string(given) && *value; value++) {
        if (strcasecmp(*value, json_string_value(given)) == 0)
            return made(json_string(*value), error);
    }
    for (const char *const *value = field->values; *value; value++)
        text_print(&names, "%s%s", names.length ? ", " : "one of ", *value);
    expected(text_string(&names), path, error);
    text_free(&names);
    return NULL;
}

/* YAML's `name: 7` means a string too. */
static json_t *read_string(json_t *given, const char *path, struct nebius_error *error)
{
    if (json_is_integer(given))
        return read_int64(given, path, error);
    if (json_is_boolean(given))
        return made(json_string(json_is_true(given) ? "true" : "false"), error);
    return json_is_string(given) ? json_incref(given) : expected("a string", path, error);
}

static json_t *read_labels(json_t *given, const char *path, struct nebius_error *error)
{
    json_t *labels = json_is_object(given) ? made(json_object(), error) : expected("a map", path, error);
    for (void *label = json_object_iter(given); labels && label;
         label = json_object_iter_next(given, label)) {
        json_t *value = read_string(json_object_iter_value(label), "a label", error);
        if (!value ||
            (json_object_set_new(labels, json_object_iter_key(label), value) != 0 && !made(NULL, error))) {
            json_decref(labels);
            return NULL;
        }
    }
    return labels;
}

static json_t *read_message(const struct nebius_field *fields, json_t *given, const char *path,
                            struct nebius_error *error);

static json_t *read_value(const struct nebius_field *field, json_t *given, const char *path,
                          struct nebius_error *error)
{
    switch (field->type) {
    case NEBIUS_INT64:
        return read_int64(given, path, error);
    case NEBIUS_BOOL:
        return read_bool(given, path, error);
    case NEBIUS_ENUM:
        return read_enum(field, given, path, error);
    case NEBIUS_LABELS:
        return read_labels(given, path, error);
    case NEBIUS_MESSAGE:
        return read_message(field->fields, given, path, error);
    default:
        return read_string(given, path, error);
    }
}

static json_t *read_list(const struct nebius_field *field, const json_t *given, const char *path,
                         struct nebius_error *error)
{
    if (json_array_size(given) > MAX_LIST_ITEMS)
        return expected("a list of at most 1000 items", path, error);
    json_t *list = json_is_array(given) ? made(json_array(), error) : expected("a list", path, error);
    for (size_t i = 0; list && i < json_array_size(given); i++) {
        json_t *item = read_value(field, json_array_get(given, i), path, error);
        if (!item || (json_array_append_new(list, item) != 0 && !made(NULL, error))) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool key_matches(const char *key, const char *name)
{
    if (strcmp(key, name) == 0)
        return true;
    for (; *name; name++, key++) {
        if (*key != (*name == '_' ? toupper((unsigned char)*++name) : *name))
            return false;
    }
    return !*key;
}

static const struct nebius_field *find_field(const struct nebius_field *fields, const char *key,
                                             const char *parent, struct nebius_error *error)
{
    struct suggestion suggestion = {.typed = key};
    char path[NEBIUS_PATH_BYTES];
    for (const struct nebius_field *field = fields; field->name; field++) {
        if (key_matches(key, field->name))
            return field;
        suggestion_consider(&suggestion, field->name);
    }
    (void)nebius_refuse(error, NEBIUS_USAGE, "unknown field \"%s\"%s", join(parent, key, path),
                        suggestion_hint(&suggestion));
    return NULL;
}

const char *nebius_oneof_member(const struct nebius_field *fields, const struct nebius_field *field,
                                const json_t *message)
{
    for (const struct nebius_field *other = fields; field->oneof && other->name; other++) {
        if (other->oneof && strcmp(other->oneof, field->oneof) == 0 && json_object_get(message, other->name))
            return other->name;
    }
    return NULL;
}

static bool read_member(const struct nebius_field *fields, void *member, json_t *message, const char *parent,
                        struct nebius_error *error)
{
    const struct nebius_field *field = find_field(fields, json_object_iter_key(member), parent, error);
    json_t *given = json_object_iter_value(member);
    char path[NEBIUS_PATH_BYTES];
    if (!field || field->type == NEBIUS_IGNORED || json_is_null(given))
        return field != NULL;
    join(parent, field->name, path);
    const char *rival = nebius_oneof_member(fields, field, message);
    if (rival)
        return nebius_refuse(error, NEBIUS_USAGE, "%s cannot be set together with %s", path, rival);
    json_t *value =
        field->repeated ? read_list(field, given, path, error) : read_value(field, given, path, error);
    return value && (json_object_set_new(message, field->name, value) == 0 || nebius_out_of_memory(error));
}

static json_t *read_message(const struct nebius_field *fields, json_t *given, const char *path,
                            struct nebius_error *error)
{
    json_t *message = json_is_object(given) ? made(json_object(), error) : expected("an object", path, error);
    for (void *member = json_object_iter(given); message && member;
         member = json_object_iter_next(given, member)) {
        if (!read_member(fields, member, message, path, error)) {
            json_decref(message);
            return NULL;
        }
    }
    return message;
}

json_t *nebius_message_read(const struct nebius_field *fields, json_t *given, struct nebius_error *error)
{
    return read_message(fields, given, "", error);
}

static bool is_empty(const struct nebius_field *field, const json_t *value)
{
    if (!value || field->repeated)
        return json_array_size(value) == 0;
    if (field->type == NEBIUS_LABELS)
        return json_object_size(value) == 0;
    if (json_is_string(value))
        return strcmp(json_string_value(value), field->type == NEBIUS_INT64 ? "0" : "") == 0;
    return json_is_false(value);
}

static json_t *merge_list(const struct nebius_field *fields, const json_t *given)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (json_array_append_new(list, nebius_message_merge(fields, NULL, json_array_get(given, i))) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *nebius_message_merge(const struct nebius_field *fields, json_t *base, json_t *change)
{
    json_t *message = json_object();
    for (const struct nebius_field *field = fields; field->name; field++) {
        json_t *old = json_object_get(base, field->name);
        json_t *given = json_object_get(change, field->name);
        json_t *value = given || nebius_oneof_member(fields, field, change) ? given : old;
        if (is_empty(field, value))
            continue;
        if (field->type != NEBIUS_MESSAGE)
            json_incref(value);
        else
            value = field->repeated ? merge_list(field->fields, value)
                                    : nebius_message_merge(field->fields, old, given);
        if (json_object_set_new(message, field->name, value) != 0) {
            json_decref(message);
            return NULL;
        }
    }
    return message;
}

static bool check_message(const struct nebius_field *fields, const json_t *message, const json_t *before,
                          const char *parent, struct nebius_error *error)
{
    for (const struct nebius_field *field = fields; field->name; field++) {
        const json_t *value = json_object_get(message, field->name);
        const json_t *old = json_object_get(before, field->name);
        char path[NEBIUS_PATH_BYTES];
        join(parent, field->name, path);
        if (field->required && !value && !nebius_oneof_member(fields, field, message))
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s: value is required", path);
        if (before && field->immutable && (value || old) && !json_equal(value, old))
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s cannot change after creation", path);
        if (field->type != NEBIUS_MESSAGE)
            continue;
        if (json_is_object(value) && !check_message(field->fields, value, old, path, error))
            return false;
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (!check_message(field->fields, json_array_get(value, i), NULL, path, error))
                return false;
        }
    }
    return true;
}

bool nebius_message_check(const struct nebius_field *fields, const json_t *message, const json_t *before,
                          struct nebius_error *error)
{
    return check_message(fields, message, before, "", error);
}
