/* Finds the candidates in the tables that the commands themselves read. */
#include "cli/complete.h"

#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/perf/report.h"
#include "emulator/client.h"
#include "emulator/cloud/settings.h"
#include "emulator/datapaths.h"
#include "emulator/nebius/commands.h"
#include "fabric-model/base/array.h"
#include "scenarios/input/shipped.h"
#include "scenarios/json/fields.h"
#include "scenarios/metrics/findings.h"
#include "scenarios/sections/schema.h"

/* What the words before the cursor come to. */
struct line {
    const struct command *command;
    const struct command_option *awaiting; /* its value comes next */
    char *const *first_operand;
    uint32_t operand_count;
    bool options_ended;
};

static void offer(const char *prefix, const char *word, const char *description)
{
    printf("%s%s%s%s\n", prefix, word, description ? "\t" : "", description ? description : "");
}

static void offer_each(const char *(*name)(uint32_t index))
{
    for (uint32_t i = 0; name(i); i++)
        puts(name(i));
}

static bool offer_file(void *description, const char *name, const char *path, struct error *error)
{
    (void)path;
    (void)error;
    offer("", name, description);
    return true;
}

static void offer_shipped(const char *folder, const char *description)
{
    struct error ignored;

    (void)shipped_visit(folder, offer_file, (void *)description, &ignored);
}

static void offer_live_nodes(void)
{
    struct text text = {0};
    struct text notes = {0};
    struct error ignored;
    json_t *fabric = client_topology("json", NULL, &text, &notes, &ignored)
                         ? json_loads(text_string(&text), 0, NULL)
                         : NULL;
    const json_t *nodes = json_object_get(fabric, "nodes");

    for (size_t i = 0; i < json_array_size(nodes); i++)
        puts(string_at(json_array_get(nodes, i), "name"));
    json_decref(fabric);
    text_free(&text);
    text_free(&notes);
}

/* With the key and its "=" typed, its choices. */
static void offer_keys(const char *section, json_t *map, const char *typed)
{
    const char *name = NULL;
    json_t *key = NULL;

    json_object_foreach (json_object_get(map, "properties"), name, key) {
        const json_t *choices = schema_choices(key);
        char prefix[128];
        const int32_t length = snprintf(prefix, sizeof prefix, "%s%s=", section, name);

        if (strncmp(typed, prefix, (size_t)length) != 0) {
            offer(prefix, "", json_string_value(json_object_get(key, "description")));
            continue;
        }
        for (size_t i = 0; i < json_array_size(choices); i++)
            offer(prefix, json_string_value(json_array_get(choices, i)), NULL);
    }
}

static void offer_settings(const char *typed)
{
    struct error ignored;
    json_t *schema = schema_load(&ignored);
    json_t *sections = json_object_get(schema, "properties");

    (void)json_object_del(sections, "lab");
    offer_keys("fabric.", json_object_get(sections, "fabric"), typed);
    offer_keys("cloud.", json_object_get(sections, "cloud"), typed);
    (void)json_object_del(sections, "fabric");
    (void)json_object_del(sections, "cloud");
    offer_keys("", schema, typed);
    json_decref(schema);
}

static const char *clock_name(uint32_t index)
{
    return (const char *const[]){"wall", "model", NULL}[index];
}

static const char *role_name(uint32_t index)
{
    return index < ROLE_COUNT ? cloud_role_names[index] : NULL;
}

static const char *gate_name(uint32_t index)
{
    return findings_gate_name(NULL, index);
}

static const char *test_name(uint32_t index)
{
    return index < PERF_TEST_COUNT ? perf_test_names[index] : NULL;
}

static const char *operation_name(uint32_t index)
{
    return index < PERF_OPERATION_COUNT ? perf_operation_names[index] : NULL;
}

/* An option of one name means the same in every command. */
static const struct {
    const char *option;
    const char *(*value)(uint32_t index);
} option_values[] = {
    {"engine", simulation_engine_name},
    {"datapath", datapath_name},
    {"clock", clock_name},
    {"role", role_name},
    {"fail-on", gate_name},
    {"test", test_name},
    {"operation", operation_name},
};

/* NULL unless the word, up to any "=", is one of the command's options that takes a value. */
static const struct command_option *option_with_value(const struct command *command, const char *word)
{
    static const struct command_option format = {.name = "format", .value_name = "FORMAT"};
    char name[64];

    (void)snprintf(name, sizeof name, "%.*s", (int32_t)strcspn(word, "="), word);
    if (strncmp(name, "--", 2) != 0)
        return NULL;
    for (const struct command_option *option = command->options; option && option->name; option++) {
        if (option->value_name && strcmp(option->name, name + 2) == 0)
            return option;
    }
    return command->format_name && strcmp(format.name, name + 2) == 0 ? &format : NULL;
}

