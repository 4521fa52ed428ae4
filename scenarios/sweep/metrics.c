/* Names a sweep's metrics before it runs, and finds them in results afterwards. */
#include "scenarios/sweep/metrics.h"

#include <math.h>
#include <string.h>

#include "emulator/core/json_member.h"
#include "fabric-model/base/suggest.h"
#include "scenarios/input/name.h"
#include "scenarios/metrics/job_metric.h"
#include "scenarios/metrics/ports.h"

#define PORTS "ports"
#define FABRIC "fabric"
#define JOBS_PREFIX "jobs."

/* What a design is built from, as the results' "fabric" counts it. */
static const char *const fabric_parts[] = {"switches", "links", "nics"};

static const char *headline(const struct job_kind *kind)
{
    static const char *const preferred[] = {"step_us", "busbw_gbs", "p99_us", "gbps"};

    for (size_t i = 0; i < ARRAY_LENGTH(preferred); i++) {
        for (const char *const *metric = kind->metrics; metric && *metric; metric++) {
            if (strcmp(*metric, preferred[i]) == 0)
                return *metric;
        }
    }
    return "time_us";
}

static bool learn(json_t *known, const char *owner, const char *field, const char *headline_field)
{
    json_t *name = json_sprintf("%s.%s", owner, field);
    const char *key = json_string_value(name);
    const bool is_headline = strcmp(field, headline_field) == 0 || json_is_true(json_object_get(known, key));
    const bool ok = json_object_set_new(known, key, json_boolean(is_headline)) == 0;

    json_decref(name);
    return ok;
}

bool metrics_learn(json_t *known, const struct scenario *scenario, struct error *error)
{
    bool ok = true;

    for (uint32_t i = 0; i < scenario->job_count; i++) {
        const struct job_spec *job = &scenario->jobs[i];
        const char *first = headline(job->kind);

        ok &= learn(known, job->name, "time_us", first);
        ok &= learn(known, job->name, "start_us", first);
        for (const char *const *metric = job->kind->metrics; metric && *metric; metric++)
            ok &= learn(known, job->name, *metric, first);
    }
    for (uint32_t i = 0; port_counter_name(i); i++)
        ok &= learn(known, PORTS, port_counter_name(i), "");
    for (size_t i = 0; i < ARRAY_LENGTH(fabric_parts); i++)
        ok &= learn(known, FABRIC, fabric_parts[i], "");
    return ok || error_out_of_memory(error);
}

static bool add_once(json_t *chosen, const char *name, struct error *error)
{
    for (size_t i = 0; i < json_array_size(chosen); i++) {
        if (strcmp(json_string_value(json_array_get(chosen, i)), name) == 0)
            return true;
    }
    return json_array_append_new(chosen, json_string(name)) == 0 || error_out_of_memory(error);
}

/* The name of a group stands for each of its members. */
static bool names_metric(const char *typed, const char *spelled, const char *metric)
{
    const char *member = strchr(metric, '.');

    if (name_matches(typed, spelled))
        return true;

    char *group = member ? strndup(spelled, (size_t)(member - spelled)) : NULL;
    const bool matches = group && name_matches(typed, group);

    free(group);
    return matches;
}

static bool choose_one(json_t *known, const char *typed, json_t *chosen, struct error *error)
{
    struct suggestion suggestion = {.typed = typed};
    const char *example = NULL;
    const char *name = NULL;
    json_t *is_headline = NULL;
    bool found = false;

    if (json_object_get(known, typed))
        return add_once(chosen, typed, error);
    if (strncmp(typed, JOBS_PREFIX, strlen(JOBS_PREFIX)) == 0)
        typed += strlen(JOBS_PREFIX);
    json_object_foreach (known, name, is_headline) {
        const char *dot = name + job_metric_owner_length(name);
        const char *metric = *dot ? dot + 1 : name;

        suggestion_consider(&suggestion, strchr(typed, '.') ? name : metric);
        if (!example || json_is_true(is_headline))
            example = name;
        if (!names_metric(typed, name, metric) && !names_metric(typed, metric, metric))
            continue;
        if (!add_once(chosen, name, error))
            return false;
        found = true;
    }
    return found ||
           error_set(error, ERROR_INPUT, "no point has the metric \"%.80s\" (write one such as %s)%s", typed,
                     example ? example : "JOB.gbps", suggestion_hint(&suggestion));
}

