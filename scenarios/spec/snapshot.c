/* Finds a scenario's sources, and keeps a copy of each. */
#include "scenarios/spec/snapshot.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "scenarios/import/import.h"
#include "scenarios/input/file.h"
#include "scenarios/input/foreign.h"
#include "scenarios/input/shipped.h"
#include "scenarios/input/utf8.h"

#define STDIN_NAME "(standard input)"

static const char *string_or_null(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Paths are kept byte for byte, since they may have to be opened. */
json_t *snapshot_create(const char *text, const char *name, const char *folder,
                        const struct scenario_options *options, struct error *error)
{
    json_t *snapshot =
        json_pack("{so so so s[] s{}}", "name", utf8_json_string(name), "folder", json_string_nocheck(folder),
                  "text", utf8_json_string(text), "overrides", "files");
    bool ok = snapshot != NULL;

    for (uint32_t i = 0; ok && options && i < options->override_count; i++) {
        const struct scenario_override *override = &options->overrides[i];

        ok = json_array_append_new(json_object_get(snapshot, "overrides"),
                                   json_pack("[so]", override->option, utf8_json_string(override->value))) ==
             0;
    }
    if (ok)
        return snapshot;
    json_decref(snapshot);
    (void)error_out_of_memory(error);
    return NULL;
}

static const char *keep_file(json_t *snapshot, const char *key, const struct text *text, struct error *error)
{
    json_t *files = json_object_get(snapshot, "files");

    if (json_object_set_new_nocheck(files, key, json_stringn_nocheck(text->bytes, text->length)) != 0)
        (void)error_out_of_memory(error);
    return string_or_null(files, key);
}

/* A scenario of nothing but `fabric: {KEY: VALUE}`. */
static json_t *capture_fabric(const char *key, const char *value, const struct scenario_options *options,
                              struct error *error)
{
    json_t *root = json_pack("{s{so}}", "fabric", key, utf8_json_string(value));
    char *text = root ? json_dumps(root, 0) : NULL;
    json_t *snapshot = text ? snapshot_create(text, value, ".", options, error) : NULL;

    if (!text)
        (void)error_out_of_memory(error);
    free(text);
    json_decref(root);
    return snapshot;
}

static json_t *capture_file(const char *path, const struct scenario_options *options, struct error *error)
{
    const char *name = strcmp(path, "-") == 0 ? STDIN_NAME : path;
    struct text text = {0};
    char folder[PATH_MAX];
    json_t *snapshot = NULL;

    if (options && options->text)
        text_print(&text, "%s", options->text);
    else if (!file_read(path, &text, error))
        return NULL;
    if (text.failed) {
        (void)error_out_of_memory(error);
    } else if (import_sniff(text_string(&text))) {
        snapshot = capture_fabric("import", name, options, error);
        if (snapshot && !keep_file(snapshot, name, &text, error)) {
            json_decref(snapshot);
            snapshot = NULL;
        }
    } else if (!foreign_is_yaml(text_string(&text))) {
        (void)foreign_refuse(text_string(&text), name, error);
    } else {
        (void)snprintf(folder, sizeof folder, "%s", path);
        snapshot = snapshot_create(text.bytes, name, dirname(folder), options, error);
    }
    text_free(&text);
    return snapshot;
}

/* A folder does not count: `run tour --out tour` must work twice. */
static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : errno != ENOENT;
}

json_t *scenario_capture(const char *source, const struct scenario_options *options, struct error *error)
{
    struct suggestion name = {.typed = source};
    struct text scenarios = {0};
    struct text presets = {0};
    char path[PATH_MAX];
    json_t *snapshot = NULL;

    if ((options && options->text) || strcmp(source, "-") == 0 || strchr(source, '/') || is_file(source))
        return capture_file(source, options, error);
    if (shipped_find("shipped", &name, path, &scenarios))
        snapshot = capture_file(path, options, error);
    else if (shipped_find("presets", &name, path, &presets))
        snapshot = capture_fabric("preset", source, options, error);
    else
        error_format(error, ERROR_INPUT, "\"%s\" is not a file, a shipped scenario (%s) or a preset (%s)%s",
                     source, text_string(&scenarios), text_string(&presets), suggestion_hint(&name));
    text_free(&scenarios);
    text_free(&presets);
    return snapshot;
}

