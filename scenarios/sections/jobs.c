/* The `jobs` section. The keys that kinds share are here, and each kind brings a table of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/command_job.h"
#include "fabric-model/base/suggest.h"
#include "scenarios/sections/keys.h"
#include "scenarios/sections/placement.h"
#include "scenarios/sections/sections.h"

/* A key's flags are the kinds that take it, by their ends. */
enum {
    BETWEEN_NICS = 1 << JOB_BETWEEN_NICS,
    ON_NODES = 1 << JOB_ON_NODES,
    ON_ONE_NODE = 1 << JOB_ON_ONE_NODE,
    EVERY_KIND = BETWEEN_NICS | ON_NODES | ON_ONE_NODE,
};

enum {
    MOST_RETRIES = 7, /* a queue pair holds its count in three bits */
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

static bool read_kind(struct reader *reader, const struct value *kind, struct job_spec *spec)
{
    const uint32_t index = name_choose(kind->text, "kind of job", kind_name, NULL, reader->error);

    if (index == NO_INDEX)
        return reader_blame(reader, kind);
    return job_spec_init(spec, job_kind_at(index)) || error_out_of_memory(reader->error);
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

/* NCCL takes an exponent above 31 as 0. Here that is more often a time without its unit, so it is refused. */
static bool read_ib_timeout(const struct field *field, struct error *error)
{
    return read_count(field, error) ||
           error_set(error, ERROR_INPUT,
                     "\"%.80s\" is not from 0 to %d; a try lasts 4.096 us times 2 to this power, and 0 waits "
                     "for ever, as NCCL_IB_TIMEOUT does above %d",
                     field->value->text, NIC_MOST_TIMEOUT_EXPONENT, NIC_MOST_TIMEOUT_EXPONENT);
}

#define SPEC(member) FIELD(struct job_spec, member)

static const struct key job_keys[] = {
    {"name", read_text, SPEC(name), .flags = EVERY_KIND},
    {"kind", .flags = EVERY_KIND},
    {"start", read_time, SPEC(start_ps), .flags = EVERY_KIND},
    {"after", .flags = EVERY_KIND, .compound = true},
    {"timeout", read_timeout, SPEC(timeout_ps), .flags = EVERY_KIND},
    {"stream", read_count, SPEC(stream), .least = 1, .most = UINT32_MAX, .flags = EVERY_KIND},
    {"sl", read_count, SPEC(sl), .most = SERVICE_LEVELS - 1, .flags = EVERY_KIND},
    {"mtu", read_mtu, SPEC(mtu_bytes), .flags = BETWEEN_NICS | ON_NODES},
    {"ib_timeout", read_ib_timeout, SPEC(retry.timeout_exponent), .most = NIC_MOST_TIMEOUT_EXPONENT,
     .flags = BETWEEN_NICS | ON_NODES},
    {"ib_retries", read_count, SPEC(retry.retries), .most = MOST_RETRIES, .flags = BETWEEN_NICS | ON_NODES},
    {"from", read_nics, SPEC(from), .flags = BETWEEN_NICS, .required = true, .compound = true},
    {"to", read_nics, SPEC(to), .flags = BETWEEN_NICS, .required = true, .compound = true},
    {"nodes", read_job_nodes, SPEC(nodes), .flags = ON_NODES, .compound = true},
    {"placement", .flags = ON_NODES},
    {"node", read_one_node, SPEC(nodes), .flags = ON_ONE_NODE, .required = true},
    {0},
};

bool job_kind_takes(const struct job_kind *kind, const char *name)
{
    const struct key *key = key_find(job_keys, name);

    return key && key->flags & 1U << kind->ends;
}

bool job_kind_requires(const struct job_kind *kind, const char *name)
{
    return job_kind_takes(kind, name) && key_find(job_keys, name)->required;
}

/* A mistyped key or value says more than the lack of a kind, which may be its cause. */
static bool refuse_without_kind(struct reader *reader, const struct value *entry, struct job_spec *spec)
{
    struct key_table table = {0};

    for (const struct key *key = job_keys; key->name; key++)
        key_table_add(&table, *key);
    for (uint32_t i = 0; job_kind_at(i); i++)
        key_table_add_specs(&table, job_kind_at(i)->keys, false);
    return reader_read_map(reader, entry, "a job", table.keys, spec) &&
           reader_require(reader, entry, "a job", "kind");
}

/* The kind is read first, because it decides which keys there are. */
static bool read_job(struct reader *reader, const struct value *entry, struct job_spec *spec)
{
    const struct value *kind = value_get(entry, "kind");
    struct key_table table = {0};
    char what[64];

    if (!kind)
        return refuse_without_kind(reader, entry, spec);
    if (!read_kind(reader, kind, spec))
        return false;
    for (const struct key *key = job_keys; key->name; key++) {
        if (key->flags & 1U << spec->kind->ends)
            key_table_add(&table, *key);
    }
    key_table_add_specs(&table, spec->kind->keys, false);
    (void)snprintf(what, sizeof what, "a job of kind %s", spec->kind->name);
    return reader_read_map(reader, entry, what, table.keys, spec) && place_job(reader, entry, &spec->nodes) &&
           reader_read_keys(reader, entry, what, spec->kind->keys, table.keys, spec->settings) &&
           (!spec->kind->check || spec->kind->check(spec, reader->scenario->fabric, reader->error) ||
            reader_blame(reader, entry));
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
