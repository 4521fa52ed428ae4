/* Reads a grid from its options, and counts through it. */
#include "scenarios/sweep/grid.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/units.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/spec/scenario.h"

static bool refuse_size(struct error *error)
{
    return error_set(error, ERROR_INPUT, "a sweep has at most %s runs; give fewer values or seeds",
                     units_count(MAX_SWEEP_RUNS).text);
}

static bool count_runs(struct grid *grid, struct error *error)
{
    const size_t seeds = json_array_size(grid->seeds) ? json_array_size(grid->seeds) : 1;
    uint64_t points = 1;
    const char *key = NULL;
    json_t *values = NULL;

    if (json_object_size(grid->settings) > MAX_SWEEP_AXES)
        return error_set(error, ERROR_INPUT, "a sweep has at most %d settings", MAX_SWEEP_AXES);
    grid->axis_count = 0;
    json_object_foreach (grid->settings, key, values)
        grid->axes[grid->axis_count++] = (struct axis){key, values, (uint32_t)json_array_size(values), 0};
    for (uint32_t i = grid->axis_count; i-- > 0 && points <= MAX_SWEEP_RUNS;) {
        grid->axes[i].stride = (uint32_t)points;
        points *= grid->axes[i].count;
    }
    if (points * seeds > MAX_SWEEP_RUNS)
        return refuse_size(error);
    grid->point_count = (uint32_t)points;
    grid->seed_count = (uint32_t)seeds;
    grid->run_count = (uint32_t)(points * seeds);
    return true;
}

bool grid_create(struct grid *grid, struct error *error)
{
    *grid = (struct grid){.settings = json_object(), .seeds = json_array()};
    return grid->settings && grid->seeds ? count_runs(grid, error) : error_out_of_memory(error);
}

static bool is_list_of(const json_t *list, json_type type)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_typeof(json_array_get(list, i)) != type)
            return false;
    }
    return json_array_size(list) > 0;
}

bool grid_restore(struct grid *grid, json_t *settings, json_t *seeds, struct error *error)
{
    bool sound = json_is_object(settings) && is_list_of(seeds, JSON_INTEGER);
    const char *key = NULL;
    json_t *values = NULL;

    *grid = (struct grid){.settings = json_incref(settings), .seeds = json_incref(seeds)};
    json_object_foreach (settings, key, values)
        sound &= is_list_of(values, JSON_STRING);
    return sound ? count_runs(grid, error) : error_set(error, ERROR_INPUT, "the grid is malformed");
}

void grid_free(struct grid *grid)
{
    json_decref(grid->settings);
    json_decref(grid->seeds);
    *grid = (struct grid){0};
}

/* The closing quote of the YAML string that opens here, or NULL. */
static const char *closing_quote(const char *opening)
{
    for (const char *at = opening + 1; *at; at++) {
        if (*opening == '"' ? at[0] == '\\' && at[1] : at[0] == '\'' && at[1] == '\'')
            at++;
        else if (*at == *opening)
            return at;
    }
    return NULL;
}

/* The comma or NUL after the value; NULL when a bracket or quote is unmatched. As in YAML, a quote opens a
 * string only where a value starts, so an apostrophe inside a word is a letter. */
static const char *value_end(const char *at)
{
    int32_t depth = 0;

    for (char previous = ','; *at && (*at != ',' || depth > 0); at++) {
        if (strchr("\"'", *at) && strchr(",[{:", previous))
            at = closing_quote(at);
        else
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (!at || depth < 0)
            return NULL;
        if (*at != ' ')
            previous = *at;
    }
    return depth == 0 ? at : NULL;
}

static json_t *trimmed(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (end > start && end[-1] == ' ')
        end--;
    return utf8_json(start, (size_t)(end - start));
}

static bool split_values(const char *text, json_t *values, struct error *error)
{
    for (const char *start = text, *end = NULL; !end || *end; start = end + 1) {
        end = value_end(start);
        if (!end)
            return error_set(error, ERROR_INPUT, "a bracket or quote has no partner in \"%.80s\"", start);

        json_t *value = trimmed(start, end);

        if (json_array_append_new(values, value) != 0)
            return error_out_of_memory(error);
        if (json_string_length(value) == 0 && (start != text || *end))
            return error_set(error, ERROR_INPUT, "one of the values is empty; remove the stray comma");
        for (size_t i = 0; i + 1 < json_array_size(values); i++) {
            if (json_equal(json_array_get(values, i), value))
                return error_set(error, ERROR_INPUT, "\"%.80s\" is given twice", json_string_value(value));
        }
    }
    return true;
}

