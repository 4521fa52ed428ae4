#include "scenarios/report/junit.h"

#include <string.h>

#include "fabric-model/base/array.h"
#include "fabric-model/formats/quote.h"
#include "scenarios/input/file.h"
#include "scenarios/json/fields.h"
#include "scenarios/steps/reference.h"

enum outcome {
    OUTCOME_PASSED,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED,
};

struct test_case {
    const char *name;
    enum outcome outcome;
    double seconds;
    struct text message; /* of one that did not pass */
    const char *output;  /* may be NULL */
};

struct suite {
    const char *name;
    struct text body;
    uint32_t tests, failures, skipped;
    double seconds;
};

static void write_attribute(struct text *out, const char *name, const char *value)
{
    text_print(out, " %s=\"", name);
    quote_xml(out, value);
    text_print(out, "\"");
}

/* Some readers show only the attribute, and others only the text. */
static void write_message(const char *element, const char *message, struct text *out)
{
    text_print(out, "<%s", element);
    write_attribute(out, "message", message);
    text_print(out, ">");
    quote_xml(out, message);
    text_print(out, "</%s>", element);
}

/* Frees its message. */
static void add_case(struct suite *suite, struct test_case *test)
{
    struct text *out = &suite->body;

    suite->tests++;
    suite->failures += test->outcome == OUTCOME_FAILED;
    suite->skipped += test->outcome == OUTCOME_SKIPPED;
    suite->seconds += test->seconds;
    text_print(out, "    <testcase classname=\"railyard.%s\"", suite->name);
    write_attribute(out, "name", test->name);
    text_print(out, " time=\"%.3f\">", test->seconds);
    if (test->outcome != OUTCOME_PASSED)
        write_message(test->outcome == OUTCOME_FAILED ? "failure" : "skipped", text_string(&test->message),
                      out);
    if (test->output && test->output[0]) {
        text_print(out, "<system-out>");
        quote_xml(out, test->output);
        text_print(out, "</system-out>");
    }
    text_print(out, "</testcase>\n");
    out->failed |= test->message.failed;
    text_free(&test->message);
}

static enum outcome outcome_of(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "passed")) ? OUTCOME_PASSED : OUTCOME_FAILED;
}

/* Does nothing when the entry lacks the key. */
static void append_field(struct text *message, const char *lead, const json_t *entry, const char *key)
{
    const json_t *value = json_object_get(entry, key);

    if (!value)
        return;
    text_print(message, "%s", lead);
    if (json_is_null(value))
        text_print(message, "missing");
    else if (json_is_real(value))
        text_print(message, "%.15g", json_real_value(value));
    else
        reference_print(value, message);
}

static void add_steps(struct suite *suite, const json_t *results)
{
    const char *name = NULL;
    json_t *step = NULL;

    json_object_foreach (json_object_get(results, "steps"), name, step) {
        struct test_case test = {.name = name, .outcome = outcome_of(step)};

        append_field(&test.message, "", step, "call");
        append_field(&test.message, " gave status ", step, "status");
        append_field(&test.message, ", not ", step, "expected");
        append_field(&test.message, ": ", step, "reason");
        add_case(suite, &test);
    }
}

/* `assumptions` is in the order of `jobs`, and `next` is the first that no job has taken. */
static void append_assumptions(struct text *output, const json_t *assumptions, const char *job, size_t *next)
{
    for (const json_t *entry; (entry = json_array_get(assumptions, *next)); ++*next) {
        if (strcmp(string_at(entry, "job"), job) != 0)
            return;
        text_print(output, "Assumed: %s\n", string_at(entry, "text"));
    }
}

/* `failed_jobs` is in the order of `jobs`, and leaves out those whose status an expectation judges. */
static void add_jobs(struct suite *suite, const json_t *results)
{
    const json_t *failed = json_object_get(results, "failed_jobs");
    const char *name = NULL;
    json_t *job = NULL;
    size_t next_assumption = 0;

    json_object_foreach (json_object_get(results, "jobs"), name, job) {
        const char *next_failed = json_string_value(json_array_get(failed, suite->failures));
        struct text output = {0};

        append_assumptions(&output, json_object_get(results, "assumptions"), name, &next_assumption);
        text_print(&output, "%s", string_at(job, "output"));

        struct test_case test = {
            .name = name,
            .outcome = next_failed && strcmp(next_failed, name) == 0 ? OUTCOME_FAILED : OUTCOME_PASSED,
            .seconds = number_at(job, "time_us") / 1e6,
            .output = text_string(&output),
        };

        append_field(&test.message, "", job, "status");
        append_field(&test.message, ": ", job, "reason");
        add_case(suite, &test);
        suite->body.failed |= output.failed;
        text_free(&output);
    }
}

/* Advice that is not met fails nothing, so it counts as skipped. */
static void add_verdicts(struct suite *suite, const json_t *verdicts)
{
    for (size_t i = 0; i < json_array_size(verdicts); i++) {
        const json_t *verdict = json_array_get(verdicts, i);
        struct test_case test = {.name = string_at(verdict, "expect"), .outcome = outcome_of(verdict)};

        text_print(&test.message, "does not hold");
        if (test.outcome == OUTCOME_FAILED && json_is_false(json_object_get(verdict, "required"))) {
            test.outcome = OUTCOME_SKIPPED;
            text_print(&test.message, ", but is not required");
        }
        append_field(&test.message, ": the value is ", verdict, "actual");
        append_field(&test.message, ", against ", verdict, "against");
        add_case(suite, &test);
    }
}

static void add_expectations(struct suite *suite, const json_t *results)
{
    const json_t *left = json_object_get(results, "left_for_plan");

    add_verdicts(suite, json_object_get(results, "expectations"));
    for (size_t i = 0; i < json_array_size(left); i++) {
        struct test_case test = {.name = json_string_value(json_array_get(left, i)),
                                 .outcome = OUTCOME_SKIPPED};

        text_print(&test.message, "`railyard plan` judges this");
        add_case(suite, &test);
    }
}

static void add_checks(struct suite *suite, const json_t *plan)
{
    add_verdicts(suite, json_object_get(plan, "checks"));
}

static void write_suite(const struct suite *suite, struct text *out)
{
    text_print(out,
               "  <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\" "
               "time=\"%.3f\">\n%s  </testsuite>\n",
               suite->name, suite->tests, suite->failures, suite->skipped, suite->seconds,
               text_string(&suite->body));
}

void junit_write(const json_t *results, struct text *out)
{
    static const struct {
        const char *name;
        void (*fill)(struct suite *suite, const json_t *results);
    } kinds[] = {
        {"steps", add_steps},
        {"jobs", add_jobs},
        {"expectations", add_expectations},
        {"checks", add_checks},
    };
    struct suite all = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct suite suite = {.name = kinds[i].name};

        kinds[i].fill(&suite, results);
        if (suite.tests)
            write_suite(&suite, &all.body);
        all.tests += suite.tests;
        all.failures += suite.failures;
        all.body.failed |= suite.body.failed;
        text_free(&suite.body);
    }
    text_print(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<testsuites name=\"railyard\" tests=\"%u\" failures=\"%u\" errors=\"0\">\n%s</testsuites>\n",
               all.tests, all.failures, text_string(&all.body));
    out->failed |= all.body.failed;
    text_free(&all.body);
}

bool junit_save(const json_t *results, const char *folder, struct error *error)
{
    struct text text = {0};

    junit_write(results, &text);
    return file_write_text(folder, "junit.xml", &text, error);
}
