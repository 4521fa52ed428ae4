#include "scenarios/picture/data.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/engine/engine.h"
#include "fabric-model/formats/quote.h"
#include "fabric-model/topology/hierarchy.h"
#include "scenarios/report/report.h"

enum {
    LEVEL_STEPS = 50,
};

/* Nothing, under 1%, then steps of 2%. */
static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* Programs' output and the clouds' answers stay out, since a live page is read without a token. */
static const char *const shown_results[] = {"passed",       "seed",        "description",
                                            "events",       "failed_jobs", "failed_step",
                                            "expectations", "findings",    "assumptions"};

static const char *comma(uint32_t index)
{
    return index ? "," : "";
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

static void write_stretch(const struct recording *recording, const struct stretch *stretch,
                          const struct index_list *links, struct text *out)
{
    static const struct {
        const char *key;
        uint32_t (*value)(struct port_sample sample);
        uint32_t ends;
    } columns[] = {{"load", load_of, 2}, {"waiting", waiting_of, 2}, {"state", state_of, 1}};
    const struct fabric *fabric = recording->simulation->fabric;
    double nic_gbps = 0;
    uint32_t slow_count = 0;

    for (uint32_t i = 0; i < fabric->nic_count; i++) {
        const struct port_sample sample = stretch_port(stretch, fabric->nics[i].port);

        nic_gbps += (double)sample.load * sample.gbps;
    }
    text_print(out, "{\"end_us\":%.6f,\"gbps\":%.4g",
               (double)(stretch->end_ps - recording->started_ps) / (double)PS_PER_US, nic_gbps);
    for (size_t column = 0; column < ARRAY_LENGTH(columns); column++) {
        struct series series = {.out = out};

        text_print(out, ",\"%s\":\"", columns[column].key);
        for (uint32_t i = 0; i < columns[column].ends * links->count; i++) {
            const uint32_t port = links->items[i % links->count];

            series_add(&series, columns[column].value(stretch_port(
                                    stretch, i < links->count ? port : fabric->ports[port].peer)));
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

static void write_heading(const struct picture *picture, struct text *out)
{
    const struct simulation *simulation = picture->recording->simulation;

    text_print(out, "{\"name\":");
    quote_json(out, simulation->fabric->name);
    text_print(out, ",\"engine\":\"%s\",\"rate_scale\":%" PRIu64 ",\n", simulation->engine->ops->name,
               simulation->rate_divisor);
    if (picture->revision)
        text_print(out, "\"revision\":\"%s\",\n", picture->revision);
    for (size_t i = 0; i < ARRAY_LENGTH(shown_results); i++) {
        const json_t *value = json_object_get(picture->results, shown_results[i]);

        if (!value)
            continue;
        text_print(out, "\"%s\":", shown_results[i]);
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

json_t *picture_keep_results(const json_t *results)
{
    json_t *kept = results ? json_pack("{sO*}", "jobs", json_object_get(results, "jobs")) : NULL;

    for (size_t i = 0; kept && i < ARRAY_LENGTH(shown_results); i++)
        (void)json_object_set(kept, shown_results[i], json_object_get(results, shown_results[i]));
    return kept;
}
