/* Gathers the runs' results into figures for each point. */
#include "scenarios/sweep/summary.h"

#include <math.h>
#include <string.h>

#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/report/report.h"
#include "scenarios/sweep/metrics.h"

enum {
    SUMMARY_VERSION = 1
};

static void explain_failure(const json_t *results, struct text *reason)
{
    size_t index = 0;
    json_t *entry = NULL;

    if (json_object_get(results, "failed_step"))
        text_print(reason, "step %s failed", string_at(results, "failed_step"));
    json_array_foreach (json_object_get(results, "failed_jobs"), index, entry) {
        const char *name = json_is_string(entry) ? json_string_value(entry) : "";

        text_print(reason, "%sjob %s: %s", reason->length ? "; " : "", name,
                   string_at(json_object_get(json_object_get(results, "jobs"), name), "status"));
    }
    json_array_foreach (json_object_get(results, "expectations"), index, entry) {
        if (!json_is_true(json_object_get(entry, "passed")))
            text_print(reason, "%sexpected %s", reason->length ? "; " : "", string_at(entry, "expect"));
    }
}

static json_t *describe_run(const struct sweep *sweep, uint32_t run)
{
    json_t *results = folder_load_results(sweep, run);
    const bool passed = json_is_true(json_object_get(results, "passed"));
    const char *status = results ? "failed" : "error";
    const struct run_file file = folder_results_file(sweep, run);
    json_t *values = json_object();
    struct text reason = {0};
    size_t index = 0;
    json_t *metric = NULL;
    bool ok = true;

    if (results)
        explain_failure(results, &reason);
    else
        folder_load_error(sweep, run, &reason);
    json_array_foreach (sweep->metrics, index, metric) {
        const char *name = json_string_value(metric);

        ok &= json_object_set_new(values, name, number_json(metric_value(results, name))) == 0;
    }

    json_t *entry =
        !ok || reason.failed
            ? NULL
            : json_pack("{sI ss so* ss* sO sO*}", "seed", (json_int_t)grid_seed(&sweep->grid, run), "status",
                        passed ? "passed" : status, "reason", passed ? NULL : utf8_json_text(&reason), "file",
                        results ? file.text : NULL, "metrics", values, "assumptions",
                        json_object_get(results, "assumptions"));

    json_decref(values);
    json_decref(results);
    text_free(&reason);
    return entry;
}

/* Welford's method, which gives equal values a deviation of exactly 0. The deviation is the sample's. */
static json_t *describe_spread(const json_t *runs, const char *metric)
{
    struct spread spread = {.min = (double)NAN, .max = (double)NAN};
    double squares = 0;
    size_t index = 0;
    json_t *run = NULL;

    json_array_foreach (runs, index, run) {
        const json_t *number = json_object_get(json_object_get(run, "metrics"), metric);
        const double value = json_number_value(number);
        const double step = value - spread.mean;

        if (!json_is_number(number))
            continue;
        spread.mean += step / ++spread.count;
        squares += step * (value - spread.mean);
        spread.min = fmin(spread.min, value);
        spread.max = fmax(spread.max, value);
    }
    return json_pack("{sI so so so so}", "count", (json_int_t)spread.count, "mean",
                     number_json(spread.count ? spread.mean : (double)NAN), "stddev",
                     number_json(spread.count > 1 ? sqrt(squares / (spread.count - 1)) : (double)NAN), "min",
                     number_json(spread.min), "max", number_json(spread.max));
}

static json_t *describe_point(const struct sweep *sweep, uint32_t point)
{
    const struct grid *grid = &sweep->grid;
    json_t *runs = json_array();
    json_t *metrics = json_object();
    json_t *entry = json_pack("{so sb so so}", "settings", grid_point_settings(grid, point), "passed", false,
                              "metrics", metrics, "runs", runs);
    bool ok = entry != NULL;

    for (uint32_t i = 0; ok && i < grid->seed_count; i++)
        ok = json_array_append_new(runs, describe_run(sweep, point * grid->seed_count + i)) == 0;
    for (size_t i = 0; ok && i < json_array_size(sweep->metrics); i++) {
        const char *name = json_string_value(json_array_get(sweep->metrics, i));

        ok = json_object_set_new(metrics, name, describe_spread(runs, name)) == 0;
    }
    if (ok &&
        json_object_set(entry, "passed", json_boolean(summary_passed_runs(entry) == grid->seed_count)) == 0)
        return entry;
    json_decref(entry);
    return NULL;
}

json_t *summary_collect(const struct sweep *sweep, struct error *error)
{
    json_t *points = json_array();
    json_t *summary = NULL;
    bool passed = true;
    bool ok = true;

    for (uint32_t i = 0; ok && i < sweep->grid.point_count; i++) {
        ok = json_array_append_new(points, describe_point(sweep, i)) == 0;
        passed &= json_is_true(json_object_get(json_array_get(points, i), "passed"));
    }
    if (ok)
        summary = json_pack("{si sb ss sO sO sO sO}", "version", SUMMARY_VERSION, "passed", passed,
                            "scenario", sweep_name(sweep), "settings", sweep->grid.settings, "seeds",
                            sweep->grid.seeds, "metrics", sweep->metrics, "points", points);
    json_decref(points);
    if (!summary)
        (void)error_out_of_memory(error);
    return summary;
}

bool summary_save(const struct sweep *sweep, const json_t *summary, struct error *error)
{
    static const struct {
        const char *name;
        void (*write)(const struct sweep *sweep, const json_t *summary, struct text *out);
    } files[] = {{SWEEP_CSV, summary_csv}, {SWEEP_RUNS_CSV, summary_runs_csv}, {SWEEP_SVG, summary_plot}};
    struct text text = {0};

    report_json(summary, &text);

    bool ok = folder_write(sweep, SWEEP_JSON, &text, error);

    for (size_t i = 0; ok && i < ARRAY_LENGTH(files); i++) {
        files[i].write(sweep, summary, &text);
        ok = folder_write(sweep, files[i].name, &text, error);
    }
    return ok;
}

const json_t *summary_point(const json_t *summary, uint32_t point)
{
    return json_array_get(json_object_get(summary, "points"), point);
}

const char *summary_metric(const json_t *summary, size_t index)
{
    return json_string_value(json_array_get(json_object_get(summary, "metrics"), index));
}

struct spread summary_spread(const json_t *point, const char *metric)
{
    const json_t *figures = json_object_get(json_object_get(point, "metrics"), metric);

    return (struct spread){
        .count = (uint32_t)json_integer_value(json_object_get(figures, "count")),
        .mean = number_at(figures, "mean"),
        .stddev = number_at(figures, "stddev"),
        .min = number_at(figures, "min"),
        .max = number_at(figures, "max"),
    };
}

uint32_t summary_passed_runs(const json_t *point)
{
    uint32_t passed = 0;
    size_t index = 0;
    json_t *run = NULL;

    json_array_foreach (json_object_get(point, "runs"), index, run)
        passed += strcmp(string_at(run, "status"), "passed") == 0;
    return passed;
}

int32_t summary_decimals(double number)
{
    return number == 0 ? 0 : (int32_t)fmax(0, fmin(6, 3 - floor(log10(fabs(number)))));
}
