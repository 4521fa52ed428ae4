/* Holds a resource to its kind's table of rules, and to those of common/v1/metadata.proto. */
#include "emulator/nebius/rules.h"

#include <inttypes.h>
#include <regex.h>
#include <string.h>

#include "emulator/cloud/settings.h"
#include "emulator/core/json_member.h"
#include "fabric-model/base/array.h"

enum {
    MAX_RESOURCE_NAME_BYTES = 1024,
};

bool nebius_is_replay(const struct nebius_call *call)
{
    return call->cloud->settings->is_replay;
}

static bool is_zero(const json_t *value)
{
    static const char *const enum_zeros[] = {"RECOVER", "AUTO", "UNSPECIFIED", "DISK_ENCRYPTION_UNSPECIFIED"};
    for (size_t i = 0; json_is_string(value) && i < ARRAY_LENGTH(enum_zeros); i++) {
        if (strcmp(json_string_value(value), enum_zeros[i]) == 0)
            return true;
    }
    return !value;
}

static bool agrees_with(json_t *message, json_t *other)
{
    for (void *member = json_object_iter(message); member; member = json_object_iter_next(message, member)) {
        if (!nebius_same(json_object_iter_value(member),
                         json_object_get(other, json_object_iter_key(member))))
            return false;
    }
    return true;
}

bool nebius_same(json_t *left, json_t *right)
{
    if (json_is_object(left) || json_is_object(right))
        return agrees_with(left, right) && agrees_with(right, left);
    return (is_zero(left) && is_zero(right)) || json_equal(left, right);
}

bool nebius_list_has(const json_t *list, const char *path, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (strcmp(nebius_text(json_array_get(list, i), path), text) == 0)
            return true;
    }
    return false;
}

bool nebius_resolve(struct nebius_call *call, const struct nebius_kind *kind, const char *id, bool had_it,
                    struct store_record **record)
{
    const struct nebius_error clean = *call->error;
    *record = nebius_find_usable(call, kind, id);
    if (*record || !(had_it || nebius_is_replay(call)))
        return *record != NULL;
    *call->error = clean;
    return true;
}

/* Appends the values at the path, with null for each that is absent or zero. */
static bool collect(const struct nebius_rule *rule, json_t *value, const char *path, json_t *values)
{
    const size_t length = strcspn(path, ".[");
    json_t *member = member_get(value, path, length);
    if (!path[length]) {
        const bool is_unset = !member || (rule->zero && strcmp(nebius_text(value, path), rule->zero) == 0);
        return json_array_append(values, is_unset ? json_null() : member) == 0;
    }
    const char *rest = strchr(path, '.') + 1;
    bool ok = path[length] == '[' || collect(rule, member, rest, values);
    for (size_t i = 0; ok && i < json_array_size(member); i++)
        ok = collect(rule, json_array_get(member, i), rest, values);
    return ok;
}

static size_t count_equal(const json_t *values, const json_t *value)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(values); i++)
        count += json_equal(json_array_get(values, i), value) != 0;
    return count;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xc0) != 0x80;
    return count;
}

static bool check_pattern(const struct nebius_rule *rule, const char *text, struct nebius_error *error)
{
    regex_t expression;
    if (regcomp(&expression, rule->pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return nebius_out_of_memory(error);
    const bool matches = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    return matches || nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s takes %s, not \"%s\"", rule->path,
                                    rule->meaning, text);
}

static bool check_value(const struct nebius_rule *rule, const json_t *value, struct nebius_error *error)
{
    const char *text = json_string_value(value);
    if (json_is_null(value))
        return !rule->required ||
               nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s: value is required", rule->path);
    if (rule->left_out)
        return nebius_refuse(error, NEBIUS_UNIMPLEMENTED, "%s: Railyard does not emulate %s", rule->path,
                             rule->left_out);
    if (rule->max_characters && count_characters(text) > rule->max_characters)
        return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                             "%s has %zu characters; it takes at most %" PRIu32, rule->path,
                             count_characters(text), rule->max_characters);
    return !rule->pattern || check_pattern(rule, text, error);
}

static bool check_values(const struct nebius_rule *rule, const json_t *values, const json_t *old_values,
                         struct nebius_error *error)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const json_t *old = json_array_get(old_values, i);
        if (rule->immutable && old && !json_equal(value, old))
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s cannot change after creation",
                                 rule->path);
        const size_t count = count_equal(values, value);
        if (count <= count_equal(old_values, value))
            continue;
        if (!check_value(rule, value, error))
            return false;
        if (rule->unique && count > 1)
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "%s \"%s\" is given twice", rule->path,
                                 json_string_value(value));
    }
    return true;
}

static bool check_rule(const struct nebius_rule *rule, json_t *after, json_t *before,
                       struct nebius_error *error)
{
    json_t *values = json_array();
    json_t *old_values = json_array();
    const bool collected = values && old_values && collect(rule, after, rule->path, values) &&
                           (!before || collect(rule, before, rule->path, old_values));
    const bool ok = collected ? check_values(rule, values, old_values, error) : nebius_out_of_memory(error);
    json_decref(values);
    json_decref(old_values);
    return ok;
}

bool nebius_check_name(const char *name, struct nebius_error *error)
{
    return strlen(name) <= MAX_RESOURCE_NAME_BYTES ||
           nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "the name is longer than %d bytes",
                         MAX_RESOURCE_NAME_BYTES);
}

static bool check_metadata(const json_t *metadata, const json_t *old, struct nebius_error *error)
{
    static const char *const assigned[] = {"id", "created_at", "updated_at", NULL};
    for (const char *const *name = assigned; !old && *name; name++) {
        if (json_object_get(metadata, *name))
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                                 "metadata.%s is the service's to set; leave it out of a create", *name);
    }
    /* To the second, since clients keep a time's fraction in different ways. */
    const char *created = nebius_text(metadata, "created_at");
    if (created[0] && strncmp(created, nebius_text(old, "created_at"), strlen("2000-01-01T00:00:00")) != 0)
        return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "metadata.created_at cannot change");
    if (nebius_number(metadata, "resource_version") < 0)
        return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "metadata.resource_version cannot be negative");
    return nebius_check_name(nebius_text(metadata, "name"), error);
}

bool nebius_rules_check(struct nebius_call *call, const struct nebius_kind *kind, json_t *after,
                        json_t *before)
{
    const bool is_replay = nebius_is_replay(call);
    bool ok = is_replay || check_metadata(json_object_get(after, "metadata"),
                                          json_object_get(before, "metadata"), call->error);
    for (const struct nebius_rule *rule = kind->rules; ok && rule && rule->path; rule++)
        ok = (is_replay && !rule->binds_replay) || check_rule(rule, after, before, call->error);
    return ok;
}
