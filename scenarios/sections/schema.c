/* Adds what would be tedious to write by hand: the loose spellings of names, and each job kind's keys. */
#include "scenarios/sections/schema.h"

#include <ctype.h>
#include <string.h>

#include "scenarios/input/document.h"
#include "scenarios/input/file.h"
#include "scenarios/input/shipped.h"
#include "scenarios/input/value_json.h"
#include "scenarios/sections/sections.h"

#define SEPARATORS "[-_ ]*"
#define REFERENCE_PATTERN "\\$\\{"

/* Matches what name_matches() does. */
static void write_spellings(const char *name, struct text *pattern)
{
    text_print(pattern, "^");
    for (; *name; name++) {
        if (isalpha((unsigned char)*name))
            text_print(pattern, SEPARATORS "[%c%c]", tolower((unsigned char)*name),
                       toupper((unsigned char)*name));
        else if (isdigit((unsigned char)*name))
            text_print(pattern, SEPARATORS "%c", *name);
    }
    text_print(pattern, "$");
}

/* Takes over the pattern. */
static json_t *text_matching(struct text *pattern)
{
    json_t *rule = pattern->failed ? NULL : json_pack("{ss ss}", "type", "string", "pattern", pattern->bytes);

    text_free(pattern);
    return rule;
}

/* An editor offers the enumeration, and the pattern keeps it from marking another spelling as wrong. */
static bool expand_choices(json_t *key, json_t *choices)
{
    json_t *others = json_object_get(key, "or");
    struct text pattern = {0};

    text_print(&pattern, "%s", REFERENCE_PATTERN);
    for (size_t i = 0; i < json_array_size(choices); i++) {
        const char *name = json_string_value(json_array_get(choices, i));

        text_print(&pattern, "|");
        write_spellings(name ? name : "", &pattern);
    }

    json_t *any = json_pack("[{sO} o]", "enum", choices, text_matching(&pattern));
    const bool ok =
        json_object_set_new(key, "anyOf", any) == 0 && (!others || json_array_extend(any, others) == 0);

    (void)json_object_del(key, "or");
    (void)json_object_del(key, "choices");
    return ok;
}

/* NOLINTNEXTLINE(misc-no-recursion): a document's depth is limited */
static bool expand(json_t *node)
{
    json_t *choices = json_object_get(node, "choices");
    bool ok = !choices || expand_choices(node, choices);
    const char *name = NULL;
    json_t *child = NULL;

    json_object_foreach (node, name, child)
        ok = ok && expand(child);
    for (size_t i = 0; i < json_array_size(node); i++)
        ok = ok && expand(json_array_get(node, i));
    return ok;
}

static bool add_keys(json_t *map, const struct key_spec *specs, const json_t *shapes);

/* `shapes` has the schema of each type of key. */
static json_t *describe_key(const struct key_spec *spec, const json_t *shapes)
{
    static const char *const names[KEY_TYPES] = {
        [KEY_COUNT] = "count",       [KEY_SIZE] = "size",         [KEY_SIZE_RANGE] = "size",
        [KEY_TIME] = "time",         [KEY_MICROSECONDS] = "time", [KEY_GBS] = "text",
        [KEY_FRACTION] = "fraction", [KEY_ON_OFF] = "on_off",     [KEY_TEXT] = "text",
        [KEY_NAME] = "text",         [KEY_CHOICE] = "choice",     [KEY_MAP] = "map",
        [KEY_LIST] = "list",         [KEY_MODEL] = "model",
    };
    json_t *key = json_deep_copy(json_object_get(shapes, names[spec->type]));
    bool ok = json_object_set_new(key, "description", json_string(spec->description)) == 0;

    if (ok && spec->type == KEY_COUNT)
        ok = json_object_update_new(key, json_pack("{sI sI}", "minimum", (json_int_t)spec->least, "maximum",
                                                   (json_int_t)spec->most)) == 0;
    for (const char *const *choice = spec->choices; ok && choice && *choice; choice++)
        ok = json_array_append_new(json_object_get(key, "choices"), json_string(*choice)) == 0;
    if (ok && spec->keys)
        ok = add_keys(spec->type == KEY_LIST ? json_object_get(key, "items") : key, spec->keys, shapes);
    if (!ok)
        json_decref(key);
    return ok ? key : NULL;
}

