/* The meanings are those of cloud-init's modules cc_write_files and cc_runcmd, which read YAML 1.1. */
#include "emulator/boot/cloud_config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include <yaml.h>

#include "emulator/boot/shell.h"

enum {
    /* Aliases can repeat a text without end. */
    MOST_SCRIPT_BYTES = 4 << 20,
};

struct reader {
    yaml_document_t document;
    struct text *script;
    struct error *error;
};

static bool refuse(const struct reader *reader, const yaml_node_t *node, const char *cause)
{
    return error_set(reader->error, ERROR_INPUT, "line %zu: %s", node->start_mark.line + 1, cause);
}

/* `words` ends in NULL. */
static bool is_among(const char *word, const char *const *words, int (*compare)(const char *, const char *))
{
    while (*words && compare(word, *words) != 0)
        words++;
    return *words != NULL;
}

/* NULL unless it is a scalar without a NUL. */
static const char *text_of(const yaml_node_t *node)
{
    const char *text = node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
    return text && strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    static const char *const nulls[] = {"", "~", "null", NULL};
    return !node || (text_of(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                     is_among(text_of(node), nulls, strcasecmp));
}

static bool is_true(const yaml_node_t *node)
{
    static const char *const truths[] = {"true", "yes", "on", "1", NULL};
    return text_of(node) && is_among(text_of(node), truths, strcasecmp);
}

/* The last of that name. NULL when there is none, or it is null. */
static const yaml_node_t *member(struct reader *reader, const yaml_node_t *map, const char *name)
{
    const yaml_node_t *value = NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top;
         pair++) {
        const char *key = text_of(yaml_document_get_node(&reader->document, pair->key));
        if (key && strcmp(key, name) == 0)
            value = yaml_document_get_node(&reader->document, pair->value);
    }
    return is_null(value) ? NULL : value;
}

static void name_others(struct reader *reader, const yaml_node_t *map, const char *const *known)
{
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top && reader->script->length < MOST_SCRIPT_BYTES; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&reader->document, pair->key);
        const char *name = text_of(key) ? text_of(key) : "?";
        if (!is_among(name, known, strcmp))
            shell_say(reader->script, "cloud-config line %zu: \"%.*s\" is not carried out",
                      key->start_mark.line + 1, text_cut(name, 200), name);
    }
}

static bool has_room(const struct reader *reader, const struct text *text, const yaml_node_t *node)
{
    return text->length < MOST_SCRIPT_BYTES || refuse(reader, node, "its aliases expand to more than 4 MiB");
}

/* A number without quotes is octal only if it starts with 0. */
static bool read_mode(struct reader *reader, const yaml_node_t *node, uint32_t *mode)
{
    const char *text = text_of(node) ? text_of(node) : "";
    const bool is_decimal = *text && *text != '0' && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const char *digits = strncmp(text, "0o", 2) == 0 ? text + 2 : text;
    char *end = NULL;
    const uint64_t value = strtoull(digits, &end, is_decimal ? 10 : 8);
    if (end == digits || *end != '\0' || value > ALLPERMS)
        return refuse(reader, node, "permissions must be an octal mode, such as '0644'");
    *mode = (uint32_t)value;
    if (is_decimal)
        shell_say(reader->script, "cloud-config line %zu: permissions %s is a decimal number, so mode %04o",
                  node->start_mark.line + 1, text, *mode);
    return true;
}

/* The commands that the content is piped through. NULL for an encoding that is not known. */
static const char *decoder_for(const yaml_node_t *encoding)
{
    static const char *const base64[] = {"b64", "base64", NULL};
    static const char *const gzip[] = {"gz", "gzip", NULL};
    static const char *const both[] = {"gz+b64", "gz+base64", "gzip+b64", "gzip+base64", NULL};
    const char *name = encoding ? text_of(encoding) : "text/plain";
    if (!name)
        return NULL;
    if (is_among(name, base64, strcasecmp))
        return " | base64 -di";
    if (is_among(name, gzip, strcasecmp))
        return " | gzip -d";
    if (is_among(name, both, strcasecmp))
        return " | base64 -di | gzip -d";
    return strcasecmp(name, "text/plain") == 0 ? "" : NULL;
}

static bool write_file(struct reader *reader, const yaml_node_t *file)
{
    static const char *const known[] = {"path",   "content", "encoding", "permissions",
                                        "append", "defer",   "owner",    NULL};
    struct text *script = reader->script;
    const char *path = text_of(member(reader, file, "path"));
    const yaml_node_t *content = member(reader, file, "content");
    const yaml_node_t *permissions = member(reader, file, "permissions");
    const yaml_node_t *owner = member(reader, file, "owner");
    const char *decoder = decoder_for(member(reader, file, "encoding"));
    uint32_t mode = 0644;
    if (!path || !*path)
        return refuse(reader, file, "an entry of write_files needs a path");
    if ((content && !text_of(content)) || (owner && !text_of(owner)))
        return refuse(reader, file, "a file's content and owner must be text");
    if (!decoder)
        return refuse(reader, file, "encoding must be b64, gzip, gz+b64 or text/plain");
    if (permissions && !read_mode(reader, permissions, &mode))
        return false;
    name_others(reader, file, known);
    const bool is_binary = content && strcmp((const char *)content->tag, "tag:yaml.org,2002:binary") == 0;
    text_print(script, "file=");
    shell_quote(script, path);
    text_print(script, "\nmkdir -p -- \"$(dirname -- \"$file\")\" && printf %%s ");
    shell_quote(script, content ? text_of(content) : "");
    text_print(script, "%s%s %s\"$file\" && chmod %05o -- \"$file\"" SHELL_KEEP_STATUS,
               is_binary ? " | base64 -di" : "", decoder,
               is_true(member(reader, file, "append")) ? ">>" : ">", mode);
    if (owner) {
        text_print(script, "chown -- ");
        shell_quote(script, text_of(owner));
        text_print(script, " \"$file\" && chmod %05o -- \"$file\" || ", mode);
        shell_say(script, "cloud-config line %zu: \"owner\" is not carried out", owner->start_mark.line + 1);
    }
    return has_room(reader, script, file);
}

