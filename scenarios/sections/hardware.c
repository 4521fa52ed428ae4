/* A hardware file: the figures of its `base`, if it names one, and then its own. */
#include <string.h>

#include "scenarios/input/file.h"
#include "scenarios/input/shipped.h"
#include "scenarios/sections/keys.h"
#include "scenarios/sections/sections.h"
#include "scenarios/spec/snapshot.h"

#define DEFAULT_HARDWARE "h100"

enum {
    MAX_BASES = 8,
};

/* A shipped file is part of the model, so a stored scenario does not keep a copy. */
static const char *shipped_text(struct reader *reader, const char *name, struct place *start)
{
    struct suggestion suggestion = {.typed = name};
    struct text names = {0};
    struct text text = {0};
    char path[PATH_MAX];
    const char *kept = NULL;

    if (shipped_find("hardware", &suggestion, path, &names)) {
        start->origin = document_keep(&reader->document, path, reader->error);
        if (start->origin && file_read(path, &text, reader->error))
            kept = document_keep(&reader->document, text_string(&text), reader->error);
    } else if (names.length == 0) {
        error_format(reader->error, ERROR_MACHINE,
                     "share/railyard/hardware is missing; install Railyard again");
    } else {
        error_format(reader->error, ERROR_INPUT,
                     "unknown hardware \"%.80s\" (there are %s, or a path such as ./my.yaml)%s", name,
                     text_string(&names), suggestion_hint(&suggestion));
    }
    text_free(&names);
    text_free(&text);
    return kept;
}

/* A file without a base takes these from the default hardware. */
static bool is_optional(const char *key)
{
    static const char *const keys[] = {
        "pci", "device_id", "board_id", "firmware", "nvls_estimate_most", "local_sends", "links"};

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static bool require_all(struct reader *reader, const struct value *map, const char *what,
                        const struct key_spec *specs)
{
    for (const struct key_spec *spec = specs; spec->name; spec++) {
        const struct value *value = value_get(map, spec->name);

        if (is_optional(spec->name))
            continue;
        if (!value)
            return reader_refuse(reader, map, "%s needs the key \"%s\"; or take the rest from `base: %s`",
                                 what, spec->name, DEFAULT_HARDWARE);
        if (spec->type == KEY_MAP && !require_all(reader, value, spec->noun, spec->keys))
            return false;
    }
    return true;
}

static bool read_file(struct reader *reader, const struct value *name, uint32_t depth,
                      struct hardware *hardware)
{
    static const struct key base_key[] = {{.name = "base"}, {0}};
    struct place start = {.folder = ".", .line = 1, .column = 1};

    if (name && name->kind != VALUE_TEXT)
        return reader_refuse(reader, name, "name one kind of hardware, such as %s, or the path of a file",
                             DEFAULT_HARDWARE);
    if (depth == MAX_BASES)
        return reader_refuse(reader, name, "hardware files name each other in a circle, or more than %d deep",
                             MAX_BASES);

    const bool is_own = name && strpbrk(name->text, "/.");
    const char *text =
        is_own ? snapshot_file(reader->scenario->snapshot, &reader->document, name, &start, reader->error)
               : shipped_text(reader, name ? name->text : DEFAULT_HARDWARE, &start);

    if (!text)
        return reader_blame(reader, name);

    const struct value *root = document_parse(&reader->document, text, start, reader->error);

    reader->placed = !root;
    if (!root)
        return false;

    const struct value *base = root->kind == VALUE_MAP ? value_get(root, "base") : NULL;

    return ((!base && !is_own) || read_file(reader, base, base ? depth + 1 : 0, hardware)) &&
           reader_read_keys(reader, root, "a hardware file", hardware_keys, base_key, hardware) &&
           (base || require_all(reader, root, "a hardware file", hardware_keys)) &&
           (hardware_check(hardware, reader->error) || reader_blame(reader, root));
}

bool read_hardware(struct reader *reader, const struct value *name, struct hardware *hardware)
{
    return read_file(reader, name, 0, hardware);
}