bool metrics_choose(json_t *known, const char *typed, json_t *chosen, struct error *error)
{
    bool ok = true;

    if (json_object_get(known, typed))
        return add_once(chosen, typed, error);
    do {
        const size_t length = strcspn(typed, ",");
        struct text one = {0};

        text_append(&one, typed, length);
        ok = one.failed ? error_out_of_memory(error) : choose_one(known, text_string(&one), chosen, error);
        text_free(&one);
        typed += length;
    } while (ok && *typed++);
    return ok;
}

/* A model's step is weighed against what the fabric costs, and a lone one has room for where it goes. */
static bool choose_for_steps(json_t *known, json_t *chosen, struct error *error)
{
    const char *name = NULL;
    json_t *is_headline = NULL;
    size_t count = 0;

    json_object_foreach (known, name, is_headline)
        count += strcmp(name + job_metric_owner_length(name), "." STEP_PARTS ".compute") == 0;
    return count == 0 ||
           ((count > 1 || choose_one(known, STEP_PARTS, chosen, error)) &&
            add_once(chosen, FABRIC ".switches", error) && add_once(chosen, FABRIC ".links", error));
}

bool metrics_choose_default(json_t *known, json_t *chosen, uint32_t *left_out, struct error *error)
{
    const char *name = NULL;
    json_t *is_headline = NULL;

    *left_out = 0;
    json_object_foreach (known, name, is_headline) {
        if (!json_is_true(is_headline))
            continue;
        if (json_array_size(chosen) == MAX_DEFAULT_METRICS)
            ++*left_out;
        else if (!add_once(chosen, name, error))
            return false;
    }
    return choose_for_steps(known, chosen, error);
}

static json_int_t total(json_t *ports, const char *counter)
{
    const char *name = NULL;
    json_t *port = NULL;
    json_int_t sum = 0;

    json_object_foreach (ports, name, port)
        sum += json_integer_value(json_object_get(port, counter));
    return sum;
}

bool metrics_total_ports(json_t *results, struct error *error)
{
    json_t *totals = json_object();
    bool ok = json_object_set_new(results, "port_totals", totals) == 0;

    for (uint32_t i = 0; ok && port_counter_name(i); i++) {
        const char *counter = port_counter_name(i);
        /* Errors are listed for switches and NICs alike, and the other counters for NICs alone. */
        const json_int_t errors = total(json_object_get(results, "port_errors"), counter);
        const json_int_t sum = errors ? errors : total(json_object_get(results, PORTS), counter);

        ok = json_object_set_new(totals, counter, json_integer(sum)) == 0;
    }
    (void)json_object_del(results, PORTS);
    return ok || error_out_of_memory(error);
}

double metric_value(const json_t *results, const char *name)
{
    const char *dot = name + job_metric_owner_length(name);

    if (!*dot)
        return (double)NAN;

    const json_t *job = member_get(json_object_get(results, "jobs"), name, (size_t)(dot - name));
    const char *status = json_string_value(json_object_get(job, "status"));
    const json_t *value = status && strcmp(status, "ok") == 0 ? job_metric_get(job, dot + 1) : NULL;

    if (!value && strncmp(name, PORTS ".", strlen(PORTS ".")) == 0)
        value = json_object_get(json_object_get(results, "port_totals"), dot + 1);
    if (!value && strncmp(name, FABRIC ".", strlen(FABRIC ".")) == 0)
        value = json_object_get(json_object_get(results, FABRIC), dot + 1);
    return json_is_number(value) ? json_number_value(value) : (double)NAN;
}