static void complete_value(const struct command *command, const struct command_option *option,
                           const char *typed)
{
    if (strcmp(option->value_name, "DIR") == 0)
        puts("folders");
    else
        puts(strcmp(option->value_name, "FILE") == 0 ? "files" : "nothing");
    if (strcmp(option->name, "format") == 0)
        offer_each(command->format_name);
    if (strcmp(option->name, "set") == 0)
        offer_settings(typed);
    for (size_t i = 0; i < ARRAY_LENGTH(option_values); i++) {
        if (strcmp(option->name, option_values[i].option) == 0)
            offer_each(option_values[i].value);
    }
}

static void complete_option(const struct command *command)
{
    puts("nothing");
    for (const struct command_option *option = command->options; option && option->name; option++)
        offer("--", option->name, option->help);
    if (command->format_name)
        offer("--", "format", "How to print the result");
    offer("--", "help", "Print the command's help");
}

static void complete_command(const char *typed)
{
    puts("nothing");
    if (typed[0] == '-')
        puts("--help\n--version");
    for (const struct command *const *command = commands; *command; command++)
        offer("", (*command)->name, (*command)->summary);
}

/* The next word of each route that starts with the words so far. */
static void complete_nebius(char *const *words)
{
    struct text group = {0};

    for (; words[1]; words++)
        text_print(&group, "%s%s", group.length ? " " : "", words[0]);
    puts("nothing");
    for (const struct nebius_command *command = nebius_commands; command->route; command++) {
        const char *rest = nebius_command_below(command, text_string(&group));

        if (rest && *rest)
            printf("%.*s\n", (int32_t)strcspn(rest, " "), rest);
    }
    text_free(&group);
}

/* The usage line lists the actions, as in "list | start NAME | hint". */
static void complete_lab(const struct line *line, const char *usage)
{
    const bool starts = line->operand_count == 1 && strcmp(*line->first_operand, "start") == 0;

    puts(starts ? "files" : "nothing");
    if (starts)
        offer_shipped("labs", "A lab");
    for (const char *rest = line->operand_count ? "" : usage; *rest;) {
        printf("%.*s\n", (int32_t)strcspn(rest, " "), rest);
        rest += strcspn(rest, "|");
        rest += strspn(rest, "| ");
    }
}

static void complete_operand(const struct line *line)
{
    const char *usage = line->command->operands ? line->command->operands : "";

    if (strcmp(line->command->name, "lab") == 0) {
        complete_lab(line, usage);
    } else if (line->operand_count == 0 && strstr(usage, "FILE")) {
        puts("files");
        offer_shipped("shipped", "A shipped scenario");
        offer_shipped("presets", "A preset");
    } else if (strstr(usage, "FILE...")) {
        puts("files");
    } else if (line->operand_count > 0 && strstr(usage, "NODE")) {
        puts(line->operand_count == 1 ? "programs" : "files");
    } else {
        puts("nothing");
        if (strstr(usage, "NODE"))
            offer_live_nodes();
    }
}

/* As command.c does, but it passes over what it does not know. Returns the word under the cursor. */
static const char *read_line(struct line *line, char *const *words)
{
    for (; words[1]; words++) {
        if (line->awaiting) {
            line->awaiting = NULL;
        } else if (line->options_ended || words[0][0] != '-' || !words[0][1]) {
            if (line->operand_count++ == 0)
                line->first_operand = words;
            line->options_ended |= line->operand_count == line->command->program_operand;
        } else if (strcmp(words[0], "--") == 0) {
            line->options_ended = true;
        } else if (!strchr(words[0], '=')) {
            line->awaiting = option_with_value(line->command, words[0]);
        }
    }
    return words[0];
}

static void complete_argument(const struct command *command, char *const *words)
{
    struct line line = {.command = command};
    const char *typed = read_line(&line, words);
    const char *equals = strchr(typed, '=');
    const struct command_option *joined = equals ? option_with_value(command, typed) : NULL;

    if (line.awaiting)
        complete_value(command, line.awaiting, typed);
    else if (line.options_ended || typed[0] != '-')
        complete_operand(&line);
    else if (joined)
        complete_value(command, joined, equals + 1);
    else
        complete_option(command);
}

void complete_print(char *const *words)
{
    if (words[0] && words[1] && strcmp(words[0], "help") == 0 && !words[2])
        words++;
    if (!words[0] || !words[1]) {
        complete_command(words[0] ? words[0] : "");
        return;
    }

    const struct command *const *command = commands;

    while (*command && strcmp((*command)->name, words[0]) != 0)
        command++;
    if (!*command)
        puts("nothing");
    else if (strcmp(words[0], "nebius") == 0)
        complete_nebius(words + 1);
    else
        complete_argument(*command, words + 1);
}
