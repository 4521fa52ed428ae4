/* The meanings are those of cloud-init's modules cc_write_files and cc_runcmd, which read YAML 1.1. */
#include "emulator/boot/cloud_config.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "emulator/boot/shell.h"
#include "emulator/cloud/cloud_init.h"
#include "emulator/cloud/machine_logins.h"

#define DATE "[0-9]{4}-[0-9]{2}-[0-9]{2}"
/* What YAML 1.1 reads as null, a truth value, a number or a time. */
#define TYPED                                                                                                \
    "^(~?|[Nn]ull|NULL|[Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF"                  \
    "|[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*|\\.(inf|Inf|INF))"                 \
    "|([-+]?[0-9][0-9_]*\\.[0-9_]*|\\.[0-9][0-9_]*)([eE][-+][0-9]+)?|\\.(nan|NaN|NAN)"                       \
    "|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\\.[0-9_]*"                                                            \
    "|" DATE "([Tt ][0-9]{1,2}:[0-9]{2}:[0-9]{2}(\\.[0-9]*)? ?(Z|[-+][0-9]{1,2}(:[0-9]{2})?)?)?)$"
/* Those of them that Python prints as they were written. */
#define REPRINTED "^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\\.(0|[0-9]*[1-9])|" DATE ")$"

enum {
    /* Aliases can repeat a text without end. */
    MOST_SCRIPT_BYTES = 4 << 20,
};

struct reader {
    yaml_document_t document;
    regex_t typed, reprinted;
    struct text logins; /* a newline, and then machine_write_logins()'s lines */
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

static bool is_true(const yaml_node_t *node)
{
    static const char *const truths[] = {"true", "yes", "on", "1", NULL};
    return cloud_init_text(node) && is_among(cloud_init_text(node), truths, strcasecmp);
}

/* NULL when there is none, or it is null. */
static const yaml_node_t *member(struct reader *reader, const yaml_node_t *map, const char *name)
{
    const yaml_node_t *value = cloud_init_member(&reader->document, map, name);
    return cloud_init_is_null(value) ? NULL : value;
}

static void name_others(struct reader *reader, const yaml_node_t *map, const char *const *known)
{
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top && reader->script->length < MOST_SCRIPT_BYTES; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&reader->document, pair->key);
        const char *name = cloud_init_text(key) ? cloud_init_text(key) : "?";
        if (!is_among(name, known, strcmp))
            shell_say(reader->script, "cloud-config line %zu: \"%.*s\" is not carried out",
                      key->start_mark.line + 1, text_cut(name, 200), name);
    }
}

static bool has_room(const struct reader *reader, const struct text *text, const yaml_node_t *node)
{
    return text->length < MOST_SCRIPT_BYTES || refuse(reader, node, "its aliases expand to more than 4 MiB");
}

/* Takes NULL. */
static bool check_is_text(const struct reader *reader, const yaml_node_t *node)
{
    const char *text = cloud_init_text(node);
    return !text || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
           strcmp((const char *)node->tag, YAML_STR_TAG) != 0 ||
           regexec(&reader->typed, text, 0, NULL, 0) != 0 ||
           error_set(reader->error, ERROR_INPUT,
                     "line %zu: YAML does not read %.*s as text; put it in quotes", node->start_mark.line + 1,
                     text_cut(text, 60), text);
}

static bool check_no_merge(struct reader *reader, const yaml_node_t *map)
{
    return !member(reader, map, "<<") ||
           refuse(reader, map, "Railyard does not carry out this map's <<; write out the keys that it gives");
}

/* cloud-init looks up a file's user and group by name, and makes its users only after the files that are not
 * deferred. A `bootcmd` runs before both, and may make any. */
static bool check_owner(struct reader *reader, const yaml_node_t *owner, bool deferred)
{
    const bool users_exist =
        deferred || member(reader, yaml_document_get_root_node(&reader->document), "bootcmd");
    const char *name = cloud_init_text(owner);
    for (uint32_t part = 0; part < 2 && *(name += strspn(name, ": ")); part++) {
        char line[64];
        const size_t length = strcspn(name, ": ");
        (void)snprintf(line, sizeof line, "\n%.*s\n", (int)length, name);
        if (strspn(name, "0123456789") == length)
            return refuse(reader, owner, "cloud-init takes an owner's user and group by name, not by number");
        if (!users_exist && strcmp(line, "\nroot\n") != 0 && strstr(text_string(&reader->logins), line))
            return error_set(reader->error, ERROR_INPUT,
                             "line %zu: cloud-init makes the user %.*s after it writes this file; add "
                             "\"defer: true\"",
                             owner->start_mark.line + 1, (int)length, name);
        name += length;
    }
    return true;
}

