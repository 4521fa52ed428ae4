#include "scenarios/history/export.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/cloud/history.h"
#include "fabric-model/engine/engine.h"
#include "scenarios/history/growth.h"
#include "scenarios/history/ratio.h"
#include "scenarios/history/record.h"
#include "scenarios/sections/sections.h"
#include "scenarios/steps/call.h"
#include "scenarios/steps/reference.h"

/* As many digits as a decimal keeps through a double, so that 0.1 is written as it was typed. */
#define AS_TYPED (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* A job that was applied twice is "train" and "train-2". `taken` holds the last number of each name. */
static bool name_uniquely(json_t *job, json_t *taken)
{
    const char *name = json_string_value(json_object_get(job, "name"));
    json_t *last = json_object_get(taken, name);
    json_t *unique = json_string(name);

    while (unique && json_object_get(taken, json_string_value(unique))) {
        json_integer_set(last, json_integer_value(last) + 1);
        json_decref(unique);
        unique = json_sprintf("%s-%" JSON_INTEGER_FORMAT, name, json_integer_value(last));
    }
    return json_object_set_new(job, "name", unique) == 0 &&
           json_object_set_new(taken, json_string_value(unique), json_integer(1)) == 0;
}

/* A replay passes when each job ends as it did. */
static json_t *expect_statuses(const json_t *jobs)
{
    json_t *taken = json_object();
    json_t *lines = json_array();
    bool ok = taken && lines;

    for (size_t i = 0; ok && i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);

        ok = name_uniquely(job, taken) &&
             json_array_append_new(
                 lines, json_sprintf("%s.status == %s", json_string_value(json_object_get(job, "name")),
                                     json_string_value(json_object_get(job, RECORDED_STATUS)))) == 0;
        json_object_del(job, RECORDED_STATUS);
    }
    json_decref(taken);
    if (ok)
        return lines;
    json_decref(lines);
    return NULL;
}

/* After the jobs have their last names. A stream is left out where it is the default, the job's place. */
static bool link_jobs(const json_t *jobs)
{
    bool ok = true;

    for (size_t i = 0; ok && i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        json_t *after = json_object_get(job, RECORDED_AFTER);

        for (size_t j = 0; ok && j < json_array_size(after); j++) {
            const json_t *before =
                json_array_get(jobs, i + (size_t)json_integer_value(json_array_get(after, j)));

            ok = json_array_set(after, j, json_object_get(before, "name")) == 0;
        }
        ok = ok && (!after || json_object_set(job, "after", after) == 0);
        json_object_del(job, RECORDED_AFTER);
        if ((size_t)json_integer_value(json_object_get(job, "stream")) == i + 1)
            json_object_del(job, "stream");
    }
    return ok;
}

/* Works on the JSON text: JSON never escapes "$" or "{", and "${" occurs only inside strings. */
static json_t *escape_steps(const json_t *steps)
{
    char *plain = json_dumps(steps, JSON_COMPACT);
    struct text escaped = {0};

    if (plain)
        references_escape(plain, &escaped);

    json_t *copy = escaped.failed ? NULL : json_loads(text_string(&escaped), 0, NULL);

    text_free(&escaped);
    free(plain);
    return copy;
}

/* After a `grow` step, "all the nodes" would be more than an earlier job had. */
static bool pin_nodes(const json_t *jobs, const json_t *steps)
{
    bool grows = false;
    bool ok = true;

    for (size_t i = 0; i < json_array_size(steps); i++)
        grows |= step_growth(json_array_get(steps, i)) > 0;
    for (size_t i = 0; ok && i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        json_t *nodes = json_object_get(job, RECORDED_NODES);

        ok = !grows || !nodes || json_object_set(job, "nodes", nodes) == 0;
        json_object_del(job, RECORDED_NODES);
    }
    return ok;
}

static bool add_sections(json_t *scenario, const json_t *history)
{
    json_t *setting = json_array_get(json_object_get(history, "setting"), 0);
    json_t *steps = growth_steps_tidy(json_object_get(history, "steps"));
    json_t *events = json_object_get(history, "events");
    json_t *jobs = json_object_get(history, "jobs");
    const bool is_early = !json_object_get(setting, "engine");
    const bool ok =
        steps && pin_nodes(jobs, steps) && (!is_early || ratio_migrate_setting(setting)) &&
        (!setting || json_object_update(scenario, setting) == 0) &&
        (json_array_size(steps) == 0 || json_object_set_new(scenario, "steps", escape_steps(steps)) == 0) &&
        (!events || json_object_set(scenario, "events", events) == 0) &&
        (!jobs || (json_object_set(scenario, "jobs", jobs) == 0 &&
                   json_object_set_new(scenario, "expect", expect_statuses(jobs)) == 0 && link_jobs(jobs)));

    json_decref(steps);
    return ok;
}

static json_t *answer(const struct control_call *call, struct error *error)
{
    json_t *history = history_read(call->target.cloud->store, error);

    if (!history)
        return NULL;

    /* The recorded setting replaces the engine, unless it is from a release that recorded none. */
    json_t *scenario = json_pack("{si sb ss}", "version", SCENARIO_VERSION, "replay", true, "engine",
                                 call->target.cloud->simulation->engine->ops->name);

    if (!add_sections(scenario, history)) {
        json_decref(scenario);
        scenario = NULL;
        (void)error_out_of_memory(error);
    }
    json_decref(history);
    return scenario;
}

const struct control_handler history_request = {.name = "history", .answer = answer};

static void print_line(const char *margin, const json_t *value, struct text *out)
{
    char *text = json_dumps(value, AS_TYPED);

    if (text)
        text_print(out, "%s%s\n", margin, text);
    else
        out->failed = true;
    free(text);
}

void export_yaml(json_t *scenario, struct text *out)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (scenario, key, value) {
        text_print(out, "%s:", key);
        if (json_array_size(value) == 0)
            print_line(" ", value, out);
        for (size_t i = 0; i < json_array_size(value); i++)
            print_line(i ? "  - " : "\n  - ", json_array_get(value, i), out);
    }
}
