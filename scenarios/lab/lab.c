/* Finds and checks a lab's file, draws its problem, and makes scenarios of it. */
#include "scenarios/lab/lab.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "fabric-model/base/array.h"
#include "fabric-model/formats/quote.h"
#include "scenarios/input/file.h"
#include "scenarios/input/shipped.h"
#include "scenarios/input/utf8.h"
#include "scenarios/input/value_json.h"
#include "scenarios/json/fields.h"
#include "scenarios/lab/changes.h"
#include "scenarios/lab/draw.h"
#include "scenarios/sections/reader.h"
#include "scenarios/spec/snapshot.h"
#include "scenarios/steps/reference.h"

#define SHIPPED_FOLDER "labs"

static bool find_shipped(const char *source, char path[PATH_MAX], struct error *error)
{
    struct suggestion name = {.typed = source};
    struct text names = {0};
    const bool found = shipped_find(SHIPPED_FOLDER, &name, path, &names);

    if (!found)
        error_format(error, ERROR_INPUT,
                     "no lab is named \"%.80s\" (there are %s, or a path such as ./my.yaml)%s", source,
                     text_string(&names), suggestion_hint(&name));
    text_free(&names);
    return found;
}

/* The file's name up to its first dot, spelled so that a shell needs no quotes for it. */
static void name_after(const char *path, char name[NAME_MAX + 1])
{
    const char *file = strrchr(path, '/') + 1;

    (void)snprintf(name, NAME_MAX + 1, "%.*s", (int32_t)strcspn(file, "."), file);
    for (char *letter = name; *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && *letter != '_')
            *letter = '-';
    }
}

json_t *lab_capture(const char *source, uint64_t seed, struct error *error)
{
    const bool is_path = strpbrk(source, "/.") != NULL;
    char shipped[PATH_MAX];
    char path[PATH_MAX];
    char working[PATH_MAX];
    char folder[PATH_MAX];
    char name[NAME_MAX + 1];
    struct text text = {0};

    if (!is_path && !find_shipped(source, shipped, error))
        return NULL;
    if (!realpath(is_path ? source : shipped, path) || !getcwd(working, sizeof working)) {
        error_format(error, ERROR_INPUT, "cannot read %s: %s", source, strerror(errno));
        return NULL;
    }
    if (!file_read(path, &text, error))
        return NULL;
    name_after(path, name);
    host_path(folder, "%s/lab-%s", working, name);

    json_t *record = json_pack("{ss ss ss sI ss}", "name", name, "path", path, "text", text_string(&text),
                               "seed", (json_int_t)seed, "folder", folder);

    text_free(&text);
    if (!record)
        error_format(error, ERROR_INPUT, "the paths of a lab and of the working folder must be UTF-8");
    return record;
}

static bool read_texts(const struct field *field, struct error *error)
{
    const enum value_kind wanted = (enum value_kind)field->key->flags;
    bool ok = field->value->kind == wanted;

    for (uint32_t i = 0; ok && i < field->value->count; i++)
        ok = field->value->members[i].value->kind == VALUE_TEXT;
    return ok || error_set(error, ERROR_INPUT, "expected %s; put a text that holds \": \" in quotes",
                           wanted == VALUE_LIST ? "a list of texts" : "NAME: TEXT pairs");
}

static bool read_pairs(const struct field *field, struct error *error)
{
    return field->value->kind == VALUE_MAP || error_set(error, ERROR_INPUT, "expected NAME: VALUE pairs");
}

static bool read_kept(const struct field *field, struct error *error)
{
    uint32_t *kept = field->target;

    if (!read_texts(field, error))
        return false;
    for (uint32_t i = 0; i < field->value->count; i++) {
        const uint32_t index = name_choose(field->value->members[i].value->text, "fabric setting",
                                           name_in_array, changes_fabric_keys, error);

        if (index == NO_INDEX)
            return false;
        *kept |= UINT32_C(1) << index;
    }
    return true;
}

static bool read_rules(const struct field *field, struct error *error)
{
    static const struct key keys[] = {
        {"spares", read_count, FIELD(struct lab_rules, spares), .most = LAB_NO_LIMIT - 1},
        {"faulty_cables", read_count, FIELD(struct lab_rules, faulty_cables), .most = LAB_NO_LIMIT - 1},
        {"fabric_changes", read_count, FIELD(struct lab_rules, fabric_changes), .most = LAB_NO_LIMIT - 1},
        {"setting_changes", read_count, FIELD(struct lab_rules, setting_changes), .most = LAB_NO_LIMIT - 1},
        {"keep", read_kept, FIELD(struct lab_rules, kept), .flags = VALUE_LIST, .compound = true},
        {.name = "culprit", .compound = true},
        {0},
    };
    struct lab_rules *rules = field->target;

    (void)error;
    *rules = (struct lab_rules){LAB_NO_LIMIT, LAB_NO_LIMIT, LAB_NO_LIMIT, LAB_NO_LIMIT,
                                .culprit = value_get(field->value, "culprit")};
    return reader_read_map(field->reader, field->value, "rules", keys, rules);
}

