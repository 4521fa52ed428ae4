/* Chooses a plot's scales. */
#include "scenarios/sweep/scale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"
#include "scenarios/metrics/job_metric.h"

#define MARGIN 0.06 /* keeps the first and last marks off the frame */

/* NAN for a value of another kind. */
static double magnitude(const struct setting_scale *scale, uint32_t index)
{
    const char *text = axis_value(scale->axis, index);
    struct error ignored;
    uint64_t whole = 0;
    char *end = NULL;

    if (scale->parse)
        return scale->parse(text, &whole, &ignored) ? (double)whole : (double)NAN;

    const double number = strtod(text, &end);

    if (end == text || (*end && strcmp(end, "%") != 0 && strcmp(end, ":1") != 0))
        return (double)NAN;
    return *end == '%' ? number / 100 : number;
}

static bool find_range(struct setting_scale *scale)
{
    scale->least = (double)INFINITY;
    scale->most = -(double)INFINITY;
    for (uint32_t i = 0; i < scale->axis->count; i++) {
        const double value = magnitude(scale, i);

        if (!isfinite(value))
            return false;
        scale->least = fmin(scale->least, value);
        scale->most = fmax(scale->most, value);
    }
    return scale->least < scale->most;
}

/* How far the values lie from being evenly spread, whatever their order. */
static double lopsidedness(const struct setting_scale *scale)
{
    double sum = 0;

    for (uint32_t i = 0; i < scale->axis->count; i++)
        sum += scale_place(scale, i) - 0.5;
    return fabs(sum);
}

struct setting_scale scale_for_setting(const struct axis *axis)
{
    const struct setting_scale kinds[] = {{.parse = NULL},
                                          {.parse = units_parse_size},
                                          {.parse = units_parse_rate},
                                          {.parse = units_parse_time}};

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct setting_scale linear = {.axis = axis, .spacing = SPACING_LINEAR, .parse = kinds[i].parse};

        if (!find_range(&linear))
            continue;

        struct setting_scale logarithmic = linear;

        logarithmic.spacing = SPACING_LOGARITHMIC;
        return linear.least > 0 && axis->count > 2 && lopsidedness(&logarithmic) < lopsidedness(&linear)
                   ? logarithmic
                   : linear;
    }
    return (struct setting_scale){.axis = axis, .spacing = SPACING_NAMES};
}

double scale_place(const struct setting_scale *scale, uint32_t index)
{
    if (scale->spacing == SPACING_NAMES)
        return (index + 0.5) / scale->axis->count;

    const double value = magnitude(scale, index);
    const double share = scale->spacing == SPACING_LINEAR
                             ? (value - scale->least) / (scale->most - scale->least)
                             : log(value / scale->least) / log(scale->most / scale->least);

    return MARGIN + share * (1 - 2 * MARGIN);
}

struct metric_scale scale_for_metric(double most)
{
    static const double steps[] = {1, 2, 5, 10};
    const double top = most > 0 ? most * 1.08 : 1; /* with room for a figure above the highest mark */
    const double power = pow(10, floor(log10(top / 6)));
    size_t i = 0;

    while (i + 1 < ARRAY_LENGTH(steps) && steps[i] * power * 6 < top)
        i++;
    return (struct metric_scale){steps[i] * power, (uint32_t)ceil(top / (steps[i] * power))};
}

struct quantity scale_tick(struct metric_scale scale, uint32_t index)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    struct quantity tick;
    size_t prefix = 0;

    for (; index && scale.step * scale.step_count >= (prefix ? 1000 : 10000) &&
           prefix + 1 < ARRAY_LENGTH(prefixes);
         prefix++)
        scale.step /= 1000;
    (void)snprintf(tick.text, sizeof tick.text, "%g%s", scale.step * index, prefixes[prefix]);
    return tick;
}

const char *scale_metric_label(const char *metric)
{
    static const struct {
        const char *ending, *label;
    } labels[] = {
        {"busbw_gbs", "Bus bandwidth (GB/s)"},
        {"_gbs", "Bandwidth (GB/s)"},
        {"gbps", "Throughput (Gb/s)"},
        {"step_us", "Time for a step (µs)"},
        {"_us", "Time (µs)"},
        {"bytes", "Bytes"},
        {"iops", "Operations a second"},
        {"_share", "Share"},
        {"xmit_wait", "Ticks"},
        {".mfu", "Share of the GPUs' peak"},
        {"tokens_per_s", "Tokens a second"},
    };
    const char *dot = strrchr(metric, '.');
    /* The members of a group have the group's unit. */
    const size_t length =
        dot && dot != metric + job_metric_owner_length(metric) ? (size_t)(dot - metric) : strlen(metric);

    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        const size_t ending = strlen(labels[i].ending);

        if (length >= ending && strncmp(metric + length - ending, labels[i].ending, ending) == 0)
            return labels[i].label;
    }
    return "Count";
}
