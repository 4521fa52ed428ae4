/* railyard topology: prints a fabric. */
#include "cli/heartbeat.h"
#include "cli/scenario_io.h"
#include "emulator/client.h"
#include "fabric-model/formats/format.h"
#include "fabric-model/topology/growth.h"

static const char *format_name(uint32_t index)
{
    return fabric_formats[index] ? fabric_formats[index]->name : NULL;
}

static bool apply_first_events(const struct scenario *scenario, struct error *error)
{
    for (uint32_t i = 0; i < scenario->fault_count; i++) {
        const struct fault *fault = &scenario->faults[i];

        if (fault->at_ps > 0)
            continue;
        if (fault->changes & FAULT_GROW && !fabric_grow(scenario->fabric, fault->node_count, NULL, error))
            return false;
        fault_apply(fault, scenario->fabric);
    }
    return true;
}

static bool write_from_file(const struct invocation *invocation, struct text *text, struct text *notes,
                            struct error *error)
{
    if (invocation_option(invocation, "cluster"))
        return error_set(error, ERROR_INPUT,
                         "--cluster picks instances of the live testbed, so it takes no FILE");

    const struct fabric_format *format = fabric_format_find(invocation->format, error);
    struct scenario *scenario =
        format ? invocation_load_scenario(invocation, invocation->operands[0], error) : NULL;

    heartbeat_start("writing the fabric of", invocation->operands[0]);

    const bool ok = scenario && apply_first_events(scenario, error) &&
                    fabric_format_write(format, scenario->fabric, text, notes, error);

    heartbeat_stop();
    scenario_destroy(scenario);
    return ok;
}

static bool write_from_testbed(const struct invocation *invocation, struct text *text, struct text *notes,
                               struct error *error)
{
    if (invocation_option(invocation, "set"))
        return error_set(error, ERROR_INPUT, "--set changes a scenario, so it needs a FILE");
    return client_topology(invocation->format, invocation_option(invocation, "cluster"), text, notes, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct text text = {0};
    struct text notes = {0};
    const bool ok =
        (invocation->operand_count ? write_from_file : write_from_testbed)(invocation, &text, &notes, error);

    print_notes(text_string(&notes));
    text_free(&notes);
    if (ok)
        return command_print(&text, error);
    text_free(&text);
    return false;
}

static const struct command_option options[] = {
    OPTION_SET,
    {"cluster", "ID", "Only the live instances of this cluster network or GPU cluster"},
    {0},
};

const struct command topology_command = {
    .name = "topology",
    .summary = "Print a fabric",
    .operands = "[FILE]",
    .details =
        "FILE is a scenario, an ibsim net file, a Slurm topology.conf, the saved output of ibnetdiscover, "
        "iblinkinfo or\n"
        "`nebius compute gpu-cluster get`, the name of a shipped scenario or preset, or - for standard "
        "input.\n"
        "With no FILE, it prints the live testbed's fabric; the Slurm and Kubernetes formats then name its\n"
        "running instances, if it has any.",
    .example = "railyard topology tour\n"
               "railyard topology superpod --set fabric.nodes=1024 --format ibnetdiscover\n"
               "railyard topology nebius --format slurm >topology.conf",
    .max_operands = 1,
    .options = options,
    .format_name = format_name,
    .run = run,
};
