#include "scenarios/picture/harm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/diagnosis/streams.h"
#include "scenarios/json/fields.h"

/* A port that sends this much of the busy time is one that traffic may queue for. */
#define CONTENDED_LOAD 0.5

enum certainty {
    NOT_USED,
    MAYBE_USED,
    SURELY_USED,
};

/* When a finding's place does harm. */
enum trouble {
    TROUBLE_ALWAYS,
    TROUBLE_WHILE_FAULTY,
    TROUBLE_WHILE_FULL,
    TROUBLE_IN_HOST, /* since an event that the recording does not show */
};

struct suspect {
    enum trouble trouble;
    bool is_hot_spot;
    struct index_list ports; /* that send into it */
};

struct survey {
    const struct recording *recording;
    struct observation observation; /* in whose fabric every cable is up */
    struct routes *routes;          /* of that fabric; NULL while no suspect lies between switches */
    bool rerouted;                  /* a cable between switches is down, so traffic may have taken two ways */
    uint64_t hosts_changed_ps;      /* the last time */
    uint8_t *use;                   /* by port: the enum certainty of the job at hand */
    uint64_t *visits;               /* by device: the last stream that came through */
    uint32_t *queue;                /* by device */
    uint64_t stream;
};

static bool is_kind(const json_t *finding, enum finding_kind kind)
{
    return strcmp(string_at(finding, "kind"), finding_kind_name(kind)) == 0;
}

static enum trouble trouble_of(const json_t *finding)
{
    if (is_kind(finding, FINDING_LINK_DOWN) || is_kind(finding, FINDING_DEGRADED_LINK) ||
        is_kind(finding, FINDING_LOSSY_LINK))
        return TROUBLE_WHILE_FAULTY;
    if (is_kind(finding, FINDING_HOST_LIMITED))
        return TROUBLE_IN_HOST;
    return is_kind(finding, FINDING_MISCABLED) ? TROUBLE_ALWAYS : TROUBLE_WHILE_FULL;
}

static bool add_cable(const struct fabric *fabric, uint32_t port, struct index_list *ports)
{
    return fabric->ports[port].peer == NO_INDEX ||
           (index_list_add(ports, port) && index_list_add(ports, fabric->ports[port].peer));
}

/* A switch that is merely full is so on its links to other switches. */
static bool add_place(const struct fabric *fabric, const char *name, struct suspect *suspect)
{
    struct error unknown;
    const uint32_t named_port = strchr(name, '/') ? fabric_find_port(fabric, name, &unknown) : NO_INDEX;
    const uint32_t device = named_port == NO_INDEX ? fabric_find_switch(fabric, name, &unknown) : NO_INDEX;
    const struct fault place = {.port = named_port,
                                .device = device,
                                .node = named_port == NO_INDEX && device == NO_INDEX
                                            ? fabric_find_node(fabric, name, &unknown)
                                            : NO_INDEX};
    bool ok = true;

    for (uint32_t i = 0; ok && i < fault_port_count(&place, fabric); i++) {
        const uint32_t port = fault_port(&place, fabric, i);

        if (device == NO_INDEX || suspect->trouble != TROUBLE_WHILE_FULL || port_joins_switches(fabric, port))
            ok = add_cable(fabric, port, &suspect->ports);
    }
    return ok;
}

static bool open_suspect(struct survey *survey, const json_t *finding, struct suspect *suspect)
{
    const struct fabric *fabric = &survey->observation.fabric;
    const json_t *places = json_object_get(finding, "where");
    struct error error;
    bool ok = true;

    const bool is_personal = json_object_get(finding, "job") && !is_kind(finding, FINDING_HOT_SPOT);

    suspect->trouble = trouble_of(finding);
    suspect->is_hot_spot = is_kind(finding, FINDING_HOT_SPOT);
    for (size_t i = 0; ok && !is_personal && i < json_array_size(places); i++)
        ok = add_place(fabric, json_string_value(json_array_get(places, i)), suspect);
    for (uint32_t i = 0; ok && !survey->routes && i < suspect->ports.count; i++) {
        if (port_joins_switches(fabric, suspect->ports.items[i]))
            ok = (survey->routes = routes_compute(fabric, &error)) != NULL;
    }
    return ok;
}

static void note_use(struct survey *survey, uint32_t port, enum certainty certainty)
{
    if (port != NO_INDEX && survey->use[port] < certainty)
        survey->use[port] = (uint8_t)certainty;
}

