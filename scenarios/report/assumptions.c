#include "scenarios/report/assumptions.h"

#include "scenarios/json/fields.h"
#include "scenarios/report/text.h"

enum {
    MOST_TEXTS = 12, /* the JSON has them all */
    MOST_NAMES = 3,
    MARGIN_COLUMNS = 4,
};

/* Each text with the set of its jobs' names. NULL when memory runs out. */
static json_t *gather_by_text(const json_t *assumptions)
{
    json_t *texts = json_object();

    for (size_t i = 0; texts && i < json_array_size(assumptions); i++) {
        const json_t *entry = json_array_get(assumptions, i);
        json_t *known = json_object_get(texts, string_at(entry, "text"));
        json_t *jobs = known ? json_incref(known) : json_object();

        put(&jobs, string_at(entry, "job"), json_true());
        put(&texts, string_at(entry, "text"), jobs);
    }
    return texts;
}

static void print_names(json_t *jobs, struct text *out)
{
    void *at = json_object_iter(jobs);

    for (size_t i = 0; at && i < MOST_NAMES; i++, at = json_object_iter_next(jobs, at))
        text_print(out, "%s%s", i ? ", " : "  ", json_object_iter_key(at));
    if (at)
        text_print(out, " and %zu more", json_object_size(jobs) - MOST_NAMES);
}

void report_assumptions(const json_t *assumptions, struct text *out)
{
    json_t *texts = gather_by_text(assumptions);
    const char *text = NULL;
    json_t *jobs = NULL;
    json_t *named = NULL;
    size_t shown = 0;

    out->failed |= !texts;
    json_object_foreach (texts, text, jobs) {
        if (shown == MOST_TEXTS) {
            text_print(out, "  and %zu more\n", json_object_size(texts) - shown);
            break;
        }
        if (shown++ == 0)
            text_print(out, "\nAssumptions\n");
        if (!json_equal(jobs, named)) {
            print_names(jobs, out);
            text_print(out, "\n");
        }
        named = jobs;
        text_print(out, "%*s", MARGIN_COLUMNS, "");
        report_wrapped(text, MARGIN_COLUMNS, out);
    }
    json_decref(texts);
}
