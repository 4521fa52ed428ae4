/* From the argument vector to a command's `run`, and from its outcome to an exit status. */
#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/complete.h"
#include "cli/help.h"
#include "fabric-model/base/suggest.h"

#define LINK_PREFIX "railyard-"

static const struct command_option help_option = {.name = "help"};
static const struct command_option format_option = {.name = "format", .value_name = "FORMAT"};

const char *format_text_or_json(uint32_t index)
{
    static const char *const names[] = {"text", "json", NULL};

    return names[index];
}

const char *invocation_option(const struct invocation *invocation, const char *name)
{
    for (uint32_t i = invocation->option_count; i-- > 0;) {
        if (strcmp(invocation->options[i].name, name) == 0)
            return invocation->options[i].value;
    }
    return NULL;
}

bool invocation_number(const struct invocation *invocation, const char *name, uint64_t least, uint64_t most,
                       uint64_t *value, struct error *error)
{
    const char *typed = invocation_option(invocation, name);
    char *end = NULL;

    if (!typed)
        return true;
    errno = 0;

    const uint64_t number = strtoull(typed, &end, 10);

    if (!isdigit((unsigned char)typed[0]) || *end || errno || number < least || number > most)
        return error_set(error, ERROR_INPUT,
                         "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name, least,
                         most, typed);
    *value = number;
    return true;
}

bool invocation_wants_json(const struct invocation *invocation)
{
    return invocation->format && strcmp(invocation->format, "json") == 0;
}

bool command_print(struct text *text, struct error *error)
{
    const bool ok = !text->failed || error_out_of_memory(error);

    if (ok)
        (void)fwrite(text_string(text), 1, text->length, stdout);
    text_free(text);
    return ok;
}

static bool option_matches(const struct command_option *option, struct suggestion *suggestion)
{
    char spelled[64];

    (void)snprintf(spelled, sizeof spelled, "--%s", option->name);
    suggestion_consider(suggestion, spelled);
    return strcmp(spelled, suggestion->typed) == 0;
}

static const struct command_option *find_option(const struct command *command, const char *argument,
                                                struct error *error)
{
    char typed[64];
    struct suggestion suggestion = {.typed = typed};

    (void)snprintf(typed, sizeof typed, "%.*s", (int32_t)strcspn(argument, "="), argument);
    for (const struct command_option *option = command->options; option && option->name; option++) {
        if (option_matches(option, &suggestion))
            return option;
    }
    if (command->format_name && option_matches(&format_option, &suggestion))
        return &format_option;
    if (strcmp(typed, "-h") == 0 || option_matches(&help_option, &suggestion))
        return &help_option;
    error_format(error, ERROR_INPUT, "%s has no option %s%s", command->name, typed,
                 suggestion_hint(&suggestion));
    return NULL;
}

/* Leaves `cursor` on the last argument that the option used. */
static bool read_option(struct invocation *invocation, char ***cursor, struct error *error)
{
    const char *equals = strchr(**cursor, '=');
    const struct command_option *option = find_option(invocation->command, **cursor, error);
    const char *value = equals ? equals + 1 : "";

    if (!option)
        return false;
    if (equals && !option->value_name)
        return error_set(error, ERROR_INPUT, "--%s takes no value", option->name);
    if (!equals && option->value_name) {
        const char *next = (*cursor)[1];

        if (!next || strncmp(next, "--", 2) == 0)
            return error_set(error, ERROR_INPUT, "--%s needs a value: --%s %s", option->name, option->name,
                             option->value_name);
        value = *++*cursor;
    }
    invocation->options[invocation->option_count++] = (struct given_option){option->name, value};
    return true;
}

static bool read_arguments(struct invocation *invocation, char **arguments, struct error *error)
{
    bool options_ended = invocation->command->stands_alone;

    for (char **cursor = arguments; *cursor; cursor++) {
        if (options_ended || (*cursor)[0] != '-' || (*cursor)[1] == '\0') {
            invocation->operands[invocation->operand_count++] = *cursor;
            options_ended |= invocation->operand_count == invocation->command->program_operand;
        } else if (strcmp(*cursor, "--") == 0) {
            options_ended = true;
        } else if (!read_option(invocation, &cursor, error)) {
            return false;
        }
    }
    return true;
}

