/*
 * Builds a document from libyaml's events. An alias becomes a copy, so the document's limits bound its
 * expansion, and changing one use leaves the others alone. Recursion stops at MAX_DOCUMENT_DEPTH.
 */
#include <string.h>
#include <yaml.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/curly_quote.h"
#include "fabric-model/base/name_map.h"
#include "scenarios/input/document.h"
#include "scenarios/input/foreign.h"

#define MERGE_KEY "<<"

struct parse {
    struct document *document;
    const char *yaml;
    struct place start;
    struct error *error;
    yaml_parser_t parser;
    yaml_event_t event;
    struct value *anchors; /* a map, in the order of their ends */
    struct name_map anchor_names;
};

static struct place place_at(const struct parse *parse, yaml_mark_t mark)
{
    struct place place = parse->start;

    if (place.line) {
        place.line += (uint32_t)mark.line;
        place.column = (uint32_t)mark.column + 1;
    }
    return place;
}

/* The mistakes that libyaml's own words do not explain. */
static const char *syntax_hint(const struct parse *parse)
{
    const char *at = parse->yaml;
    const char *previous = at;

    for (size_t line = 0; line < parse->parser.problem_mark.line && strchr(at, '\n'); line++) {
        previous = at;
        at = strchr(at, '\n') + 1;
    }
    if (at[strspn(at, " ")] == '\t')
        return "; indent with spaces, not tabs";
    if (curly_quote_in_line(at))
        return "; " CURLY_QUOTES_ADVICE;
    if (strncmp(at, "```", 3) == 0)
        return "; keep only what is between the ``` lines";
    if (strncmp(previous + strspn(previous, " "), "//", 2) == 0)
        return "; a comment starts with #";
    if (strstr(parse->parser.problem, "Unicode character escape"))
        return "; write the character itself, in UTF-8";
    if (parse->parser.problem_mark.column < strcspn(at, "\n") && at[parse->parser.problem_mark.column] == '[')
        return "; inside { }, put a hostlist in quotes: \"node[0001-0004]\"";
    if (strstr(parse->parser.problem, "mapping values"))
        return "; check the indentation, and put text that holds \": \" in quotes";
    return "";
}

static bool refuse_syntax(const struct parse *parse)
{
    const yaml_parser_t *parser = &parse->parser;
    yaml_mark_t mark = parser->problem_mark;

    if (parser->error == YAML_MEMORY_ERROR)
        return error_out_of_memory(parse->error);
    /* A bad character comes with its offset alone. */
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++) {
        mark.line += parse->yaml[i] == '\n';
        mark.column = parse->yaml[i] == '\n' ? 0 : mark.column + 1;
    }
    if (!parser->context)
        return place_refuse(place_at(parse, mark), parse->error, "bad YAML: %s%s", parser->problem,
                            syntax_hint(parse));
    return place_refuse(place_at(parse, mark), parse->error, "bad YAML: %s %s from line %zu%s",
                        parser->problem, parser->context, parser->context_mark.line + 1, syntax_hint(parse));
}

static bool next_event(struct parse *parse)
{
    yaml_event_delete(&parse->event);
    return yaml_parser_parse(&parse->parser, &parse->event) || refuse_syntax(parse);
}

static bool check_depth(const struct parse *parse, uint32_t depth)
{
    return depth <= MAX_DOCUMENT_DEPTH ||
           place_refuse(place_at(parse, parse->event.start_mark), parse->error,
                        "nested deeper than the limit of %d levels", MAX_DOCUMENT_DEPTH);
}

static struct value *copy_value(struct parse *parse, const struct value *original, uint32_t depth)
{
    if (!check_depth(parse, depth))
        return NULL;

    struct value *copy =
        document_add(parse->document, original->kind, original->text, original->place, parse->error);

    if (copy)
        copy->quoted = original->quoted;
    for (uint32_t i = 0; copy && i < original->count; i++) {
        struct value *member = copy_value(parse, original->members[i].value, depth + 1);

        if (!member || !value_append(copy, original->members[i].key, member, parse->error))
            return NULL;
    }
    return copy;
}

static struct value *read_alias(struct parse *parse, uint32_t depth)
{
    const char *name = (const char *)parse->event.data.alias.anchor;
    const uint32_t anchor = name_map_get(&parse->anchor_names, name);

    if (anchor != NO_INDEX)
        return copy_value(parse, parse->anchors->members[anchor].value, depth);
    (void)place_refuse(place_at(parse, parse->event.start_mark), parse->error,
                       "no anchor &%s is complete before this alias", name);
    return NULL;
}

static struct value *read_scalar(struct parse *parse, struct place place)
{
    const char *text = (const char *)parse->event.data.scalar.value;
    const bool quoted = parse->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    const bool is_null = !quoted && (!text[0] || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);

    if (strlen(text) != parse->event.data.scalar.length) {
        (void)place_refuse(place, parse->error, "text cannot hold a NUL character");
        return NULL;
    }
    if (!quoted && curly_quote_at(text)) {
        (void)place_refuse(place, parse->error, CURLY_QUOTES_ADVICE ", or put the whole text in those");
        return NULL;
    }

    struct value *value =
        document_add(parse->document, is_null ? VALUE_NOTHING : VALUE_TEXT, text, place, parse->error);

    if (value)
        value->quoted = quoted;
    return value;
}

static struct value *read_value(struct parse *parse, uint32_t depth);

static bool read_list(struct parse *parse, struct value *list, uint32_t depth)
{
    while (next_event(parse)) {
        if (parse->event.type == YAML_SEQUENCE_END_EVENT)
            return true;

        struct value *entry = read_value(parse, depth + 1);

        if (!entry || !value_append(list, NULL, entry, parse->error))
            break;
    }
    return false;
}

