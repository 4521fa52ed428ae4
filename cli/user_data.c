/* railyard user-data: the output and the outcome of an instance's user data. */
#include "cli/user_data.h"

#include <string.h>

#include <uv.h>

#include "cli/command.h"
#include "emulator/client.h"
#include "emulator/host/files.h"
#include "scenarios/json/fields.h"
#include "scenarios/report/report.h"

enum {
    POLL_MS = 25,
};

static bool has_state(const json_t *outcome, const char *state)
{
    return strcmp(string_at(outcome, "state"), state) == 0;
}

void user_data_print_outcome(const json_t *outcome, struct text *out)
{
    if (has_state(outcome, "none"))
        text_print(out, "was not given");
    else if (has_state(outcome, "running"))
        text_print(out, "is still running");
    else if (json_object_get(outcome, "exit_status"))
        text_print(out, "%s with exit status %" JSON_INTEGER_FORMAT,
                   has_state(outcome, "done") ? "ended" : "failed",
                   json_integer_value(json_object_get(outcome, "exit_status")));
    else
        text_print(out, "%s: %s", has_state(outcome, "not_run") ? "did not run" : "was interrupted",
                   string_at(outcome, "cause"));
}

static json_t *ask(const struct invocation *invocation, struct error *error)
{
    for (;;) {
        json_t *outcome =
            client_request("user-data", json_pack("{s:s}", "instance", invocation->operands[0]), error);
        if (!outcome || !invocation_option(invocation, "wait") || !has_state(outcome, "running"))
            return outcome;
        json_decref(outcome);
        uv_sleep(POLL_MS);
    }
}

static bool print_text(const char *instance, const json_t *outcome, struct error *error)
{
    const char *path = json_string_value(json_object_get(outcome, "output_file"));
    struct text out = {0};
    const bool ok = (!path || host_read_file(path, &out, error)) && command_print(&out, error);
    text_free(&out);
    struct text sentence = {0};
    user_data_print_outcome(outcome, &sentence);
    (void)fprintf(stderr, "railyard: the user data of %s %s\n", instance, text_string(&sentence));
    text_free(&sentence);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    json_t *outcome = ask(invocation, error);
    if (!outcome)
        return false;
    invocation->exit_status = has_state(outcome, "done") || has_state(outcome, "none") ? 0 : ERROR_FAILED;
    bool ok;
    if (invocation_wants_json(invocation)) {
        struct text out = {0};
        report_json(outcome, &out);
        ok = command_print(&out, error);
    } else {
        ok = print_text(invocation->operands[0], outcome, error);
    }
    json_decref(outcome);
    return ok;
}

static const struct command_option options[] = {
    {"wait", NULL, "Wait until it has ended"},
    {0},
};

const struct command user_data_command = {
    .name = "user-data",
    .summary = "Print the output and the outcome of an instance's user data",
    .operands = "INSTANCE",
    .details = "User data runs only after `railyard up --run-user-data`, and once for each instance.\n"
               "The exit status is 1 when it failed, did not run or is still running.",
    .example = "railyard down --purge && railyard up ibm-cluster --run-user-data\n"
               "railyard user-data --wait \"$(railyard status --format json | jq -r '.instances[0].id')\"",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .format_name = format_text_or_json,
    .run = run,
};
