/*
 * The gain is the geometric mean of the jobs' ratios of speed, less one. Every job counts the same, so a
 * small victim is not lost beside a large job, and doubling one job while halving another is no gain.
 */
#include "scenarios/metrics/gain.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "scenarios/json/fields.h"

static bool ended_ok(const json_t *job)
{
    return strcmp(string_at(job, "status"), "ok") == 0;
}

/* A collective's work is fixed, but not how much of it crosses the fabric. */
static double speed_of(const json_t *job)
{
    return json_object_get(job, "ranks") ? 1 / number_at(job, "time_us") : number_at(job, "gbps");
}

void gain_measure(json_t **trial, const json_t *before, const json_t *after)
{
    json_t *gains = json_object();
    json_t *mended = json_array();
    json_t *broken = json_array();
    const char *name = NULL;
    const json_t *old = NULL;
    double log_sum = 0;
    uint32_t count = 0;

    json_object_foreach (json_object_get(before, "jobs"), name, old) {
        const json_t *new = json_object_get(json_object_get(after, "jobs"), name);
        const double log_ratio = log(speed_of(new) / speed_of(old));

        if (ended_ok(old) != ended_ok(new)) {
            push(ended_ok(new) ? &mended : &broken, json_string(name));
        } else if (ended_ok(new) && isfinite(log_ratio)) {
            put(&gains, name, number_json(expm1(log_ratio)));
            log_sum += log_ratio;
            count++;
        }
    }
    put(trial, "gain", count ? number_json(expm1(log_sum / count)) : json_null());
    put(trial, "jobs", gains);
    put(trial, "mended_jobs", mended);
    put(trial, "broken_jobs", broken);
    put(trial, "passed", json_boolean(json_is_true(json_object_get(after, "passed"))));
}

static double net_mended(const json_t *trial)
{
    if (json_object_get(trial, "error"))
        return -INFINITY;
    return (double)json_array_size(json_object_get(trial, "mended_jobs")) -
           (double)json_array_size(json_object_get(trial, "broken_jobs"));
}

bool gain_helps(const json_t *trial)
{
    return net_mended(trial) == 0 ? number_at(trial, "gain") >= LEAST_GAIN : net_mended(trial) > 0;
}

bool gain_exceeds(const json_t *trial, const json_t *other)
{
    if (net_mended(trial) != net_mended(other))
        return net_mended(trial) > net_mended(other);
    return number_at(trial, "gain") > number_at(other, "gain");
}
