/* Reads a command line as Nebius's CLI does: flags may stand anywhere, with "=" or a space before a value. */
#include "emulator/nebius/request.h"

#include <string.h>

#include "emulator/core/json_member.h"
#include "emulator/nebius/schema.h"
#include "fabric-model/base/array.h"
#include "fabric-model/base/suggest.h"

struct reader {
    struct nebius_request *request;
    const json_t *words;
    size_t next;
    uint32_t operand_count;
    json_t *options, *flags, *argument; /* as given */
    struct nebius_error *error;
};

struct flag_search {
    struct suggestion suggestion;
    struct nebius_flag found;
};

static void append(char *buffer, const char *separator, const char *word)
{
    const size_t length = strlen(buffer);
    (void)snprintf(buffer + length, NEBIUS_PATH_BYTES - length, "%s%s", length ? separator : "", word);
}

static void visit_below(const struct nebius_flag *parent, const struct nebius_field *fields,
                        void (*visit)(const struct nebius_flag *flag, void *context), void *context)
{
    for (const struct nebius_field *field = fields; field->name; field++) {
        struct nebius_flag flag = *parent;
        flag.field = field;
        append(flag.path, ".", field->name);
        if (!field->unprefixed)
            append(flag.name, "-", field->name);
        for (char *underscore = flag.name; (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        if (field->type == NEBIUS_MESSAGE && !field->repeated)
            visit_below(&flag, field->fields, visit, context);
        else if (field->type != NEBIUS_IGNORED && !field->output_only)
            visit(&flag, context);
    }
}

void nebius_flags_visit(const struct nebius_field *fields,
                        void (*visit)(const struct nebius_flag *flag, void *context), void *context)
{
    visit_below(&(struct nebius_flag){.name = "-"}, fields, visit, context);
}

static void consider_flag(const struct nebius_flag *flag, void *context)
{
    struct flag_search *search = context;
    if (strcmp(flag->name, search->suggestion.typed) == 0)
        search->found = *flag;
    suggestion_consider(&search->suggestion, flag->name);
}

static json_t *parse_json(const char *text, const char *what, struct nebius_error *error)
{
    json_error_t problem;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        (void)nebius_refuse(error, NEBIUS_USAGE, "%s is not JSON: line %d, column %d: %s", what, problem.line,
                            problem.column, problem.text);
    return value;
}

/* "a,b" for a list and "k=a,l=b" for labels; both add to what the flag was given before. */
static bool add_items(json_t *items, const char *flag, const char *text, struct nebius_error *error)
{
    while (*text) {
        const size_t length = strcspn(text, ",");
        const size_t key = strcspn(text, "=,");
        if (json_is_object(items) && (key == 0 || key == length))
            return nebius_refuse(error, NEBIUS_USAGE, "%s takes KEY=VALUE pairs with commas between", flag);
        if (json_is_object(items)
                ? member_set_new(items, text, key, json_stringn(text + key + 1, length - key - 1))
                : json_array_append_new(items, json_stringn(text, length)))
            return nebius_out_of_memory(error);
        text += length + (text[length] == ',');
    }
    return true;
}

static bool set_flag(json_t *message, const struct nebius_flag *flag, const char *text,
                     struct nebius_error *error)
{
    const struct nebius_field *field = flag->field;
    const bool has_items = field->repeated || field->type == NEBIUS_LABELS;
    json_t *value = NULL;
    if (!has_items)
        return nebius_put(message, flag->path, json_string(text)) || nebius_out_of_memory(error);
    if (field->type == NEBIUS_MESSAGE || text[0] == '{' || text[0] == '[') {
        value = parse_json(text, flag->name, error);
        return value && (nebius_put(message, flag->path, value) || nebius_out_of_memory(error));
    }
    if (!nebius_at(message, flag->path) &&
        !nebius_put(message, flag->path, field->repeated ? json_array() : json_object()))
        return nebius_out_of_memory(error);
    return add_items(nebius_at(message, flag->path), flag->name, text, error);
}

static const char *next_word(struct reader *reader)
{
    return json_string_value(json_array_get(reader->words, reader->next++));
}

static const char *long_name(const char *name)
{
    static const char *const short_names[][2] = {
        {"-f", "--file"},
        {"-p", "--profile"},
        {"-c", "--config"},
        {"-h", "--help"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(short_names); i++) {
        if (strcmp(name, short_names[i][0]) == 0)
            return short_names[i][1];
    }
    return name;
}

static bool read_flag(struct reader *reader, const char *word)
{
    char name[NEBIUS_PATH_BYTES];
    const size_t length = strcspn(word, "=");
    (void)snprintf(name, sizeof name, "%.*s", (int32_t)length, word);
    struct flag_search search = {.suggestion.typed = long_name(name)};
    nebius_flags_visit(nebius_option_fields, consider_flag, &search);
    json_t *message = search.found.field ? reader->options : reader->flags;
    if (!search.found.field && reader->request->command)
        nebius_flags_visit(reader->request->command->fields, consider_flag, &search);
    if (!search.found.field)
        return nebius_refuse(reader->error, NEBIUS_USAGE, "unknown flag: %s%s", name,
                             suggestion_hint(&search.suggestion));
    const char *text = word + length + 1;
    if (!word[length])
        text = search.found.field->type == NEBIUS_BOOL ? "true" : next_word(reader);
    if (!text)
        return nebius_refuse(reader->error, NEBIUS_USAGE, "flag needs an argument: %s", name);
    return set_flag(message, &search.found, text, reader->error);
}

static bool read_route(struct nebius_request *request, const char *word, struct nebius_error *error)
{
    struct suggestion suggestion = {.typed = word};
    char group[NEBIUS_PATH_BYTES];
    memcpy(group, request->route, sizeof group);
    append(request->route, " ", word);
    for (const struct nebius_command *command = nebius_commands; command->route; command++) {
        const char *rest = nebius_command_below(command, group);
        char name[NEBIUS_PATH_BYTES];
        if (!rest)
            continue;
        (void)snprintf(name, sizeof name, "%.*s", (int32_t)strcspn(rest, " "), rest);
        if (strcmp(name, word) == 0) {
            request->command = strchr(rest, ' ') ? NULL : command;
            return true;
        }
        suggestion_consider(&suggestion, name);
    }
    if (nebius_route_is_left_out(request->route))
        return nebius_refuse(error, NEBIUS_UNIMPLEMENTED,
                             "Railyard does not emulate `nebius %s`; `nebius --help` lists what it does",
                             request->route);
    const char *hint = suggestion_hint(&suggestion);
    return nebius_refuse(error, NEBIUS_USAGE, "unknown command \"%s\" for \"nebius%s%s\"%s", word,
                         group[0] ? " " : "", group,
                         hint[0] ? hint : "; --help lists those that Railyard emulates");
}

static bool read_operand(struct reader *reader, const char *word)
{
    const struct nebius_usage *usage = &nebius_usages[reader->request->command->verb];
    if (word[strspn(word, " \t\r\n")] == '{' && !reader->argument) {
        reader->argument = parse_json(word, "the argument", reader->error);
        return reader->argument != NULL;
    }
    const bool has_room = reader->operand_count < sizeof usage->operands / sizeof *usage->operands;
    const char *path = has_room ? usage->operands[reader->operand_count++] : NULL;
    if (!path || nebius_at(reader->flags, path))
        return nebius_refuse(reader->error, NEBIUS_USAGE,
                             "unexpected argument \"%s\"; see `nebius %s --help`", word,
                             reader->request->route);
    return nebius_put(reader->flags, path, json_string(word)) || nebius_out_of_memory(reader->error);
}

static bool read_word(struct reader *reader, const char *word)
{
    struct nebius_request *request = reader->request;
    if (word[0] == '-')
        return read_flag(reader, word);
    if (request->command)
        return read_operand(reader, word);
    if (strcmp(word, "help") == 0)
        return read_flag(reader, "--help");
    /* The real CLI takes a service's version as a word of its own. */
    if (strcmp(word, "v1") == 0 && request->route[0] && !strchr(request->route, ' '))
        return true;
    return read_route(request, word, reader->error);
}

static bool add_to_body(struct nebius_request *request, json_t *given, struct nebius_error *error)
{
    if (!given || !request->command)
        return true;
    json_t *part = nebius_message_read(request->command->fields, given, error);
    const bool ok =
        part && (json_object_update_recursive(request->body, part) == 0 || nebius_out_of_memory(error));
    json_decref(part);
    return ok;
}

bool nebius_request_read(struct nebius_request *request, const json_t *words, json_t *file,
                         struct nebius_error *error)
{
    *request = (struct nebius_request){.body = json_object()};
    struct reader reader = {
        .request = request, .words = words, .options = json_object(), .flags = json_object(), .error = error};
    bool ok = (request->body && reader.options && reader.flags) || nebius_out_of_memory(error);
    for (const char *word = NULL; ok && (word = next_word(&reader));)
        ok = read_word(&reader, word);
    if (ok)
        request->options = nebius_message_read(nebius_option_fields, reader.options, error);
    ok = request->options && add_to_body(request, file, error) &&
         add_to_body(request, reader.argument, error) && add_to_body(request, reader.flags, error);
    json_decref(reader.options);
    json_decref(reader.flags);
    json_decref(reader.argument);
    return ok;
}

void nebius_request_free(struct nebius_request *request)
{
    json_decref(request->options);
    json_decref(request->body);
}
