/* railyard schema: prints the JSON Schema of scenarios. */
#include "scenarios/sections/schema.h"

#include "cli/command.h"
#include "scenarios/report/report.h"

static const char *format_name(uint32_t index)
{
    return index == 0 ? "json" : NULL;
}

static bool run(struct invocation *invocation, struct error *error)
{
    json_t *schema = schema_load(error);
    struct text out = {0};

    (void)invocation;
    if (!schema)
        return false;
    report_json(schema, &out);
    json_decref(schema);
    return command_print(&out, error);
}

const struct command schema_command = {
    .name = "schema",
    .summary = "Print the JSON Schema of scenarios and labs, for editors",
    .details =
        "An editor with a YAML language server then completes and explains the keys of a file that starts\n"
        "with `# yaml-language-server: $schema=scenario.schema.json`.",
    .example = "railyard schema >scenario.schema.json",
    .format_name = format_name,
    .run = run,
};
