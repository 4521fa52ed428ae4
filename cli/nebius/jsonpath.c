/* Interprets a template as it reads it. Each step maps a list of nodes to another, so an empty list only
 * parses. */
#include "cli/nebius/jsonpath.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/array.h"

enum {
    MAX_NESTING = 16, /* of ranges and filters */
};

struct scanner {
    const char *at;
    json_t *root;
    uint32_t depth;
    const char *expected; /* set by the first syntax error, which stops the scanner */
    const char *stopped_at;
    bool out_of_memory;
};

static void expect(struct scanner *scanner, bool met, const char *what)
{
    if (met || scanner->expected)
        return;
    scanner->expected = what;
    scanner->stopped_at = scanner->at;
    scanner->at = "";
}

static void rewind_to(struct scanner *scanner, const char *place)
{
    if (!scanner->expected)
        scanner->at = place;
}

static bool take(struct scanner *scanner, const char *token)
{
    const char *start = scanner->at + strspn(scanner->at, " \t\n");
    if (strncmp(start, token, strlen(token)) != 0)
        return false;
    scanner->at = start + strlen(token);
    return true;
}

static void keep(struct scanner *scanner, json_t *nodes, json_t *node)
{
    scanner->out_of_memory |= node && json_array_append(nodes, node) != 0;
}

static void keep_children(struct scanner *scanner, json_t *nodes, json_t *node)
{
    for (size_t i = 0; i < json_array_size(node); i++)
        keep(scanner, nodes, json_array_get(node, i));
    for (void *member = json_object_iter(node); member; member = json_object_iter_next(node, member))
        keep(scanner, nodes, json_object_iter_value(member));
}

static void select_children(struct scanner *scanner, const json_t *from, json_t *to)
{
    for (size_t i = 0; i < json_array_size(from); i++)
        keep_children(scanner, to, json_array_get(from, i));
}

/* Reads up to one of the `ends`; a backslash escapes. */
static void read_text(struct scanner *scanner, const char *ends, struct text *text)
{
    static const char escapes[] = "ntr";
    for (; *scanner->at && !strchr(ends, *scanner->at); scanner->at++) {
        const char *escape = NULL;
        if (*scanner->at == '\\' && scanner->at[1])
            escape = strchr(escapes, *++scanner->at);
        text_append(text, escape ? &"\n\t\r"[escape - escapes] : scanner->at, 1);
    }
    scanner->out_of_memory |= text->failed;
}

static bool take_quoted(struct scanner *scanner, struct text *text)
{
    const char *quote = take(scanner, "'") ? "'" : "\"";
    if (*quote == '"' && !take(scanner, quote))
        return false;
    read_text(scanner, quote, text);
    expect(scanner, take(scanner, quote), "a closing quote");
    return true;
}

static bool take_integer(struct scanner *scanner, int64_t *value)
{
    char *end = NULL;
    const int64_t number = strtoll(scanner->at, &end, 10);
    if (end == scanner->at)
        return false;
    scanner->at = end;
    *value = number;
    return true;
}

static void select_key(struct scanner *scanner, const struct text *key, const json_t *from, json_t *to)
{
    for (size_t i = 0; i < json_array_size(from); i++)
        keep(scanner, to, json_object_get(json_array_get(from, i), text_string(key)));
}

static int64_t clamp_index(int64_t index, int64_t size)
{
    if (index < 0)
        return index < -size ? 0 : index + size;
    return MIN(index, size);
}