static bool choose_format(struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    const char *typed = invocation_option(invocation, format_option.name);
    struct text names = {0};

    if (!command->format_name)
        return true;
    for (uint32_t i = 0; (invocation->format = command->format_name(i)); i++) {
        if (!typed || strcasecmp(typed, invocation->format) == 0)
            break;
        text_print(&names, "%s%s", i ? ", " : "", invocation->format);
    }
    if (!invocation->format)
        error_format(error, ERROR_INPUT, "unknown format \"%s\"; %s prints %s", typed, command->name,
                     text_string(&names));
    text_free(&names);
    return invocation->format != NULL;
}

static bool check_operands(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;

    if (invocation->operand_count < command->min_operands)
        return error_set(error, ERROR_INPUT, "%s needs %s; see `railyard %s --help`", command->name,
                         command->operands, command->name);
    if (invocation->operand_count > command->max_operands)
        return error_set(error, ERROR_INPUT, "unexpected argument \"%s\"; see `railyard %s --help`",
                         invocation->operands[command->max_operands], command->name);
    return true;
}

static const struct command *find_command(const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};

    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        suggestion_consider(&suggestion, (*command)->name);
    }

    const char *hint = suggestion_hint(&suggestion);

    error_format(error, ERROR_INPUT, "unknown command \"%s\"%s", name,
                 hint[0] ? hint : "; `railyard --help` lists them");
    return NULL;
}

static bool print_help(const char *command_name, struct error *error)
{
    if (!command_name) {
        help_print_overview(stdout);
        return true;
    }

    const struct command *command = find_command(command_name, error);

    if (command)
        help_print_command(command, stdout);
    return command != NULL;
}

/* `arguments` starts at the command's name. */
static bool dispatch(struct invocation *invocation, char **arguments, struct error *error)
{
    const char *name = arguments[0];

    if (strcmp(name, "--version") == 0) {
        (void)puts("railyard " RAILYARD_VERSION);
        return true;
    }
    if (strcmp(name, "--complete") == 0) {
        complete_print(arguments + 1);
        return true;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return print_help(arguments[1], error);
    invocation->command = find_command(name, error);
    if (!invocation->command || !read_arguments(invocation, arguments + 1, error))
        return false;
    if (invocation_option(invocation, help_option.name))
        return print_help(name, error);
    return check_operands(invocation, error) && choose_format(invocation, error) &&
           invocation->command->run(invocation, error);
}

/* Commands write without checking; a result that was cut short is caught here, once. */
static bool flush_output(struct error *error)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    return error_set(error, ERROR_MACHINE, "cannot write to standard output: %s", strerror(errno));
}

/* The name of the command that the program was started as, if it was. */
static char *standalone_name(char *program)
{
    char *slash = strrchr(program, '/');
    char *name = slash ? slash + 1 : program;

    if (strncmp(name, LINK_PREFIX, strlen(LINK_PREFIX)) == 0)
        name += strlen(LINK_PREFIX);
    for (const struct command *const *command = commands; *command; command++) {
        if ((*command)->stands_alone && strcmp((*command)->name, name) == 0)
            return name;
    }
    return NULL;
}

int32_t command_main(int32_t argument_count, char **arguments)
{
    char *alias = argument_count > 0 ? standalone_name(arguments[0]) : NULL;

    if (alias) {
        arguments[0] = alias;
    } else if (argument_count < 2) {
        help_print_overview(stderr);
        return ERROR_INPUT;
    }

    struct error error = {0};
    struct invocation invocation = {
        .operands = (char **)calloc((size_t)argument_count, sizeof *invocation.operands),
        .options = calloc((size_t)argument_count, sizeof *invocation.options),
    };
    const bool ok =
        invocation.operands && invocation.options
            ? dispatch(&invocation, alias ? arguments : arguments + 1, &error) && flush_output(&error)
            : error_out_of_memory(&error);

    free((void *)invocation.operands);
    free(invocation.options);
    if (ok)
        return invocation.exit_status;
    (void)fprintf(stderr, "railyard: %s\n", error.message);
    return error.kind == ERROR_NONE ? ERROR_FAILED : (int32_t)error.kind;
}
