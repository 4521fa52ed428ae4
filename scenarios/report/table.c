/* Results for a person at a terminal: the setting, the jobs, what went wrong, and the verdict last. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"
#include "scenarios/json/fields.h"
#include "scenarios/report/assumptions.h"
#include "scenarios/report/collectives.h"
#include "scenarios/report/findings.h"
#include "scenarios/report/growth.h"
#include "scenarios/report/report.h"
#include "scenarios/report/step_parts.h"
#include "scenarios/report/steps.h"
#include "scenarios/report/text.h"

enum {
    MOST_LINES = 12, /* of events, networks or ports; the JSON has them all */
};

static struct quantity show_time(double time_us)
{
    return units_time((uint64_t)round(time_us * (double)PS_PER_US));
}

static struct quantity show_rate(double gbps)
{
    return units_rate((uint64_t)round(gbps * 1e9));
}

static struct quantity show_size(double bytes)
{
    return units_size((uint64_t)bytes);
}

static struct quantity show_count(double count)
{
    return units_count((uint64_t)count);
}

static struct quantity show_number(double number)
{
    struct quantity shown;

    (void)snprintf(shown.text, sizeof shown.text, number == floor(number) ? "%.15g" : "%.6g", number);
    return shown;
}

static struct quantity show_gbs(double gbs)
{
    struct quantity shown;

    (void)snprintf(shown.text, sizeof shown.text, "%.4g GB/s", gbs);
    return shown;
}

static struct quantity show_share(double share)
{
    struct quantity shown;

    (void)snprintf(shown.text, sizeof shown.text, "%.1f%%", 100 * share);
    return shown;
}

static void print_more(size_t total, struct text *out)
{
    if (total > MOST_LINES)
        text_print(out, "  and %zu more\n", total - MOST_LINES);
}

static void print_setting(const json_t *results, struct text *out)
{
    const json_t *fabric = json_object_get(results, "fabric");
    const double nodes = number_at(fabric, "nodes");
    const double switches = number_at(fabric, "switches");
    json_t *networks = json_object_get(results, "networks");
    const char *name = NULL;
    json_t *network = NULL;
    size_t shown = 0;

    report_lines(string_at(results, "description"), "", out);
    text_print(out, "%sFabric    %s node%s, %s switch%s, %s links (%s)\n",
               string_at(results, "description")[0] ? "\n" : "", show_count(nodes).text,
               plural((uint64_t)nodes), show_count(switches).text, switches == 1 ? "" : "es",
               show_count(number_at(fabric, "links")).text, string_at(fabric, "link_layer"));
    text_print(out, "Traffic   %s routing, congestion control %s%s\n", string_at(fabric, "routing"),
               json_is_true(json_object_get(fabric, "congestion_control")) ? "on" : "off",
               json_is_false(json_object_get(fabric, "lossless")) ? ", no PFC" : "");
    json_object_foreach (networks, name, network) {
        if (json_object_size(networks) > 1 && shown++ < MOST_LINES)
            text_print(out, "Network   %s: %s, %s node%s\n", name, string_at(network, "prefix"),
                       show_count(number_at(network, "nodes")).text,
                       plural((uint64_t)number_at(network, "nodes")));
    }
    print_more(shown, out);
    text_print(out, "Model     %s engine, seed %s", string_at(results, "engine"),
               show_number(number_at(results, "seed")).text);
    if (json_object_get(results, "rate_scale"))
        text_print(out, ", link rates divided by %s", show_count(number_at(results, "rate_scale")).text);
    text_print(out, "\n");
}

/* A column appears when some job has its metric. */
static const struct column {
    const char *heading;
    const char *metric;
    struct quantity (*show)(double value);
} columns[] = {
    {"START", "start_us", show_time},
    {"TIME", "time_us", show_time},
    {"DATA", "bytes", show_size},
    {"RATE", "gbps", show_rate},
    {"SLOWEST FLOW", "min_flow_gbps", show_rate},
    {"IOPS", "iops", show_count},
    {"P50", "p50_us", show_time},
    {"P99", "p99_us", show_time},
    {"BUSBW", "busbw_gbs", show_gbs},
    {"STEP", "step_us", show_time},
    {"TOKENS/S", "tokens_per_s", show_count},
    {"MFU", "mfu", show_share},
    {"COMMUNICATING", "communication_share", show_share},
    {"EXIT", "exit_code", show_number},
};

struct widths {
    int32_t name, kind, status;
    int32_t metrics[ARRAY_LENGTH(columns)];
};

