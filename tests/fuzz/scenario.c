/* Targets for scenarios: their files, steps, overrides and expectations. No job in one is ever run. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenarios/input/document.h"
#include "scenarios/input/file.h"
#include "scenarios/input/utf8.h"
#include "scenarios/live/provision.h"
#include "scenarios/sections/load.h"
#include "scenarios/spec/expectation.h"
#include "tests/fuzz/fuzz.h"

#define IMPORT_FOLDER "inputs/dump"
#define API_PREFIX "/v1/"

/* A mutation must not open whichever of the machine's files it happens to spell. */
static bool may_leave_folder(const char *text)
{
    json_t *valid = utf8_json(text, strlen(text));
    struct document document = {0};
    struct error error;
    bool leaves = false;

    (void)document_parse(&document, json_string_value(valid), (struct place){"", ".", 1, 1}, &error);
    for (const struct value *value = document.newest; value; value = value->older)
        leaves |= value->kind == VALUE_TEXT &&
                  (strstr(value->text, "../") ||
                   (value->text[0] == '/' && strncmp(value->text, API_PREFIX, strlen(API_PREFIX)) != 0));
    document_free(&document);
    json_decref(valid);
    return leaves;
}

/* A refusal starts with `place`. */
static struct scenario *parse(const char *text, const char *place)
{
    struct error error = {0};
    struct scenario *scenario = scenario_parse(text, "fuzz.yaml", IMPORT_FOLDER, NULL, &error);

    if (!scenario) {
        fuzz_check_refusal(&error);
        assert_ok(strncmp(error.message, place, strlen(place)) == 0, &error);
    }
    return scenario;
}

/* What was accepted is accepted again from its snapshot. */
void fuzz_scenario(const char *text)
{
    struct scenario *scenario = may_leave_folder(text) ? NULL : parse(text, "");
    struct error error = {0};

    if (!scenario)
        return;

    struct scenario *copy = scenario_restore(scenario->snapshot, NULL, &error);

    assert_ok(copy != NULL, &error);
    assert_int_equal(copy->fabric->port_count, scenario->fabric->port_count);
    assert_int_equal(copy->job_count, scenario->job_count);
    assert_int_equal(copy->fault_count, scenario->fault_count);
    assert_int_equal(copy->expectation_count, scenario->expectation_count);
    scenario_destroy(copy);
    scenario_destroy(scenario);
}

static void check_operand(const struct scenario *scenario, const struct operand *operand)
{
    assert_true(isfinite(operand->number));
    if (operand->kind == OPERAND_JOB_METRIC || operand->kind == OPERAND_JOB_TEXT)
        assert_true(operand->index < scenario->job_count);
    if (operand->kind == OPERAND_PORT_COUNTER)
        assert_true(operand->index < scenario_last_fabric(scenario)->port_count);
}

void fuzz_expectation(const char *text)
{
    json_t *string = utf8_json(text, strlen(text));
    struct text yaml = {0};
    char quoted[1024];
    const size_t length = json_dumpb(string, quoted, sizeof quoted, JSON_ENCODE_ANY);

    json_decref(string);
    if (length > sizeof quoted)
        return;
    text_print(&yaml,
               "expect: [%.*s]\n"
               "fabric: {nodes: 2, rails: 1, radix: 8}\n"
               "steps: [{name: vpcs, method: GET, path: /v1/vpcs}]\n"
               "events: [{at: 1ms, grow: 3}]\n"
               "jobs:\n"
               "- {name: copy, kind: write, from: node0001, to: node0002, size: 1}\n"
               "- {name: train, kind: all_reduce, nodes: 2, size: 1MiB}\n"
               "- {name: client, kind: command, node: node0001, run: \"true\"}\n",

               (int)length, quoted);

    struct scenario *scenario = parse(text_string(&yaml), "fuzz.yaml:1:");

    /* A name that may be an instance's puts off the jobs and expectations until the steps have run. */
    if (scenario && scenario->job_count)
        assert_int_equal(scenario->expectation_count + json_array_size(scenario->requirements), 1);
    if (scenario && scenario->expectation_count) {
        check_operand(scenario, &scenario->expectations->subject);
        check_operand(scenario, &scenario->expectations->object);
    }
    scenario_destroy(scenario);
    text_free(&yaml);
}

/* Steps call a cloud in memory, and follow references into its answers. */
void fuzz_steps(const char *text)
{
    struct scenario *scenario = may_leave_folder(text) ? NULL : parse(text, "");
    struct rehearsal rehearsal = {0};
    struct error error = {0};

    if (scenario && !rehearsal_open(&rehearsal, scenario, &error))
        assert_ok(error.kind != ERROR_MACHINE, &error);
    rehearsal_close(&rehearsal);
    scenario_destroy(scenario);
}

/* One --set. Without a slash or an escape it can name no file outside tests/fuzz. */
void fuzz_override(const char *text)
{
    const struct scenario_options options = {.overrides = &(struct scenario_override){"set", text},
                                             .override_count = 1};
    struct error error = {0};

    if (strpbrk(text, "/\\"))
        return;

    struct scenario *scenario =
        scenario_parse("fabric: &f {nodes: 2, rails: 1, radix: 8}\nx-copy: *f\n"
                       "jobs: [{name: copy, kind: write, from: node0001, to: node0002, size: 1}]\n",
                       "fuzz.yaml", IMPORT_FOLDER, &options, &error);

    if (!scenario)
        fuzz_check_refusal(&error);
    scenario_destroy(scenario);
}

/* In whatever encoding a file was saved, it is read as UTF-8 with LF line ends. */
void fuzz_file(struct fuzz_input input)
{
    const int file = memfd_create("fuzz", MFD_CLOEXEC);
    struct error error = {0};
    struct text text = {0};
    char path[32];

    assert_int_equal(write(file, input.bytes, input.length), input.length);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (file_read(path, &text, &error)) {
        json_t *valid = json_stringn(text_string(&text), text.length);

        assert_non_null(valid);
        assert_int_equal(strcspn(text_string(&text), "\r"), text.length);
        json_decref(valid);
    } else {
        fuzz_check_refusal(&error);
    }
    text_free(&text);
    close(file);
}