static bool read_member(struct parse *parse, struct value *map, struct name_map *keys, uint32_t depth)
{
    const struct value *key = read_value(parse, depth + 1);

    if (!key)
        return false;
    if (key->kind != VALUE_TEXT)
        return place_refuse(key->place, parse->error, "a key must be a name, not %s", value_kind_name(key));

    const uint32_t earlier = name_map_get(keys, key->text);

    if (earlier != NO_INDEX)
        return place_refuse(key->place, parse->error, "repeated key \"%.80s\", first on line %u; keep one",
                            key->text, map->members[earlier].key->place.line);
    if (!name_map_put(keys, key->text, map->count))
        return error_out_of_memory(parse->error);

    struct value *value = next_event(parse) ? read_value(parse, depth + 1) : NULL;

    return value && value_append(map, key, value, parse->error);
}

/* `<<` names a map or a list of maps. The map's own keys win, then those of earlier maps. */
static bool apply_merge(struct value *map, struct error *error)
{
    struct member *member = value_member(map, MERGE_KEY);

    if (!member)
        return true;

    const struct value *merged = member->value;
    const bool is_list = merged->kind == VALUE_LIST;

    if (is_list && merged->count > MAX_DOCUMENT_DEPTH)
        return place_refuse(merged->place, error, "<< merges at most %d maps", MAX_DOCUMENT_DEPTH);
    *member = map->members[--map->count];
    for (uint32_t i = 0; i < (is_list ? merged->count : 1); i++) {
        const struct value *defaults = is_list ? merged->members[i].value : merged;

        if (defaults->kind != VALUE_MAP)
            return place_refuse(defaults->place, error, "<< merges keys and values, not %s",
                                value_kind_name(defaults));
        if (!value_inherit(map, defaults, error))
            return false;
    }
    return true;
}

static bool read_map(struct parse *parse, struct value *map, uint32_t depth)
{
    struct name_map keys = {0};
    bool ok = next_event(parse);

    while (ok && parse->event.type != YAML_MAPPING_END_EVENT)
        ok = read_member(parse, map, &keys, depth) && next_event(parse);
    name_map_free(&keys);
    return ok && apply_merge(map, parse->error);
}

static struct value *read_content(struct parse *parse, struct place place, uint32_t depth)
{
    if (parse->event.type == YAML_SCALAR_EVENT)
        return read_scalar(parse, place);

    const bool is_map = parse->event.type == YAML_MAPPING_START_EVENT;
    struct value *value =
        document_add(parse->document, is_map ? VALUE_MAP : VALUE_LIST, "", place, parse->error);

    return value && (is_map ? read_map : read_list)(parse, value, depth) ? value : NULL;
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_MAPPING_START_EVENT)
        return (const char *)event->data.mapping_start.anchor;
    return (const char *)event->data.sequence_start.anchor;
}

/* Reads the value that the current event starts, and stops on its last event. */
static struct value *read_value(struct parse *parse, uint32_t depth)
{
    if (parse->event.type == YAML_ALIAS_EVENT)
        return read_alias(parse, depth);
    if (!check_depth(parse, depth))
        return NULL;

    const struct place place = place_at(parse, parse->event.start_mark);

    if (!anchor_of(&parse->event))
        return read_content(parse, place, depth);

    const struct value *anchor =
        document_add(parse->document, VALUE_TEXT, anchor_of(&parse->event), place, parse->error);
    struct value *value = anchor ? read_content(parse, place, depth) : NULL;
    const bool ok = value && value_append(parse->anchors, anchor, value, parse->error) &&
                    (name_map_put(&parse->anchor_names, anchor->text, parse->anchors->count - 1) ||
                     error_out_of_memory(parse->error));

    return ok ? value : NULL;
}

/* Empty documents, such as a last "---" makes, are passed over. */
static struct value *read_stream(struct parse *parse)
{
    struct value *root = document_add(parse->document, VALUE_NOTHING, "", parse->start, parse->error);

    while (root && next_event(parse)) {
        if (parse->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (parse->event.type != YAML_DOCUMENT_START_EVENT)
            continue;

        struct value *value = next_event(parse) ? read_value(parse, 1) : NULL;

        if (value && value->kind != VALUE_NOTHING && root->kind != VALUE_NOTHING) {
            (void)place_refuse(value->place, parse->error,
                               "a second YAML document starts here; give it a file of its own");
            return NULL;
        }
        if (!value || value->kind != VALUE_NOTHING)
            root = value;
    }
    return NULL;
}

struct value *document_parse(struct document *document, const char *yaml, struct place start,
                             struct error *error)
{
    struct parse parse = {.document = document, .yaml = yaml, .start = start, .error = error};
    const size_t length = strlen(yaml);

    if (length > (size_t)MAX_DOCUMENT_MIB << 20) {
        (void)place_refuse(start, error, "larger than the limit of %d MiB", MAX_DOCUMENT_MIB);
        return NULL;
    }
    parse.anchors = document_add(document, VALUE_MAP, "", start, error);
    if (!parse.anchors || !(yaml_parser_initialize(&parse.parser) || error_out_of_memory(error)))
        return NULL;
    yaml_parser_set_input_string(&parse.parser, (const unsigned char *)yaml, length);

    struct value *root = read_stream(&parse);

    yaml_event_delete(&parse.event);
    yaml_parser_delete(&parse.parser);
    name_map_free(&parse.anchor_names);
    if (start.line && (!root || root->kind == VALUE_TEXT) && foreign_kind(yaml)) {
        (void)foreign_refuse(yaml, start.origin, error);
        return NULL;
    }
    return root;
}
