/* railyard history: prints what was done to the live testbed, as a scenario. */
#include "cli/command.h"
#include "emulator/client.h"
#include "scenarios/history/export.h"
#include "scenarios/report/report.h"

static const char *format_name(uint32_t index)
{
    static const char *const names[] = {"yaml", "json", NULL};

    return names[index];
}

static bool run(struct invocation *invocation, struct error *error)
{
    json_t *scenario = client_request("history", json_object(), error);
    struct text text = {0};

    if (!scenario)
        return false;
    if (invocation_wants_json(invocation))
        report_json(scenario, &text);
    else
        export_yaml(scenario, &text);
    json_decref(scenario);
    return command_print(&text, error);
}

const struct command history_command = {
    .name = "history",
    .summary = "Print the testbed's history as a scenario that replays it",
    .details = "It holds every API call and Nebius command that changed something, every fault and every\n"
               "applied job. `up` on it gives the same resources, ids, addresses, placements and links;\n"
               "`run` also runs the jobs again.",
    .example = "railyard history > session.yaml\n"
               "railyard down --purge && railyard up session.yaml",
    .format_name = format_name,
    .run = run,
};
