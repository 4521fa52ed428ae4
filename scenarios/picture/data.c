#include "scenarios/picture/data.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/engine/engine.h"
#include "fabric-model/formats/quote.h"
#include "fabric-model/topology/hierarchy.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/picture/counters.h"
#include "scenarios/picture/harm.h"
#include "scenarios/report/report.h"

enum {
    LEVEL_STEPS = 50,
    GRAIN_BYTES = 256 * 4096, /* of the largest packets */
    STRETCHES_TO_DRAW_A_LAP = 8,
};

/* Nothing, under 1%, then steps of 2%. */
static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* Programs' output and the clouds' answers stay out, since a live page is read without a token. */
static const char *const run_keys[] = {"seed", "events", "assumptions", "jobs"};
static const char *const verdict_keys[] = {"passed", "description", "failed_jobs", "failed_step",
                                           "expectations"};

static const char *comma(uint32_t index)
{
    return index ? "," : "";
}

static double microseconds(uint64_t time_ps)
{
    return (double)time_ps / (double)PS_PER_US;
}

static bool is_drawn(const struct fabric *fabric, uint32_t port)
{
    return fabric->ports[port].nic != NO_INDEX ||
           fabric->devices[fabric->ports[port].device].kind == DEVICE_SWITCH;
}

/* One end of each cable, but for those to adapters of no node, such as a switch's own aggregation node. */
static bool list_links(const struct fabric *fabric, struct index_list *links)
{
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        if (fabric_port_leads_cable(fabric, port) && is_drawn(fabric, port) &&
            is_drawn(fabric, fabric->ports[port].peer) && !index_list_add(links, port))
            return false;
    }
    return true;
}

static void write_nodes(const struct fabric *fabric, struct text *out)
{
    text_print(out, "\"nodes\":[");
    for (uint32_t i = 0; i < fabric->node_count; i++) {
        text_print(out, "%s[", comma(i));
        quote_json(out, fabric->nodes[i].name);
        text_print(out, ",%u,%u]", fabric->nodes[i].pod, fabric->nodes[i].su);
    }
    text_print(out, "],\n");
}

/* Adds the racks of the SU that begins at this node to its name, as in "su001 (rack001)". */
static void add_racks(const struct fabric *fabric, uint32_t first, char name[MAX_NAME_BYTES])
{
    const size_t used = strlen(name);
    char from[MAX_NAME_BYTES];
    char to[MAX_NAME_BYTES];
    uint32_t last = first;

    while (last + 1 < fabric->node_count && fabric->nodes[last + 1].su == fabric->nodes[first].su)
        last++;

    const bool is_one =
        strcmp(fabric_rack_name(fabric, first, from), fabric_rack_name(fabric, last, to)) == 0;

    if (snprintf(name + used, MAX_NAME_BYTES - used, " (%s%s%s)", from, is_one ? "" : " to ",
                 is_one ? "" : to) >= (int)(MAX_NAME_BYTES - used))
        name[used] = '\0';
}

/* The name of each POD or SU, by its number. */
static void write_groups(const struct fabric *fabric, enum hierarchy_level level, struct text *out)
{
    uint32_t previous = NO_INDEX;
    struct hierarchy_path path;

    text_print(out, "\"%s\":{", level == LEVEL_POD ? "pods" : "sus");
    for (uint32_t i = 0; i < fabric->node_count; i++) {
        const uint32_t group = level == LEVEL_POD ? fabric->nodes[i].pod : fabric->nodes[i].su;

        if (group == previous)
            continue;
        fabric_node_path(fabric, i, &path);
        if (level == LEVEL_SU && hardware_has_racks(&fabric->hardware))
            add_racks(fabric, i, path.names[level]);
        text_print(out, "%s\"%u\":", comma(i), group);
        quote_json(out, path.names[level]);
        previous = group;
    }
    text_print(out, "},\n");
}

static void write_switches(const struct fabric *fabric, struct text *out)
{
    uint32_t written = 0;

    text_print(out, "\"switches\":{");
    for (uint32_t i = 0; i < fabric->device_count; i++) {
        const struct device *device = &fabric->devices[i];

        if (device->kind != DEVICE_SWITCH)
            continue;
        text_print(out, "%s\"%u\":[", comma(written++), i);
        quote_json(out, device->name);
        text_print(out, ",%u,%u,%u]", device->tier, device->pod, device->su);
    }
    text_print(out, "},\n");
}

static void write_end(const struct fabric *fabric, uint32_t port, struct text *out)
{
    const uint32_t nic = fabric->ports[port].nic;

    if (nic == NO_INDEX)
        text_print(out, "%u,%u,", fabric->ports[port].device, fabric_port_number(fabric, port));
    else
        text_print(out, "-%u,%u,", fabric->nics[nic].node + 1,
                   nic - fabric->nodes[fabric->nics[nic].node].first_nic);
}

static void write_links(const struct fabric *fabric, const struct index_list *links, struct text *out)
{
    text_print(out, "\"links\":[");
    for (uint32_t i = 0; i < links->count; i++) {
        const struct port *port = &fabric->ports[links->items[i]];

        text_print(out, "%s", comma(i));
        write_end(fabric, links->items[i], out);
        write_end(fabric, port->peer, out);
        text_print(out, "%g", (double)port->nominal_bps / 1e9);
    }
    text_print(out, "],\n");
}

