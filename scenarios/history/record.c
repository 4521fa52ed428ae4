#include "scenarios/history/record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cloud/history.h"
#include "fabric-model/base/hostlist.h"
#include "fabric-model/engine/engine.h"
#include "scenarios/input/utf8.h"
#include "scenarios/input/value_json.h"
#include "scenarios/json/fields.h"
#include "scenarios/sections/sections.h"
#include "scenarios/spec/model_file.h"
#include "scenarios/spec/snapshot.h"

/* One transaction that adds parts of a scenario, as they were written, to the history. */
struct recorder {
    struct cloud *cloud;
    const struct scenario *scenario;
    struct document document;
    const struct value *root;
    bool at_time_zero; /* when routes follow a fault at once */
    uint64_t end_ps;   /* of all that it has added */
};

static bool begin(struct recorder *recorder, struct cloud *cloud, const struct scenario *scenario,
                  struct error *error)
{
    *recorder = (struct recorder){.cloud = cloud, .scenario = scenario};
    recorder->root = snapshot_parse(scenario->snapshot, &recorder->document, error);
    if (recorder->root)
        store_begin(cloud->store);
    else
        document_free(&recorder->document);
    return recorder->root != NULL;
}

static void last_until(struct recorder *recorder, uint64_t time_ps)
{
    if (time_ps > recorder->end_ps)
        recorder->end_ps = time_ps;
}

static bool finish(struct recorder *recorder, struct error *error)
{
    history_settle(recorder->cloud, recorder->end_ps);
    document_free(&recorder->document);
    return store_commit(recorder->cloud->store, error);
}

static json_t *written_entry(const struct recorder *recorder, const char *section, uint32_t index)
{
    return value_to_json(value_get(recorder->root, section)->members[index].value);
}

static const char *target_name(const struct fault *fault, const struct fabric *fabric,
                               char name[PORT_NAME_BYTES])
{
    if (fault->port != NO_INDEX)
        return fabric_port_name(fabric, fault->port, name);
    return fault->device != NO_INDEX ? fabric->devices[fault->device].name : fabric->nodes[fault->node].name;
}

static void add_event(struct recorder *recorder, uint32_t index, uint64_t began_ps)
{
    static const char *const targets[] = {"link", "switch", "node"};
    const struct scenario *scenario = recorder->scenario;
    const struct fault *fault = &scenario->faults[index];
    json_t *event = written_entry(recorder, "events", scenario->fault_entries.items[index]);
    char name[PORT_NAME_BYTES];

    for (uint32_t i = 0; i < ARRAY_LENGTH(targets); i++) {
        if (json_object_get(event, targets[i]))
            put(&event, targets[i], json_string(target_name(fault, scenario_last_fabric(scenario), name)));
    }
    put(&event, "at", history_time(time_after(began_ps, fault->at_ps)));
    if (recorder->at_time_zero && fault->at_ps == 0 && fault_sets_state(fault))
        put(&event, "rerouted", json_true());
    history_add(recorder->cloud, "events", event);
    if (fault->changes & FAULT_GROW)
        history_add(recorder->cloud, "steps", json_pack("{sI}", "grow", (json_int_t)fault->node_count));
    last_until(recorder, time_after(began_ps, fault_last_ps(fault)));
}

/* Paths are made absolute, so that the export can be saved in any folder. */
static void make_absolute(json_t **fabric, const struct value *section, const char *key)
{
    const struct value *path = value_get(section, key);
    struct text relative = {0};

    if (!path || path->text[0] == '/' || (strcmp(key, "import") != 0 && !strpbrk(path->text, "/.")))
        return;
    text_print(&relative, "%s/%s", path->place.folder, path->text);

    char *absolute = realpath(text_string(&relative), NULL);

    if (absolute)
        put(fabric, key, utf8_json_string(absolute));
    free(absolute);
    text_free(&relative);
}

