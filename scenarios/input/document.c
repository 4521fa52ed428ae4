/* The tree of values: making it, looking things up in it, and changing it by a dotted path. */
#include "scenarios/input/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/name_map.h"
#include "fabric-model/base/suggest.h"

enum {
    STEP_BYTES = 256
};

void place_prefix(struct place place, struct error *error)
{
    if (place.line)
        error_format_prefix(error, "%s:%u:%u: ", place.origin, place.line, place.column);
    else
        error_format_prefix(error, "%.200s: ", place.origin);
}

struct value *document_add(struct document *document, enum value_kind kind, const char *text,
                           struct place place, struct error *error)
{
    const size_t length = strlen(text);

    document->text_bytes += length;
    if (++document->value_count > MAX_DOCUMENT_VALUES || document->text_bytes >> 20 >= MAX_DOCUMENT_MIB) {
        (void)place_refuse(place, error,
                           "with aliases expanded, this passes the limit of %d values or %d MiB",
                           MAX_DOCUMENT_VALUES, MAX_DOCUMENT_MIB);
        return NULL;
    }

    struct value *value = malloc(sizeof *value + length + 1);

    if (!value) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    *value = (struct value){.kind = kind, .place = place, .older = document->newest};
    memcpy(value->text, text, length + 1);
    document->newest = value;
    return value;
}

const char *document_keep(struct document *document, const char *text, struct error *error)
{
    const struct value *value =
        document_add(document, VALUE_TEXT, text, (struct place){.origin = text}, error);

    return value ? value->text : NULL;
}

void document_free(struct document *document)
{
    while (document->newest) {
        struct value *value = document->newest;

        document->newest = value->older;
        free(value->members);
        free(value);
    }
    *document = (struct document){0};
}

bool value_append(struct value *parent, const struct value *key, struct value *value, struct error *error)
{
    if (!ARRAY_RESERVE(parent->members, parent->capacity, parent->count + 1))
        return error_out_of_memory(error);
    parent->members[parent->count++] = (struct member){key, value};
    return true;
}

bool value_inherit(struct value *map, const struct value *defaults, struct error *error)
{
    struct name_map own = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < map->count; i++)
        ok = name_map_put(&own, map->members[i].key->text, i) || error_out_of_memory(error);
    for (uint32_t i = 0; ok && i < defaults->count; i++) {
        const struct member *member = &defaults->members[i];

        if (name_map_get(&own, member->key->text) == NO_INDEX)
            ok = value_append(map, member->key, member->value, error);
    }
    name_map_free(&own);
    return ok;
}

struct member *value_member(const struct value *map, const char *key)
{
    for (uint32_t i = 0; map->kind == VALUE_MAP && i < map->count; i++) {
        if (strcmp(map->members[i].key->text, key) == 0)
            return &map->members[i];
    }
    return NULL;
}

struct value *value_get(const struct value *map, const char *key)
{
    const struct member *member = value_member(map, key);

    return member ? member->value : NULL;
}

const char *value_kind_name(const struct value *value)
{
    static const char *const names[] = {
        [VALUE_NOTHING] = "nothing",
        [VALUE_TEXT] = "a single value",
        [VALUE_LIST] = "a list",
        [VALUE_MAP] = "keys and values",
    };

    return names[value->kind];
}

/* An entry of a list goes by its `name`, or by its position from 0. */
static struct member *find_entry(const struct value *list, const char *step, struct place place,
                                 struct error *error)
{
    struct suggestion suggestion = {.typed = step};
    char *end = NULL;
    const uint64_t position = strtoull(step, &end, 10);

    for (uint32_t i = 0; i < list->count; i++) {
        const struct value *name = value_get(list->members[i].value, "name");

        if (name && strcmp(name->text, step) == 0)
            return &list->members[i];
        if (name)
            suggestion_consider(&suggestion, name->text);
    }
    if (!*end && position < list->count)
        return &list->members[position];
    (void)place_refuse(place, error, "no entry has the name or position (from 0) \"%s\"%s", step,
                       suggestion_hint(&suggestion));
    return NULL;
}

/* Makes the list too, where it is missing. */
static struct member *add_entry(struct document *document, struct value *list, struct place place,
                                struct error *error)
{
    struct value *value = document_add(document, VALUE_NOTHING, "", place, error);

    list->kind = VALUE_LIST;
    return value && value_append(list, NULL, value, error) ? &list->members[list->count - 1] : NULL;
}

/* Makes the key, and the map itself, where they are missing. */
static struct member *reach_member(struct document *document, struct value *parent, const char *step,
                                   struct place place, struct error *error)
{
    if (parent->kind == VALUE_TEXT || !step[0]) {
        (void)place_refuse(place, error, "there is no key \"%s\" to set; write a path such as fabric.nodes",
                           step);
        return NULL;
    }
    if (parent->kind != VALUE_MAP && strcmp(step, "+") == 0)
        return add_entry(document, parent, place, error);
    if (parent->kind == VALUE_LIST)
        return find_entry(parent, step, place, error);
    if (strncmp(step, EXTENSION_PREFIX, strlen(EXTENSION_PREFIX)) == 0) {
        (void)place_refuse(
            place, error,
            "this would change nothing, as \"%s\" is ignored and its aliases are copies; set the "
            "key where it is used, such as jobs.NAME.size",
            step);
        return NULL;
    }
    parent->kind = VALUE_MAP;
    if (!value_member(parent, step)) {
        const struct value *key = document_add(document, VALUE_TEXT, step, place, error);
        struct value *value = key ? document_add(document, VALUE_NOTHING, "", place, error) : NULL;

        if (!value || !value_append(parent, key, value, error))
            return NULL;
    }
    return value_member(parent, step);
}

bool document_spell_out(struct document *document, struct member *member, struct error *error)
{
    struct value *plain = member->value;

    if (!member->key || strcmp(member->key->text, "oversubscription") != 0 || plain->kind != VALUE_TEXT)
        return true;

    const struct value *key = document_add(document, VALUE_TEXT, "leaf", plain->place, error);
    struct value *map = key ? document_add(document, VALUE_MAP, "", plain->place, error) : NULL;

    if (!map || !value_append(map, key, plain, error))
        return false;
    member->value = map;
    return true;
}

bool document_set(struct document *document, struct value *root, const char *path, const char *text,
                  struct place place, struct error *error)
{
    struct value *parent = NULL;
    struct member *member = NULL;
    const char *rest = path;

    do {
        const char *dot = strchr(rest, '.');
        char step[STEP_BYTES];

        (void)snprintf(step, sizeof step, "%.*s", (int32_t)strcspn(rest, "."), rest);
        parent = member ? member->value : root;
        member = reach_member(document, parent, step, place, error);
        if (!member || (dot && !document_spell_out(document, member, error)))
            return false;
        rest = dot ? dot + 1 : NULL;
    } while (rest);
    if (!text[0]) {
        parent->count--;
        memmove(member, member + 1, (size_t)(parent->members + parent->count - member) * sizeof *member);
        return true;
    }
    /* Only what is plainly YAML is parsed, so that a command may hold "#" and ": ". */
    member->value = strchr("[{\"'", text[0]) ? document_parse(document, text, place, error)
                                             : document_add(document, VALUE_TEXT, text, place, error);
    return member->value != NULL;
}