static bool add_axis(struct grid *grid, const char *key, const char *text, struct error *error)
{
    if (strcmp(key, "seed") == 0)
        return error_set(error, ERROR_INPUT, "give seeds with --seeds, such as --seeds 1-5");
    if (json_object_get(grid->settings, key))
        return error_set(error, ERROR_INPUT, "%s is set twice; list its values once, with commas", key);

    json_t *values = json_array();

    if (json_object_set_new(grid->settings, key, values) != 0)
        return error_out_of_memory(error);
    return split_values(text, values, error) && count_runs(grid, error);
}

bool grid_add_setting(struct grid *grid, const char *typed, struct error *error)
{
    const char *equals = strchr(typed, '=');

    if (!equals)
        return error_set(error, ERROR_INPUT, "write KEY=VALUE,VALUE, such as fabric.nodes=64,128");

    json_t *key = trimmed(typed, equals);
    const bool ok =
        key ? add_axis(grid, json_string_value(key), equals + 1, error) : error_out_of_memory(error);

    json_decref(key);
    return ok;
}

static bool add_range(struct grid *grid, uint64_t first, uint64_t last, struct error *error)
{
    if (last - first >= MAX_SWEEP_RUNS)
        return refuse_size(error);
    for (size_t i = 0; i < json_array_size(grid->seeds); i++) {
        const uint64_t seed = (uint64_t)json_integer_value(json_array_get(grid->seeds, i));

        if (seed >= first && seed <= last)
            return error_set(error, ERROR_INPUT, "seed %" PRIu64 " is given twice", seed);
    }
    for (uint64_t seed = first; seed <= last; seed++) {
        if (json_array_append_new(grid->seeds, json_integer((json_int_t)seed)) != 0)
            return error_out_of_memory(error);
    }
    return count_runs(grid, error);
}

bool grid_add_seed(struct grid *grid, uint64_t seed, struct error *error)
{
    return add_range(grid, seed, seed, error);
}

static bool read_seed(const char **text, uint64_t *seed)
{
    char *end = NULL;

    if (!isdigit((unsigned char)**text))
        return false;
    *seed = strtoull(*text, &end, 10);
    *text = end;
    return *seed <= MAX_SEED;
}

static bool read_range(const char **text, uint64_t *first, uint64_t *last)
{
    if (!read_seed(text, first))
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return read_seed(text, last);
}

bool grid_add_seeds(struct grid *grid, const char *typed, struct error *error)
{
    const bool is_count = !strpbrk(typed, ",-");
    const char *at = typed;

    do {
        uint64_t first = 0;
        uint64_t last = 0;
        const bool readable = read_range(&at, &first, &last) && (!*at || *at == ',');

        if (is_count)
            first = 1;
        if (!readable || first > last)
            return error_set(error, ERROR_INPUT,
                             "write how many, such as 5, or which, such as 1-5 or 3,7 (each below 2^53)");
        if (!add_range(grid, first, last, error))
            return false;
    } while (*at++);
    return true;
}

const char *axis_value(const struct axis *axis, uint32_t index)
{
    return json_string_value(json_array_get(axis->values, index));
}

const char *axis_value_at(const struct axis *axis, uint32_t point)
{
    return axis_value(axis, point / axis->stride % axis->count);
}

uint64_t grid_seed(const struct grid *grid, uint32_t run)
{
    return (uint64_t)json_integer_value(json_array_get(grid->seeds, run % grid->seed_count));
}

json_t *grid_point_settings(const struct grid *grid, uint32_t point)
{
    json_t *settings = json_object();

    for (const struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        put(&settings, axis->key, json_string(axis_value_at(axis, point)));
    return settings;
}

struct point_name grid_point_name(const struct grid *grid, uint32_t point)
{
    struct point_name name = {""};

    for (const struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        const size_t used = strlen(name.text);

        if (axis->count > 1)
            (void)snprintf(name.text + used, sizeof name.text - used, "%s%s=%s", used ? " " : "", axis->key,
                           axis_value_at(axis, point));
    }
    return name;
}