static void follow_routes(struct survey *survey, const struct routes *routes, struct nic_pair stream,
                          bool one_way, enum certainty certainty)
{
    const struct fabric *fabric = &survey->observation.fabric;
    uint32_t length = 0;

    survey->stream++;
    survey->queue[0] = fabric_peer_switch(fabric, fabric->nics[stream.from_nic].port);
    length += survey->queue[0] != NO_INDEX;
    for (uint32_t next = 0; next < length; next++) {
        uint32_t exits[MAX_DEVICE_PORTS];
        uint32_t count = 1;

        if (one_way)
            exits[0] = routes_port(routes, survey->queue[next], stream.to_nic);
        else
            count = routes_choices(routes, survey->queue[next], stream.to_nic, exits);
        for (uint32_t i = 0; i < count && exits[i] != NO_INDEX; i++) {
            const uint32_t device = fabric_peer_switch(fabric, exits[i]);
            const bool is_up = survey->recording->simulation->fabric->ports[exits[i]].active;

            note_use(survey, exits[i], survey->rerouted && is_up ? MAYBE_USED : certainty);
            if (device != NO_INDEX && survey->visits[device] != survey->stream) {
                survey->visits[device] = survey->stream;
                survey->queue[length++] = device;
            }
        }
    }
}

/* Where any node may send to any other, one from half the job away stands for the senders. */
static uint32_t far_sender(const struct stream_walk *walk, uint32_t to_nic)
{
    const struct fabric *fabric = walk->fabric;
    const uint32_t count = traffic_node_count(walk->job->spec, fabric);
    const struct node *node =
        &fabric->nodes[traffic_node(walk->job->spec, (walk->position + count / 2) % count)];

    return node->first_nic + (to_nic - fabric->nodes[fabric->nics[to_nic].node].first_nic) % node->nic_count;
}

static void survey_job(struct survey *survey, const struct observed_job *job)
{
    const struct fabric *fabric = &survey->observation.fabric;
    const enum traffic_pattern pattern = job->traffic.pattern;
    const bool scattered = pattern == PATTERN_PERMUTATION || pattern == PATTERN_ALL_TO_ALL;
    const bool one_way = !scattered && fabric->settings.routing == ROUTING_STATIC;
    struct stream_walk walk = {.fabric = fabric, .job = job};

    memset(survey->use, NOT_USED, fabric->port_count);
    for (struct nic_pair stream; stream_next(&walk, &stream);) {
        if (scattered)
            stream.from_nic = far_sender(&walk, stream.to_nic);
        note_use(survey, fabric->nics[stream.from_nic].port, SURELY_USED);
        note_use(survey, fabric->ports[fabric->nics[stream.to_nic].port].peer, SURELY_USED);
        if (survey->routes)
            follow_routes(survey, survey->routes, stream, one_way,
                          one_way && pattern == PATTERN_PAIRS ? SURELY_USED : MAYBE_USED);
        if (survey->routes && survey->rerouted)
            follow_routes(survey, survey->recording->simulation->routes, stream, one_way, MAYBE_USED);
    }
}

static bool is_troubled(const struct stretch *stretch, uint32_t port, enum trouble trouble)
{
    const struct port_sample sample = stretch_port(stretch, port);

    if (trouble == TROUBLE_WHILE_FAULTY)
        return sample.state > LINK_HEALTHY;
    return sample.load > 0 &&
           (double)(sample.load + sample.waiting) * (double)(stretch->end_ps - stretch->start_ps) >=
               CONTENDED_LOAD * (double)stretch->busy_ps;
}

/* A job that a dead link stopped at its start has no length, and meets the stretch that begins there. */
static bool met_trouble(const struct recording *recording, const struct observed_job *job, uint32_t port,
                        enum trouble trouble)
{
    if (trouble == TROUBLE_ALWAYS || trouble == TROUBLE_IN_HOST)
        return true;
    for (const struct stretch *at = recording->stretches; at < recording->stretches + recording->count;
         at++) {
        if (job->started_ps < at->end_ps &&
            (at->start_ps < job->finished_ps || at->start_ps <= job->started_ps) &&
            is_troubled(at, port, trouble))
            return true;
    }
    return job->started_ps >= recording->open.start_ps && is_troubled(&recording->open, port, trouble);
}

/* A job that fills a link all by itself, from one sender, loses nothing by it. */
static bool has_rivals(const struct observation *observation, const struct observed_job *job)
{
    for (const struct observed_job *other = observation->jobs;
         other < observation->jobs + observation->job_count; other++) {
        if (other != job && jobs_overlap(job, other))
            return true;
    }
    return job->traffic.pattern == PATTERN_PAIRS && job->spec->from.count != job->spec->to.count;
}

