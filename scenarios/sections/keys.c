#include "scenarios/sections/keys.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"
#include "fabric-model/llm/shape.h"
#include "scenarios/sections/data_file.h"

#define RANGE_MARK ".."
#define LEAST_GBS 0.001
#define MOST_GBS 1e6

static bool read_one_size(const struct field *field, struct error *error)
{
    if (strstr(field->value->text, RANGE_MARK))
        return error_set(error, ERROR_INPUT, "only a collective takes a range of sizes; give one size");
    return read_size(field, error);
}

static bool read_size_range(const struct field *field, struct error *error)
{
    struct size_range *range = field->target;
    const char *text = field->value->text;
    const char *mark = strstr(text, RANGE_MARK);

    if (!mark)
        return key_parse_size(field->key, text, &range->first_bytes, error);

    char *first = strndup(text, (size_t)(mark - text));
    const bool ok =
        first ? key_parse_size(field->key, first, &range->first_bytes, error) : error_out_of_memory(error);

    free(first);
    return ok && key_parse_size(field->key, mark + strlen(RANGE_MARK), &range->last_bytes, error) &&
           (range->first_bytes <= range->last_bytes ||
            error_set(error, ERROR_INPUT, "\"%.80s\" runs backwards; put the smaller size first", text));
}

static bool read_microseconds(const struct field *field, struct error *error)
{
    uint64_t time_ps = 0;

    if (!read_time(&(struct field){field->reader, field->key, field->value, &time_ps}, error))
        return false;
    *(double *)field->target = (double)time_ps / (double)PS_PER_US;
    return true;
}

static bool read_gbs(const struct field *field, struct error *error)
{
    double *gbs = field->target;
    uint64_t rate_bps = 0;

    if (!units_parse_rate(field->value->text, &rate_bps, error))
        return false;
    *gbs = (double)rate_bps / 8e9;
    return (*gbs >= LEAST_GBS && *gbs <= MOST_GBS) ||
           error_set(error, ERROR_INPUT, "\"%.80s\" is not from 1MB/s to 1000TB/s", field->value->text);
}

static bool read_name(const struct field *field, struct error *error)
{
    const size_t length = strlen(field->value->text);

    if (length == 0 || length >= field->key->bytes)
        return error_set(error, ERROR_INPUT, "it must have from 1 to %zu bytes", field->key->bytes - 1);
    memcpy(field->target, field->value->text, length + 1);
    return true;
}

static bool read_choice(const struct field *field, struct error *error)
{
    const struct key_spec *spec = field->key->spec;
    const uint32_t index = name_choose(field->value->text, spec->noun, name_in_array, spec->choices, error);

    assert(spec->bytes == sizeof index);
    if (index != NO_INDEX)
        memcpy(field->target, &index, sizeof index);
    return index != NO_INDEX;
}

static bool read_map(const struct field *field, struct error *error)
{
    const struct key_spec *spec = field->key->spec;

    (void)error;
    return reader_read_keys(field->reader, field->value, spec->noun, spec->keys, NULL, field->target);
}

static bool read_list(const struct field *field, struct error *error)
{
    const struct key_spec *spec = field->key->spec;
    const struct value *value = field->value;
    struct key_list *list = field->target;

    if (value->kind != VALUE_LIST || value->count == 0)
        return error_set(error, ERROR_INPUT, "list at least one, such as [%s]", spec->example);
    list->entries = calloc(value->count, spec->entry_bytes);
    if (!list->entries)
        return error_out_of_memory(error);
    list->count = value->count;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!reader_read_keys(field->reader, value->members[i].value, spec->noun, spec->keys, NULL,
                              (char *)list->entries + i * spec->entry_bytes))
            return false;
    }
    return true;
}

static bool read_model(const struct field *field, struct error *error)
{
    /* A full stop does not make a path, since llama-3.1-8b has one. */
    static const struct data_kind kind = {"models", "model", "/", NULL};
    struct reader *reader = field->reader;
    const struct value *shape =
        field->value->kind == VALUE_TEXT ? data_file_read(reader, &kind, field->value) : field->value;

    return shape && reader_read_keys(reader, shape, "a model", field->key->spec->keys, NULL, field->target) &&
           (shape_complete(field->target, error) || reader_blame(reader, shape));
}

void key_table_add(struct key_table *table, struct key key)
{
    assert(table->count < MAX_MAP_KEYS);
    if (!key_find(table->keys, key.name))
        table->keys[table->count++] = key;
}

void key_table_add_specs(struct key_table *table, const struct key_spec *specs, bool read)
{
    static bool (*const readers[KEY_TYPES])(const struct field *field, struct error *error) = {
        [KEY_COUNT] = read_count,
        [KEY_SIZE] = read_one_size,
        [KEY_SIZE_RANGE] = read_size_range,
        [KEY_TIME] = read_time,
        [KEY_MICROSECONDS] = read_microseconds,
        [KEY_GBS] = read_gbs,
        [KEY_FRACTION] = read_fraction,
        [KEY_ON_OFF] = read_on_off,
        [KEY_TEXT] = read_text,
        [KEY_NAME] = read_name,
        [KEY_CHOICE] = read_choice,
        [KEY_MAP] = read_map,
        [KEY_LIST] = read_list,
        [KEY_MODEL] = read_model,
    };

    for (const struct key_spec *spec = specs; spec->name; spec++)
        key_table_add(table, (struct key){spec->name, read ? readers[spec->type] : NULL,
                                          read ? spec->offset : 0, spec->bytes, spec->least, spec->most,
                                          .spec = spec, .compound = spec->keys != NULL});
}

bool reader_read_keys(struct reader *reader, const struct value *map, const char *what,
                      const struct key_spec *specs, const struct key *others, void *settings)
{
    struct key_table table = {0};

    key_table_add_specs(&table, specs, true);
    for (const struct key *key = others; key && key->name; key++)
        key_table_add(&table, (struct key){key->name, .compound = key->compound});
    if (!reader_read_map(reader, map, what, table.keys, settings))
        return false;
    for (const struct key *key = others; key && key->name; key++) {
        if (key->required && !reader_require(reader, map, what, key->name))
            return false;
    }
    for (const struct key_spec *spec = specs; spec->name; spec++) {
        if (spec->required && !reader_require(reader, map, what, spec->name))
            return false;
    }
    return true;
}