static json_t *describe_setting(const struct recorder *recorder)
{
    static const char *const keys[] = {"networks", "cloud"};
    const struct value *section = value_get(recorder->root, "fabric");
    json_t *fabric = value_to_json(section);

    make_absolute(&fabric, section, "import");
    make_absolute(&fabric, section, "preset");
    make_absolute(&fabric, section, "hardware");

    json_t *setting = json_pack("{sI ss* so}", "seed", (json_int_t)recorder->scenario->seed, "datapath",
                                recorder->scenario->datapath, "fabric", fabric);

    put(&setting, "engine", json_string(recorder->cloud->simulation->engine->ops->name));
    if (recorder->scenario->private_tmp)
        put(&setting, "private_tmp", json_true());
    if (recorder->scenario->gpus)
        put(&setting, "gpus", json_true());
    for (uint32_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (value_get(recorder->root, keys[i]))
            put(&setting, keys[i], value_to_json(value_get(recorder->root, keys[i])));
    }
    return setting;
}

bool record_setting(struct cloud *cloud, const struct scenario *scenario, struct error *error)
{
    struct recorder recorder;

    if (!begin(&recorder, cloud, scenario, error))
        return false;
    history_add(cloud, "setting", describe_setting(&recorder));
    return finish(&recorder, error);
}

bool record_first_events(struct cloud *cloud, const struct scenario *scenario, struct error *error)
{
    struct recorder recorder;

    if (!begin(&recorder, cloud, scenario, error))
        return false;
    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        if (scenario->is_replay || fault_last_ps(&scenario->faults[i]) == 0)
            add_event(&recorder, i, 0);
    }
    return finish(&recorder, error);
}

bool record_events(struct cloud *cloud, const struct scenario *scenario, struct record_mark *mark,
                   struct error *error)
{
    struct recorder recorder;

    if (!begin(&recorder, cloud, scenario, error))
        return false;
    *mark = (struct record_mark){history_clock_ps(cloud), cloud->simulation->jobs_added};
    recorder.at_time_zero = cloud->simulation->timeline.now_ps == 0;
    for (uint32_t i = 0; i < scenario->fault_count; i++)
        add_event(&recorder, i, mark->began_ps);
    return finish(&recorder, error);
}

static void name_members(json_t **job, const char *key, const struct index_list *list, bool are_nics,
                         const struct fabric *fabric)
{
    struct text names = {0};
    char name[PORT_NAME_BYTES];

    if (!json_object_get(*job, key))
        return;
    for (uint32_t i = 0; i < list->count; i++)
        text_print(&names, "%s%s", i ? "," : "",
                   are_nics ? fabric_port_name(fabric, fabric->nics[list->items[i]].port, name)
                            : fabric->nodes[list->items[i]].name);
    put(job, key, names.failed ? NULL : json_string(text_string(&names)));
    text_free(&names);
}

static uint64_t picoseconds_at(const json_t *result, const char *key)
{
    return (uint64_t)round(json_number_value(json_object_get(result, key)) * (double)PS_PER_US);
}

static json_t *first_nodes(const struct fabric *fabric, uint32_t count)
{
    const char **names = (const char **)calloc(fabric->node_count, sizeof *names);
    struct text list = {0};

    if (!names)
        return NULL;
    for (uint32_t i = 0; i < fabric->node_count; i++)
        names[i] = fabric->nodes[i].name;
    hostlist_compress(&list, names, count);

    json_t *string = list.failed ? NULL : json_string(text_string(&list));

    text_free(&list);
    free((void *)names);
    return string;
}

/* The nodes that the fabric had at a time in the scenario, as a hostlist. */
static json_t *nodes_at(const struct scenario *scenario, const json_t *results, uint64_t time_ps)
{
    const json_t *before = json_object_get(json_object_get(results, "growth"), "nodes_before");
    uint32_t count = before ? (uint32_t)json_integer_value(before) : scenario->fabric->node_count;

    for (const struct fault *fault = scenario->faults; fault < scenario->faults + scenario->fault_count;
         fault++) {
        if (fault->changes & FAULT_GROW && fault->at_ps <= time_ps && fault->node_count > count)
            count = fault->node_count;
    }
    return first_nodes(scenario->fabric, count);
}

