/* The syntax of topology.conf(5): KEY=VALUE pairs in any letter case, "#" comments and "\" continuations. */
#include "fabric-model/formats/slurm_conf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric-model/base/curly_quote.h"
#include "fabric-model/base/suggest.h"
#include "fabric-model/formats/slurm.h"

#define BLANKS " \t"

enum {
    MAX_RECORDS = 1 << 18,
    SNIFFED_LINES = 10000,
};

enum conf_key {
    KEY_SWITCH_NAME,
    KEY_BLOCK_NAME,
    KEY_AGGREGATED_BLOCK,
    KEY_BLOCK_SIZES,
    KEY_NODES,
    KEY_SWITCHES,
    KEY_LINK_SPEED,
    /* Only `scontrol show topology` prints these, and AggregatedBlock. */
    KEY_LEVEL,
    KEY_BLOCK_INDEX,
    KEY_BLOCK_SIZE,
    SLURM_KEYS,
};

static const char *const key_names[SLURM_KEYS] = {"SwitchName", "BlockName", "AggregatedBlock", "BlockSizes",
                                                  "Nodes",      "Switches",  "LinkSpeed",       "Level",
                                                  "BlockIndex", "BlockSize"};

static bool starts_with_key(const char *text, enum conf_key key)
{
    const size_t length = strlen(key_names[key]);

    return strncasecmp(text, key_names[key], length) == 0 &&
           text[length + strspn(text + length, BLANKS)] == '=';
}

static enum conf_key key_at(const char *text)
{
    enum conf_key key = KEY_SWITCH_NAME;

    while (key < SLURM_KEYS && !starts_with_key(text, key))
        key++;
    return key;
}

bool slurm_sniff(const char *text)
{
    const char *line = text;

    for (uint32_t i = 0; i < SNIFFED_LINES && *(line += strspn(line, BLANKS "\n")); i++) {
        if (strncmp(line, "fabric:", strlen("fabric:")) == 0 || strncmp(line, "jobs:", strlen("jobs:")) == 0)
            return false;
        if (key_at(line) <= KEY_BLOCK_SIZES)
            return true;
        line += strcspn(line, "\n");
    }
    return false;
}

/* Cuts the next line out of the text, without comments and with its continuations joined. */
static char *take_line(char **at, uint32_t *line_number)
{
    char *const line = *at;
    char *joined = line;

    for (bool continues = true; continues && **at;) {
        const char *const start = *at;
        size_t length = strcspn(start, "#\n");

        *at += strcspn(start, "\n");
        *at += **at == '\n';
        ++*line_number;
        while (length > 0 && isspace((uint8_t)start[length - 1]))
            length--;
        continues = length > 0 && start[length - 1] == '\\';
        length -= continues;
        memmove(joined, start, length);
        joined += length;
    }
    *joined = '\0';
    return line;
}

static bool refuse_key(char *word, struct error *error)
{
    struct suggestion suggestion = {.typed = word};
    const bool has_value = word[strcspn(word, BLANKS "=")] == '=';

    word[strcspn(word, BLANKS "=")] = '\0';
    if (strcasecmp(word, "Include") == 0)
        return error_set(error, ERROR_INPUT, "Include is not followed; put that file's lines here");
    if (!has_value)
        return error_set(error, ERROR_INPUT,
                         "expected KEY=VALUE at \"%.40s\"; a list has no spaces, and a comment starts with #",
                         word);
    for (uint32_t key = 0; key < SLURM_KEYS; key++)
        suggestion_consider(&suggestion, key_names[key]);
    return error_set(error, ERROR_INPUT, "unknown key \"%.40s\"%s", word, suggestion_hint(&suggestion));
}

/* An empty value is NULL, like an absent one. */
static bool split_pairs(char *at, const char *values[SLURM_KEYS], struct error *error)
{
    while (*(at += strspn(at, BLANKS))) {
        const enum conf_key key = key_at(at);

        if (key == SLURM_KEYS)
            return refuse_key(at, error);
        if (values[key])
            return error_set(error, ERROR_INPUT, "%s is given twice; keep one", key_names[key]);
        at += strcspn(at, "=") + 1;
        at += strspn(at, BLANKS);
        if (key_at(at) != SLURM_KEYS)
            continue;

        const bool is_quoted = *at == '"';
        char *const value = at + is_quoted;

        at = value + strcspn(value, is_quoted ? "\"" : BLANKS);
        if (is_quoted && !*at)
            return error_set(error, ERROR_INPUT, "the quote after %s is never closed", key_names[key]);
        if (*at)
            *at++ = '\0';
        if (strchr(value, '='))
            return error_set(error, ERROR_INPUT,
                             "\"%.60s\" runs into the next key; part them with a space, outside any quotes",
                             value);
        values[key] = *value ? value : NULL;
    }
    return true;
}

static bool read_block_sizes(struct slurm_conf *conf, const char *sizes, struct error *error)
{
    uint64_t previous = 0;

    conf->blocks_per_pod = 0;
    for (const char *at = sizes; *at; at += *at == ',') {
        char *end = NULL;
        const uint64_t size = strtoull(at, &end, 10);
        const uint64_t ratio = previous ? size / previous : 0;

        if (!isdigit((uint8_t)*at) || size == 0 || size > UINT32_MAX)
            return error_set(error, ERROR_INPUT,
                             "BlockSizes takes counts of nodes, such as 32,128, not \"%.40s\"", sizes);
        if (previous && (size % previous != 0 || ratio < 2 || (ratio & (ratio - 1)) != 0))
            return error_set(error, ERROR_INPUT,
                             "each of BlockSizes must be the one before times 2, 4, 8 and so on");
        if (!conf->blocks_per_pod)
            conf->blocks_per_pod = (uint32_t)ratio;
        previous = size;
        at = end;
    }
    return true;
}

