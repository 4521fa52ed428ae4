/* What the commands that take a scenario share: its overrides going in, and its results coming out. */
#include "cli/scenario_io.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/heartbeat.h"
#include "fabric-model/topology/hierarchy.h"
#include "scenarios/input/file.h"
#include "scenarios/report/junit.h"
#include "scenarios/sections/load.h"

static bool is_override(const char *option)
{
    static const char *const names[] = {"set", "seed", "engine", "datapath"};

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcmp(option, names[i]) == 0)
            return true;
    }
    return false;
}

struct scenario_override *invocation_overrides(const struct invocation *invocation, uint32_t *count,
                                               struct error *error)
{
    struct scenario_override *overrides = calloc(invocation->option_count + (size_t)1, sizeof *overrides);

    *count = 0;
    if (!overrides) {
        (void)error_out_of_memory(error);
        return NULL;
    }
    for (uint32_t i = 0; i < invocation->option_count; i++) {
        const struct given_option *given = &invocation->options[i];

        if (is_override(given->name))
            overrides[(*count)++] = (struct scenario_override){given->name, given->value};
    }
    return overrides;
}

json_t *invocation_capture_scenario(const struct invocation *invocation, const char *source,
                                    struct error *error)
{
    struct scenario_options options = {.text = invocation->file_text};
    struct scenario_override *overrides = invocation_overrides(invocation, &options.override_count, error);

    if (!overrides)
        return NULL;
    options.overrides = overrides;
    heartbeat_start("reading", source);

    json_t *snapshot = scenario_capture(source, &options, error);

    heartbeat_stop();
    free(overrides);
    return snapshot;
}

void print_notes(const char *notes)
{
    for (const char *line = notes; *(line += strspn(line, "\n")); line += strcspn(line, "\n"))
        (void)fprintf(stderr, "railyard: %.*s\n", (int32_t)strcspn(line, "\n"), line);
}

struct scenario *invocation_load_scenario(const struct invocation *invocation, const char *source,
                                          struct error *error)
{
    json_t *snapshot = invocation_capture_scenario(invocation, source, error);

    heartbeat_start("reading and checking", source);

    struct scenario *scenario = snapshot ? scenario_restore(snapshot, NULL, error) : NULL;

    heartbeat_stop();
    if (scenario)
        print_notes(text_string(&scenario->fabric->import_notes));
    if (scenario && scenario->fabric->hierarchy)
        print_notes(text_string(&scenario->fabric->hierarchy->omissions));
    json_decref(snapshot);
    return scenario;
}

bool invocation_prepare_out(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_option(invocation, "out");

    return !folder || file_make_folder(folder, error);
}

const char *format_of_results(uint32_t index)
{
    static const char *const names[] = {"text", "json", "junit", NULL};

    return names[index];
}

bool invocation_report(struct invocation *invocation, const json_t *results, const struct report_files *files,
                       struct error *error)
{
    const char *folder = invocation_option(invocation, "out");
    const bool saved = !folder || report_save(results, files, folder, error);
    struct text text = {0};

    /* Printed even when saving failed, so that a long run is not lost. */
    if (strcmp(invocation->format, "junit") == 0)
        junit_write(results, &text);
    else
        (invocation_wants_json(invocation) ? report_json : report_table)(results, &text);
    if (json_object_get(results, "left_for_plan"))
        (void)fputs("railyard: the expectations that start with \"plan.\" are left for `railyard plan`\n",
                    stderr);
    if (!json_is_true(json_object_get(results, "passed")))
        invocation->exit_status = ERROR_FAILED;
    return command_print(&text, error) && saved;
}