static json_t *distances_to(const struct index_list *jobs, uint32_t index)
{
    json_t *distances = json_array();

    for (uint32_t i = 0; distances && i < jobs->count; i++) {
        if (json_array_append_new(distances, json_integer((json_int_t)jobs->items[i] - index)) != 0) {
            json_decref(distances);
            return NULL;
        }
    }
    return distances;
}

/* A job that the testbed ended, as stalled or as too long, is ended at the same moment by a timeout. */
static void put_times(json_t **job, const struct job_spec *spec, uint32_t index, const json_t *result,
                      uint64_t began_ps)
{
    const char *status = json_string_value(json_object_get(result, "status"));
    const uint64_t time_ps = picoseconds_at(result, "time_us");
    const bool timed_out = strcmp(status, job_status_name(JOB_TIMEOUT)) == 0;

    json_object_del(*job, "after");
    if (timed_out && time_ps != spec->timeout_ps)
        put(job, "timeout", history_time(time_ps ? time_ps : 1));
    if (spec->after.count > 0 && !(timed_out && time_ps == 0))
        put(job, RECORDED_AFTER, distances_to(&spec->after, index));
    else
        put(job, "start", history_time(time_after(began_ps, picoseconds_at(result, "start_us"))));
}

/* A model file is written out in its place, since the history may be saved in any folder. */
static void put_model(json_t **job, struct recorder *recorder, uint32_t index)
{
    const struct value *written = value_get(recorder->root, "jobs")->members[index].value;
    struct error ignored;

    if (!model_is_file(written))
        return;

    const struct value *shape =
        model_file_read(recorder->scenario->snapshot, &recorder->document, written, &ignored);

    put(job, "model", shape ? value_to_json(shape) : NULL);
}

static void add_job(struct recorder *recorder, uint32_t index, const json_t *results,
                    const struct record_mark *mark)
{
    const struct fabric *fabric = recorder->scenario->fabric;
    const struct job_spec *spec = &recorder->scenario->jobs[index];
    const json_t *result = json_object_get(json_object_get(results, "jobs"), spec->name);
    const uint64_t start_ps = time_after(mark->began_ps, picoseconds_at(result, "start_us"));
    json_t *job = written_entry(recorder, "jobs", index);

    json_object_del(job, "placement");
    put(&job, "name", json_string(spec->name));
    put_model(&job, recorder, index);
    put_times(&job, spec, index, result, mark->began_ps);
    put(&job, "stream", json_integer(spec->stream ? spec->stream : mark->jobs_before + index + 1));
    put(&job, RECORDED_STATUS, json_incref(json_object_get(result, "status")));
    name_members(&job, "node", &spec->nodes, false, fabric);
    name_members(&job, "nodes", &spec->nodes, false, fabric);
    name_members(&job, "from", &spec->from, true, fabric);
    name_members(&job, "to", &spec->to, true, fabric);
    if (fabric->design && spec->nodes.count == 0 && spec->kind->ends == JOB_ON_NODES)
        put(&job, RECORDED_NODES, nodes_at(recorder->scenario, results, picoseconds_at(result, "start_us")));
    history_add(recorder->cloud, "jobs", job);
    last_until(recorder, time_after(start_ps, picoseconds_at(result, "time_us")));
}

bool record_jobs(struct cloud *cloud, const struct scenario *scenario, const json_t *results,
                 const struct record_mark *mark, struct error *error)
{
    struct recorder recorder;

    if (!begin(&recorder, cloud, scenario, error))
        return false;
    for (uint32_t i = 0; i < scenario->job_count; i++)
        add_job(&recorder, i, results, mark);
    return finish(&recorder, error);
}
