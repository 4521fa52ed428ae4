#include "scenarios/metrics/job_metric.h"

#include <string.h>

#include "emulator/core/json_member.h"
#include "fabric-model/jobs/job.h"
#include "scenarios/json/fields.h"

static bool is_group(const char *word, size_t length)
{
    for (const struct job_kind *const *kind = job_kinds; *kind; kind++)
        for (const char *const *metric = (*kind)->metrics; metric && *metric; metric++)
            if (strncmp(*metric, word, length) == 0 && (*metric)[length] == '.')
                return true;
    return false;
}

size_t job_metric_owner_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *word = dot;

    if (!dot)
        return strlen(name);
    while (word > name && word[-1] != '.')
        word--;
    return (size_t)((word > name && is_group(word, (size_t)(dot - word)) ? word - 1 : dot) - name);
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
