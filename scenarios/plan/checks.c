#include "scenarios/plan/checks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "scenarios/json/fields.h"
#include "scenarios/plan/section.h"
#include "scenarios/run/judge.h"
#include "scenarios/sections/requirements.h"
#include "scenarios/steps/reference.h"

static const char *const advice[] = {
    "plan.growth.cables_moved == 0",
    "plan.growth.addresses_changed == 0",
    "plan.quotas_to_raise == 0",
    "plan.exposures == 0",
};

/* A list stands for its length. NAN when the plan lacks it, which fails any comparison. */
static double measure(json_t *plan, const char *figure)
{
    const json_t *list = reference_follow(plan, figure);

    return json_is_array(list) ? (double)json_array_size(list) : plan_number(plan, figure);
}

static bool is_checked(const json_t *checks, const char *figure)
{
    for (size_t i = 0; i < json_array_size(checks); i++)
        if (strcmp(plan_text(json_array_get(checks, i), "figure"), figure) == 0)
            return true;
    return false;
}

/* Advice is left out when a requirement names the same figure. */
static bool add_check(json_t *plan, const char *text, bool required, struct error *error)
{
    json_t *checks = json_object_get(plan, "checks");
    struct requirement requirement;

    if (!requirement_parse(text, &requirement, error))
        return false;

    const double actual = measure(plan, requirement.figure);
    const bool passed = comparison_holds(actual, requirement.comparison, requirement.number);

    if (!required && (isnan(actual) || is_checked(checks, requirement.figure)))
        return true;
    if (required && !passed && !plan_put(plan, "passed", json_false(), error))
        return false;
    return json_array_append_new(checks, json_pack("{ss ss sb sb so so}", "expect", text, "figure",
                                                   requirement.figure, "required", required, "passed", passed,
                                                   "actual", number_json(actual), "against",
                                                   number_json(requirement.number))) == 0 ||
           error_out_of_memory(error);
}

bool plan_judge(json_t *plan, const json_t *requirements, struct error *error)
{
    bool ok = plan_put(plan, "checks", json_array(), error) && plan_put(plan, "passed", json_true(), error);
    char whole[32]; /* advice: each plane is in one piece */

    for (size_t i = 0; ok && i < json_array_size(requirements); i++)
        ok = add_check(plan, json_string_value(json_array_get(requirements, i)), true, error);
    (void)snprintf(whole, sizeof whole, "plan.islands == %.0f", plan_number(plan, "planes"));
    ok = ok && add_check(plan, whole, false, error);
    for (size_t i = 0; ok && i < ARRAY_LENGTH(advice); i++)
        ok = add_check(plan, advice[i], false, error);
    return ok;
}

/* Advice is not printed, since the sections show the same figures. */
void plan_print_checks(const json_t *plan, struct text *out)
{
    const json_t *checks = json_object_get(plan, "checks");
    size_t shown = 0;

    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        const double actual = plan_number(check, "actual");

        if (!json_is_true(json_object_get(check, "required")))
            continue;
        text_print(out, "%s  %s  %s", shown++ ? "" : "\nRequirements\n",
                   json_is_true(json_object_get(check, "passed")) ? "pass" : "FAIL",
                   plan_text(check, "expect"));
        if (isnan(actual))
            text_print(out, "  (this plan has no such figure)\n");
        else
            text_print(out, "  (is %.10g)\n", actual);
    }
    if (shown)
        text_print(out, "\n%s\n", json_is_true(json_object_get(plan, "passed")) ? "PASSED" : "FAILED");
}
