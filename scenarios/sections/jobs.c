/* The `jobs` section. One table holds every key; each kind says which of them it takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/command_job.h"
#include "fabric-model/base/suggest.h"
#include "scenarios/sections/collectives.h"
#include "scenarios/sections/placement.h"
#include "scenarios/sections/sections.h"

enum {
    MAX_QPS = 1024,
    MAX_DEPTH = 65536,
    MAX_FACTOR = 1024,
    MAX_GPUS_PER_NODE = 72,
    EVERY_KIND = 1 << 0,
    WITH_NODES = 1 << 1, /* for the kinds that take `nodes` */
};

const struct job_kind *job_kind_at(uint32_t index)
{
    uint32_t modelled = 0;

    while (job_kinds[modelled])
        modelled++;
    if (index < modelled)
        return job_kinds[index];
    return index == modelled ? &command_job_kind : NULL;
}

static const char *kind_name(const void *unused, uint32_t index)
{
    (void)unused;
    return job_kind_at(index) ? job_kind_at(index)->name : NULL;
}

static bool read_kind(const struct field *field, struct error *error)
{
    const uint32_t index = name_choose(field->value->text, "kind of job", kind_name, NULL, error);

    if (index == NO_INDEX)
        return reader_blame(field->reader, field->value);
    ((struct job_spec *)field->target)->kind = job_kind_at(index);
    return true;
}

static bool read_one_node(const struct field *field, struct error *error)
{
    return read_nodes(field, error) &&
           (((struct index_list *)field->target)->count == 1 ||
            error_set(error, ERROR_INPUT, "name one node; give each its own job"));
}

static bool read_timeout(const struct field *field, struct error *error)
{
    return read_time(field, error) &&
           (*(uint64_t *)field->target > 0 || error_set(error, ERROR_INPUT, "it must be above zero"));
}

/* It is kept as the share of writes, so that zero is the default. */
static bool read_read_share(const struct field *field, struct error *error)
{
    double *share = field->target;

    if (!read_fraction(field, error))
        return false;
    *share = 1 - *share;
    return true;
}

static bool read_clock(const struct field *field, struct error *error)
{
    static const char *const names[] = {"wall", "model", NULL};
    const uint32_t clock = field_choose(field, names);

    (void)error;
    *(bool *)field->target = clock == 1;
    return clock != NO_INDEX;
}

#define SPEC(member) FIELD(struct job_spec, member)

static const struct key job_keys[] = {
    {"name", read_text, SPEC(name), .flags = EVERY_KIND},
    {"kind", read_kind, .flags = EVERY_KIND},
    {"start", read_time, SPEC(start_ps), .flags = EVERY_KIND},
    {"after", .flags = EVERY_KIND, .compound = true},
    {"timeout", read_timeout, SPEC(timeout_ps), .flags = EVERY_KIND},
    {"sl", read_count, SPEC(sl), .most = SERVICE_LEVELS - 1, .flags = EVERY_KIND},
    {"from", read_nics, SPEC(from), .compound = true},
    {"to", read_nics, SPEC(to), .compound = true},
    {"nodes", read_job_nodes, SPEC(nodes), .compound = true},
    {"placement", .flags = WITH_NODES},
    {"node", read_one_node, SPEC(nodes)},
    {"size", read_job_size, .least = 1, .most = MAX_SIZE_BYTES},
    {"count", read_count, SPEC(count), .least = 1, .most = UINT32_MAX},
    {"qps", read_count, SPEC(qps), .least = 1, .most = MAX_QPS},
    {"depth", read_count, SPEC(depth), .least = 1, .most = MAX_DEPTH},
    {"mtu", read_mtu, SPEC(mtu_bytes)},
    {"duration", read_time, SPEC(duration_ps), .least = 1, .most = MAX_INTERVAL_PS},
    {"service_time", read_time, SPEC(service_ps), .least = 1, .most = MAX_LATENCY_PS},
    {"read_share", read_read_share, SPEC(write_share)},
    {"factor", read_count, SPEC(factor), .least = 2, .most = MAX_FACTOR},
    {"gpus_per_node", read_count, SPEC(gpus_per_node), .least = 1, .most = MAX_GPUS_PER_NODE},
    {"algorithm", .read = read_job_algorithm},
    {"compute", read_time, SPEC(compute_ps)},
    {"collectives", read_job_calls, .compound = true},
    {"run", read_text, SPEC(run)},
    {"clock", read_clock, SPEC(model_clock)},
    {0},
};

