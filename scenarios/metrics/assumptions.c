#include "scenarios/metrics/assumptions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/units.h"
#include "fabric-model/jobs/traffic.h"
#include "fabric-model/simulation/simulation.h"
#include "fabric-model/topology/layout.h"
#include "scenarios/json/fields.h"

/* The engines differ by less than this, unless the results say so. */
#define MOST_DISAGREEMENT 0.2
/* Nor does a built ratio differ by more than this from the one asked for. */
#define MOST_ROUNDING 0.01

struct start {
    uint64_t time_ps;
    uint32_t job;
};

static int compare_starts(const void *left, const void *right)
{
    const struct start *a = left;
    const struct start *b = right;

    if (a->time_ps != b->time_ps)
        return a->time_ps < b->time_ps ? -1 : 1;
    return (a->job > b->job) - (a->job < b->job);
}

/* `holders` has, for each node, the job that ends last of those that started earlier on its GPUs. */
static void take_gpus(const struct job_batch *batch, uint32_t index, uint32_t *holders, uint32_t *sharers)
{
    const struct job *job = &batch->jobs[index];

    for (uint32_t i = 0; i < traffic_node_count(job->spec, job->simulation->fabric); i++) {
        uint32_t *holder = &holders[traffic_node(job->spec, i)];
        const uint64_t held_until_ps = *holder == NO_INDEX ? 0 : batch->jobs[*holder].finished_ps;

        if (*holder != index && held_until_ps > job->started_ps) {
            sharers[index] = *holder;
            sharers[*holder] = index;
        }
        if (held_until_ps < job->finished_ps)
            *holder = index;
    }
}

/* For each job, one that used some of its GPUs while it did, or NO_INDEX. NULL when memory runs out. */
static uint32_t *find_gpu_sharers(const struct job_batch *batch)
{
    uint32_t *holders = indices_create(batch->jobs[0].simulation->fabric->node_count);
    struct start *starts = calloc(batch->count, sizeof *starts);
    uint32_t *sharers = holders && starts ? indices_create(batch->count) : NULL;
    uint32_t count = 0;

    for (uint32_t i = 0; sharers && i < batch->count; i++) {
        const struct job *job = &batch->jobs[i];

        if (job->spec->kind->uses_gpus && job->finished_ps > job->started_ps)
            starts[count++] = (struct start){job->started_ps, i};
    }
    if (count > 0)
        qsort(starts, count, sizeof *starts, compare_starts);
    for (uint32_t i = 0; i < count; i++)
        take_gpus(batch, starts[i].job, holders, sharers);
    free(starts);
    free(holders);
    return sharers;
}

static void write_rounded_tier(const char *switches, uint32_t downlinks, uint32_t uplinks, double asked,
                               const char *key, struct text *lines)
{
    if (uplinks == 0)
        return;

    const double built = (double)downlinks / uplinks;

    if (fabs(built / asked - 1) > MOST_ROUNDING)
        text_print(lines,
                   "The %s are oversubscribed %.3g:1 and not %.3g:1, as each has %u downlinks and %u whole "
                   "uplink%s. Another %s may divide evenly.\n",
                   switches, built, asked, downlinks, uplinks, plural(uplinks), key);
}

static void write_rounded_tiers(const struct fabric_design *design, struct text *lines)
{
    struct layout layout;
    struct error error;

    if (!design || !layout_plan(&layout, design, &error))
        return;
    write_rounded_tier("leaves", layout.leaf_downlinks, layout.leaf_uplinks, layout.design.oversubscription,
                       "nodes_per_su", lines);
    write_rounded_tier("spines", layout.spine_downlinks, layout.spine_uplinks,
                       layout.design.spine_oversubscription, "sus_per_pod", lines);
}

static bool disagree(double value, double reference)
{
    return fabs(value - reference) > MOST_DISAGREEMENT * reference;
}

/* A job that runs for a set time differs only in its throughput. */
static void write_disagreement(const struct job *job, struct text *lines)
{
    const struct second_opinion *packets = &job->assumptions.packets;
    const char *status = job_status_name(job->status);
    const uint64_t time_ps = job->finished_ps - job->started_ps;
    const double gbps = traffic_gbps(job_moved_bytes(job), time_ps);
    const double packets_gbps = traffic_gbps(packets->bytes, packets->time_ps);

    if (strcmp(status, packets->status) != 0)
        text_print(lines, "It ends %s here, but %s", status, packets->status);
    else if (disagree((double)time_ps, (double)packets->time_ps))
        text_print(lines, "It takes %s here, but %s", units_time(time_ps).text,
                   units_time(packets->time_ps).text);
    else if (job->status == JOB_OK && disagree(packets_gbps, gbps))
        text_print(lines, "It gets %.4g Gb/s here, but %.4g", gbps, packets_gbps);
    else
        return;
    text_print(lines, " when packets are followed one by one. Try the packet engine.\n");
}

static void write_lines(const struct job *job, struct text *lines)
{
    const uint32_t mtu_bytes = traffic_mtu_bytes(job->spec, job->simulation->fabric);

    for (enum assumption assumption = 0; assumption < ASSUMPTION_COUNT; assumption++) {
        if (assumptions_have(job->assumptions, assumption))
            text_print(lines, "%s\n", assumption_text(assumption));
    }
    if (job->assumptions.packets.status)
        write_disagreement(job, lines);
    if (job->spec->mtu_bytes > mtu_bytes)
        text_print(lines, "It asked for an MTU of %u, and got the fabric's %u.\n", job->spec->mtu_bytes,
                   mtu_bytes);
    write_rounded_tiers(job->simulation->fabric->design, lines);
    if (job->spec->kind->assumed)
        job->spec->kind->assumed(job, lines);
}

/* Takes over the text. */
static void add(json_t **list, const struct job *job, json_t *text)
{
    push(list, json_pack("{ss so}", "job", job->spec->name, "text", text));
}

json_t *assumptions_json(const struct job_batch *batch)
{
    if (batch->count == 0)
        return json_array();

    uint32_t *sharers = find_gpu_sharers(batch);
    json_t *list = sharers ? json_array() : NULL;

    for (uint32_t i = 0; list && i < batch->count; i++) {
        const struct job *job = &batch->jobs[i];
        struct text lines = {0};

        write_lines(job, &lines);
        if (lines.failed)
            add(&list, job, NULL);
        for (const char *line = text_string(&lines), *end; (end = strchr(line, '\n')); line = end + 1)
            add(&list, job, json_stringn(line, (size_t)(end - line)));
        if (sharers[i] != NO_INDEX)
            add(&list, job,
                json_sprintf("It shares GPUs with \"%s\", which runs at the same time. They share NVLink and "
                             "NICs, but each computes as if it had the GPUs to itself.",
                             batch->jobs[sharers[i]].spec->name));
        text_free(&lines);
    }
    free(sharers);
    return list;
}
