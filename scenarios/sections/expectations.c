/*
 * The `expect` section. Each entry is SUBJECT OPERATOR OBJECT:
 *
 *     SUBJECT   JOB.METRIC, JOB.status, JOB.output, JOB.reason, PORT.COUNTER, findings.KIND,
 *               growth.METRIC, assumptions.count or steps.STEP.FIELD
 *     OBJECT    a number, a word, or another subject, which may be scaled: 0.9 * other.gbps
 */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/core/command_job.h"
#include "fabric-model/base/units.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/metrics/growth.h"
#include "scenarios/metrics/job_metric.h"
#include "scenarios/metrics/ports.h"
#include "scenarios/sections/requirements.h"
#include "scenarios/sections/sections.h"
#include "scenarios/spec/expectation.h"

#define BLANKS " \t\n"
#define STEPS_PREFIX "steps."
#define EXAMPLE "train.gbps >= 390"

/* Where one spelling starts another, the longer comes first. */
static const struct spelling {
    const char *text;
    enum comparison comparison;
} spellings[] = {
    {"==", COMPARE_EQUAL},   {"!=", COMPARE_UNEQUAL},        {">=", COMPARE_AT_LEAST},
    {"<=", COMPARE_AT_MOST}, {">", COMPARE_ABOVE},           {"<", COMPARE_BELOW},
    {"=", COMPARE_EQUAL},    {"contains", COMPARE_CONTAINS}, {"not contains", COMPARE_LACKS},
};

static bool is_blank(char letter)
{
    return letter && strchr(BLANKS, letter);
}

static char *trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && is_blank(end[-1]))
        *--end = '\0';
    return text + strspn(text, BLANKS);
}

