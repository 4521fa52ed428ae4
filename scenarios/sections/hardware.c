/* A hardware file: the figures of its `base`, if it names one, and then its own. */
#include <string.h>

#include "scenarios/sections/data_file.h"
#include "scenarios/sections/keys.h"
#include "scenarios/sections/sections.h"

#define DEFAULT_HARDWARE "h100"

enum {
    MAX_BASES = 8,
};

/* A file without a base takes these from the default hardware. */
static bool is_optional(const char *key)
{
    static const char *const keys[] = {
        "pci",         "device_id", "board_id",     "firmware",   "nvls_estimate_most",
        "local_sends", "links",     "domain_nodes", "capability", "sharp_latency",
        "rack"};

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

        if (is_optional(spec->name) || (!value && strcmp(spec->name, "compute") == 0))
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
    static const struct data_kind kind = {"hardware", "hardware", "/.", DEFAULT_HARDWARE};

    if (name && name->kind != VALUE_TEXT)
        return reader_refuse(reader, name, "name one kind of hardware, such as %s, or the path of a file",
                             DEFAULT_HARDWARE);
    if (depth == MAX_BASES)
        return reader_refuse(reader, name, "hardware files name each other in a circle, or more than %d deep",
                             MAX_BASES);

    const bool is_own = data_file_is_own(&kind, name);
    const struct value *root = data_file_read(reader, &kind, name);

    if (!root)
        return false;

    const struct value *base = root->kind == VALUE_MAP ? value_get(root, "base") : NULL;

    if ((base || is_own) && !read_file(reader, base, base ? depth + 1 : 0, hardware))
        return false;
    /* Another GPU does not compute at the default one's speed. */
    if (!base)
        hardware->gpu.compute = (struct gpu_compute){0};
    return reader_read_keys(reader, root, "a hardware file", hardware_keys, base_key, hardware) &&
           (base || require_all(reader, root, "a hardware file", hardware_keys)) &&
           (hardware_check(hardware, reader->error) || reader_blame(reader, root));
}

bool read_hardware(struct reader *reader, const struct value *name, struct hardware *hardware)
{
    return read_file(reader, name, 0, hardware);
}

bool read_shipped_hardware(const char *name, struct hardware *hardware, struct error *error)
{
    struct reader reader = {.error = error};
    const struct value *value =
        document_add(&reader.document, VALUE_TEXT, name, (struct place){.origin = name}, error);

    *hardware = (struct hardware){0};

    const bool ok = value && read_hardware(&reader, value, hardware);

    document_free(&reader.document);
    return ok;
}
