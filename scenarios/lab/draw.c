/* Draws without replacement from lists and hostlists. */
#include "scenarios/lab/draw.h"

#include "fabric-model/base/hostlist.h"
#include "scenarios/json/fields.h"

enum {
    MAX_OPTIONS = 65536,
};

static bool add_name(void *options, const char *name, struct error *error)
{
    return json_array_append_new(options, json_string(name)) == 0 || error_out_of_memory(error);
}

json_t *draw_options(json_t *from, struct error *error)
{
    json_t *options = json_array();
    bool ok = false;

    if (json_is_string(from))
        ok = hostlist_expand(json_string_value(from), MAX_OPTIONS, add_name, options, error);
    else if (json_array_size(from) > 0)
        ok = json_array_extend(options, from) == 0 || error_out_of_memory(error);
    else
        error_format(error, ERROR_INPUT, "expected a list or a hostlist to choose from");
    if (ok)
        return options;
    json_decref(options);
    return NULL;
}

static json_t *take_one(json_t *options, struct random *random)
{
    const uint32_t index = random_below(random, (uint32_t)json_array_size(options));
    json_t *taken = json_incref(json_array_get(options, index));

    (void)json_array_remove(options, index);
    return taken;
}

static json_t *take_several(json_t *options, json_int_t count, struct random *random, struct error *error)
{
    if (count < 1 || (size_t)count > json_array_size(options)) {
        error_format(error, ERROR_INPUT, "count must be from 1 to %zu", json_array_size(options));
        return NULL;
    }

    json_t *taken = json_array();

    for (json_int_t i = 0; i < count; i++)
        push(&taken, take_one(options, random));
    if (!taken)
        (void)error_out_of_memory(error);
    return taken;
}

json_t *draw_value(json_t *rule, struct random *random, struct error *error)
{
    const bool several = json_is_object(rule);
    json_t *from = rule;
    json_int_t count = 0;

    if (several && json_unpack(rule, "{so sI!}", "from", &from, "count", &count) != 0) {
        error_format(error, ERROR_INPUT, "write a list, a hostlist, or {from: EITHER, count: N}");
        return NULL;
    }

    json_t *options = draw_options(from, error);

    if (!options)
        return NULL;

    json_t *drawn = several ? take_several(options, count, random, error) : take_one(options, random);

    json_decref(options);
    return drawn;
}