static enum certainty judge(const struct survey *survey, const struct observed_job *job,
                            const struct suspect *suspect)
{
    enum certainty most = NOT_USED;

    for (uint32_t i = 0; i < suspect->ports.count; i++) {
        const uint32_t port = suspect->ports.items[i];

        if (survey->use[port] > most && met_trouble(survey->recording, job, port, suspect->trouble))
            most = (enum certainty)survey->use[port];
    }
    if (most != NOT_USED && suspect->trouble == TROUBLE_WHILE_FULL)
        return !suspect->is_hot_spot || has_rivals(&survey->observation, job) ? MAYBE_USED : NOT_USED;
    if (most == SURELY_USED && suspect->trouble == TROUBLE_IN_HOST &&
        job->finished_ps <= survey->hosts_changed_ps)
        return MAYBE_USED;
    return most;
}

static uint64_t last_host_change_ps(const struct recording *recording, const json_t *events)
{
    double last_us = 0;

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);

        if (json_is_true(json_object_get(event, "happened")) &&
            (json_object_get(event, "pcie") || json_object_get(event, "gpudirect") ||
             json_object_get(event, "slowdown")))
            last_us = fmax(last_us, number_at(event, "at_us"));
    }
    return recording->started_ps + (uint64_t)(last_us * (double)PS_PER_US);
}

static bool open_survey(struct survey *survey, const json_t *results)
{
    const struct recording *recording = survey->recording;
    struct fabric *fabric = &survey->observation.fabric;
    struct error error;

    if (!observation_of_simulation(&survey->observation, recording->simulation, recording->batch, &error))
        return false;
    for (uint32_t port = 0; port < fabric->port_count; port++) {
        survey->rerouted |= !fabric->ports[port].active && port_joins_switches(fabric, port);
        fabric->ports[port].active = fabric->ports[port].peer != NO_INDEX;
    }
    survey->hosts_changed_ps = last_host_change_ps(recording, json_object_get(results, "events"));
    survey->use = malloc(fabric->port_count + (size_t)1);
    survey->visits = calloc(fabric->device_count + (size_t)1, sizeof *survey->visits);
    survey->queue = calloc(fabric->device_count + (size_t)1, sizeof *survey->queue);
    return survey->use && survey->visits && survey->queue;
}

/* A job that never reached the fabric was hurt only by a link that was down. */
static bool name_job(struct survey *survey, const struct observed_job *job, const struct suspect *suspects,
                     json_t *findings)
{
    bool ok = true;

    survey_job(survey, job);
    for (size_t i = 0; ok && i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        enum certainty certainty = NOT_USED;

        if (strcmp(string_at(finding, "job"), job->spec->name) == 0)
            certainty = SURELY_USED;
        else if (job_has_run(job) || (job->status == JOB_UNREACHABLE && is_kind(finding, FINDING_LINK_DOWN)))
            certainty = judge(survey, job, &suspects[i]);
        if (certainty != NOT_USED)
            ok = json_array_append_new(
                     json_object_get(finding, certainty == SURELY_USED ? "hurt" : "maybe_hurt"),
                     json_string(job->spec->name)) == 0;
    }
    return ok;
}

json_t *harm_name_jobs(const struct recording *recording, const json_t *results)
{
    json_t *findings = json_deep_copy(json_object_get(results, "findings"));
    const size_t count = json_array_size(findings);

    if (count == 0)
        return findings;

    struct survey survey = {.recording = recording};
    struct suspect *suspects = calloc(count, sizeof *suspects);
    bool ok = suspects && open_survey(&survey, results);

    for (size_t i = 0; ok && i < count; i++)
        ok = json_object_update_new(json_array_get(findings, i),
                                    json_pack("{s[] s[]}", "hurt", "maybe_hurt")) == 0 &&
             open_suspect(&survey, json_array_get(findings, i), &suspects[i]);
    for (uint32_t i = 0; ok && i < survey.observation.job_count; i++)
        ok = name_job(&survey, &survey.observation.jobs[i], suspects, findings);
    for (size_t i = 0; suspects && i < count; i++)
        index_list_free(&suspects[i].ports);
    free(suspects);
    free(survey.use);
    free(survey.visits);
    free(survey.queue);
    routes_destroy(survey.routes);
    observation_close(&survey.observation);
    if (ok)
        return findings;
    json_decref(findings);
    return NULL;
}
