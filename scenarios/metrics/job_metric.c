#include "scenarios/metrics/job_metric.h"

#include <string.h>

#include "emulator/core/json_member.h"
#include "scenarios/json/fields.h"

size_t job_metric_owner_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    const size_t group = strlen("." STEP_PARTS);

    if (!dot)
        return strlen(name);

    const size_t length = (size_t)(dot - name);

    return length > group && strncmp(dot - group, "." STEP_PARTS, group) == 0 ? length - group : length;
}

json_t *job_metric_get(const json_t *job, const char *metric)
{
    const char *dot = strchr(metric, '.');

    return dot ? json_object_get(member_get(job, metric, (size_t)(dot - metric)), dot + 1)
               : json_object_get(job, metric);
}

void job_metric_put(json_t **job, const char *metric, json_t *value)
{
    const char *dot = strchr(metric, '.');

    if (!dot) {
        put(job, metric, value);
        return;
    }

    char *name = strndup(metric, (size_t)(dot - metric));
    json_t *known = json_object_get(*job, name);
    json_t *group = known ? json_incref(known) : json_object();

    put(&group, dot + 1, value);
    put(job, name, group);
    free(name);
}