static bool apply_override(struct document *document, struct value *root, const char *option,
                           const char *value, struct error *error)
{
    const bool is_set = strcmp(option, "set") == 0;
    const char *equals = strchr(value, '=');
    char spelled[256];

    (void)snprintf(spelled, sizeof spelled, "--%s %s", option, value);

    const struct place place = {.origin = document_keep(document, spelled, error), .folder = "."};

    if (!place.origin)
        return false;
    if (!is_set)
        return document_set(document, root, option, value, place, error);
    if (!equals)
        return place_refuse(place, error, "write KEY=VALUE, such as fabric.nodes=128");
    (void)snprintf(spelled, sizeof spelled, "%.*s", (int32_t)(equals - value), value);
    return document_set(document, root, spelled, equals + 1, place, error);
}

struct value *snapshot_parse(const json_t *snapshot, struct document *document, struct error *error)
{
    const struct place start = {string_or_null(snapshot, "name"), string_or_null(snapshot, "folder"), 1, 1};
    const char *text = string_or_null(snapshot, "text");
    const json_t *overrides = json_object_get(snapshot, "overrides");

    if (!start.origin || !start.folder || !text || !json_is_object(json_object_get(snapshot, "files"))) {
        error_format(error, ERROR_INPUT, "the stored copy of the scenario is damaged");
        return NULL;
    }

    struct value *root = document_parse(document, text, start, error);

    for (size_t i = 0; root && root->kind == VALUE_MAP && i < json_array_size(overrides); i++) {
        const char *option = json_string_value(json_array_get(json_array_get(overrides, i), 0));
        const char *value = json_string_value(json_array_get(json_array_get(overrides, i), 1));

        if (option && value && !apply_override(document, root, option, value, error))
            return NULL;
    }
    return root;
}

static const char *read_and_keep(json_t *snapshot, const char *key, const char *path, struct error *error)
{
    struct text text = {0};
    const char *kept = file_read(path, &text, error) ? keep_file(snapshot, key, &text, error) : NULL;

    text_free(&text);
    return kept;
}

const char *snapshot_file(json_t *snapshot, struct document *document, const struct value *path,
                          struct place *start, struct error *error)
{
    const bool as_written = path->text[0] == '/' || strcmp(path->place.folder, ".") == 0;
    char full[PATH_MAX];

    if (snprintf(full, sizeof full, "%s%s%s", as_written ? "" : path->place.folder, as_written ? "" : "/",
                 path->text) >= PATH_MAX) {
        error_format(error, ERROR_INPUT, "the path is too long");
        return NULL;
    }
    start->origin = document_keep(document, full, error);
    start->folder = document_keep(document, dirname(full), error);
    if (!start->origin || !start->folder)
        return NULL;

    const char *kept = string_or_null(json_object_get(snapshot, "files"), start->origin);

    return kept ? kept : read_and_keep(snapshot, start->origin, start->origin, error);
}

const char *snapshot_preset(json_t *snapshot, struct document *document, const struct value *preset,
                            struct place *start, struct error *error)
{
    struct suggestion name = {.typed = preset->text};
    struct text names = {0};
    char key[128];
    char path[PATH_MAX];

    if (strpbrk(preset->text, "/."))
        return snapshot_file(snapshot, document, preset, start, error);
    (void)snprintf(key, sizeof key, "preset %s", preset->text);
    start->origin = document_keep(document, key, error);
    start->folder = ".";
    if (!start->origin)
        return NULL;

    const char *kept = string_or_null(json_object_get(snapshot, "files"), key);

    if (!kept && shipped_find("presets", &name, path, &names))
        kept = read_and_keep(snapshot, key, path, error);
    else if (!kept && names.length == 0)
        error_format(error, ERROR_MACHINE, "share/railyard/presets is missing; install Railyard again");
    else if (!kept)
        error_format(error, ERROR_INPUT,
                     "unknown preset \"%.80s\" (there are %s, or a path such as ./my.yaml)%s", preset->text,
                     text_string(&names), suggestion_hint(&name));
    text_free(&names);
    return kept;
}