static bool is_listed(const char *const *names, const char *name)
{
    while (names && *names && strcmp(*names, name) != 0)
        names++;
    return names && *names;
}

static bool kind_takes(const struct job_kind *kind, const struct key *key)
{
    const char *name = key->flags & WITH_NODES ? "nodes" : key->name;

    return (key->flags & EVERY_KIND) || is_listed(kind->required_keys, name) ||
           is_listed(kind->optional_keys, name);
}

bool job_kind_takes(const struct job_kind *kind, const char *name)
{
    const struct key *key = key_find(job_keys, name);

    return key && kind_takes(kind, key);
}

/* The kind is read first, because it decides which keys there are. */
static bool read_job(struct reader *reader, const struct value *entry, struct job_spec *spec)
{
    const struct value *kind = value_get(entry, "kind");
    struct key keys[ARRAY_LENGTH(job_keys)] = {0};
    uint32_t key_count = 0;
    char what[64];

    if (!kind)
        return reader_read_map(reader, entry, "a job", job_keys, spec) &&
               reader_require(reader, entry, "a job", "kind");
    if (!read_kind(&(struct field){.reader = reader, .value = kind, .target = spec}, reader->error))
        return false;
    for (const struct key *key = job_keys; key->name; key++) {
        if (kind_takes(spec->kind, key))
            keys[key_count++] = *key;
    }
    (void)snprintf(what, sizeof what, "a job of kind %s", spec->kind->name);
    if (!reader_read_map(reader, entry, what, keys, spec) || !place_job(reader, entry, &spec->nodes))
        return false;
    for (const char *const *key = spec->kind->required_keys; key && *key; key++) {
        if (!reader_require(reader, entry, what, *key))
            return false;
    }
    return !spec->kind->check || spec->kind->check(spec, reader->scenario->fabric, reader->error) ||
           reader_blame(reader, entry);
}

static bool register_name(struct reader *reader, const struct value *section, uint32_t job)
{
    const char *name = reader->scenario->jobs[job].name;
    const uint32_t earlier = name_map_get(&reader->job_names, name);

    if (earlier != NO_INDEX)
        return reader_refuse(reader, value_get(section->members[job].value, "name"),
                             "the job on line %u is already named \"%s\"; rename one of them",
                             section->members[earlier].value->place.line, name);
    return name_map_put(&reader->job_names, name, job) || error_out_of_memory(reader->error);
}

/*
 * A job with no name goes by its kind or, once that is taken, by its kind and its number in the list. Where
 * that is taken too, it gets a number beyond the list's; `spare` is the next of those.
 */
static bool invent_name(struct reader *reader, struct job_spec *spec, uint32_t number, uint32_t *spare)
{
    char name[64];

    (void)snprintf(name, sizeof name, "%s", spec->kind->name);
    for (uint32_t tries = 0; name_map_get(&reader->job_names, name) != NO_INDEX; tries++)
        (void)snprintf(name, sizeof name, "%s-%u", spec->kind->name, tries ? (*spare)++ : number);
    spec->name = strdup(name);
    return spec->name || error_out_of_memory(reader->error);
}

uint32_t reader_find_job(const struct reader *reader, const char *name)
{
    const uint32_t job = name_map_get(&reader->job_names, name);
    struct suggestion suggestion = {.typed = name};

    if (job != NO_INDEX)
        return job;
    for (uint32_t i = 0; i < reader->scenario->job_count; i++)
        suggestion_consider(&suggestion, reader->scenario->jobs[i].name);
    error_format(reader->error, ERROR_INPUT, "unknown job \"%.80s\"%s", name, suggestion_hint(&suggestion));
    return NO_INDEX;
}

