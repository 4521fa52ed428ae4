/* Writes a lab's files, and holds the student's settings to the values that the lab allows. */
#include "scenarios/lab/handout.h"

#include <string.h>
#include <unistd.h>

#include "emulator/host/files.h"
#include "emulator/host/process.h"
#include "fabric-model/base/array.h"
#include "scenarios/input/file.h"
#include "scenarios/input/name.h"
#include "scenarios/input/utf8.h"
#include "scenarios/lab/draw.h"
#include "scenarios/steps/reference.h"

bool handout_check_needs(const struct lab *lab, struct error *error)
{
    const struct value *needs = value_get(lab->section, "needs");

    for (uint32_t i = 0; needs && i < needs->count; i++) {
        const char *program = needs->members[i].key->text;
        char path[PATH_MAX];

        if (host_find_program(program, path))
            continue;
        host_path(path, "/usr/sbin/%s", program);
        if (access(path, X_OK) != 0)
            return error_set(error, ERROR_MACHINE, "the lab %s needs %s; install the package %s", lab->name,
                             program, needs->members[i].value->text);
    }
    return true;
}

/* {"value": ..., "help": ..., "from": [TEXT, ...]} */
static json_t *read_rule(const struct lab *lab, const struct value *value, struct error *error)
{
    json_t *rule = lab_fill(lab, value, error);
    json_t *from = NULL;
    json_t *first = NULL;
    const char *help = NULL;

    if (!rule)
        return NULL;

    bool ok = json_unpack(rule, "{so so ss!}", "value", &first, "from", &from, "help", &help) == 0 ||
              error_set(error, ERROR_INPUT, "a setting is {value: FIRST, from: [ALLOWED, ...], help: TEXT}");

    ok = ok && json_object_set_new(rule, "from", draw_options(from, error)) == 0;
    from = json_object_get(rule, "from");
    for (size_t i = 0; ok && i < json_array_size(from); i++) {
        struct text text = {0};

        reference_print(json_array_get(from, i), &text);
        ok = json_array_set_new(from, i, json_string(text_string(&text))) == 0 || error_out_of_memory(error);
        text_free(&text);
    }
    if (ok)
        return rule;
    place_prefix(value->place, error);
    json_decref(rule);
    return NULL;
}

static const char *allowed_value(const void *rule, uint32_t index)
{
    return json_string_value(json_array_get(json_object_get(rule, "from"), index));
}

static void write_setting(const char *name, const json_t *rule, struct text *out)
{
    text_print(out, "%s# %s\n# One of", out->length ? "\n" : "",
               json_string_value(json_object_get(rule, "help")));
    for (uint32_t i = 0; allowed_value(rule, i); i++)
        text_print(out, "%s %s", i ? "," : "", allowed_value(rule, i));
    text_print(out, "\n%s: ", name);
    reference_print(json_object_get(rule, "value"), out);
    text_print(out, "\n");
}

static bool add_settings_file(const struct lab *lab, json_t *files, struct error *error)
{
    const struct value *settings = value_get(lab->section, "settings");
    struct text text = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && settings && i < settings->count; i++) {
        json_t *rule = read_rule(lab, settings->members[i].value, error);

        ok = rule != NULL;
        if (ok)
            write_setting(settings->members[i].key->text, rule, &text);
        json_decref(rule);
    }
    if (lab->rules.culprit)
        text_print(&text,
                   "%s# The link at fault, by either of its ends: NODE/RAIL or SWITCH/PORT\n" HANDOUT_CULPRIT
                   ": " HANDOUT_NO_CULPRIT "\n",
                   text.length ? "\n" : "");
    if (ok && (settings || lab->rules.culprit))
        ok = (!text.failed &&
              json_object_set_new(files, HANDOUT_SETTINGS_FILE, json_string(text_string(&text))) == 0) ||
             error_out_of_memory(error);
    text_free(&text);
    return ok;
}

static bool check_file(const struct lab *lab, const char *name, const json_t *content, bool replace,
                       struct error *error)
{
    struct text old = {0};
    char path[PATH_MAX];

    if (strchr(name, '/') || !name[0] || name[0] == '.' || !json_is_string(content))
        return place_refuse(value_get(lab->section, "files")->place, error,
                            "\"%.80s\" needs a plain name, with no folder, and a text", name);
    host_path(path, "%s/%s", lab->folder, name);
    if (replace || access(path, F_OK) != 0)
        return true;

    const bool same =
        file_read(path, &old, error) && strcmp(text_string(&old), json_string_value(content)) == 0;

    text_free(&old);
    return same || error_set(error, ERROR_INPUT, "%s is in the way; move it, or add --replace", path);
}

static bool write_file(const struct lab *lab, const char *name, const json_t *content, json_t *paths,
                       struct error *error)
{
    struct text text = {0};

    if (!file_make_folder(lab->folder, error))
        return false;
    text_append(&text, json_string_value(content), json_string_length(content));
    return file_write_text(lab->folder, name, &text, error) &&
           (json_array_append_new(paths, json_sprintf("%s/%s", lab->folder, name)) == 0 ||
            error_out_of_memory(error));
}

