/* A sweep's summary for a person at a terminal: a row for each point, what went wrong, and the verdict. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/units.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/job_metric.h"
#include "scenarios/report/assumptions.h"
#include "scenarios/sweep/summary.h"

enum {
    MOST_FAILURES = 12 /* runs.csv has them all */
};

struct column {
    const char *heading;
    const struct axis *axis; /* with no axis and no metric, it counts the runs that passed */
    const char *metric;
    size_t group_length; /* of JOB.GROUP in the metric, or 0 */
    int32_t decimals, stddev_width, width;
};

struct table {
    const struct grid *grid;
    const json_t *summary;
    struct column *columns;
    uint32_t column_count;
    bool has_partial_cell;
};

static void write_spread(struct table *table, const struct column *column, struct spread spread,
                         struct text *cell)
{
    if (spread.count == 0) {
        text_print(cell, "-");
        return;
    }
    if (spread.count < table->grid->seed_count) {
        text_print(cell, "(%u) ", spread.count);
        table->has_partial_cell = true;
    }
    text_print(cell, "%.*f", column->decimals, spread.mean);
    if (spread.count > 1)
        text_print(cell, " ± %*.*f", column->stddev_width, column->decimals, spread.stddev);
}

/* Row 0 is the headings. */
static void write_cell(struct table *table, const struct column *column, uint32_t row, struct text *cell)
{
    const json_t *point = row ? summary_point(table->summary, row - 1) : NULL;

    if (row == 0)
        text_print(cell, "%s", column->heading);
    else if (column->axis)
        text_print(cell, "%s", axis_value_at(column->axis, row - 1));
    else if (column->metric)
        write_spread(table, column, summary_spread(point, column->metric), cell);
    else
        text_print(cell, "%u/%u", summary_passed_runs(point), table->grid->seed_count);
}

/* One number of decimals for the column, with which its largest mean shows four digits and each three. */
static struct column metric_column(const struct table *table, const char *metric)
{
    struct column column = {.heading = metric, .metric = metric};
    struct spread most = {0};
    bool whole = true;
    const char *last_dot = strrchr(metric, '.');

    if (last_dot && last_dot != metric + job_metric_owner_length(metric)) {
        column.heading = last_dot + 1;
        column.group_length = (size_t)(last_dot - metric);
    }
    for (uint32_t i = 0; i < table->grid->point_count; i++) {
        const struct spread spread = summary_spread(summary_point(table->summary, i), metric);

        most.mean = fmax(most.mean, spread.mean);
        most.stddev = fmax(most.stddev, spread.stddev);
        whole &= spread.mean == floor(spread.mean) && spread.stddev == 0;
        if (summary_decimals(spread.mean) - 1 > column.decimals)
            column.decimals = summary_decimals(spread.mean) - 1;
    }
    if (summary_decimals(most.mean) > column.decimals)
        column.decimals = summary_decimals(most.mean);
    if (whole)
        column.decimals = 0;
    column.stddev_width = snprintf(NULL, 0, "%.*f", column.decimals, most.stddev);
    return column;
}

/* Widens the columns to fit the row and, given a text, prints it. */
static void lay_out_row(struct table *table, uint32_t row, struct text *out)
{
    for (uint32_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        struct text cell = {0};

        write_cell(table, column, row, &cell);

        const int32_t width = (int32_t)utf8_length(text_string(&cell));

        if (width > column->width)
            column->width = width;
        if (out) {
            text_print(out, "%*s%s%*s%s", column->axis ? 0 : column->width - width, "", text_string(&cell),
                       column->axis ? column->width - width : 0, "",
                       i + 1 < table->column_count ? "  " : "\n");
            out->failed |= cell.failed;
        }
        text_free(&cell);
    }
}

static bool share_group(const struct column *one, const struct column *other)
{
    return one->group_length == other->group_length &&
           strncmp(one->metric, other->metric, one->group_length) == 0;
}