static bool read_after(struct reader *reader, const struct value *after, struct job_spec *spec)
{
    const bool is_list = after->kind == VALUE_LIST;

    for (uint32_t i = 0; i < (is_list ? after->count : 1); i++) {
        const struct value *name = is_list ? after->members[i].value : after;

        if (name->kind != VALUE_TEXT)
            return reader_refuse(reader, name, "\"after\" takes a job's name, or a list of names");
        if (!field_add_index(&(struct field){.reader = reader, .target = &spec->after},
                             reader_find_job(reader, name->text)))
            return reader_blame(reader, name);
    }
    return true;
}

/* The state of a depth-first search, kept off the call stack because a chain can be MAX_JOBS long. */
struct visit {
    uint32_t caller;
    uint32_t next_edge;
    bool entered, left;
};

/* Returns a job that waits for one on the path that led to it, or NO_INDEX. */
static uint32_t find_circle(const struct job_spec *jobs, struct visit *visits, uint32_t first)
{
    if (visits[first].entered)
        return NO_INDEX;
    visits[first] = (struct visit){.caller = NO_INDEX, .entered = true};
    for (uint32_t job = first; job != NO_INDEX;) {
        struct visit *visit = &visits[job];

        if (visit->next_edge == jobs[job].after.count) {
            visit->left = true;
            job = visit->caller;
            continue;
        }

        const uint32_t next = jobs[job].after.items[visit->next_edge++];

        if (visits[next].entered && !visits[next].left)
            return job;
        if (!visits[next].entered) {
            visits[next] = (struct visit){.caller = job, .entered = true};
            job = next;
        }
    }
    return NO_INDEX;
}

static bool refuse_circles(struct reader *reader, const struct value *section)
{
    const struct job_spec *jobs = reader->scenario->jobs;
    struct visit *visits = calloc(section->count, sizeof *visits);
    uint32_t job = NO_INDEX;

    if (!visits)
        return error_out_of_memory(reader->error);
    for (uint32_t first = 0; first < section->count && job == NO_INDEX; first++)
        job = find_circle(jobs, visits, first);
    if (job != NO_INDEX)
        (void)reader_refuse(reader, value_get(section->members[job].value, "after"),
                            "\"%s\" comes after \"%s\", which waits for it in turn; break the circle",
                            jobs[job].name, jobs[jobs[job].after.items[visits[job].next_edge - 1]].name);
    free(visits);
    return job == NO_INDEX;
}

bool read_jobs(struct reader *reader, const struct value *section)
{
    struct scenario *scenario = reader->scenario;
    bool ok = reader_expect_list(reader, section, "{kind: write, from: node0001, to: node0002, size: 1MiB}");

    if (!ok || section->count == 0)
        return ok;
    if (section->count > MAX_JOBS)
        return reader_refuse(reader, section, "%u jobs pass the limit of %d", section->count, MAX_JOBS);

    struct job_spec *jobs = calloc(section->count, sizeof *jobs);

    if (!jobs)
        return error_out_of_memory(reader->error);
    scenario->jobs = jobs;
    scenario->job_count = section->count;
    for (uint32_t i = 0; ok && i < section->count; i++)
        ok = read_job(reader, section->members[i].value, &jobs[i]) &&
             (!jobs[i].name || register_name(reader, section, i));
    for (uint32_t i = 0, spare = section->count + 1; ok && i < section->count; i++)
        ok = jobs[i].name ||
             (invent_name(reader, &jobs[i], i + 1, &spare) && register_name(reader, section, i));
    for (uint32_t i = 0; ok && i < section->count; i++) {
        const struct value *after = value_get(section->members[i].value, "after");

        ok = !after || read_after(reader, after, &jobs[i]);
    }
    return ok && refuse_circles(reader, section);
}