/* A letter for each value, and after it a count where it repeats. */
struct series {
    struct text *out;
    uint32_t value, repeats;
};

static void series_flush(struct series *series)
{
    if (series->repeats)
        text_append(series->out, &letters[series->value], 1);
    if (series->repeats > 1)
        text_print(series->out, "%u", series->repeats);
    series->repeats = 0;
}

static void series_add(struct series *series, uint32_t value)
{
    if (value != series->value)
        series_flush(series);
    series->value = value;
    series->repeats++;
}

static uint32_t level_of(float part)
{
    return part > 0 ? 1 + (uint32_t)lroundf(fminf(part, 1) * LEVEL_STEPS) : 0;
}

static uint32_t load_of(struct port_sample sample)
{
    return level_of(sample.load);
}

static uint32_t waiting_of(struct port_sample sample)
{
    return level_of(sample.waiting);
}

static uint32_t state_of(struct port_sample sample)
{
    return sample.state;
}

/* Over the stretch's busy time, so that the figures do not depend on how many pauses it has taken in. */
static struct port_sample while_busy(const struct stretch *stretch, uint32_t port)
{
    struct port_sample sample = stretch_port(stretch, port);
    const float scale = (float)(stretch->end_ps - stretch->start_ps) / (float)MAX(stretch->busy_ps, 1);

    sample.load *= scale;
    sample.waiting *= scale;
    return sample;
}

static void write_stretch(const struct recording *recording, const struct stretch *stretch,
                          const struct index_list *links, struct text *out)
{
    static const struct {
        const char *key;
        uint32_t (*value)(struct port_sample sample);
        uint32_t ends;
    } columns[] = {{"load", load_of, 2}, {"waiting", waiting_of, 2}, {"state", state_of, 1}};
    const struct fabric *fabric = recording->simulation->fabric;
    uint32_t slow_count = 0;

    text_print(out, "{\"end_us\":%.6f,\"busy_us\":%.6f,\"sent\":%.0f",
               microseconds(stretch->end_ps - recording->started_ps), microseconds(stretch->busy_ps),
               stretch->nic_bytes);
    for (size_t column = 0; column < ARRAY_LENGTH(columns); column++) {
        struct series series = {.out = out};

        text_print(out, ",\"%s\":\"", columns[column].key);
        for (uint32_t i = 0; i < columns[column].ends * links->count; i++) {
            const uint32_t port = links->items[i % links->count];

            series_add(&series, columns[column].value(
                                    while_busy(stretch, i < links->count ? port : fabric->ports[port].peer)));
        }
        series_flush(&series);
        text_print(out, "\"");
    }
    text_print(out, ",\"rates\":{");
    for (uint32_t i = 0; i < links->count; i++) {
        const struct port_sample sample = stretch_port(stretch, links->items[i]);

        if (sample.state != LINK_ABSENT &&
            sample.gbps != (float)((double)fabric->ports[links->items[i]].nominal_bps / 1e9))
            text_print(out, "%s\"%u\":%g", comma(slow_count++), i, (double)sample.gbps);
    }
    text_print(out, "}}");
}

static void write_spans(const struct recorded_job *job, struct text *out)
{
    text_print(out, ",\"spans\":[");
    for (uint32_t i = 0; i < job->span_count; i++) {
        const struct step_span *span = &job->spans[i];

        text_print(out, "%s%u,%u,%u,%u,%.9g,%.6g", comma(i), span->stage, (uint32_t)span->activity,
                   span->micro_batch == NO_INDEX ? 0 : span->micro_batch + 1, span->chunk,
                   (double)span->start_ps / (double)PS_PER_US,
                   (double)(span->end_ps - span->start_ps) / (double)PS_PER_US);
    }
    text_print(out, "]");
}

/* Whether the job has several laps, and the stretches are too few or mostly too blurred to tell them apart.
 */
static bool needs_laps(const struct recording *recording, const struct recorded_job *job)
{
    uint64_t blurred_ps = 0;

    for (const struct stretch *at = recording->stretches; at < recording->stretches + recording->count;
         at++) {
        if (at->blurred && at->start_ps < job->finished_ps && job->started_ps < at->end_ps)
            blurred_ps += MIN(at->end_ps, job->finished_ps) - MAX(at->start_ps, job->started_ps);
    }
    return job->laps.count > 0 &&
           (job->laps.ended * STRETCHES_TO_DRAW_A_LAP > recording_stretch_limit(recording) ||
            blurred_ps > (job->finished_ps - job->started_ps) / 2);
}

static void write_laps(const struct recording *recording, const struct laps *laps, struct text *out)
{
    text_print(out, ",\"laps\":[");
    for (uint32_t i = 0; i < laps->count; i++)
        text_print(out, "%s[%.6f,%.0f]", comma(i), microseconds(laps->marks[i].at_ps - recording->started_ps),
                   laps->marks[i].moved_bytes);
    text_print(out, "]");
}

