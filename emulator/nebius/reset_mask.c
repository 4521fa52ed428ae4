/* A mask is read into a tree of JSON objects. A place in a message matches a list of the tree's nodes. */
#include "emulator/nebius/reset_mask.h"

#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/suggest.h"

#define WILDCARD "*"
#define BLANKS " \t\r\n"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    MAX_DEPTH = 64,
    MAX_STEPS = 10000, /* brackets multiply: (a,b).(c,d) is four paths */
};

struct reader {
    const char *mask, *next;
    uint32_t steps;
    struct nebius_error *error;
};

static bool refuse(struct reader *reader, const char *why)
{
    return nebius_refuse(reader->error, NEBIUS_INVALID_ARGUMENT, "x-resetmask, at character %td: %s",
                         reader->next - reader->mask + 1, why);
}

static bool skip(struct reader *reader, char mark)
{
    reader->next += strspn(reader->next, BLANKS);
    if (*reader->next != mark)
        return false;
    reader->next++;
    return true;
}

/* A name, an index, the wildcard, or a map's key as a JSON string. */
static json_t *read_key(struct reader *reader)
{
    const char *start = reader->next;
    size_t length = *start == '*' ? 1 : strspn(start, NAME_CHARACTERS);
    json_error_t end;
    json_t *key = length ? json_stringn(start, length) : NULL;
    if (*start == '"') {
        key = json_loads(start, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
        length = key ? (size_t)end.position : 0;
    }
    reader->next += length;
    if (!key)
        (void)refuse(reader, "expected a field's name, an index, * or (");
    return key;
}

static bool read_paths(struct reader *reader, json_t *parents, json_t *ends, uint32_t depth);

/* Adds a key, or the paths in brackets, below each of the parents, and the nodes so reached to `ends`. */
static bool read_step(struct reader *reader, json_t *parents, json_t *ends, uint32_t depth)
{
    if (depth > MAX_DEPTH)
        return refuse(reader, "it is nested too deeply");
    if (skip(reader, '('))
        return read_paths(reader, parents, ends, depth + 1) &&
               (skip(reader, ')') || refuse(reader, "expected a comma or )"));
    json_t *key = read_key(reader);
    bool ok = key != NULL;
    for (size_t i = 0; ok && i < json_array_size(parents); i++) {
        json_t *parent = json_array_get(parents, i);
        const char *name = json_string_value(key);
        if (!json_object_get(parent, name))
            (void)json_object_set_new(parent, name, json_object());
        ok = (json_array_append(ends, json_object_get(parent, name)) == 0 ||
              nebius_out_of_memory(reader->error)) &&
             (++reader->steps <= MAX_STEPS || refuse(reader, "it names too many fields"));
    }
    json_decref(key);
    return ok;
}

static bool read_path(struct reader *reader, json_t *parents, json_t *ends, uint32_t depth)
{
    json_t *reached = json_array();
    const bool ok =
        read_step(reader, parents, reached, depth) &&
        (skip(reader, '.') ? read_path(reader, reached, ends, depth + 1)
                           : json_array_extend(ends, reached) == 0 || nebius_out_of_memory(reader->error));
    json_decref(reached);
    return ok;
}

static bool read_paths(struct reader *reader, json_t *parents, json_t *ends, uint32_t depth)
{
    do {
        if (!read_path(reader, parents, ends, depth))
            return false;
    } while (skip(reader, ','));
    return true;
}

static bool names(const json_t *nodes, const char *key)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (json_object_get(node, key) || json_object_get(node, WILDCARD))
            return true;
    }
    return false;
}

/* NULL when memory runs out. */
static json_t *nodes_below(const json_t *nodes, const char *key)
{
    json_t *below = json_array();
    for (size_t i = 0; i < 2 * json_array_size(nodes); i++) {
        json_t *node = json_object_get(json_array_get(nodes, i / 2), i % 2 ? WILDCARD : key);
        if (node && json_array_append(below, node) != 0) {
            json_decref(below);
            return NULL;
        }
    }
    return below;
}

static json_t *update_message(const struct nebius_field *fields, json_t *base, json_t *change,
                              const json_t *nodes);

/* The list takes the length that was sent, and each item updates the one that stood in its place. */
static json_t *update_list(const struct nebius_field *fields, const json_t *base, const json_t *change,
                           const json_t *nodes)
{
    json_t *list = json_array();
    for (size_t i = 0; list && i < json_array_size(change); i++) {
        char index[sizeof "18446744073709551615"];
        (void)snprintf(index, sizeof index, "%zu", i);
        json_t *below = nodes_below(nodes, index);
        if (!below || json_array_append_new(list, update_message(fields, json_array_get(base, i),
                                                                 json_array_get(change, i), below)) != 0) {
            json_decref(list);
            list = NULL;
        }
        json_decref(below);
    }
    return list;
}

static json_t *update_value(const struct nebius_field *field, json_t *old, json_t *given, const json_t *nodes)
{
    if (field->type != NEBIUS_MESSAGE)
        return json_incref(given);
    return field->repeated ? update_list(field->fields, old, given, nodes)
                           : update_message(field->fields, old, given, nodes);
}