static void select_slice(struct scanner *scanner, const json_t *from, json_t *to)
{
    int64_t first = 0;
    int64_t end = INT64_MAX;
    int64_t step = 1;
    const bool has_first = take_integer(scanner, &first);
    const bool is_slice = take(scanner, ":");
    expect(scanner, has_first || is_slice, "an index, a slice, a quoted key, * or a filter");
    if (is_slice)
        (void)take_integer(scanner, &end);
    if (is_slice && take(scanner, ":"))
        (void)take_integer(scanner, &step);
    expect(scanner, step > 0 && step <= INT32_MAX, "a step above 0");
    for (size_t i = 0; !scanner->expected && i < json_array_size(from); i++) {
        const json_t *list = json_array_get(from, i);
        const int64_t size = (int64_t)json_array_size(list);
        if (!is_slice && first >= -size)
            keep(scanner, to, json_array_get(list, (size_t)clamp_index(first, size)));
        for (int64_t at = clamp_index(first, size); is_slice && at < clamp_index(end, size); at += step)
            keep(scanner, to, json_array_get(list, (size_t)at));
    }
}

static void write_node(const json_t *node, struct text *out)
{
    if (json_is_string(node)) {
        text_append(out, json_string_value(node), json_string_length(node));
        return;
    }
    char *json = json_dumps(node, JSON_COMPACT | JSON_ENCODE_ANY);
    text_print(out, "%s", json ? json : "");
    out->failed |= !json;
    free(json);
}

static json_t *read_path(struct scanner *scanner, json_t *current);

/* One side of a comparison, as text; false when it is a path that leads nowhere. */
static bool read_operand(struct scanner *scanner, json_t *current, struct text *text)
{
    if (take_quoted(scanner, text))
        return true;
    if (take(scanner, "") && (isalnum((unsigned char)*scanner->at) || *scanner->at == '-')) {
        read_text(scanner, " )=!<>", text);
        return true;
    }
    expect(scanner, *scanner->at == '@' || *scanner->at == '$', "a path from @, or a value");
    json_t *nodes = read_path(scanner, current);
    const bool found = json_array_size(nodes) > 0;
    if (found)
        write_node(json_array_get(nodes, 0), text);
    json_decref(nodes);
    return found;
}

/* 64-bit integers are strings in Nebius's JSON, so anything that reads as a number is ordered as one. */
static int32_t compare(const char *left, const char *right)
{
    char *left_end = NULL;
    char *right_end = NULL;
    const double a = strtod(left, &left_end);
    const double b = strtod(right, &right_end);
    if (!*left || !*right || *left_end || *right_end || !(a < b || a > b))
        return strcmp(left, right);
    return a < b ? -1 : 1;
}

static bool read_condition(struct scanner *scanner, json_t *current)
{
    static const struct {
        const char *token;
        bool less, equal, greater;
    } relations[] = {
        {"==", false, true, false}, {"!=", true, false, true}, {"<=", true, true, false},
        {">=", false, true, true},  {"<", true, false, false}, {">", false, false, true},
    };
    struct text left = {0};
    struct text right = {0};
    bool holds = read_operand(scanner, current, &left);
    for (size_t i = 0; i < ARRAY_LENGTH(relations); i++) {
        if (!take(scanner, relations[i].token))
            continue;
        holds &= read_operand(scanner, current, &right);
        const int32_t order = compare(text_string(&left), text_string(&right));
        holds &= (order < 0 && relations[i].less) || (order == 0 && relations[i].equal) ||
                 (order > 0 && relations[i].greater);
        break;
    }
    scanner->out_of_memory |= left.failed || right.failed;
    text_free(&left);
    text_free(&right);
    return holds;
}

static void select_filtered(struct scanner *scanner, const json_t *from, json_t *to)
{
    const char *condition = scanner->at;
    json_t *candidates = json_array();
    select_children(scanner, from, candidates);
    expect(scanner, ++scanner->depth <= MAX_NESTING, "less nesting");
    for (size_t i = 0; i == 0 || i < json_array_size(candidates); i++) {
        rewind_to(scanner, condition);
        if (read_condition(scanner, json_array_get(candidates, i)))
            keep(scanner, to, json_array_get(candidates, i));
    }
    scanner->depth--;
    expect(scanner, take(scanner, ")"), "\")\"");
    json_decref(candidates);
}

