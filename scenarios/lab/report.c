/* Prose is wrapped once its references are filled in. Indented lines stay whole, so that they can be pasted.
 */
#include "scenarios/lab/report.h"

#include <string.h>

#include "scenarios/json/fields.h"
#include "scenarios/report/report.h"
#include "scenarios/report/text.h"
#include "scenarios/steps/reference.h"

typedef void text_writer(const char *text, const char *margin, struct text *out);

static void end_paragraph(struct text *paragraph, const char *margin, struct text *out)
{
    if (paragraph->length > 0) {
        text_print(out, "%s", margin);
        report_wrapped(text_string(paragraph), (uint32_t)strlen(margin), out);
    }
    text_free(paragraph);
    *paragraph = (struct text){0};
}

static void write_prose(const char *text, const char *margin, struct text *out)
{
    struct text paragraph = {0};

    while (*text) {
        const size_t length = strcspn(text, "\n");

        if (length > 0 && text[0] != ' ') {
            text_print(&paragraph, "%.*s ", (int32_t)length, text);
        } else {
            end_paragraph(&paragraph, margin, out);
            text_print(out, "%s%.*s\n", length ? margin : "", (int32_t)length, text);
        }
        text += length + (text[length] == '\n');
    }
    end_paragraph(&paragraph, margin, out);
}

static void print_block(const json_t *value, text_writer *write, const char *margin, struct text *out)
{
    struct text text = {0};

    reference_print(value, &text);
    write(text_string(&text), margin, out);
    text_free(&text);
}

static void print_heading(const json_t *result, struct text *out)
{
    text_print(out, "Lab %s, seed %" JSON_INTEGER_FORMAT ": ", string_at(result, "lab"),
               json_integer_value(json_object_get(result, "seed")));
    print_block(json_object_get(result, "title"), report_lines, "", out);
}

void lab_report_list(const json_t *result, struct text *out)
{
    size_t index = 0;
    const json_t *lab = NULL;

    json_array_foreach (json_object_get(result, "labs"), index, lab)
        text_print(out, "%-16s %s\n", string_at(lab, "name"), string_at(lab, "title"));
}

void lab_report_start(const json_t *result, struct text *out)
{
    print_heading(result, out);
    text_print(out, "\n");
    print_block(json_object_get(result, "brief"), write_prose, "", out);
    text_print(out, "\nThe workload has run once:\n");
    report_outcome(json_object_get(result, "results"), out);
    text_print(out, "\n`railyard lab check` measures again, and `railyard lab hint` helps.\n");
}

void lab_report_hint(const json_t *result, struct text *out)
{
    const json_t *hints = json_object_get(result, "hints");
    const size_t left = (size_t)json_integer_value(json_object_get(result, "hints_left"));

    for (size_t i = 0; i < json_array_size(hints); i++) {
        text_print(out, "%sHint %zu of %zu\n", i ? "\n" : "", i + 1, json_array_size(hints) + left);
        print_block(json_array_get(hints, i), write_prose, "  ", out);
    }
    if (left == 0)
        text_print(out, "\nThere are no more hints; `railyard lab solution` gives the answer.\n");
}

void lab_report_check(const json_t *result, struct text *out)
{
    print_heading(result, out);
    report_outcome(json_object_get(result, "results"), out);
}

void lab_report_solution(const json_t *result, struct text *out)
{
    size_t index = 0;
    const json_t *command = NULL;

    print_heading(result, out);
    text_print(out, "\n");
    print_block(json_object_get(result, "explanation"), write_prose, "", out);
    text_print(out, "\nTo mend it, in the folder where you started the lab:\n\n");
    json_array_foreach (json_object_get(result, "commands"), index, command)
        print_block(command, report_lines, "  ", out);
}
