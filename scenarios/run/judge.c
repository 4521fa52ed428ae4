/* Judges an expectation by the values that the results show. A metric that a job did not report fails it. */
#include "scenarios/run/judge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/metrics/job_metric.h"
#include "scenarios/metrics/ports.h"
#include "scenarios/steps/reference.h"

static json_t *job_field(const struct operand *operand, const struct scenario *scenario,
                         const json_t *results)
{
    const json_t *jobs = json_object_get(results, "jobs");

    return job_metric_get(json_object_get(jobs, scenario->jobs[operand->index].name), operand->field);
}

/* NAN for a metric that is missing. */
static double evaluate(const struct operand *operand, const struct scenario *scenario, const json_t *results,
                       const struct port_counters *counters)
{
    if (operand->kind == OPERAND_NUMBER)
        return operand->number;
    if (operand->kind == OPERAND_PORT_COUNTER)
        return operand->number * (double)port_counter(&counters[operand->index], operand->counter);
    if (operand->kind == OPERAND_FINDINGS)
        return operand->number * findings_tally(json_object_get(results, "findings"), operand->counter);
    if (operand->kind == OPERAND_ASSUMPTIONS)
        return operand->number * (double)json_array_size(json_object_get(results, "assumptions"));

    const json_t *metric = operand->kind == OPERAND_GROWTH_METRIC
                               ? json_object_get(json_object_get(results, "growth"), operand->field)
                               : job_field(operand, scenario, results);

    return json_is_number(metric) ? operand->number * json_number_value(metric) : (double)NAN;
}

bool comparison_holds(double subject, enum comparison comparison, double object)
{
    switch (comparison) {
    case COMPARE_EQUAL:
        return subject == object;
    case COMPARE_UNEQUAL:
        return islessgreater(subject, object);
    case COMPARE_BELOW:
        return subject < object;
    case COMPARE_AT_MOST:
        return subject <= object;
    case COMPARE_ABOVE:
        return subject > object;
    default:
        return subject >= object;
    }
}

/* Equality overlooks the newline that ends a command's output. */
static bool texts_hold(const char *subject, enum comparison comparison, const char *word)
{
    if (comparison >= COMPARE_CONTAINS)
        return (strstr(subject, word) != NULL) == (comparison == COMPARE_CONTAINS);

    const size_t length = strlen(word);
    const bool equal =
        strncmp(subject, word, length) == 0 && (!subject[length] || strcmp(subject + length, "\n") == 0);

    return equal == (comparison == COMPARE_EQUAL);
}

/* A field that the answer lacks fails it. */
static json_t *judge_answer(const struct expectation *expectation, const struct steps *steps)
{
    json_t *actual = reference_follow(steps->answers, expectation->path);
    const enum comparison comparison = expectation->comparison;
    struct text text = {0};
    char *end = NULL;
    const double number = strtod(expectation->word, &end);
    bool held = false;

    if (json_is_number(actual) && !*end && comparison < COMPARE_CONTAINS) {
        held = comparison_holds(json_number_value(actual), comparison, number);
    } else if (actual && (comparison <= COMPARE_UNEQUAL || comparison >= COMPARE_CONTAINS)) {
        reference_print(actual, &text);
        held = texts_hold(text_string(&text), comparison, expectation->word);
    }

    const bool is_shown = !actual || json_is_number(actual) || json_is_string(actual);
    json_t *verdict = text.failed ? NULL
                                  : json_pack("{ss sb sO* so*}", "expect", expectation->text, "passed", held,
                                              "actual", is_shown ? (actual ? actual : json_null()) : NULL,
                                              "against", json_is_number(actual) ? number_json(number) : NULL);

    text_free(&text);
    return verdict;
}

json_t *expectation_judge(const struct expectation *expectation, const struct scenario *scenario,
                          const json_t *results, const struct port_counters *counters)
{
    if (expectation->subject.kind == OPERAND_STEP_ANSWER)
        return judge_answer(expectation, &scenario->steps);
    if (expectation->subject.kind == OPERAND_JOB_TEXT) {
        json_t *actual = job_field(&expectation->subject, scenario, results);
        const bool held =
            texts_hold(actual ? json_string_value(actual) : "", expectation->comparison, expectation->word);

        /* Output can be long, and the job's entry has it already. */
        return json_pack("{ss sb sO*}", "expect", expectation->text, "passed", held, "actual",
                         expectation_names_status(expectation) ? actual : NULL);
    }

    const double subject = evaluate(&expectation->subject, scenario, results, counters);
    const double object = evaluate(&expectation->object, scenario, results, counters);

    return json_pack("{ss sb so so}", "expect", expectation->text, "passed",
                     comparison_holds(subject, expectation->comparison, object), "actual",
                     number_json(subject), "against", number_json(object));
}
