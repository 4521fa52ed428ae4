/* Says what a diagnosis of saved output rests on: the parts that were read, and what none of them could show.
 */
#include <string.h>

#include "scenarios/evidence/evidence.h"
#include "scenarios/input/utf8.h"
#include "scenarios/json/fields.h"
#include "scenarios/report/text.h"

enum {
    MARGIN_COLUMNS = 4,
    MOST_PARTS_SHOWN = 12,
};

static json_t *lines_json(const struct text *text)
{
    json_t *lines = text->failed ? NULL : json_array();

    for (const char *line = text_string(text); *(line += strspn(line, "\n")); line += strcspn(line, "\n"))
        push(&lines, utf8_json(line, strcspn(line, "\n")));
    return lines;
}

static void note_missing_tools(const uint32_t read[PART_KINDS], struct text *gaps)
{
    if (!read[PART_IBLINKINFO] && !read[PART_IBNETDISCOVER])
        text_print(gaps,
                   "The cabling, and the widths and speeds of all links: add the output of `iblinkinfo`.\n");
    else if (!read[PART_IBLINKINFO])
        text_print(gaps, "What each link could run at: add the output of `iblinkinfo`.\n");
    if (read[PART_IBLINKINFO] > 1 || read[PART_IBNETDISCOVER] > 1)
        text_print(gaps, "Cables that were down in every listing, which look like unused ports.\n");
    else if (read[PART_IBLINKINFO] || read[PART_IBNETDISCOVER])
        text_print(gaps,
                   "Cables that are down, which look like unused ports: give an earlier listing first.\n");
    if (read[PART_IBLINKINFO] || read[PART_IBNETDISCOVER])
        text_print(gaps,
                   "Any other plane or subnet: a tool sees only that of the adapter it ran on, which -C "
                   "chooses.\n");
    if (!read[PART_IBQUERYERRORS] && !read[PART_PERFQUERY])
        text_print(gaps, "Errors, flaps and congestion: add the output of `ibqueryerrors`.\n");
    if (!read[PART_NCCL_TESTS])
        text_print(
            gaps,
            "Routes, and the hosts' PCIe slots and GPUDirect: a log of nccl-tests shows their effect.\n");
}

json_t *evidence_add_scope(struct evidence *evidence, json_t *diagnosis, struct error *error)
{
    json_t *examined = json_array();
    uint32_t read[PART_KINDS] = {0};

    for (uint32_t i = 0; i < evidence->file_count; i++) {
        const struct parts *parts = &evidence->files[i].parts;

        for (uint32_t at = 0; at < parts->count; at++) {
            const struct part *part = &parts->items[at];

            read[part->kind]++;
            push(&examined, json_pack("{so so* ss sI sI}", "file", utf8_json_string(part->file_name), "host",
                                      part->host ? utf8_json_string(part->host) : NULL, "tool",
                                      part_tool(part->kind), "first_line", (json_int_t)part->first_line,
                                      "last_line", (json_int_t)part->last_line));
        }
        if (parts->count && parts->stray_count)
            text_print(
                &evidence->gaps, "%u line%s of %s that could not be read as a known tool's output: %s%s.\n",
                parts->stray_count, plural(parts->stray_count), parts->items[0].file_name,
                text_string(&parts->strays), parts->stray_count > MOST_STRAYS_SHOWN ? " and more" : "");
    }
    note_missing_tools(read, &evidence->gaps);
    put(&diagnosis, "examined", examined);
    put(&diagnosis, "not_examined", lines_json(&evidence->gaps));
    put(&diagnosis, "notes", lines_json(&evidence->notes));
    if (!diagnosis)
        (void)error_out_of_memory(error);
    return diagnosis;
}

static void write_lines(const char *heading, const json_t *lines, struct text *out)
{
    if (json_array_size(lines))
        text_print(out, "\n%s\n", heading);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        text_print(out, "  - ");
        report_wrapped(json_string_value(json_array_get(lines, i)), MARGIN_COLUMNS, out);
    }
}

void evidence_write_scope(const json_t *diagnosis, struct text *out)
{
    const json_t *examined = json_object_get(diagnosis, "examined");

    if (!examined)
        return;
    write_lines("Notes", json_object_get(diagnosis, "notes"), out);
    text_print(out, "\nExamined\n");
    for (size_t i = 0; i < json_array_size(examined) && i < MOST_PARTS_SHOWN; i++) {
        const json_t *part = json_array_get(examined, i);

        text_print(out, "  - %s%s%s in %s, lines %.0f to %.0f\n", string_at(part, "tool"),
                   *string_at(part, "host") ? " on " : "", string_at(part, "host"), string_at(part, "file"),
                   number_at(part, "first_line"), number_at(part, "last_line"));
    }
    if (json_array_size(examined) > MOST_PARTS_SHOWN)
        text_print(out, "  - and %zu more, which --format json lists\n",
                   json_array_size(examined) - MOST_PARTS_SHOWN);
    write_lines("Not examined", json_object_get(diagnosis, "not_examined"), out);
}
