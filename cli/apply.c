/* railyard apply: runs a scenario's jobs, events and expectations on the live testbed. */
#include <string.h>

#include "cli/scenario_io.h"
#include "emulator/client.h"
#include "fabric-model/base/array.h"
#include "scenarios/json/fields.h"
#include "scenarios/spec/model_file.h"

/* A file may hold these keys, since `up` reads it too. Given with --set they are refused, not ignored. */
static bool check_settings(const struct invocation *invocation, struct error *error)
{
    static const char *const kept_keys[] = {"fabric", "networks", "cloud", "engine", "seed"};

    for (uint32_t i = 0; i < invocation->option_count; i++) {
        if (strcmp(invocation->options[i].name, "set") != 0)
            continue;
        const char *setting = invocation->options[i].value;
        const size_t length = strcspn(setting, ".=");
        for (size_t key = 0; key < ARRAY_LENGTH(kept_keys); key++)
            if (strlen(kept_keys[key]) == length && strncmp(setting, kept_keys[key], length) == 0)
                return error_set(
                    error, ERROR_INPUT,
                    "--set %s: the testbed keeps its own %s. Give this to `railyard up`; an event such "
                    "as {fabric: {routing: adaptive}} changes a running fabric",
                    setting, kept_keys[key]);
    }
    return true;
}

static bool run(struct invocation *invocation, struct error *error)
{
    if (!check_settings(invocation, error) || !invocation_prepare_out(invocation, error))
        return false;
    json_t *snapshot = invocation_capture_scenario(invocation, invocation->operands[0], error);
    if (!snapshot || !model_files_keep(snapshot, error)) {
        json_decref(snapshot);
        return false;
    }
    json_t *arguments = json_pack("{s:o, s:b}", "snapshot", snapshot, "with_files",
                                  invocation_option(invocation, "out") != NULL);
    json_t *answer = client_request("apply", arguments, error);
    if (!answer)
        return false;
    struct report_files files = {0};
    text_print(&files.ports_csv, "%s", string_at(answer, "ports_csv"));
    text_print(&files.report_html, "%s", string_at(answer, "report_html"));
    const bool ok = invocation_report(invocation, json_object_get(answer, "results"), &files, error);
    report_files_free(&files);
    json_decref(answer);
    return ok;
}

static const struct command_option options[] = {
    {"set", "KEY=VALUE", "Change a key of the scenario, such as jobs.0.size=1GiB; may repeat"},
    OPTION_OUT,
    {0},
};

const struct command apply_command = {
    .name = "apply",
    .summary = "Run a scenario's steps, jobs, events and expectations on the testbed",
    .operands = "FILE",
    .details =
        "The testbed keeps its own fabric, networks and cloud, so FILE needs none. What its events change\n"
        "stays changed. The exit status is 1 when a job or an expectation fails.",
    .example = "echo 'events: [{at: 0, link: node0002/0, loss: 1%}]' | railyard apply -",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .format_name = format_of_results,
    .run = run,
};