/* A number without quotes is octal only if it starts with 0. */
static bool read_mode(struct reader *reader, const yaml_node_t *node, uint32_t *mode)
{
    const char *text = cloud_init_text(node) ? cloud_init_text(node) : "";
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
    const char *name = encoding ? cloud_init_text(encoding) : "text/plain";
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

static bool write_file(struct reader *reader, const yaml_node_t *file, bool deferred)
{
    static const char *const known[] = {"path",   "content", "encoding", "permissions",
                                        "append", "defer",   "owner",    NULL};
    struct text *script = reader->script;
    const char *path = cloud_init_text(member(reader, file, "path"));
    const yaml_node_t *content = member(reader, file, "content");
    const yaml_node_t *permissions = member(reader, file, "permissions");
    const yaml_node_t *owner = member(reader, file, "owner");
    const char *decoder = decoder_for(member(reader, file, "encoding"));
    uint32_t mode = 0644;
    if (!path || !*path)
        return refuse(reader, file, "an entry of write_files needs a path");
    if ((content && !cloud_init_text(content)) || (owner && !cloud_init_text(owner)))
        return refuse(reader, file, "a file's content and owner must be text");
    if (!check_is_text(reader, member(reader, file, "path")) || !check_is_text(reader, content) ||
        (owner && !check_owner(reader, owner, deferred)))
        return false;
    if (!decoder)
        return refuse(reader, file, "encoding must be b64, gzip, gz+b64 or text/plain");
    if (permissions && !read_mode(reader, permissions, &mode))
        return false;
    name_others(reader, file, known);
    const bool is_binary = content && strcmp((const char *)content->tag, "tag:yaml.org,2002:binary") == 0;
    text_print(script, "file=");
    shell_quote(script, path);
    text_print(script, "\nmkdir -p -- \"$(dirname -- \"$file\")\" && printf %%s ");
    shell_quote(script, content ? cloud_init_text(content) : "");
    text_print(script, "%s%s %s\"$file\" && chmod %05o -- \"$file\"" SHELL_KEEP_STATUS,
               is_binary ? " | base64 -di" : "", decoder,
               is_true(member(reader, file, "append")) ? ">>" : ">", mode);
    if (owner) {
        text_print(script, "chown -- ");
        shell_quote(script, cloud_init_text(owner));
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
        if (!check_no_merge(reader, file) ||
            (is_true(member(reader, file, "defer")) == deferred && !write_file(reader, file, deferred)))
            return false;
    }
    return true;
}

/* cloud-init would pass 0755 as 493, 3.10 as 3.1, 22:22 as 1342 and off as False. */
static bool check_word(const struct reader *reader, const yaml_node_t *word)
{
    return regexec(&reader->reprinted, cloud_init_text(word), 0, NULL, 0) == 0 || check_is_text(reader, word);
}

static bool add_command(struct reader *reader, const yaml_node_t *command, struct text *program)
{
    if (cloud_init_is_null(command))
        return true;
    if (cloud_init_text(command)) {
        text_print(program, "%s\n", cloud_init_text(command));
        return check_is_text(reader, command) && has_room(reader, program, command);
    }
    if (command->type != YAML_SEQUENCE_NODE)
        return refuse(reader, command,
                      "a command must be text or a list of words; put one that holds \": \" in quotes");
    for (const yaml_node_item_t *item = command->data.sequence.items.start;
         item < command->data.sequence.items.top; item++) {
        const yaml_node_t *word = yaml_document_get_node(&reader->document, *item);
        if (!cloud_init_text(word))
            return refuse(reader, command, "each word of a command must be text");
        shell_quote(program, cloud_init_text(word));
        text_print(program, " ");
        if (!check_word(reader, word) || !has_room(reader, program, command))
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

/* Names the settings of one user, or of a list of users, that the instance's sshd does not take. */
static void name_user_settings(struct reader *reader, const yaml_node_t *users)
{
    static const char *const known[] = {"name", "ssh_authorized_keys", "ssh-authorized-keys", NULL};
    if (users && users->type == YAML_MAPPING_NODE)
        name_others(reader, users, known);
    if (!users || users->type != YAML_SEQUENCE_NODE)
        return;
    for (const yaml_node_item_t *item = users->data.sequence.items.start;
         item < users->data.sequence.items.top; item++) {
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
    if (cloud_init_is_null(root))
        return true;
    if (!check_no_merge(reader, root))
        return false;
    name_others(reader, root, known);
    name_user_settings(reader, member(reader, root, "user"));
    name_user_settings(reader, member(reader, root, "users"));
    const yaml_node_t *files = member(reader, root, "write_files");
    const yaml_node_t *commands = member(reader, root, "runcmd");
    return (!files || (write_files(reader, files, false) && write_files(reader, files, true))) &&
           (!commands || run_commands(reader, commands));
}

static bool write_with_patterns(struct reader *reader)
{
    if (regcomp(&reader->typed, TYPED, REG_EXTENDED | REG_NOSUB) != 0)
        return error_out_of_memory(reader->error);
    const bool is_compiled = regcomp(&reader->reprinted, REPRINTED, REG_EXTENDED | REG_NOSUB) == 0;
    const bool ok = is_compiled ? write_steps(reader) : error_out_of_memory(reader->error);
    if (is_compiled)
        regfree(&reader->reprinted);
    regfree(&reader->typed);
    return ok;
}

bool cloud_config_write_steps(const struct machine_boot *boot, struct text *script, struct error *error)
{
    struct reader reader = {.script = script, .error = error};
    struct text notes = {0};
    if (!cloud_init_load(text_string(&boot->user_data), &reader.document, error))
        return false;
    text_print(&reader.logins, "\n");
    machine_write_logins(boot, &reader.logins, &notes);
    const bool ok = reader.logins.failed ? error_out_of_memory(error) : write_with_patterns(&reader);
    text_free(&notes);
    text_free(&reader.logins);
    yaml_document_delete(&reader.document);
    return ok;
}
