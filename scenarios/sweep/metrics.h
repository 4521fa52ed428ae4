/*
 * The numbers that a sweep can report: JOB.METRIC, ports.COUNTER for a counter summed over the fabric, and
 * fabric.PART for how many it has. Those that are known are an object of names, each true if it is its job's
 * headline figure.
 */
#ifndef SCENARIOS_SWEEP_METRICS_H
#define SCENARIOS_SWEEP_METRICS_H

#include "scenarios/spec/scenario.h"

enum {
    MAX_DEFAULT_METRICS = 8
};

bool metrics_learn(json_t *known, const struct scenario *scenario, struct error *error);
/* Appends those that a list such as "train.gbps,time_us" names. One without a job stands for every job's. */
bool metrics_choose(json_t *known, const char *typed, json_t *chosen, struct error *error);
/* Appends the first jobs' headline figures and what goes with them, and counts the jobs that did not fit. */
bool metrics_choose_default(json_t *known, json_t *chosen, uint32_t *left_out, struct error *error);

/* Replaces the "ports" of a run's results, which can take megabytes, with "port_totals". */
bool metrics_total_ports(json_t *results, struct error *error);
/* NAN when the results lack it, or its job did not end ok. */
double metric_value(const json_t *results, const char *name);

#endif