static json_t *update_message(const struct nebius_field *fields, json_t *base, json_t *change,
                              const json_t *nodes)
{
    json_t *message = json_object();
    for (const struct nebius_field *field = fields; message && field->name; field++) {
        json_t *old = field->type == NEBIUS_IGNORED ? NULL : json_object_get(base, field->name);
        json_t *given = json_object_get(change, field->name);
        json_t *below = nodes_below(nodes, field->name);
        const bool stays = old && !names(nodes, field->name) &&
                           !(field->oneof && names(nodes, field->oneof)) &&
                           !nebius_oneof_member(fields, field, change);
        if (!below || ((given || stays) && json_object_set_new(message, field->name,
                                                               given ? update_value(field, old, given, below)
                                                                     : json_incref(old)))) {
            json_decref(message);
            message = NULL;
        }
        json_decref(below);
    }
    return message;
}

static const struct nebius_field *field_named(const struct nebius_field *fields, const char *name)
{
    while (fields->name && strcmp(fields->name, name) != 0)
        fields++;
    return fields->name ? fields : NULL;
}

/* A newer SDK names fields that are unknown here, but it also names or sends each one that is known. So an
 * unknown name is a slip if it is like that of a field which the update would leave alone. */
static bool check_unknown(const struct nebius_field *fields, const char *name, const json_t *node,
                          const json_t *change, struct nebius_error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct nebius_field *field = fields; field->name; field++) {
        if (field->unprefixed && field_named(field->fields, name))
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                                 "x-resetmask: unknown field \"%s\"; did you mean \"%s.%s\"?", name,
                                 field->name, name);
        if (!json_object_get(node, field->name) && !json_object_get(change, field->name))
            suggestion_consider(&suggestion, field->name);
    }
    return !*suggestion_hint(&suggestion) ||
           nebius_refuse(error, NEBIUS_INVALID_ARGUMENT, "x-resetmask: unknown field \"%s\"%s", name,
                         suggestion_hint(&suggestion));
}

static bool check_names(const struct nebius_field *fields, json_t *node, const json_t *change,
                        struct nebius_error *error);

/* The wildcard is held against the first item. */
static bool check_items(const struct nebius_field *field, json_t *node, const json_t *items,
                        struct nebius_error *error)
{
    const char *index;
    json_t *below;
    json_object_foreach (node, index, below) {
        if (strcmp(index, WILDCARD) != 0 && index[strspn(index, "0123456789")])
            return nebius_refuse(error, NEBIUS_INVALID_ARGUMENT,
                                 "x-resetmask: %s is a list, so an index or * must stand before \"%s\"",
                                 field->name, index);
        if (!check_names(field->fields, below, json_array_get(items, strtoull(index, NULL, 10)), error))
            return false;
    }
    return true;
}

static bool check_names(const struct nebius_field *fields, json_t *node, const json_t *change,
                        struct nebius_error *error)
{
    const char *name;
    json_t *below;
    json_object_foreach (node, name, below) {
        const struct nebius_field *field = field_named(fields, name);
        const json_t *given = json_object_get(change, name);
        if (!field && strcmp(name, WILDCARD) != 0 && !check_unknown(fields, name, node, change, error))
            return false;
        if (field && field->fields &&
            !(field->repeated ? check_items(field, below, given, error)
                              : check_names(field->fields, below, given, error)))
            return false;
    }
    return true;
}

static bool read_mask(const char *mask, json_t *roots, struct nebius_error *error)
{
    struct reader reader = {.mask = mask, .next = mask, .error = error};
    json_t *ends = json_array();
    const bool ok =
        skip(&reader, '\0') || (read_paths(&reader, roots, ends, 0) &&
                                (skip(&reader, '\0') || refuse(&reader, "expected a comma or a dot")));
    json_decref(ends);
    return ok;
}

/* A resource cannot be without its parent, though an SDK's mask names it whenever the request does not. */
static json_t *update_resource(const struct nebius_field *fields, json_t *resource, json_t *change,
                               const json_t *roots)
{
    json_t *parent = json_pack("{s{sO}}", "metadata", "parent_id", nebius_at(resource, "metadata.parent_id"));
    json_t *updated = update_message(fields, resource, change, roots);
    json_t *whole = parent && updated ? nebius_message_merge(fields, parent, updated) : NULL;
    json_decref(parent);
    json_decref(updated);
    return whole;
}

json_t *nebius_updated(const struct nebius_field *fields, json_t *resource, json_t *change, const char *mask,
                       struct nebius_error *error)
{
    json_t *roots = json_pack("[{}]");
    json_t *updated = NULL;
    const bool ok = !mask || (read_mask(mask, roots, error) &&
                              check_names(fields, json_array_get(roots, 0), change, error));
    if (ok && roots)
        updated = mask ? update_resource(fields, resource, change, roots)
                       : nebius_message_merge(fields, resource, change);
    if (ok && !updated)
        (void)nebius_out_of_memory(error);
    json_decref(roots);
    return updated;
}
