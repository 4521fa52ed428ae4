/* railyard run: runs a scenario and judges it. */
#include "cli/run.h"

#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/scenario_io.h"
#include "cli/shipped.h"
#include "scenarios/diagnose/trial.h"
#include "scenarios/live/live.h"
#include "scenarios/picture/html.h"

static json_t *run_with_commands(const struct invocation *invocation, const struct scenario *scenario,
                                 struct rehearsal *rehearsal, struct report_files *files, struct error *error)
{
    const char *folder = invocation_option(invocation, "out");
    const char **links = calloc(invocation->option_count + (size_t)1, sizeof *links);
    struct live_options options = {
        .files = files, .capture_links = links, .capture_folder = folder ? folder : "."};

    if (!links) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    for (uint32_t i = 0; i < invocation->option_count; i++) {
        if (strcmp(invocation->options[i].name, "capture") == 0)
            links[options.capture_count++] = invocation->options[i].value;
    }

    json_t *results = live_run(scenario, rehearsal, &options, error);

    free(links);
    return results;
}

static json_t *run_without_commands(const struct invocation *invocation, const struct scenario *scenario,
                                    struct report_files *files, struct error *error)
{
    struct progress progress;

    if (invocation_option(invocation, "capture")) {
        error_format(error, ERROR_INPUT,
                     "--capture records real frames, and %s has no command job to send any", scenario->name);
        return NULL;
    }
    progress_begin(&progress);

    json_t *results = run_modelled(scenario, files, progress_watch, &progress, error);

    progress_end(&progress);
    return results;
}

static bool add_remedies(json_t *results, const json_t *snapshot, struct report_files *files,
                         struct error *error)
{
    struct progress progress;

    progress_begin(&progress);

    json_t *remedies = trials_run(snapshot, results, progress_watch, &progress, error);

    progress_end(&progress);
    if (remedies && files)
        picture_add_remedies(&files->report_html, remedies);
    return remedies &&
           (json_object_set_new(results, "remedies", remedies) == 0 || error_out_of_memory(error));
}

json_t *invocation_run_scenario(const struct invocation *invocation, struct report_files *files,
                                struct error *error)
{
    struct scenario *scenario = invocation_load_scenario(invocation, invocation->operands[0], error);
    const bool tries = invocation_option(invocation, "try") != NULL;
    struct rehearsal rehearsal = {0};
    json_t *results = NULL;

    if (scenario && invocation_prepare_out(invocation, error) &&
        (scenario->steps.count == 0 || rehearsal_open(&rehearsal, scenario, error)) &&
        (!tries || scenario->steps.failed || trials_admit(scenario, error)))
        results = scenario_has_commands(scenario)
                      ? run_with_commands(invocation, scenario, &rehearsal, files, error)
                      : run_without_commands(invocation, scenario, files, error);
    rehearsal_close(&rehearsal);
    if (results && tries && !scenario->steps.failed &&
        !add_remedies(results, scenario->snapshot, files, error)) {
        json_decref(results);
        results = NULL;
    }
    scenario_destroy(scenario);
    return results;
}

static bool run(struct invocation *invocation, struct error *error)
{
    if (invocation_option(invocation, "list"))
        return invocation->operand_count == 0 ? shipped_print(invocation, error)
                                              : error_set(error, ERROR_INPUT, "--list takes no FILE");
    if (invocation->operand_count == 0)
        return error_set(error, ERROR_INPUT,
                         "run needs FILE; `railyard run --list` names the shipped scenarios");

    struct report_files files = {0};
    json_t *results =
        invocation_run_scenario(invocation, invocation_option(invocation, "out") ? &files : NULL, error);
    const bool ok = results && invocation_report(invocation, results, &files, error);

    json_decref(results);
    report_files_free(&files);
    return ok;
}

static const struct command_option options[] = {
    OPTION_ENGINE,
    OPTION_SEED,
    OPTION_DATAPATH,
    OPTION_SET,
    OPTION_OUT,
    OPTION_TRY,
    {"capture", "LINK", "Save a link's real frames as pcap, here or in the --out folder; may repeat"},
    {"list", NULL, "List the shipped scenarios, and run none"},
    {0},
};

const struct command run_command = {
    .name = "run",
    .summary = "Run a scenario and judge it",
    .operands = "FILE",
    .details = "FILE is a scenario in YAML or JSON, the name of a shipped one, or - for standard input.\n"
               "The exit status is 1 when a step, a job or an expectation fails.",
    .example = "railyard run --list\n"
               "railyard run tour\n"
               "railyard run tour --set fabric.nodes=128 --format json",
    .max_operands = 1,
    .options = options,
    .format_name = format_of_results,
    .run = run,
};
