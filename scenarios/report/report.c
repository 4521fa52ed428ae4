/* Results as JSON, with a line for each job or port so that grep and diff work on them, and as files. */
#include "scenarios/report/report.h"

#include "emulator/host/interrupt.h"
#include "scenarios/input/file.h"
#include "scenarios/report/junit.h"

/* Fifteen digits always survive the trip through a double, so 394.2 is not written 394.19999999999999. */
#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static int append_chunk(const char *bytes, size_t length, void *out)
{
    text_append(out, bytes, length);
    return 0;
}

void report_value(const json_t *value, struct text *out)
{
    if (json_dump_callback(value, append_chunk, out, DUMP_FLAGS) != 0)
        out->failed = true;
}

static void write_key(const char *key, struct text *out)
{
    json_t *string = json_string_nocheck(key);

    report_value(string, out);
    text_print(out, ": ");
    json_decref(string);
}

static void write_section(json_t *section, struct text *out)
{
    const char *separator = "";
    const char *key = NULL;
    size_t index = 0;
    json_t *value = NULL;

    if (json_object_size(section) == 0 && json_array_size(section) == 0) {
        report_value(section, out);
        return;
    }
    text_print(out, json_is_object(section) ? "{" : "[");
    json_object_foreach (section, key, value) {
        text_print(out, "%s\n    ", separator);
        write_key(key, out);
        report_value(value, out);
        separator = ",";
    }
    json_array_foreach (section, index, value) {
        text_print(out, "%s\n    ", index ? "," : "");
        report_value(value, out);
    }
    text_print(out, json_is_object(section) ? "\n  }" : "\n  ]");
}

void report_json(const json_t *results, struct text *out)
{
    const char *separator = "{";
    const char *key = NULL;
    json_t *section = NULL;

    json_object_foreach ((json_t *)results, key, section) {
        text_print(out, "%s\n  ", separator);
        write_key(key, out);
        write_section(section, out);
        separator = ",";
    }
    text_print(out, "\n}\n");
}

bool report_save(const json_t *results, const struct report_files *files, const char *folder,
                 struct error *error)
{
    /* The files belong together, so Ctrl-C waits for the last. */
    const sigset_t before = interrupt_hold();
    struct text json = {0};

    report_json(results, &json);

    const bool ok = file_write(folder, "ports.csv", &files->ports_csv, error) &&
                    file_write(folder, "report.html", &files->report_html, error) &&
                    file_write(folder, "results.json", &json, error) && junit_save(results, folder, error);

    interrupt_release(&before);
    text_free(&json);
    return ok;
}

void report_files_free(struct report_files *files)
{
    text_free(&files->ports_csv);
    text_free(&files->report_html);
}
