/* Prose is wrapped. Commands and flags stay on one line, so that they can be pasted. */
#include "scenarios/report/findings.h"

#include <math.h>
#include <string.h>

#include "fabric-model/diagnosis/diagnosis.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/metrics/gain.h"
#include "scenarios/report/text.h"

enum {
    LABEL_COLUMNS = 14,
    MOST_PLACES = 8,
    MOST_IN_RESULTS = 5,
    MOST_OF_A_KIND = MAX_LIMITS_OF_A_KIND, /* so that only faults are left out here */
};

static void print_prose(const char *label, const char *prose, struct text *out)
{
    text_print(out, "    %-*s", LABEL_COLUMNS - 4, label);
    report_wrapped(prose, LABEL_COLUMNS, out);
}

static void print_finding(const json_t *finding, struct text *out)
{
    const json_t *places = json_object_get(finding, "where");

    text_print(out, "\n  %s", string_at(finding, "kind"));
    if (json_object_get(finding, "job"))
        text_print(out, " of job %s", string_at(finding, "job"));
    for (size_t i = 0; i < json_array_size(places) && i < MOST_PLACES; i++)
        text_print(out, "%s%s", i ? ", " : " at ", json_string_value(json_array_get(places, i)));
    if (json_array_size(places) > MOST_PLACES)
        text_print(out, " and %zu more", json_array_size(places) - MOST_PLACES);
    text_print(out, "\n");
    print_prose("Evidence", string_at(finding, "evidence"), out);
    text_print(out, "    %-*s%s\n", LABEL_COLUMNS - 4, "Command", string_at(finding, "command"));
    print_prose("Advice", string_at(finding, "advice"), out);
}

static uint32_t tally_of(const json_t *finding)
{
    for (uint32_t tally = TALLY_FIRST_KIND; findings_tally_name(NULL, tally); tally++)
        if (strcmp(findings_tally_name(NULL, tally), string_at(finding, "kind")) == 0)
            return tally;
    return TALLY_ALL;
}

/* The first of every kind, and as many others as there is then room for. */
void report_first_findings(const json_t *findings, struct text *out)
{
    bool seen[TALLY_FIRST_KIND + FINDING_KINDS] = {0};
    uint32_t room = MOST_IN_RESULTS;
    size_t left_out = 0;

    for (uint32_t kind = 0; kind < FINDING_KINDS && room > 0; kind++)
        room -= findings_tally(findings, TALLY_FIRST_KIND + kind) > 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const uint32_t tally = tally_of(finding);

        if (seen[tally] && room == 0) {
            left_out++;
            continue;
        }
        room -= seen[tally];
        seen[tally] = true;
        print_finding(finding, out);
    }
    if (left_out)
        text_print(out, "\n  and %zu more, which `railyard diagnose` and the JSON list\n", left_out);
}

void report_findings(const json_t *findings, struct text *out)
{
    uint32_t seen[TALLY_FIRST_KIND + FINDING_KINDS] = {0};

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const uint32_t tally = tally_of(finding);

        if (++seen[tally] <= MOST_OF_A_KIND)
            print_finding(finding, out);
        else if (seen[tally] == MOST_OF_A_KIND + 1)
            text_print(out, "\n  and %u more %s, which --format json lists\n",
                       findings_tally(findings, tally) - MOST_OF_A_KIND, string_at(finding, "kind"));
    }
}

/* The job that gains most (sign 1) or loses most (sign -1), if any does. */
static void print_extreme(const json_t *gains, double sign, struct text *out)
{
    const char *chosen = NULL;
    const char *name = NULL;
    const json_t *gain = NULL;
    double most = LEAST_GAIN;

    json_object_foreach ((json_t *)gains, name, gain) {
        if (sign * json_number_value(gain) > most) {
            most = sign * json_number_value(gain);
            chosen = name;
        }
    }
    if (chosen)
        text_print(out, "; %s %+.0f%%", chosen, 100 * sign * most);
}

static void print_jobs_named(const json_t *names, const char *outcome, struct text *out)
{
    const size_t count = json_array_size(names);

    if (count)
        text_print(out, "; %s", json_string_value(json_array_get(names, 0)));
    if (count > 1)
        text_print(out, " and %zu more", count - 1);
    if (count)
        text_print(out, " %s", outcome);
}

static void print_remedy(const json_t *remedy, struct text *out)
{
    const json_t *gains = json_object_get(remedy, "jobs");
    const double gain = number_at(remedy, "gain");
    const size_t mended = json_array_size(json_object_get(remedy, "mended_jobs"));
    const size_t broken = json_array_size(json_object_get(remedy, "broken_jobs"));

    if (mended != broken)
        text_print(out, "  %7s", mended > broken ? "mends" : "breaks");
    else if (!json_is_number(json_object_get(remedy, "gain")))
        text_print(out, "  %7s", "-");
    else if (fabs(gain) < LEAST_GAIN)
        text_print(out, "  %7s", "no gain");
    else
        text_print(out, "  %+6.0f%%", 100 * gain);
    text_print(out, "  %s", string_at(remedy, "description"));
    print_jobs_named(json_object_get(remedy, "mended_jobs"), "no longer failing", out);
    print_jobs_named(json_object_get(remedy, "broken_jobs"), "now failing", out);
    if (json_object_size(gains) + mended + broken > 1) {
        print_extreme(gains, 1, out);
        print_extreme(gains, -1, out);
    }
    if (json_object_get(remedy, "error"))
        text_print(out, "; it could not run: %s", string_at(remedy, "error"));
    text_print(out, "\n  %7s  %s\n", "", string_at(remedy, "flags"));
}

void report_remedies(const json_t *remedies, struct text *out)
{
    if (!remedies)
        return;
    text_print(out, json_array_size(remedies) ? "\nRemedies, by their gain in the jobs' mean speed\n"
                                              : "\nNo remedy applies to this scenario.\n");
    for (size_t i = 0; i < json_array_size(remedies); i++)
        print_remedy(json_array_get(remedies, i), out);
}
