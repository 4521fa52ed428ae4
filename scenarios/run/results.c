/* The results of a finished run. Nothing in them depends on the wall clock or on where the scenario lies. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/command_job.h"
#include "fabric-model/analysis/tiers.h"
#include "fabric-model/engine/engine.h"
#include "fabric-model/network/network.h"
#include "fabric-model/routing/policy.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/assumptions.h"
#include "scenarios/metrics/event.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/metrics/growth.h"
#include "scenarios/metrics/job_metric.h"
#include "scenarios/metrics/ports.h"
#include "scenarios/picture/html.h"
#include "scenarios/report/collectives.h"
#include "scenarios/run/judge.h"
#include "scenarios/run/run.h"

enum {
    RESULTS_VERSION = 1
};

static json_t *describe_job(const struct run *run, const struct job *job)
{
    json_t *entry =
        json_pack("{ss ss so so}", "kind", job->spec->kind->name, "status", job_status_name(job->status),
                  "start_us", microseconds_json(job->started_ps - run->started_ps), "time_us",
                  microseconds_json(job->finished_ps - job->started_ps));

    for (uint32_t i = 0; i < job->metric_count; i++)
        job_metric_put(&entry, job->metrics[i].name, number_json(job->metrics[i].value));
    if (job->row_count && json_object_update_new(entry, report_collective_keys(job)) != 0) {
        json_decref(entry);
        return NULL;
    }
    if (job->status != JOB_OK)
        put(&entry, "reason", utf8_json_string(job->reason));
    if (job->spec->kind == &command_job_kind)
        put(&entry, "output", utf8_json_text(&job->output));
    return entry;
}

static json_t *describe_jobs(const struct run *run)
{
    json_t *jobs = json_object();

    for (uint32_t i = 0; i < run->batch->count; i++)
        put(&jobs, run->batch->jobs[i].spec->name, describe_job(run, &run->batch->jobs[i]));
    return jobs;
}

static json_t *describe_fabric(const struct fabric *fabric)
{
    return json_pack("{sI sI sI sI ss ss sb sb}", "nodes", (json_int_t)fabric->node_count, "nics",
                     (json_int_t)fabric->nic_count, "switches", (json_int_t)fabric_switch_count(fabric),
                     "links", (json_int_t)fabric_cable_count(fabric), "link_layer",
                     fabric->settings.link_layer == LINK_LAYER_ROCE ? "roce" : "infiniband", "routing",
                     routing_policies[fabric->settings.routing].name, "congestion_control",
                     fabric->settings.congestion_control, "lossless", !fabric->settings.lossy);
}

static json_t *describe_networks(const struct networks *networks)
{
    json_t *entries = json_object();

    for (uint32_t i = 0; networks && i < networks->count; i++) {
        const struct network *network = &networks->items[i];

        if (network->name)
            put(&entries, network->name,
                json_pack("{ss sI}", "prefix", ipv4_prefix_name(network->prefix).text, "nodes",
                          (json_int_t)network->node_count));
    }
    return entries;
}

static json_t *describe_events(const struct run *run)
{
    json_t *events = json_array();

    for (uint32_t i = 0; i < run->scenario->fault_count; i++) {
        const struct fault *fault = &run->scenario->faults[i];
        json_t *entry = event_json(run->simulation->fabric, fault);

        put(&entry, "happened",
            json_boolean(fault->at_ps <= run->simulation->timeline.now_ps - run->started_ps));
        push(&events, entry);
    }
    return events;
}

/* A job that did not end ok fails the run, unless an expectation names its status: then that decides. */
static json_t *list_failed_jobs(const struct run *run)
{
    const struct scenario *scenario = run->scenario;
    bool *named = calloc(scenario->job_count + (size_t)1, sizeof *named);
    json_t *names = named ? json_array() : NULL;

    for (uint32_t i = 0; names && i < scenario->expectation_count; i++) {
        if (expectation_names_status(&scenario->expectations[i]))
            named[scenario->expectations[i].subject.index] = true;
    }
    for (uint32_t i = 0; names && i < scenario->job_count; i++) {
        if (run->batch->jobs[i].status != JOB_OK && !named[i])
            push(&names, json_string(scenario->jobs[i].name));
    }
    free(named);
    return names;
}