static void widen(int32_t *width, const char *text)
{
    if ((int32_t)strlen(text) > *width)
        *width = (int32_t)strlen(text);
}

static struct quantity cell(const json_t *job, const struct column *column)
{
    const json_t *metric = json_object_get(job, column->metric);

    return json_is_number(metric) ? column->show(json_number_value(metric)) : (struct quantity){"-"};
}

static struct widths measure_jobs(json_t *jobs)
{
    struct widths widths = {0};
    const char *name = NULL;
    json_t *job = NULL;

    widen(&widths.name, "JOB");
    widen(&widths.kind, "KIND");
    widen(&widths.status, "STATUS");
    json_object_foreach (jobs, name, job) {
        widen(&widths.name, name);
        widen(&widths.kind, string_at(job, "kind"));
        widen(&widths.status, string_at(job, "status"));
        for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
            if (json_object_get(job, columns[i].metric)) {
                widen(&widths.metrics[i], columns[i].heading);
                widen(&widths.metrics[i], cell(job, &columns[i]).text);
            }
        }
    }
    return widths;
}

/* With no job, the headings. */
static void print_row(const struct widths *widths, const char *name, const json_t *job, struct text *out)
{
    text_print(out, "%-*s  %-*s  %-*s", widths->name, name, widths->kind,
               job ? string_at(job, "kind") : "KIND", widths->status,
               job ? string_at(job, "status") : "STATUS");
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        if (widths->metrics[i])
            text_print(out, "  %*s", widths->metrics[i],
                       job ? cell(job, &columns[i]).text : columns[i].heading);
    }
    text_print(out, "\n");
}

static void print_jobs(json_t *jobs, struct text *out)
{
    const struct widths widths = measure_jobs(jobs);
    const char *gap = "\n";
    const char *name = NULL;
    json_t *job = NULL;

    if (json_object_size(jobs) == 0)
        return;
    text_print(out, "\n");
    print_row(&widths, "JOB", NULL, out);
    json_object_foreach (jobs, name, job)
        print_row(&widths, name, job, out);
    json_object_foreach (jobs, name, job) {
        if (string_at(job, "reason")[0]) {
            text_print(out, "%s%s: %s\n", gap, name, string_at(job, "reason"));
            gap = "";
        }
    }
    report_step_parts(jobs, out);
}

static void print_outputs(json_t *jobs, struct text *out)
{
    const char *name = NULL;
    json_t *job = NULL;

    json_object_foreach (jobs, name, job) {
        if (string_at(job, "output")[0]) {
            text_print(out, "\nOutput of %s\n", name);
            report_lines(string_at(job, "output"), "  ", out);
        }
    }
}

static void print_new_settings(const json_t *settings, struct text *out)
{
    const json_t *control = json_object_get(settings, "congestion_control");
    const double lanes = number_at(settings, "lanes");

    text_print(out, " the fabric changes to");
    if (json_object_get(settings, "routing"))
        text_print(out, " %s routing%s", string_at(settings, "routing"), control || lanes > 0 ? "," : "");
    if (control)
        text_print(out, " congestion control %s%s", json_is_true(control) ? "on" : "off",
                   lanes > 0 ? "," : "");
    if (lanes > 0)
        text_print(out, " %g lane%s", lanes, plural((uint64_t)lanes));
}

static void print_event(json_t *event, struct text *out)
{
    const json_t *flap = json_object_get(event, "flap");
    const char *key = NULL;
    json_t *value = NULL;

    text_print(out, "  at %s:", show_time(number_at(event, "at_us")).text);
    json_object_foreach (event, key, value) {
        if (strcmp(key, "state") == 0)
            text_print(out, " goes %s", json_string_value(value));
        else if (json_is_string(value))
            text_print(out, " %s %s", key, json_string_value(value));
    }
    if (json_object_get(event, "grow"))
        text_print(out, " the fabric grows to %s nodes", show_count(number_at(event, "grow")).text);
    if (json_object_get(event, "fabric"))
        print_new_settings(json_object_get(event, "fabric"), out);
    if (json_object_get(event, "gbps"))
        text_print(out, " rate %s", show_rate(number_at(event, "gbps")).text);
    if (json_object_get(event, "loss"))
        text_print(out, " loss %g%%", 100 * number_at(event, "loss"));
    if (json_object_get(event, "delay_us"))
        text_print(out, " delay %s", show_time(number_at(event, "delay_us")).text);
    if (json_object_get(event, "ber"))
        text_print(out, " bit error rate %g", number_at(event, "ber"));
    if (json_object_get(event, "slowdown"))
        text_print(out, " slowdown %g", number_at(event, "slowdown"));
    if (flap)
        text_print(out, " goes down for %s in every %s, %s time%s",
                   show_time(number_at(flap, "down_us")).text, show_time(number_at(flap, "period_us")).text,
                   show_count(number_at(flap, "count")).text, plural((uint64_t)number_at(flap, "count")));
    text_print(out, "%s\n",
               json_is_true(json_object_get(event, "happened")) ? "" : " (after the last job ended)");
}