static char *unquote(char *text)
{
    const size_t length = strlen(text);

    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* The operator follows a ".FIELD", so a name may hold the same signs. */
char *expectation_split(char *text, enum comparison *comparison)
{
    for (char *dot = strchr(text, '.'); dot; dot = strchr(dot + 1, '.')) {
        char *end = dot + 1;

        while (isalnum((unsigned char)*end) || *end == '_')
            end++;

        char *sign = end + strspn(end, BLANKS);

        for (const struct spelling *spelling = spellings; spelling < spellings + ARRAY_LENGTH(spellings);
             spelling++) {
            if (strncmp(sign, spelling->text, strlen(spelling->text)) == 0) {
                *comparison = spelling->comparison;
                *end = '\0';
                return trim(sign + strlen(spelling->text));
            }
        }
    }
    return NULL;
}

/* A job's fields: its texts, the metrics that all jobs have, then its kind's. */
enum {
    FIELD_STATUS,
    FIELD_REASON,
    FIELD_OUTPUT,
    TEXT_FIELDS,
};

static const char *job_field_name(const void *context, uint32_t index)
{
    static const char *const common[] = {"status", "reason", "output", "start_us", "time_us"};
    const struct job_kind *kind = context;

    if (index < ARRAY_LENGTH(common))
        return common[index];
    return kind->metrics ? kind->metrics[index - ARRAY_LENGTH(common)] : NULL;
}

static const char *counter_name(const void *unused, uint32_t index)
{
    (void)unused;
    return port_counter_name(index);
}

static bool read_job_field(struct reader *reader, const char *owner, const char *field,
                           struct operand *operand)
{
    operand->index = reader_find_job(reader, owner);
    if (operand->index == NO_INDEX)
        return false;

    const struct job_kind *kind = reader->scenario->jobs[operand->index].kind;
    const uint32_t index = name_choose(field, "metric", job_field_name, kind, reader->error);

    if (index == NO_INDEX)
        return false;
    if (index == FIELD_OUTPUT && kind != &command_job_kind)
        return error_set(reader->error, ERROR_INPUT, "\"%s\" has no output; only a command has", owner);
    operand->kind = index < TEXT_FIELDS ? OPERAND_JOB_TEXT : OPERAND_JOB_METRIC;
    operand->field = job_field_name(kind, index);
    return true;
}

static bool read_port_counter(struct reader *reader, const char *owner, const char *field,
                              struct operand *operand)
{
    operand->kind = OPERAND_PORT_COUNTER;
    operand->index = fabric_find_port(reader->scenario->fabric, owner, reader->error);
    if (operand->index == NO_INDEX)
        return false;
    operand->counter = name_choose(field, "counter", counter_name, NULL, reader->error);
    if (operand->counter == NO_INDEX)
        return false;
    operand->field = port_counter_name(operand->counter);
    return true;
}

/* No metric of a job is spelled like a tally, so a job may be named `findings` too. */
static bool read_findings(struct reader *reader, const char *owner, const char *field,
                          struct operand *operand)
{
    operand->counter = name_choose(field, "kind of finding", findings_tally_name, NULL, reader->error);
    if (operand->counter == NO_INDEX)
        return name_map_get(&reader->job_names, owner) != NO_INDEX &&
               read_job_field(reader, owner, field, operand);
    operand->kind = OPERAND_FINDINGS;
    operand->field = findings_tally_name(NULL, operand->counter);
    return true;
}

static bool read_growth_metric(struct reader *reader, const char *field, struct operand *operand)
{
    if (!reader->scenario->growth_count)
        return error_set(reader->error, ERROR_INPUT,
                         "nothing grows; add an event such as {at: 5ms, grow: 500}");

    const uint32_t index = name_choose(field, "metric", growth_metric_name, NULL, reader->error);

    if (index == NO_INDEX)
        return false;
    operand->kind = OPERAND_GROWTH_METRIC;
    operand->field = growth_metric_name(NULL, index);
    return true;
}

static bool read_assumptions(struct reader *reader, const char *field, struct operand *operand)
{
    static const char *const fields[] = {"count", NULL};

    operand->kind = OPERAND_ASSUMPTIONS;
    operand->field = fields[0];
    return name_choose(field, "metric", name_in_array, fields, reader->error) != NO_INDEX;
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* The path in the results serves as well: jobs.train.gbps, ports.node0001/0.xmit_wait. */
static bool read_subject(struct reader *reader, char *text, struct operand *operand)
{
    char *dot = text + job_metric_owner_length(text);

    operand->number = 1;
    if (!*dot)
        return error_set(reader->error, ERROR_INPUT, "\"%.80s\" is neither a number nor JOB.METRIC", text);
    *dot = '\0';
    if (strcmp(text, "findings") == 0)
        return read_findings(reader, text, dot + 1, operand);
    if (name_map_get(&reader->job_names, text) != NO_INDEX)
        return read_job_field(reader, text, dot + 1, operand);
    if (strcmp(text, "growth") == 0)
        return read_growth_metric(reader, dot + 1, operand);
    if (strcmp(text, "assumptions") == 0)
        return read_assumptions(reader, dot + 1, operand);
    if (strchr(text, '/'))
        return read_port_counter(reader, skip_prefix(text, "ports."), dot + 1, operand);
    return read_job_field(reader, skip_prefix(text, "jobs."), dot + 1, operand);
}

static bool read_plain_number(const char *text, double *number)
{
    char *end = NULL;

    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

static bool ends_with(const char *text, size_t length, const char *suffix)
{
    return length >= strlen(suffix) && strncmp(text + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

/* The members of a group have the group's unit. */
static bool has_unit(const char *field, const char *suffix)
{
    return ends_with(field, strlen(field), suffix) || ends_with(field, strcspn(field, "."), suffix);
}

bool expectation_read_number(const char *text, const char *field, double *number, struct error *error)
{
    static const struct unit {
        const char *suffix;
        bool (*parse)(const char *text, uint64_t *value, struct error *error);
        double divisor;
    } units[] = {
        {"_us", units_parse_time, 1e6},
        {"gbps", units_parse_rate, 1e9},
        {"_gbs", units_parse_rate, 8e9},
        {"bytes", units_parse_size, 1},
    };
    uint64_t value = 0;

    if (read_plain_number(text, number))
        return true;
    for (const struct unit *unit = units; unit < units + ARRAY_LENGTH(units); unit++) {
        if (has_unit(field, unit->suffix)) {
            const bool ok = unit->parse(text, &value, error);

            *number = (double)value / unit->divisor;
            return ok;
        }
    }
    return error_set(error, ERROR_INPUT, "%s is compared with a plain number, not \"%.80s\"", field, text);
}

static bool read_number_object(struct reader *reader, char *text, struct expectation *expectation)
{
    struct operand *object = &expectation->object;
    const char *dot = strrchr(text, '.');
    char *star = strchr(text, '*');
    double factor = 1;

    object->kind = OPERAND_NUMBER;
    if (read_plain_number(text, &object->number))
        return true;
    if (!star && !(dot && isalpha((unsigned char)dot[1])))
        return expectation_read_number(text, expectation->subject.field, &object->number, reader->error);
    if (star) {
        *star = '\0';
        if (read_plain_number(trim(text), &factor))
            text = star + 1;
        else if (!read_plain_number(trim(star + 1), &factor))
            return error_set(reader->error, ERROR_INPUT, "one side of * must be a number: 0.9 * other.gbps");
    }
    if (!read_subject(reader, trim(text), object))
        return false;
    object->number = factor;
    return object->kind != OPERAND_JOB_TEXT ||
           error_set(reader->error, ERROR_INPUT, "%s is not a number", object->field);
}

static const char *final_status_name(const void *unused, uint32_t index)
{
    (void)unused;
    return index <= JOB_FAILED - JOB_OK ? job_status_name((enum job_status)(JOB_OK + index)) : NULL;
}

static bool read_text_object(const char *text, struct expectation *expectation, struct error *error)
{
    const bool is_equality =
        expectation->comparison == COMPARE_EQUAL || expectation->comparison == COMPARE_UNEQUAL;

    if (expectation_names_status(expectation)) {
        if (!is_equality)
            return error_set(error, ERROR_INPUT, "a status is compared with == or !=");

        const uint32_t status = name_choose(text, "status", final_status_name, NULL, error);

        if (status == NO_INDEX)
            return false;
        text = final_status_name(NULL, status);
    } else if (!is_equality && expectation->comparison < COMPARE_CONTAINS) {
        return error_set(error, ERROR_INPUT,
                         "%s is text; use contains, not contains, == or !=", expectation->subject.field);
    }
    expectation->word = strdup(text);
    return expectation->word || error_out_of_memory(error);
}

static bool read_answer_claim(struct reader *reader, const char *path, const char *word,
                              struct expectation *expectation)
{
    const struct steps *steps = &reader->scenario->steps;
    const size_t length = strcspn(path, ".[");
    bool known = false;

    for (const struct step *step = steps->items; !known && step < steps->items + steps->count; step++)
        known = step->named && strlen(step->name) == length && strncmp(step->name, path, length) == 0;
    if (!known)
        return error_set(reader->error, ERROR_INPUT, "no step is named \"%.*s\"", (int32_t)length, path);
    expectation->subject.kind = OPERAND_STEP_ANSWER;
    expectation->path = strdup(path);
    expectation->word = strdup(word);
    return (expectation->path && expectation->word) || error_out_of_memory(reader->error);
}

static bool parse(struct reader *reader, char *text, struct expectation *expectation)
{
    char *object = expectation_split(text, &expectation->comparison);

    if (!object || !object[0])
        return error_set(reader->error, ERROR_INPUT,
                         "cannot read \"%.80s\"; write JOB.METRIC, one of == != < <= > >= contains, and a "
                         "value: " EXAMPLE,
                         expectation->text);
    text = trim(text);

    const char *path = skip_prefix(text, STEPS_PREFIX);

    if (path != text && strchr(path, '.'))
        return read_answer_claim(reader, path, unquote(object), expectation);
    if (!read_subject(reader, text, &expectation->subject))
        return false;
    if (expectation->subject.kind == OPERAND_JOB_TEXT)
        return read_text_object(unquote(object), expectation, reader->error);
    if (expectation->comparison >= COMPARE_CONTAINS)
        return error_set(reader->error, ERROR_INPUT,
                         "%s is a number; use == != < <= > or >=", expectation->subject.field);
    return read_number_object(reader, object, expectation);
}

static bool read_expectation(struct reader *reader, const struct value *entry,
                             struct expectation *expectation)
{
    if (entry->kind != VALUE_TEXT)
        return reader_refuse(reader, entry,
                             "an expectation is one line, such as " EXAMPLE
                             "; if it holds \": \", put all of it in quotes");

    char *scratch = strdup(entry->text);

    expectation->text = strdup(entry->text);

    const bool ok = scratch && expectation->text ? parse(reader, scratch, expectation)
                                                 : error_out_of_memory(reader->error);

    free(scratch);
    return ok || reader_blame(reader, entry);
}

bool read_expectations(struct reader *reader, const struct value *section)
{
    struct scenario *scenario = reader->scenario;
    bool ok = reader_expect_list(reader, section, EXAMPLE);

    if (!ok || section->count == 0)
        return ok;
    scenario->expectations = calloc(section->count, sizeof *scenario->expectations);
    if (!scenario->expectations)
        return error_out_of_memory(reader->error);
    for (uint32_t i = 0; ok && i < section->count; i++) {
        const struct value *entry = section->members[i].value;

        if (!requirement_is(entry))
            ok = read_expectation(reader, entry, &scenario->expectations[scenario->expectation_count++]);
    }
    return ok;
}