static bool check_section(struct lab *lab, struct error *error)
{
    static const struct key keys[] = {
        {.name = "title"},
        {.name = "brief"},
        {.name = "explanation"},
        {"hints", read_texts, .flags = VALUE_LIST, .compound = true},
        {"solution", read_texts, .flags = VALUE_LIST, .compound = true},
        {"needs", read_texts, .flags = VALUE_MAP, .compound = true},
        {"files", read_texts, .flags = VALUE_MAP, .compound = true},
        {"ask", read_texts, .flags = VALUE_MAP, .compound = true},
        {"rebuild", read_on_off, FIELD(struct lab, rebuilds)},
        {LAB_CONCEAL_KEY, read_on_off, FIELD(struct lab, conceals)},
        {"rules", read_rules, FIELD(struct lab, rules), .compound = true},
        {"draw", read_pairs, .compound = true},
        {"settings", read_pairs, .compound = true},
        {0},
    };
    static const char *const required[] = {"title", "brief", "explanation", "solution"};
    struct reader reader = {.error = error};
    const struct member *member = value_member(lab->root, LAB_KEY);
    const struct value *goal = value_get(lab->root, "expect");

    if (!member || member->key->place.column != 1)
        return place_refuse(lab->root->place, error, "a lab needs a section that starts a line with `lab:`");
    if (!goal || goal->count == 0)
        return place_refuse(lab->root->place, error, "a lab needs a goal, as a list under `expect`");

    bool ok = reader_read_map(&reader, lab->section, LAB_KEY, keys, lab);

    for (size_t i = 0; ok && i < ARRAY_LENGTH(required); i++)
        ok = reader_require(&reader, lab->section, LAB_KEY, required[i]);
    if (!ok)
        place_prefix(reader.blamed->place, error);
    return ok;
}

/* Takes over the pattern. */
static json_t *fill_at(const struct lab *lab, json_t *pattern, struct place place, struct error *error)
{
    bool unresolved = false;
    json_t *filled = pattern ? references_fill(pattern, lab->variables, &unresolved, error) : NULL;

    if (!pattern)
        (void)error_out_of_memory(error);
    else if (unresolved)
        (void)place_refuse(
            place, error,
            "a ${...} here names nothing that the lab has drawn or set; for a plain ${ write $${");
    else if (!filled && error->kind == ERROR_INPUT)
        place_prefix(place, error);
    json_decref(pattern);
    return filled;
}

json_t *lab_fill(const struct lab *lab, const struct value *value, struct error *error)
{
    return fill_at(lab, value_to_json(value), value->place, error);
}

json_t *lab_part(const struct lab *lab, const char *key, json_t *absent, struct error *error)
{
    const struct value *value = value_get(lab->section, key);

    if (!value)
        return absent;
    json_decref(absent);
    return lab_fill(lab, value, error);
}

static bool draw_one(struct lab *lab, const struct member *member, struct random *random, struct error *error)
{
    const char *name = member->key->text;

    if (json_object_get(lab->variables, name))
        return place_refuse(member->key->place, error, "every lab has ${%s}; choose another name", name);

    json_t *rule = lab_fill(lab, member->value, error);
    json_t *drawn = rule ? draw_value(rule, random, error) : NULL;

    if (rule && !drawn)
        place_prefix(member->value->place, error);
    json_decref(rule);
    return drawn && (json_object_set_new(lab->variables, name, drawn) == 0 || error_out_of_memory(error));
}

static json_t *shell_word(const char *path)
{
    struct text word = {0};

    quote_shell(&word, path);

    json_t *json = utf8_json_text(&word);

    text_free(&word);
    return json;
}