static void print_events(const json_t *events, struct text *out)
{
    for (size_t i = 0; i < json_array_size(events) && i < MOST_LINES; i++) {
        if (i == 0)
            text_print(out, "\nEvents\n");
        print_event(json_array_get(events, i), out);
    }
    print_more(json_array_size(events), out);
}

static void print_port_errors(json_t *ports, struct text *out)
{
    const char *port = NULL;
    json_t *counters = NULL;
    size_t shown = 0;

    json_object_foreach (ports, port, counters) {
        const char *separator = ":";
        const char *counter = NULL;
        json_t *count = NULL;

        if (shown == MOST_LINES)
            break;
        text_print(out, "%s  %s", shown++ ? "" : "\nPort errors\n", port);
        json_object_foreach (counters, counter, count) {
            text_print(out, "%s %s %s", separator, counter, show_count(json_number_value(count)).text);
            separator = ",";
        }
        text_print(out, "\n");
    }
    print_more(json_object_size(ports), out);
}

/* Returns how many failed. */
static size_t print_expectations(const json_t *expectations, struct text *out)
{
    size_t failed = 0;
    size_t index = 0;
    json_t *expectation = NULL;

    json_array_foreach (expectations, index, expectation) {
        const bool passed = json_is_true(json_object_get(expectation, "passed"));
        const json_t *actual = json_object_get(expectation, "actual");
        const json_t *against = json_object_get(expectation, "against");

        failed += !passed;
        text_print(out, "%s  %s  %s", index ? "" : "\nExpectations\n", passed ? "pass" : "FAIL",
                   string_at(expectation, "expect"));
        if (json_is_null(actual) || json_is_null(against))
            text_print(out, "  (not measured)");
        else if (json_is_number(actual) && passed)
            text_print(out, "  (%s)", show_number(json_number_value(actual)).text);
        else if (json_is_number(actual))
            text_print(out, "  (%s against %s)", show_number(json_number_value(actual)).text,
                       show_number(json_number_value(against)).text);
        else if (actual && !passed)
            text_print(out, "  (%s)", json_string_value(actual));
        text_print(out, "\n");
    }
    return failed;
}

static void print_verdict(const json_t *results, struct text *out)
{
    const json_t *expectations = json_object_get(results, "expectations");
    const size_t unmet = print_expectations(expectations, out);
    const size_t failed_jobs = json_array_size(json_object_get(results, "failed_jobs"));

    text_print(out, "\n%s", json_is_true(json_object_get(results, "passed")) ? "PASSED" : "FAILED");
    if (json_object_get(results, "failed_step"))
        text_print(out, ": step %s failed, so nothing after it ran", string_at(results, "failed_step"));
    if (failed_jobs)
        text_print(out, ": %zu job%s did not end ok", failed_jobs, plural(failed_jobs));
    if (unmet)
        text_print(out, "%s %zu of %zu expectations did not hold", failed_jobs ? ", and" : ":", unmet,
                   json_array_size(expectations));
    text_print(out, "\n");
}

void report_outcome(const json_t *results, struct text *out)
{
    print_outputs(json_object_get(results, "jobs"), out);
    print_jobs(json_object_get(results, "jobs"), out);
    report_assumptions(json_object_get(results, "assumptions"), out);
    print_verdict(results, out);
}

void report_table(const json_t *results, struct text *out)
{
    print_setting(results, out);
    report_steps(json_object_get(results, "steps"), out);
    print_events(json_object_get(results, "events"), out);
    print_outputs(json_object_get(results, "jobs"), out);
    report_collective_tables(json_object_get(results, "jobs"), out);
    print_jobs(json_object_get(results, "jobs"), out);
    report_assumptions(json_object_get(results, "assumptions"), out);
    report_growth_table(json_object_get(results, "growth"), out);
    print_port_errors(json_object_get(results, "port_errors"), out);
    if (json_array_size(json_object_get(results, "findings")))
        text_print(out, "\nFindings");
    report_first_findings(json_object_get(results, "findings"), out);
    report_remedies(json_object_get(results, "remedies"), out);
    print_verdict(results, out);
}