static bool add_keys(json_t *map, const struct key_spec *specs, const json_t *shapes)
{
    bool ok = true;

    for (const struct key_spec *spec = specs; ok && spec->name; spec++)
        ok = json_object_set_new(json_object_get(map, "properties"), spec->name,
                                 describe_key(spec, shapes)) == 0 &&
             (!spec->required ||
              json_array_append_new(json_object_get(map, "required"), json_string(spec->name)) == 0);
    return ok;
}

/* A job may have any kind's key. What it holds is left to the kind's rule, since kinds differ in that. */
static bool admit_keys(json_t *keys, const struct key_spec *specs)
{
    bool ok = true;

    for (const struct key_spec *spec = specs; ok && spec->name; spec++) {
        if (!json_object_get(keys, spec->name))
            ok = json_object_set_new(keys, spec->name, json_pack("{ss}", "description", spec->description)) ==
                 0;
    }
    return ok;
}

/* Adds a rule for the kind to the schema of a job: its own keys, those that it needs, and those that it does
 * not take. */
static bool add_kind(json_t *job, const struct job_kind *kind, const json_t *shapes)
{
    json_t *keys = json_object_get(job, "properties");
    struct text pattern = {0};

    write_spellings(kind->name, &pattern);

    json_t *rule = json_pack("{s{s[s] s{so}} s{s[] s{}}}", "if", "required", "kind", "properties", "kind",
                             text_matching(&pattern), "then", "required", "properties");
    json_t *then = json_object_get(rule, "then");
    json_t *own = json_object_get(then, "properties");
    json_t *kinds = json_object_get(json_object_get(keys, "kind"), "choices");
    bool ok = json_array_append_new(json_object_get(job, "allOf"), rule) == 0 &&
              json_array_append_new(kinds, json_string(kind->name)) == 0 &&
              add_keys(then, kind->keys, shapes);
    const char *name = NULL;
    const json_t *key = NULL;

    json_object_foreach (keys, name, key) {
        if (ok && job_kind_requires(kind, name))
            ok = json_array_append_new(json_object_get(then, "required"), json_string(name)) == 0;
        else if (ok && !job_kind_takes(kind, name) && !json_object_get(own, name))
            ok = json_object_set_new(own, name, json_false()) == 0;
    }
    return ok;
}

static bool finish(json_t *schema)
{
    json_t *job = json_object_get(json_object_get(json_object_get(schema, "properties"), "jobs"), "items");
    const json_t *shapes = json_object_get(schema, "x-shapes");
    bool ok = true;

    for (uint32_t i = 0; ok && job_kind_at(i); i++)
        ok = admit_keys(json_object_get(job, "properties"), job_kind_at(i)->keys);
    for (uint32_t i = 0; ok && job_kind_at(i); i++)
        ok = add_kind(job, job_kind_at(i), shapes);
    return ok && json_object_del(schema, "x-anchors") == 0 && json_object_del(schema, "x-shapes") == 0 &&
           expand(schema);
}

json_t *schema_load(struct error *error)
{
    struct document document = {0};
    struct text others = {0};
    struct text text = {0};
    char path[PATH_MAX];
    const bool read =
        shipped_find("schema", &(struct suggestion){.typed = "scenario"}, path, &others)
            ? file_read(path, &text, error)
            : error_set(error, ERROR_MACHINE, "share/railyard/schema is missing; install Railyard again");
    const struct value *root =
        read ? document_parse(&document, text_string(&text), (struct place){path, ".", 1, 1}, error) : NULL;
    json_t *schema = root ? value_to_json(root) : NULL;

    if (root && !finish(schema)) {
        json_decref(schema);
        schema = NULL;
        error_format(error, ERROR_MACHINE, "%s is damaged, or memory ran out", path);
    }
    document_free(&document);
    text_free(&others);
    text_free(&text);
    return schema;
}

const json_t *schema_choices(const json_t *key)
{
    return json_object_get(json_array_get(json_object_get(key, "anyOf"), 0), "enum");
}