static void write_job(const struct picture *picture, uint32_t index, struct text *out)
{
    const struct recording *recording = picture->recording;
    const struct recorded_job *job = &recording->jobs[index];
    json_t *result = json_copy(json_object_get(json_object_get(picture->results, "jobs"), job->name));
    uint32_t written = 0;

    text_print(out, "%s\n{\"name\":", comma(index));
    quote_json(out, job->name);
    text_print(out, ",\"kind\":\"%s\",\"status\":\"%s\"", job->kind, job_status_name(job->status));
    if (job->status != JOB_WAITING)
        text_print(out, ",\"span_us\":[%.6f,%.6f]",
                   (double)(job->started_ps - recording->started_ps) / (double)PS_PER_US,
                   (double)(job->finished_ps - recording->started_ps) / (double)PS_PER_US);
    if (job->span_count)
        write_spans(job, out);
    if (needs_laps(recording, job))
        write_laps(recording, &job->laps, out);
    text_print(out, ",\"bytes\":{");
    for (uint32_t i = 0; i < recording->count; i++) {
        if (recording->stretches[i].job_bytes[index] > 0)
            text_print(out, "%s\"%u\":%.0f", comma(written++), i, recording->stretches[i].job_bytes[index]);
    }
    text_print(out, "},\"result\":");
    (void)json_object_del(result, "output");
    report_value(result ? result : json_null(), out);
    text_print(out, "}");
    json_decref(result);
}

/* Payload arrives in whole packets. Over this time, one more or less hardly changes a link's rate. */
static double grain_us(const struct simulation *simulation)
{
    const struct fabric *fabric = simulation->fabric;
    uint64_t slowest_bps = UINT64_MAX;

    for (uint32_t i = 0; i < fabric->nic_count; i++) {
        if (fabric->ports[fabric->nics[i].port].nominal_bps > 0)
            slowest_bps = MIN(slowest_bps, fabric->ports[fabric->nics[i].port].nominal_bps);
    }
    return 8e6 * GRAIN_BYTES / (double)slowest_bps * (double)simulation->rate_divisor;
}

static void write_heading(const struct picture *picture, struct text *out)
{
    const struct simulation *simulation = picture->recording->simulation;
    const char *key = NULL;
    const json_t *value = NULL;

    text_print(out, "{\"name\":");
    quote_json(out, simulation->fabric->name);
    text_print(out, ",\"engine\":\"%s\",\"rate_scale\":%" PRIu64 ",\n", simulation->engine->ops->name,
               simulation->rate_divisor);
    text_print(out, "\"origin_us\":%.6f,\"grain_us\":%g,\n", microseconds(picture->recording->started_ps),
               grain_us(simulation));
    if (picture->revision)
        text_print(out, "\"revision\":\"%s\",\n", picture->revision);
    json_object_foreach ((json_t *)picture->results, key, value) {
        if (strcmp(key, "jobs") == 0)
            continue;
        text_print(out, "\"%s\":", key);
        report_value(value, out);
        text_print(out, ",\n");
    }
}

void picture_write_data(const struct picture *picture, struct text *out)
{
    const struct recording *recording = picture->recording;
    const struct fabric *fabric = recording->simulation->fabric;
    struct index_list links = {0};

    if (recording->failed || !list_links(fabric, &links)) {
        out->failed = true;
        index_list_free(&links);
        return;
    }
    write_heading(picture, out);
    write_groups(fabric, LEVEL_POD, out);
    write_groups(fabric, LEVEL_SU, out);
    write_nodes(fabric, out);
    write_switches(fabric, out);
    write_links(fabric, &links, out);
    if (picture->counters)
        picture_write_counters(fabric, picture->counters, &links, out);
    text_print(out, "\"jobs\":[");
    for (uint32_t i = 0; i < recording->job_count; i++)
        write_job(picture, i, out);
    text_print(out, "],\n\"stretches\":[");
    for (uint32_t i = 0; i < recording->count; i++) {
        text_print(out, "%s\n", comma(i));
        write_stretch(recording, &recording->stretches[i], &links, out);
    }
    text_print(out, "],\n\"present\":");
    write_stretch(recording, &recording->open, &links, out);
    text_print(out, "}");
    index_list_free(&links);
}

static void copy_keys(json_t **to, const json_t *from, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (json_object_get(from, keys[i]))
            put(to, keys[i], json_incref(json_object_get(from, keys[i])));
    }
}

json_t *picture_keep_results(const struct recording *recording, const json_t *results)
{
    json_t *kept = results ? json_pack("{so}", "findings", harm_name_jobs(recording, results)) : NULL;

    copy_keys(&kept, results, run_keys, ARRAY_LENGTH(run_keys));
    return kept;
}

void picture_put_verdict(json_t **shown, const char *scenario_name, const json_t *results)
{
    /* Without its folder, so that the page does not depend on where the scenario lies. */
    const char *slash = strrchr(scenario_name, '/');

    put(shown, "scenario", utf8_json_string(slash ? slash + 1 : scenario_name));
    copy_keys(shown, results, verdict_keys, ARRAY_LENGTH(verdict_keys));
}