static void judge(json_t **results, const struct run *run, const struct port_counters *counters)
{
    const struct scenario *scenario = run->scenario;
    json_t *failed_jobs = list_failed_jobs(run);
    json_t *verdicts = json_array();
    bool passed = json_array_size(failed_jobs) == 0 && !scenario->steps.failed;

    for (uint32_t i = 0; *results && i < scenario->expectation_count; i++) {
        json_t *verdict = expectation_judge(&scenario->expectations[i], scenario, *results, counters);

        passed &= json_is_true(json_object_get(verdict, "passed"));
        push(&verdicts, verdict);
    }
    if (scenario->steps.failed)
        put(results, "failed_step", json_string(scenario->steps.failed->name));
    put(results, "failed_jobs", failed_jobs);
    put(results, "expectations", verdicts);
    if (json_array_size(scenario->requirements))
        put(results, "left_for_plan", json_incref(scenario->requirements));
    put(results, "passed", json_boolean(passed));
}

static bool write_files(const struct run *run, const struct port_counters *counters, const json_t *results,
                        struct report_files *files)
{
    assert(run->recording);
    ports_write_csv(run->simulation->fabric, counters, &files->ports_csv);
    recording_catch_up(run->recording);

    json_t *shown = picture_keep_results(run->recording, results);

    picture_put_verdict(&shown, run->scenario->name, results);
    if (!shown)
        return false;
    picture_write_html(&(struct picture){.recording = run->recording, .results = shown, .counters = counters},
                       &files->report_html);
    json_decref(shown);
    return !files->ports_csv.failed && !files->report_html.failed;
}

static json_t *describe_run(const struct run *run, const struct port_counters *counters)
{
    const struct simulation *simulation = run->simulation;
    json_t *results = json_pack("{si sb ss sI ss*}", "version", RESULTS_VERSION, "passed", false, "engine",
                                simulation->engine->ops->name, "seed", (json_int_t)run->scenario->seed,
                                "description", run->scenario->description);

    if (simulation->rate_divisor > 1)
        put(&results, "rate_scale", json_integer((json_int_t)simulation->rate_divisor));
    put(&results, "fabric", describe_fabric(simulation->fabric));
    put(&results, "networks", describe_networks(simulation->networks));
    if (run->scenario->steps.outcomes)
        put(&results, "steps", json_incref(run->scenario->steps.outcomes));
    put(&results, "jobs", describe_jobs(run));
    put(&results, "assumptions", assumptions_json(run->batch));
    put(&results, "events", describe_events(run));
    put(&results, "findings",
        findings_observe(run->simulation, run->batch, counters,
                         simulation->timeline.now_ps - run->started_ps));
    if (run->scenario->growth_count)
        put(&results, "growth", growth_json(simulation, run->batch, &run->growth_before));
    judge(&results, run, counters);
    put(&results, "ports", ports_used(simulation->fabric, counters));
    put(&results, "port_errors", ports_with_errors(simulation->fabric, counters));
    return results;
}

/* NULL when memory runs out. */
static struct port_counters *count_since_start(const struct run *run, const struct port_counters *now)
{
    const uint32_t port_count = run->simulation->fabric->port_count;
    struct port_counters *counters = malloc(port_count * sizeof *counters);

    assert(port_count >= run->port_count_before);
    for (uint32_t i = 0; counters && i < port_count; i++) {
        counters[i] = now[i];
        if (i < run->port_count_before)
            port_counters_subtract(&counters[i], &run->counters_before[i]);
    }
    return counters;
}

json_t *run_results(const struct run *run, struct report_files *files, struct error *error)
{
    assert(run->batch->unfinished == 0 && run->batch->count == run->scenario->job_count);

    const struct port_counters *now = simulation_counters(run->simulation);
    struct port_counters *gains = run->counters_before ? count_since_start(run, now) : NULL;
    const struct port_counters *counters = run->counters_before ? gains : now;
    json_t *results = counters ? describe_run(run, counters) : NULL;

    if (results && files && !write_files(run, counters, results, files)) {
        json_decref(results);
        results = NULL;
    }
    free(gains);
    if (!results)
        (void)error_out_of_memory(error);
    return results;
}