static bool write_files(struct reader *reader, const yaml_node_t *list, bool deferred)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return refuse(reader, list, "write_files must be a list");
    for (const yaml_node_item_t *item = list->data.sequence.items.start; item < list->data.sequence.items.top;
         item++) {
        const yaml_node_t *file = yaml_document_get_node(&reader->document, *item);
        if (file->type != YAML_MAPPING_NODE)
            return refuse(reader, file, "an entry of write_files must be a map with a path");
        if (is_true(member(reader, file, "defer")) == deferred && !write_file(reader, file))
            return false;
    }
    return true;
}

static bool add_command(struct reader *reader, const yaml_node_t *command, struct text *program)
{
    if (is_null(command))
        return true;
    if (text_of(command)) {
        text_print(program, "%s\n", text_of(command));
        return has_room(reader, program, command);
    }
    if (command->type != YAML_SEQUENCE_NODE)
        return refuse(reader, command,
                      "a command must be text or a list of words; put one that holds \": \" in quotes");
    for (const yaml_node_item_t *item = command->data.sequence.items.start;
         item < command->data.sequence.items.top; item++) {
        const char *word = text_of(yaml_document_get_node(&reader->document, *item));
        if (!word)
            return refuse(reader, command, "each word of a command must be text");
        shell_quote(program, word);
        text_print(program, " ");
        if (!has_room(reader, program, command))
            return false;
    }
    text_print(program, "\n");
    return true;
}

static bool run_commands(struct reader *reader, const yaml_node_t *list)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return refuse(reader, list, "runcmd must be a list");
    struct text program = {0};
    text_print(&program, "#!/bin/sh\n");
    bool ok = true;
    for (const yaml_node_item_t *item = list->data.sequence.items.start;
         ok && item < list->data.sequence.items.top; item++)
        ok = add_command(reader, yaml_document_get_node(&reader->document, *item), &program);
    shell_run(reader->script, "runcmd", text_string(&program));
    reader->script->failed |= program.failed;
    text_free(&program);
    return ok;
}

/* The instance's sshd takes the names and the keys. */
static void name_users_keys(struct reader *reader, const yaml_node_t *list)
{
    static const char *const known[] = {"name", "ssh_authorized_keys", "ssh-authorized-keys", NULL};
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return;
    for (const yaml_node_item_t *item = list->data.sequence.items.start; item < list->data.sequence.items.top;
         item++) {
        const yaml_node_t *user = yaml_document_get_node(&reader->document, *item);
        if (user->type == YAML_MAPPING_NODE)
            name_others(reader, user, known);
    }
}

static bool write_steps(struct reader *reader)
{
    static const char *const known[] = {"write_files",         "runcmd", "user", "users",
                                        "ssh_authorized_keys", NULL};
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    if (is_null(root))
        return true;
    if (root->type != YAML_MAPPING_NODE)
        return refuse(reader, root, "cloud-config must be a map of keys");
    name_others(reader, root, known);
    name_users_keys(reader, member(reader, root, "users"));
    const yaml_node_t *files = member(reader, root, "write_files");
    const yaml_node_t *commands = member(reader, root, "runcmd");
    return (!files || (write_files(reader, files, false) && write_files(reader, files, true))) &&
           (!commands || run_commands(reader, commands));
}

static bool load(yaml_parser_t *parser, yaml_document_t *document, struct error *error)
{
    if (yaml_parser_load(parser, document))
        return true;
    if (!parser->problem)
        return error_out_of_memory(error);
    if (parser->error == YAML_READER_ERROR)
        return error_set(error, ERROR_INPUT, "byte %zu: %s", parser->problem_offset + 1, parser->problem);
    return error_set(error, ERROR_INPUT, "line %zu: %s", parser->problem_mark.line + 1, parser->problem);
}

static bool check_end(yaml_parser_t *parser, const struct reader *reader)
{
    yaml_document_t next;
    if (!load(parser, &next, reader->error))
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&next);
    const bool ok = !root || refuse(reader, root, "cloud-config must be one YAML document");
    yaml_document_delete(&next);
    return ok;
}

bool cloud_config_write_steps(const char *yaml, struct text *script, struct error *error)
{
    struct reader reader = {.script = script, .error = error};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return error_out_of_memory(error);
    yaml_parser_set_input_string(&parser, (const uint8_t *)yaml, strlen(yaml));
    bool ok = load(&parser, &reader.document, error);
    if (ok) {
        ok = check_end(&parser, &reader) && write_steps(&reader);
        yaml_document_delete(&reader.document);
    }
    yaml_parser_delete(&parser);
    return ok;
}
