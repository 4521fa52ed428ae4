#include "scenarios/report/step_parts.h"

#include <math.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/time.h"
#include "fabric-model/base/units.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/job_metric.h"

enum {
    MOST_JOBS = 12, /* the JSON has them all */
};

static const struct part {
    const char *key, *meaning;
} parts[] = {
    {"compute", "the GPUs compute"},
    {"bubble", "a pipeline stage waits for the others"},
    {"tp", "tensor-parallel traffic that is not hidden"},
    {"cp", "context-parallel traffic that is not hidden"},
    {"pp", "transfers between stages that are not hidden"},
    {"ep", "expert-parallel traffic that is not hidden"},
    {"dp", "data-parallel traffic that is not hidden"},
};

static void print_job(const char *name, const json_t *job, struct text *out)
{
    text_print(out, "\nWhere a step of %s goes\n", name);
    for (const struct part *part = parts; part < parts + ARRAY_LENGTH(parts); part++) {
        const double time_us = number_at(json_object_get(job, STEP_PARTS), part->key);

        if (time_us > 0)
            text_print(out, "  %-7s  %9s  %5.1f%%  %s\n", part->key,
                       units_time((uint64_t)round(time_us * (double)PS_PER_US)).text,
                       100 * time_us / number_at(job, "step_us"), part->meaning);
    }
}

void report_step_parts(json_t *jobs, struct text *out)
{
    const char *name = NULL;
    json_t *job = NULL;
    size_t count = 0;

    json_object_foreach (jobs, name, job) {
        if (json_object_get(job, STEP_PARTS) && count++ < MOST_JOBS)
            print_job(name, job, out);
    }
    if (count > MOST_JOBS)
        text_print(out, "\nThe JSON has the steps of %zu more.\n", count - MOST_JOBS);
}