/* A line above the headings that names each group over its members, which it widens if it must. */
static void lay_out_groups(struct table *table, struct text *out)
{
    int32_t margin = 0;
    bool any = false;

    for (uint32_t first = 0, end = 1; first < table->column_count; first = end++) {
        struct column *column = &table->columns[first];
        struct text name = {0};
        int32_t width = column->width;

        if (!column->group_length) {
            margin += width + 2;
            continue;
        }
        for (; end < table->column_count && share_group(column, &table->columns[end]); end++)
            width += table->columns[end].width + 2;
        text_append(&name, column->metric, column->group_length);

        const int32_t spare = width - (int32_t)utf8_length(text_string(&name));

        column->width += spare < 0 ? -spare : 0;
        text_print(out, "%*s%s", margin, "", text_string(&name));
        for (int32_t i = 0; i < spare; i++)
            text_print(out, i ? "-" : " ");
        out->failed |= name.failed;
        text_free(&name);
        margin = 2;
        any = true;
    }
    if (any)
        text_print(out, "\n");
}

/* A line for each point that failed, with the reason of its first seed that did. */
static void print_failure(const struct grid *grid, uint32_t index, const json_t *point, struct text *out)
{
    const uint32_t others = grid->seed_count - summary_passed_runs(point) - 1;
    const json_t *runs = json_object_get(point, "runs");
    size_t first = 0;

    while (first + 1 < json_array_size(runs) && !json_object_get(json_array_get(runs, first), "reason"))
        first++;
    text_print(out, "  %s%sseed %.0f", grid_point_name(grid, index).text, grid->point_count > 1 ? " " : "",
               number_at(json_array_get(runs, first), "seed"));
    if (others)
        text_print(out, " (and %u more)", others);
    text_print(out, ": %s\n", string_at(json_array_get(runs, first), "reason"));
}

static void print_assumptions(const struct grid *grid, const json_t *summary, struct text *out)
{
    json_t *all = json_array();

    for (uint32_t i = 0; i < grid->run_count; i++) {
        const json_t *runs = json_object_get(summary_point(summary, i / grid->seed_count), "runs");
        json_t *assumptions = json_object_get(json_array_get(runs, i % grid->seed_count), "assumptions");

        out->failed |= json_is_array(assumptions) && json_array_extend(all, assumptions) != 0;
    }
    report_assumptions(all, out);
    json_decref(all);
}

static void print_verdict(const struct grid *grid, const json_t *summary, struct text *out)
{
    uint32_t failed_points = 0;
    uint32_t failures = 0;

    for (uint32_t i = 0; i < grid->point_count; i++) {
        const json_t *point = summary_point(summary, i);
        const uint32_t failed = grid->seed_count - summary_passed_runs(point);

        if (failed && !failures)
            text_print(out, "\nFailed\n");
        if (failed && failed_points++ < MOST_FAILURES)
            print_failure(grid, i, point, out);
        failures += failed;
    }
    if (failed_points > MOST_FAILURES)
        text_print(out, "  and %u more\n", failed_points - MOST_FAILURES);
    text_print(out, "\n%s: %s of %s run%s passed\n", failures ? "FAILED" : "PASSED",
               units_count(grid->run_count - failures).text, units_count(grid->run_count).text,
               plural(grid->run_count));
}

void summary_table(const struct sweep *sweep, const json_t *summary, struct text *out)
{
    const struct grid *grid = &sweep->grid;
    struct table table = {
        .grid = grid,
        .summary = summary,
        .columns = calloc(grid->axis_count + json_array_size(sweep->metrics) + 1, sizeof *table.columns),
    };

    if (!table.columns) {
        out->failed = true;
        return;
    }
    for (const struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        if (axis->count > 1)
            table.columns[table.column_count++] = (struct column){.heading = axis->key, .axis = axis};
    }
    for (size_t i = 0; summary_metric(summary, i); i++)
        table.columns[table.column_count++] = metric_column(&table, summary_metric(summary, i));
    table.columns[table.column_count++] = (struct column){.heading = "passed"};
    for (uint32_t row = 0; row <= grid->point_count; row++)
        lay_out_row(&table, row, NULL);
    lay_out_groups(&table, out);
    for (uint32_t row = 0; row <= grid->point_count; row++)
        lay_out_row(&table, row, out);
    if (grid->seed_count > 1)
        text_print(out, "\nMean ± standard deviation over %u seeds%s.\n", grid->seed_count,
                   table.has_partial_cell ? ", or over the (N) in which the job ended ok" : "");
    print_assumptions(grid, summary, out);
    print_verdict(grid, summary, out);
    free(table.columns);
}