json_t *handout_write(const struct lab *lab, bool replace, struct error *error)
{
    json_t *files = lab_part(lab, "files", json_object(), error);
    json_t *paths = json_array();
    const char *name = NULL;
    json_t *content = NULL;
    bool ok = files && add_settings_file(lab, files, error);

    json_object_foreach (files, name, content)
        ok = ok && check_file(lab, name, content, replace, error);
    json_object_foreach (files, name, content)
        ok = ok && write_file(lab, name, content, paths, error);
    json_decref(files);
    if (ok)
        return paths;
    json_decref(paths);
    return NULL;
}

static const struct value *find_given(const struct value *file, const char *name, struct error *error)
{
    const struct value *given = value_get(file, name);

    if (given && given->kind == VALUE_TEXT)
        return given;
    (void)place_refuse((given ? given : file)->place, error, "write a line `%s: VALUE`", name);
    return NULL;
}

static bool keep_setting(struct lab *lab, const char *name, const char *text, struct error *error)
{
    return json_object_set_new(json_object_get(lab->variables, "settings"), name, json_string(text)) == 0 ||
           error_out_of_memory(error);
}

static bool is_first_value(const json_t *rule, const char *text)
{
    struct text first = {0};

    reference_print(json_object_get(rule, "value"), &first);

    const bool same = name_matches(text_string(&first), text);

    text_free(&first);
    return same;
}

static bool take_setting(struct lab *lab, const struct member *setting, const struct value *file,
                         struct error *error)
{
    const char *name = setting->key->text;
    const struct value *given = find_given(file, name, error);
    json_t *rule = given ? read_rule(lab, setting->value, error) : NULL;

    if (!rule)
        return false;

    const uint32_t index = name_choose(given->text, name, allowed_value, rule, error);
    bool ok = index != NO_INDEX;

    if (ok) {
        lab->settings_changed += !is_first_value(rule, allowed_value(rule, index));
        ok = keep_setting(lab, name, allowed_value(rule, index), error);
    } else {
        place_prefix(given->place, error);
    }
    json_decref(rule);
    return ok;
}

static bool take_settings(struct lab *lab, const struct value *settings, const struct value *file,
                          struct error *error)
{
    bool ok = true;

    for (uint32_t i = 0; ok && file->kind == VALUE_MAP && i < file->count; i++) {
        const struct value *key = file->members[i].key;

        ok = (settings && value_get(settings, key->text)) ||
             (lab->rules.culprit && strcmp(key->text, HANDOUT_CULPRIT) == 0) ||
             place_refuse(key->place, error, "this lab has no setting \"%.80s\"", key->text);
    }
    for (uint32_t i = 0; ok && settings && i < settings->count; i++)
        ok = take_setting(lab, &settings->members[i], file, error);
    if (!ok || !lab->rules.culprit)
        return ok;

    const struct value *culprit = find_given(file, HANDOUT_CULPRIT, error);

    return culprit && keep_setting(lab, HANDOUT_CULPRIT, culprit->text, error);
}

static bool read_settings(struct lab *lab, const struct value *settings, struct error *error)
{
    struct document document = {0};
    struct text text = {0};
    char path[PATH_MAX];

    host_path(path, "%s/" HANDOUT_SETTINGS_FILE, lab->folder);

    const struct value *file =
        file_read(path, &text, error)
            ? document_parse(&document, text_string(&text), (struct place){path, lab->folder, 1, 1}, error)
            : NULL;
    const bool ok = file && take_settings(lab, settings, file, error);

    document_free(&document);
    text_free(&text);
    return ok;
}

static bool ask(struct lab *lab, const struct member *question, struct error *error)
{
    json_t *filled = lab_fill(lab, question->value, error);
    struct text command = {0};
    struct text output = {0};

    if (!filled)
        return false;
    reference_print(filled, &command);
    json_decref(filled);

    const char *const arguments[] = {"sh", "-c", text_string(&command), NULL};
    bool ok = file_make_folder(lab->folder, error);

    if (ok && !host_run_interruptibly(arguments, lab->folder, &output, error))
        ok = error_set(error, ERROR_FAILED, "cannot find the workload's %s:\n%s", question->key->text,
                       text_string(&output));
    ok = ok &&
         (json_object_set_new(json_object_get(lab->variables, "ask"), question->key->text,
                              utf8_json(text_string(&output), strcspn(text_string(&output), "\n"))) == 0 ||
          error_out_of_memory(error));
    text_free(&command);
    text_free(&output);
    return ok;
}

bool handout_read(struct lab *lab, struct error *error)
{
    const struct value *settings = value_get(lab->section, "settings");
    const struct value *questions = value_get(lab->section, "ask");
    bool ok = (!settings && !lab->rules.culprit) || read_settings(lab, settings, error);

    for (uint32_t i = 0; ok && questions && i < questions->count; i++)
        ok = ask(lab, &questions->members[i], error);
    return ok;
}