static void select_bracketed(struct scanner *scanner, const json_t *from, json_t *to)
{
    do {
        struct text key = {0};
        if (take(scanner, "*"))
            select_children(scanner, from, to);
        else if (take(scanner, "?("))
            select_filtered(scanner, from, to);
        else if (take_quoted(scanner, &key))
            select_key(scanner, &key, from, to);
        else
            select_slice(scanner, from, to);
        text_free(&key);
    } while (take(scanner, ","));
    expect(scanner, take(scanner, "]"), "\"]\"");
}

static void select_dotted(struct scanner *scanner, json_t *from, json_t *to)
{
    struct text key = {0};
    /* The list grows as it is walked, until it holds every descendant. */
    if (take(scanner, ".")) {
        for (size_t i = 0; i < json_array_size(from); i++)
            keep_children(scanner, from, json_array_get(from, i));
    }
    read_text(scanner, " .[]{}()=!<>,*", &key);
    if (key.length)
        select_key(scanner, &key, from, to);
    else if (take(scanner, "*"))
        select_children(scanner, from, to);
    else
        scanner->out_of_memory |= json_array_extend(to, from) != 0;
    text_free(&key);
}

static json_t *read_path(struct scanner *scanner, json_t *current)
{
    json_t *nodes = json_array();
    keep(scanner, nodes, take(scanner, "$") && current ? scanner->root : current);
    (void)take(scanner, "@");
    for (bool dotted = false; (dotted = take(scanner, ".")) || take(scanner, "[");) {
        json_t *next = json_array();
        if (dotted)
            select_dotted(scanner, nodes, next);
        else
            select_bracketed(scanner, nodes, next);
        json_decref(nodes);
        nodes = next;
    }
    return nodes;
}

static bool write_block(struct scanner *scanner, json_t *current, struct text *out);

static void write_range(struct scanner *scanner, json_t *current, struct text *out)
{
    json_t *nodes = read_path(scanner, current);
    expect(scanner, take(scanner, "}"), "\"}\"");
    expect(scanner, ++scanner->depth <= MAX_NESTING, "less nesting");
    const char *body = scanner->at;
    for (size_t i = 0; i == 0 || i < json_array_size(nodes); i++) {
        rewind_to(scanner, body);
        expect(scanner, write_block(scanner, json_array_get(nodes, i), out), "{end}");
    }
    scanner->depth--;
    json_decref(nodes);
}

static void write_action(struct scanner *scanner, json_t *current, struct text *out)
{
    struct text literal = {0};
    json_t *nodes = take_quoted(scanner, &literal) ? NULL : read_path(scanner, current);
    if (current)
        text_append(out, text_string(&literal), literal.length);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        text_print(out, "%s", i ? " " : "");
        write_node(json_array_get(nodes, i), out);
    }
    expect(scanner, take(scanner, "}"), "\".\", \"[\" or \"}\"");
    json_decref(nodes);
    text_free(&literal);
}

/* Writes nothing when `current` is NULL. True when it stopped at an {end}. */
static bool write_block(struct scanner *scanner, json_t *current, struct text *out)
{
    for (;;) {
        const size_t length = strcspn(scanner->at, "{");
        text_append(out, scanner->at, current ? length : 0);
        scanner->at += length;
        if (!take(scanner, "{"))
            return false;
        if (take(scanner, "end")) {
            expect(scanner, take(scanner, "}"), "\"}\"");
            return true;
        }
        if (take(scanner, "range"))
            write_range(scanner, current, out);
        else
            write_action(scanner, current, out);
    }
}

bool jsonpath_write(const char *template, json_t *root, struct text *out, struct error *error)
{
    struct scanner scanner = {.at = template, .root = root};
    expect(&scanner, strchr(template, '{') != NULL, "a path in braces, such as {.metadata.id},");
    expect(&scanner, !write_block(&scanner, root, out), "a {range} for this {end}");
    if (scanner.expected)
        return error_set(error, ERROR_INPUT, "jsonpath \"%s\": expected %s at column %td", template,
                         scanner.expected, scanner.stopped_at - template + 1);
    return !scanner.out_of_memory || error_out_of_memory(error);
}
