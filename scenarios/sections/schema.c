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

/* Adds a rule for the kind to the schema of a job: the keys that it needs, and those that it does not take.
 */
static bool add_kind(json_t *job, const struct job_kind *kind)
{
    json_t *keys = json_object_get(job, "properties");
    struct text pattern = {0};

    write_spellings(kind->name, &pattern);

    json_t *rule = json_pack("{s{s[s] s{so}} s{s[] s{}}}", "if", "required", "kind", "properties", "kind",
                             text_matching(&pattern), "then", "required", "properties");
    json_t *then = json_object_get(rule, "then");
    json_t *kinds = json_object_get(json_object_get(keys, "kind"), "choices");
    bool ok = json_array_append_new(json_object_get(job, "allOf"), rule) == 0 &&
              json_array_append_new(kinds, json_string(kind->name)) == 0;
    const char *name = NULL;
    const json_t *key = NULL;

    for (const char *const *needed = kind->required_keys; ok && needed && *needed; needed++)
        ok = json_array_append_new(json_object_get(then, "required"), json_string(*needed)) == 0;
    json_object_foreach (keys, name, key) {
        if (ok && !job_kind_takes(kind, name))
            ok = json_object_set_new(json_object_get(then, "properties"), name, json_false()) == 0;
    }
    return ok;
}

static bool finish(json_t *schema)
{
    json_t *job = json_object_get(json_object_get(json_object_get(schema, "properties"), "jobs"), "items");
    bool ok = json_object_del(schema, "x-anchors") == 0;

    for (uint32_t i = 0; ok && job_kind_at(i); i++)
        ok = add_kind(job, job_kind_at(i));
    return ok && expand(schema);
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
