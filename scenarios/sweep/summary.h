/* What a sweep found, as the JSON of docs/guides/sweep.md, and that as a table, CSV and a plot. */
#ifndef SCENARIOS_SWEEP_SUMMARY_H
#define SCENARIOS_SWEEP_SUMMARY_H

#include "scenarios/sweep/folder.h"

/* Reads the folder in the grid's order, so nothing depends on who ran what, or when. */
json_t *summary_collect(const struct sweep *sweep, struct error *error);
/* Writes sweep.json, sweep.csv, runs.csv and sweep.svg. */
bool summary_save(const struct sweep *sweep, const json_t *summary, struct error *error);

void summary_table(const struct sweep *sweep, const json_t *summary, struct text *out);
/* A row for each point, and a row for each run. */
void summary_csv(const struct sweep *sweep, const json_t *summary, struct text *out);
void summary_runs_csv(const struct sweep *sweep, const json_t *summary, struct text *out);
void summary_plot(const struct sweep *sweep, const json_t *summary, struct text *out);

/* A metric at a point, over the seeds that gave it. With none, the rest means nothing. */
struct spread {
    uint32_t count;
    double mean, stddev, min, max;
};

const json_t *summary_point(const json_t *summary, uint32_t point);
const char *summary_metric(const json_t *summary, size_t index); /* NULL past the last */
struct spread summary_spread(const json_t *point, const char *metric);
uint32_t summary_passed_runs(const json_t *point);
/* Decimal places that show four digits of a number. */
int32_t summary_decimals(double number);

#endif
