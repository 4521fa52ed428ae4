/* railyard run --list. The table gives the first sentence of each description, and the JSON all of it. */
#include "cli/shipped.h"

#include <string.h>
#include <sys/param.h>

#include "scenarios/input/shipped.h"
#include "scenarios/report/report.h"
#include "scenarios/spec/snapshot.h"

/* By its path, so that a file of the same name in the working folder does not stand in for it. */
static bool add_entry(void *entries, const char *name, const char *path, struct error *error)
{
    struct document document = {0};
    json_t *snapshot = scenario_capture(path, NULL, error);
    const struct value *root = snapshot ? snapshot_parse(snapshot, &document, error) : NULL;
    const struct value *description = root ? value_get(root, "description") : NULL;
    const bool ok =
        root && (json_array_append_new(entries, json_pack("{ss ss}", "name", name, "description",
                                                          description ? description->text : "")) == 0 ||
                 error_out_of_memory(error));

    document_free(&document);
    json_decref(snapshot);
    return ok;
}

static void write_first_sentence(const char *text, struct text *out)
{
    for (; *text && !(text[0] == '.' && strchr(" \n", text[1])); text++)
        text_append(out, *text == '\n' ? " " : text, 1);
}

static void write_table(const json_t *entries, struct text *out)
{
    size_t width = 0;
    size_t index = 0;
    const json_t *entry = NULL;

    json_array_foreach (entries, index, entry) {
        const size_t length = json_string_length(json_object_get(entry, "name"));

        width = MAX(length, width);
    }
    json_array_foreach (entries, index, entry) {
        text_print(out, "%-*s  ", (int32_t)width, json_string_value(json_object_get(entry, "name")));
        write_first_sentence(json_string_value(json_object_get(entry, "description")), out);
        text_print(out, "\n");
    }
}

bool shipped_print(const struct invocation *invocation, struct error *error)
{
    json_t *list = json_pack("{s[]}", "scenarios");
    json_t *entries = json_object_get(list, "scenarios");
    const bool ok = list ? shipped_visit("shipped", add_entry, entries, error) : error_out_of_memory(error);
    struct text out = {0};

    if (ok && invocation_wants_json(invocation))
        report_json(list, &out);
    else if (ok)
        write_table(entries, &out);
    json_decref(list);
    return ok && command_print(&out, error);
}
