/* Writes a message as YAML, JSON, a table or through a JSONPath template. */
#include "cli/nebius/output.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <yaml.h>

#include "cli/nebius/jsonpath.h"
#include "emulator/nebius/message.h"
#include "fabric-model/base/array.h"

#define JSONPATH_PREFIX "jsonpath="

enum {
    INDENT = 2,
    COLUMN_COUNT = 4,
    LITERAL_BYTES = 32, /* of a number, a boolean or null */
};

/* Whether every YAML reader takes it, unquoted, for this very string. */
static bool is_plain(const char *string)
{
    static const char *const keywords[] = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"};
    const size_t length = strlen(string);
    char *end = NULL;
    if (!isalnum((unsigned char)string[0]) || string[length - 1] == ' ')
        return false;
    for (const char *at = string; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("-_./ ", *at))
            return false;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(keywords); i++) {
        if (strcasecmp(string, keywords[i]) == 0)
            return false;
    }
    (void)strtod(string, &end);
    const size_t radix = string[0] == '0' && (string[1] == 'b' || string[1] == 'o') ? 2 : 0;
    return *end && radix + strspn(string + radix, "0123456789-_.") < length;
}

static void write_json(const json_t *value, struct text *out)
{
    char *json = json_dumps(value, JSON_INDENT(INDENT) | JSON_ENCODE_ANY);
    text_print(out, "%s\n", json ? json : "");
    out->failed |= !json;
    free(json);
}

static int add_scalar(yaml_document_t *document, const char *text, bool plain)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

/* Returns the node's id, or 0 when memory runs out. */
static int add_node(yaml_document_t *document, json_t *value)
{
    if (json_is_string(value))
        return add_scalar(document, json_string_value(value), is_plain(json_string_value(value)));
    if (!json_is_array(value) && !json_is_object(value)) {
        char literal[LITERAL_BYTES] = {0};
        return json_dumpb(value, literal, sizeof literal - 1, JSON_ENCODE_ANY)
                   ? add_scalar(document, literal, true)
                   : 0;
    }
    const int node = json_is_array(value)
                         ? yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE)
                         : yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    const char *key = NULL;
    size_t index = 0;
    json_t *child = NULL;
    json_array_foreach (value, index, child) {
        const int item = node ? add_node(document, child) : 0;
        if (!item || !yaml_document_append_sequence_item(document, node, item))
            return 0;
    }
    json_object_foreach (value, key, child) {
        const int name = node ? add_scalar(document, key, is_plain(key)) : 0;
        const int item = name ? add_node(document, child) : 0;
        if (!item || !yaml_document_append_mapping_pair(document, node, name, item))
            return 0;
    }
    return node;
}

static int append_bytes(void *text, unsigned char *bytes, size_t length)
{
    text_append(text, bytes, length);
    return 1;
}

/* libyaml starts a list in the column of its key and has no setting for it. Nebius's CLI indents the list. */
static void indent_lists(const char *yaml, struct text *out)
{
    uint64_t open_lists = 0; /* a bit for each level of indentation */
    for (const char *line = yaml, *end; (end = strchr(line, '\n')); line = end + 1) {
        const size_t column = strspn(line, " ");
        const uint64_t level = UINT64_C(1) << MIN(column / INDENT, 63);
        const bool is_item = strncmp(line + column, "- ", 2) == 0;
        open_lists &= (level - 1) | (is_item ? level : 0);
        if (is_item && line > yaml && line[-2] == ':')
            open_lists |= level;
        text_print(out, "%*s%.*s\n", INDENT * __builtin_popcountll(open_lists), "", (int32_t)(end - line),
                   line);
    }
}

static void write_yaml(json_t *value, struct text *out)
{
    yaml_emitter_t emitter;
    yaml_document_t document = {0};
    struct text yaml = {0};
    bool ok = yaml_emitter_initialize(&emitter) &&
              yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) && add_node(&document, value);
    if (ok) {
        yaml_emitter_set_output(&emitter, append_bytes, &yaml);
        yaml_emitter_set_unicode(&emitter, 1);
        yaml_emitter_set_width(&emitter, -1);
        ok = yaml_emitter_dump(&emitter, &document);
    }
    indent_lists(text_string(&yaml), out);
    out->failed |= !ok || yaml.failed;
    text_free(&yaml);
    yaml_document_delete(&document);
    yaml_emitter_delete(&emitter);
}

/* Row 0 is the heading. */
static const char *cell(const json_t *rows, size_t row, size_t column)
{
    static const char *const columns[COLUMN_COUNT][2] = {
        {"ID", "metadata.id"},
        {"NAME", "metadata.name"},
        {"STATE", "status.state"},
        {"CREATED", "metadata.created_at"},
    };
    return row ? nebius_text(json_is_array(rows) ? json_array_get(rows, row - 1) : rows, columns[column][1])
               : columns[column][0];
}

/* What is neither a resource nor a list of them has no columns, and is written as YAML. */
static void write_table(json_t *value, struct text *out)
{
    const json_t *rows = json_object_get(value, "metadata") ? value : json_object_get(value, "items");
    const size_t count = json_is_array(rows) ? json_array_size(rows) : 1;
    size_t widths[COLUMN_COUNT] = {0};
    if (!rows) {
        write_yaml(value, out);
        return;
    }
    for (size_t column = 0; column + 1 < COLUMN_COUNT; column++) {
        for (size_t row = 0; row <= count; row++) {
            const size_t width = strlen(cell(rows, row, column)) + INDENT;
            widths[column] = MAX(width, widths[column]);
        }
    }
    for (size_t row = 0; row <= count; row++) {
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            text_print(out, "%-*s", (int32_t)widths[column], cell(rows, row, column));
        text_print(out, "\n");
    }
}

bool nebius_output_write(const char *format, json_t *value, struct text *out, struct error *error)
{
    if (json_is_string(value)) {
        text_print(out, "%s\n", json_string_value(value));
    } else if (strncmp(format, JSONPATH_PREFIX, strlen(JSONPATH_PREFIX)) == 0) {
        if (!jsonpath_write(format + strlen(JSONPATH_PREFIX), value, out, error))
            return false;
        if (out->length && out->bytes[out->length - 1] != '\n')
            text_print(out, "\n");
    } else if (strcasecmp(format, "json") == 0) {
        if (value)
            write_json(value, out);
    } else if (strcasecmp(format, "table") == 0) {
        if (value)
            write_table(value, out);
    } else if (!format[0] || strcasecmp(format, "yaml") == 0 || strcasecmp(format, "text") == 0) {
        if (value)
            write_yaml(value, out);
    } else {
        return error_set(error, ERROR_INPUT,
                         "unknown format \"%s\"; use yaml, json, jsonpath=TEMPLATE, table or text", format);
    }
    return true;
}