static bool draw_all(struct lab *lab, struct error *error)
{
    const struct value *draws = value_get(lab->section, "draw");
    struct random random = {random_mix(lab->seed)};
    char program[PATH_MAX];

    if (!realpath("/proc/self/exe", program))
        return error_set(error, ERROR_MACHINE, "cannot find this program: %s", strerror(errno));
    lab->variables = json_pack("{sI ss ss so s{so so} s{} s{}}", "seed", (json_int_t)lab->seed, "folder",
                               strrchr(lab->folder, '/') + 1, "home", lab->home, "railyard",
                               utf8_json_string(program), "quoted", "home", shell_word(lab->home), "railyard",
                               shell_word(program), "settings", "ask");

    bool ok = lab->variables || error_out_of_memory(error);

    for (uint32_t i = 0; ok && draws && i < draws->count; i++)
        ok = draw_one(lab, &draws->members[i], &random, error);
    return ok;
}

bool lab_open(struct lab *lab, json_t *record, struct error *error)
{
    const char *path = NULL;
    const char *text = NULL;
    json_int_t seed = 0;

    *lab = (struct lab){.record = record};
    if (!record)
        return false;
    if (json_unpack(record, "{ss ss ss sI ss}", "name", &lab->name, "path", &path, "text", &text, "seed",
                    &seed, "folder", &lab->folder) != 0 ||
        path[0] != '/' || lab->folder[0] != '/')
        return error_set(error, ERROR_INPUT, "the stored copy of the lab is damaged");
    lab->seed = (uint64_t)seed;
    host_path(lab->home, "%s", path);
    (void)dirname(lab->home);
    lab->root = document_parse(&lab->document, text, (struct place){path, lab->home, 1, 1}, error);
    if (!lab->root)
        return false;
    lab->section = value_get(lab->root, LAB_KEY);
    return check_section(lab, error) && draw_all(lab, error) &&
           (!lab->conceals || json_object_set_new(record, LAB_CONCEAL_KEY, json_true()) == 0 ||
            error_out_of_memory(error));
}

void lab_close(struct lab *lab)
{
    document_free(&lab->document);
    json_decref(lab->variables);
    json_decref(lab->record);
}

static bool add_to_list(void *list, const char *name, const char *path, struct error *error)
{
    struct lab lab;
    const bool ok = lab_open(&lab, lab_capture(path, 1, error), error) &&
                    (json_array_append_new(list, json_pack("{ss ss}", "name", name, "title",
                                                           value_get(lab.section, "title")->text)) == 0 ||
                     error_out_of_memory(error));

    lab_close(&lab);
    return ok;
}

json_t *lab_list(struct error *error)
{
    json_t *list = json_array();

    if (shipped_visit(SHIPPED_FOLDER, add_to_list, list, error))
        return list;
    json_decref(list);
    return NULL;
}

static bool is_in_section(const struct lab *lab, uint32_t line)
{
    const struct value *latest = NULL;

    for (uint32_t i = 0; i < lab->root->count; i++) {
        const struct value *key = lab->root->members[i].key;

        if (key->place.line <= line && (!latest || key->place.line > latest->place.line))
            latest = key;
    }
    return latest && strcmp(latest->text, LAB_KEY) == 0;
}

/* The section's lines are left empty, so that a message about the scenario names the right line. */
static bool write_scenario(const struct lab *lab, struct text *out, struct error *error)
{
    struct place place = {.origin = lab->root->place.origin, .line = 1, .column = 1};

    for (const char *rest = string_at(lab->record, "text"); *rest; place.line++) {
        const size_t length = strcspn(rest, "\n");
        json_t *line =
            fill_at(lab, json_stringn(rest, is_in_section(lab, place.line) ? 0 : length), place, error);

        if (!line)
            return false;
        reference_print(line, out);
        text_print(out, "\n");
        json_decref(line);
        rest += length + (rest[length] == '\n');
    }
    return !out->failed || error_out_of_memory(error);
}

json_t *lab_scenario(const struct lab *lab, enum lab_use use, struct error *error)
{
    static const struct scenario_override left_out[][2] = {
        [LAB_SET_UP] = {{"set", "jobs="}, {"set", "expect="}},
        [LAB_MEASURE] = {{"set", "steps="}, {"set", "events="}},
    };
    const struct scenario_options options = {.overrides = left_out[use],
                                             .override_count = use == LAB_MEASURE && lab->rebuilds ? 1 : 2};
    struct text text = {0};
    json_t *snapshot =
        write_scenario(lab, &text, error)
            ? snapshot_create(text_string(&text), lab->root->place.origin, lab->home, &options, error)
            : NULL;

    text_free(&text);
    if (snapshot && use == LAB_SET_UP && json_object_set(snapshot, LAB_KEY, lab->record) != 0) {
        json_decref(snapshot);
        (void)error_out_of_memory(error);
        return NULL;
    }
    return snapshot;
}
