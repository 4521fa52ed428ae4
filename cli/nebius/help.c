/* Makes help from the tables of commands and fields. */
#include "cli/nebius/help.h"

#include "fabric-model/base/array.h"

static void write_flag(const struct nebius_flag *flag, void *context)
{
    static const char *const value_names[] = {
        [NEBIUS_STRING] = " TEXT", [NEBIUS_INT64] = " NUMBER",         [NEBIUS_BOOL] = "[=BOOL]",
        [NEBIUS_ENUM] = " ",       [NEBIUS_LABELS] = " KEY=VALUE,...", [NEBIUS_MESSAGE] = " JSON",
    };
    struct text *out = context;
    const struct nebius_field *field = flag->field;
    text_print(out, "  %s%s", flag->name, value_names[field->type]);
    for (const char *const *value = field->values; value && *value; value++)
        text_print(out, "%s%s", value == field->values ? "" : "|", *value);
    if (field->repeated && field->fields) {
        for (const struct nebius_field *member = field->fields; member->name; member++)
            text_print(out, "%s%s", member == field->fields ? ": a list of {" : ", ", member->name);
        text_print(out, "}");
    }
    text_print(out, "\n");
}

static void write_command(const struct nebius_command *command, struct text *out)
{
    const struct nebius_usage *usage = &nebius_usages[command->verb];
    text_print(out, "%s.\n\nUsage: nebius %s", usage->summary, command->route);
    for (size_t i = 0; i < ARRAY_LENGTH(usage->operands) && usage->operands[i]; i++)
        text_print(out, " [%s]", usage->operands[i]);
    text_print(out, " [JSON] [FLAGS]\n%s", command->fields->name ? "\nFlags:\n" : "");
    nebius_flags_visit(command->fields, write_flag, out);
    if (command->verb == NEBIUS_UPDATE)
        text_print(out,
                   "  --reset-mask MASK  Update as gRPC does with this X-ResetMask; Railyard's own flag\n");
}

/* Returns the group's first command. */
static const struct nebius_command *write_group(const char *group, struct text *out)
{
    const struct nebius_command *first = NULL;
    text_print(out,
               "Nebius's CLI, answered by the Railyard testbed; `railyard env` makes it plain `nebius`.\n\n"
               "Usage: railyard nebius %s%sCOMMAND [FLAGS]\n\nCommands:\n",
               group, group[0] ? " " : "");
    for (const struct nebius_command *command = nebius_commands; command->route; command++) {
        const char *rest = nebius_command_below(command, group);
        if (!rest)
            continue;
        text_print(out, "  %-*s %s\n", 46 - (int32_t)(rest - command->route), rest,
                   nebius_usages[command->verb].summary);
        first = first ? first : command;
    }
    return first;
}

void nebius_help_write(const struct nebius_request *request, struct text *out)
{
    const struct nebius_command *example = request->command;
    if (example)
        write_command(example, out);
    else
        example = write_group(request->route, out);
    text_print(out, "\nGlobal flags:\n"
                    "  --format FORMAT     yaml (the default), json, jsonpath=TEMPLATE, table or text\n"
                    "  -f, --file FILE     Read the request from YAML or JSON; - is standard input\n"
                    "  --async             Print the id of a change's operation, and do not wait for it\n"
                    "  --timeout TIME      Stop waiting after this long, such as 90s or 1m30s\n"
                    "  --retries NUMBER    Attempts at a throttled call (3)\n"
                    "  -p, --profile NAME  Accepted; the testbed has one profile\n"
                    "  -h, --help          Print this help\n");
    if (example)
        text_print(out, "\nExample:\n  nebius %s%s%s\n", example->route, example->example[0] ? " " : "",
                   example->example);
}