/* An absent value leaves the number as it is. */
static bool read_number(const char *const values[SLURM_KEYS], enum conf_key key, uint32_t *number,
                        struct error *error)
{
    if (!values[key])
        return true;

    const uint64_t value = strtoull(values[key], NULL, 10);

    if (values[key][strspn(values[key], "0123456789")] || value > MAX_RECORDS)
        return error_set(error, ERROR_INPUT, "%s takes a number up to %d, not \"%.40s\"", key_names[key],
                         MAX_RECORDS, values[key]);
    *number = (uint32_t)value;
    return true;
}

static bool add_aggregate(struct slurm_conf *conf, const char *const values[SLURM_KEYS], uint32_t line,
                          struct error *error)
{
    struct slurm_aggregate aggregate = {.blocks = values[KEY_AGGREGATED_BLOCK], .line = line};

    if (values[KEY_SWITCH_NAME] || values[KEY_BLOCK_NAME] || values[KEY_BLOCK_SIZES] ||
        values[KEY_SWITCHES] || !values[KEY_BLOCK_SIZE])
        return error_set(error, ERROR_INPUT, "an AggregatedBlock has BlockIndex, Nodes and BlockSize");
    if (!read_number(values, KEY_BLOCK_SIZE, &aggregate.size, error))
        return false;
    if (!ARRAY_RESERVE(conf->aggregates, conf->aggregate_capacity, conf->aggregate_count + 1))
        return error_out_of_memory(error);
    conf->aggregates[conf->aggregate_count++] = aggregate;
    return true;
}

static bool check_record(const struct slurm_conf *conf, const struct slurm_record *record, bool is_block,
                         struct error *error)
{
    const uint32_t earlier = name_map_get(&conf->names, record->name);

    if (conf->count && is_block != conf->has_blocks)
        return error_set(error, ERROR_INPUT, "a file has switches or blocks, not both; keep one kind");
    if (earlier != NO_INDEX)
        return error_set(error, ERROR_INPUT, "\"%.80s\" is already defined on line %u; keep one",
                         record->name, conf->records[earlier].line);
    if (is_block && record->switches)
        return error_set(error, ERROR_INPUT, "a block has Nodes, not Switches");
    if (!is_block && !record->nodes == !record->switches)
        return error_set(error, ERROR_INPUT, "switch \"%.80s\" needs either Nodes or Switches, and has %s",
                         record->name, record->nodes ? "both" : "neither");
    return true;
}

static bool read_line(struct slurm_conf *conf, char *line, uint32_t number, struct error *error)
{
    const char *values[SLURM_KEYS] = {0};

    if (curly_quote_in_line(line))
        return error_set(error, ERROR_INPUT, CURLY_QUOTES_ADVICE);
    if (conf->count + conf->aggregate_count == MAX_RECORDS)
        return error_set(error, ERROR_INPUT, "there are more than %d switches or blocks, the limit",
                         MAX_RECORDS);
    if (!split_pairs(line, values, error))
        return false;
    if (values[KEY_AGGREGATED_BLOCK])
        return add_aggregate(conf, values, number, error);

    const bool is_block = values[KEY_BLOCK_NAME] != NULL;
    struct slurm_record record = {
        .name = values[is_block ? KEY_BLOCK_NAME : KEY_SWITCH_NAME],
        .nodes = values[KEY_LEVEL] && values[KEY_SWITCHES] ? NULL : values[KEY_NODES],
        .switches = values[KEY_SWITCHES],
        .line = number,
        .block_index = conf->count,
    };

    if (values[KEY_BLOCK_SIZES] && !record.name && !record.nodes)
        return read_block_sizes(conf, values[KEY_BLOCK_SIZES], error);
    if (!record.name || values[KEY_BLOCK_SIZES] || (is_block && values[KEY_SWITCH_NAME]))
        return error_set(error, ERROR_INPUT,
                         "a line has one of SwitchName=NAME, BlockName=NAME and BlockSizes=SIZES");
    if (!is_block && (values[KEY_BLOCK_INDEX] || values[KEY_BLOCK_SIZE]))
        return error_set(error, ERROR_INPUT, "only a block has BlockIndex and BlockSize");
    if (!read_number(values, KEY_BLOCK_INDEX, &record.block_index, error) ||
        !read_number(values, KEY_BLOCK_SIZE, &record.block_size, error) ||
        !check_record(conf, &record, is_block, error))
        return false;
    if (!ARRAY_RESERVE(conf->records, conf->capacity, conf->count + 1) ||
        !name_map_put(&conf->names, record.name, conf->count))
        return error_out_of_memory(error);
    conf->has_blocks = is_block;
    conf->records[conf->count++] = record;
    return true;
}

bool slurm_conf_parse(struct slurm_conf *conf, const char *text, struct error *error)
{
    uint32_t lines_taken = 0;

    conf->text = strdup(text);
    if (!conf->text)
        return error_out_of_memory(error);
    for (char *at = conf->text; *at;) {
        const uint32_t number = lines_taken + 1;
        char *line = take_line(&at, &lines_taken);

        if (line[strspn(line, BLANKS)] && !read_line(conf, line, number, error))
            return error_prefix(error, "%s:%u: ", conf->file_name, number);
    }
    return true;
}

void slurm_conf_free(struct slurm_conf *conf)
{
    name_map_free(&conf->names);
    free(conf->records);
    free(conf->aggregates);
    free(conf->text);
}
