/* railyard plan: validates a design before anyone orders it. */
#include "scenarios/plan/plan.h"

#include <string.h>

#include "cli/heartbeat.h"
#include "cli/scenario_io.h"
#include "emulator/client.h"
#include "scenarios/input/file.h"
#include "scenarios/json/fields.h"
#include "scenarios/plan/checks.h"
#include "scenarios/report/junit.h"
#include "scenarios/report/report.h"
#include "scenarios/sections/requirements.h"

static const char *format_name(uint32_t index)
{
    static const char *const names[] = {"text", "json", "csv", "junit", NULL};

    return names[index];
}

static bool wants(const struct invocation *invocation, const char *format)
{
    return strcmp(invocation->format, format) == 0;
}

static bool read_required(const struct invocation *invocation, json_t *requirements, struct error *error)
{
    struct requirement requirement;

    for (uint32_t i = 0; i < invocation->option_count; i++) {
        const struct given_option *given = &invocation->options[i];

        if (strcmp(given->name, "require") != 0)
            continue;
        if (!requirement_parse(given->value, &requirement, error))
            return error_prefix(error, "--require \"%.80s\": ", given->value);
        if (json_array_append_new(requirements, json_string(given->value)) != 0)
            return error_out_of_memory(error);
    }
    return true;
}

static json_t *ask_testbed(struct text *cables, struct error *error)
{
    json_t *answer = client_request("plan", json_pack("{sb}", "with_cables", cables != NULL), error);
    json_t *plan = json_incref(json_object_get(answer, "plan"));

    if (cables)
        text_print(cables, "%s", string_at(answer, "cables_csv"));
    json_decref(answer);
    return plan;
}

/* Adds the scenario's own requirements. */
static json_t *make(const struct invocation *invocation, json_t *requirements, struct text *cables,
                    struct error *error)
{
    if (!wants(invocation, "csv") && !invocation_option(invocation, "out"))
        cables = NULL;
    if (invocation->operand_count == 0)
        return ask_testbed(cables, error);

    struct scenario *scenario = invocation_load_scenario(invocation, invocation->operands[0], error);
    json_t *plan = NULL;

    heartbeat_start("planning", invocation->operands[0]);
    if (scenario &&
        (json_array_extend(requirements, scenario->requirements) == 0 || error_out_of_memory(error)))
        plan = plan_make(scenario, cables, error);
    heartbeat_stop();
    scenario_destroy(scenario);
    return plan;
}

static bool save(const json_t *plan, const struct text *cables, const char *folder, struct error *error)
{
    struct text text = {0};

    report_json(plan, &text);
    return file_write_text(folder, "plan.json", &text, error) &&
           file_write(folder, "cables.csv", cables, error) && junit_save(plan, folder, error);
}

static bool report(struct invocation *invocation, const json_t *plan, struct text *cables,
                   struct error *error)
{
    const char *folder = invocation_option(invocation, "out");
    struct text text = {0};
    const bool saved = !folder || save(plan, cables, folder, error);

    if (wants(invocation, "junit"))
        junit_write(plan, &text);
    else if (!wants(invocation, "csv"))
        (invocation_wants_json(invocation) ? report_json : plan_print)(plan, &text);
    if (!json_is_true(json_object_get(plan, "passed")))
        invocation->exit_status = ERROR_FAILED;
    return command_print(wants(invocation, "csv") ? cables : &text, error) && saved;
}

static bool run(struct invocation *invocation, struct error *error)
{
    if (invocation->operand_count == 0 && invocation_option(invocation, "set"))
        return error_set(error, ERROR_INPUT, "--set changes a scenario, so it needs a FILE");

    struct text cables = {0};
    json_t *requirements = json_array();
    json_t *plan = read_required(invocation, requirements, error) && invocation_prepare_out(invocation, error)
                       ? make(invocation, requirements, &cables, error)
                       : NULL;
    const bool ok = plan && plan_judge(plan, requirements, error) && report(invocation, plan, &cables, error);

    text_free(&cables);
    json_decref(plan);
    json_decref(requirements);
    return ok;
}

static const struct command_option options[] = {
    OPTION_SET,
    {"require", "CLAIM", "Also require this, such as 'plan.exposures == 0'; may repeat"},
    {"out", "DIR", "Also write plan.json, cables.csv and junit.xml"},
    {0},
};

const struct command plan_command = {
    .name = "plan",
    .summary = "Validate a design: its parts, capacity, worst failures, growth, quotas and exposure",
    .operands = "[FILE]",
    .details =
        "FILE is a scenario, a preset or an ibnetdiscover dump. With no FILE, it examines the live testbed.\n"
        "The csv format is the cabling list. The exit status is 1 when a requirement fails: one given\n"
        "with --require, or an entry of FILE's `expect` that starts with \"plan.\".",
    .example = "railyard plan design-review\n"
               "railyard plan superpod --set fabric.nodes=128 --format csv >cables.csv\n"
               "railyard plan superpod --require 'plan.oversubscription <= 1' --format junit",
    .max_operands = 1,
    .options = options,
    .format_name = format_name,
    .run = run,
};
