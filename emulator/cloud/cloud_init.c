/* The first lines are those of cloud-init's page "User-data formats". */
#include "emulator/cloud/cloud_init.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "fabric-model/base/array.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MOST_DEPTH = 64,    /* libyaml's time grows with the square of the depth */
    MOST_ALIASES = 256, /* a map is searched again for each alias of it */
};

static bool starts_with(const struct machine_boot *boot, const char *start)
{
    const char *data = text_string(&boot->user_data);
    return strncasecmp(data + strspn(data, " \t\r\n"), start, strlen(start)) == 0;
}

bool cloud_init_has_byte_order_mark(const struct machine_boot *boot)
{
    return starts_with(boot, BYTE_ORDER_MARK);
}

bool cloud_init_has_config(const struct machine_boot *boot)
{
    static const char *const others[] = {
        "#!",           "#cloud-boothook", "#cloud-config-", "#include",     "#part-handler",
        "## template:", "Content-Type:",   "MIME-Version:",  BYTE_ORDER_MARK};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        if (starts_with(boot, others[i]))
            return false;
    }
    return boot->header_is_optional || starts_with(boot, "#cloud-config");
}

const char *cloud_init_text(const yaml_node_t *node)
{
    const char *text = node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
    return text && strlen(text) == node->data.scalar.length ? text : NULL;
}

bool cloud_init_is_null(const yaml_node_t *node)
{
    const char *text = cloud_init_text(node);
    return !node || (text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                     (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0));
}

const yaml_node_t *cloud_init_member(yaml_document_t *document, const yaml_node_t *map, const char *name)
{
    const yaml_node_t *value = NULL;
    if (!map || map->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top;
         pair++) {
        const char *key = cloud_init_text(yaml_document_get_node(document, pair->key));
        if (key && strcmp(key, name) == 0)
            value = yaml_document_get_node(document, pair->value);
    }
    return value;
}

static bool refuse(yaml_mark_t mark, const char *cause, struct error *error)
{
    return error_set(error, ERROR_INPUT, "line %zu: %s", mark.line + 1, cause);
}

static bool refuse_syntax(const yaml_parser_t *parser, struct error *error)
{
    if (!parser->problem)
        return error_out_of_memory(error);
    if (parser->error == YAML_READER_ERROR)
        return error_set(error, ERROR_INPUT, "byte %zu: %s", parser->problem_offset + 1, parser->problem);
    return refuse(parser->problem_mark, parser->problem, error);
}

static bool check_events(yaml_parser_t *parser, struct error *error)
{
    uint32_t documents = 0;
    uint32_t depth = 0;
    uint32_t aliases = 0;
    for (yaml_event_t event; yaml_parser_parse(parser, &event);) {
        const yaml_event_type_t type = event.type;
        const yaml_mark_t mark = event.start_mark;
        yaml_event_delete(&event);
        if (type == YAML_STREAM_END_EVENT)
            return true;
        if (type == YAML_DOCUMENT_START_EVENT && ++documents > 1)
            return refuse(mark, "cloud-config must be one YAML document", error);
        if (type == YAML_ALIAS_EVENT && ++aliases > MOST_ALIASES)
            return refuse(mark, "Railyard reads at most 256 aliases", error);
        if ((type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT) && ++depth > MOST_DEPTH)
            return refuse(mark, "it is nested deeper than 64 levels", error);
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
    }
    return refuse_syntax(parser, error);
}

/* Without a document it only checks the text. */
static bool parse(const char *yaml, yaml_document_t *document, struct error *error)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return error_out_of_memory(error);
    yaml_parser_set_input_string(&parser, (const uint8_t *)yaml, strlen(yaml));
    const bool ok = document ? yaml_parser_load(&parser, document) || refuse_syntax(&parser, error)
                             : check_events(&parser, error);
    yaml_parser_delete(&parser);
    return ok;
}

/* YAML 1.1 gives these two a type that has no values. */
static bool check_value(const yaml_node_t *node, struct error *error)
{
    const char *text = cloud_init_text(node);
    return !text || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
           (strcmp(text, "=") != 0 && strcmp(text, "<<") != 0) ||
           refuse(node->start_mark, "cloud-init cannot read a lone = or <<; put it in quotes", error);
}

/* For any of these mistakes, wherever it stands, cloud-init drops the whole document. */
static bool check_node(yaml_document_t *document, const yaml_node_t *node, struct error *error)
{
    if (fnmatch("tag:yaml.org,2002:@(binary|bool|float|int|map|merge|null|omap|pairs|seq|set|str|timestamp)",
                (const char *)node->tag, FNM_EXTMATCH) != 0)
        return refuse(node->start_mark,
                      "cloud-init does not know this tag; put text that starts with ! in quotes", error);
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            if (!check_value(yaml_document_get_node(document, *item), error))
                return false;
        }
    } else if (node->type == YAML_MAPPING_NODE) {
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++) {
            const yaml_node_t *key = yaml_document_get_node(document, pair->key);
            if (key->type != YAML_SCALAR_NODE)
                return refuse(key->start_mark, "a key cannot be a map or a list, as in an unfilled {{ }}",
                              error);
            if (!check_value(yaml_document_get_node(document, pair->value), error))
                return false;
        }
    }
    return true;
}

bool cloud_init_load(const char *yaml, yaml_document_t *document, struct error *error)
{
    if (!parse(yaml, NULL, error) || !parse(yaml, document, error))
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(document);
    bool ok = cloud_init_is_null(root) || root->type == YAML_MAPPING_NODE ||
              refuse(root->start_mark, "cloud-config must be a map of keys", error);
    for (const yaml_node_t *node = document->nodes.start; ok && node < document->nodes.top; node++)
        ok = check_node(document, node, error);
    if (ok)
        return true;
    yaml_document_delete(document);
    return false;
}
