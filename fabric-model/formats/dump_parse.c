/*
 * The lines of ibnetdiscover's two forms. The standard one has a record for each device and a line under it
 * for each cable:
 *
 *     Switch  36 "S-0002c90300000010"   # "leaf" base port 0 lid 9 lmc 0
 *     [4]     "H-0002c90300000020"[1](2c90300000021)   # "host mlx5_0" lid 72 4xEDR
 *
 * The port list (-p) has a line for each port, cabled or not:
 *
 *     SW  9  4 0x0002c90300000010 4x EDR - CA  72  1 0x0002c90300000021 ( 'leaf' - 'host mlx5_0' )
 *
 * Prompts, progress and error messages may stand anywhere. Skipping them loses nothing silently, because
 * every cable must appear from both of its ends.
 */
#include "fabric-model/formats/dump.h"
#include "fabric-model/formats/ibnetdiscover.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "fabric-model/base/curly_quote.h"

enum {
    LINE_BYTES = 1024,
    WORD_BYTES = 16,
    MAX_GUID_DIGITS = 16,
    MAX_NUMBER_DIGITS = 9,
    MAX_DEVICE_LINES = 1 << 19, /* a subnet has 49,151 LIDs */
    MAX_CABLE_LINES = 1 << 20,
    SNIFFED_BYTES = 1 << 20,
};

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

struct lines {
    const char *next, *end;
    uint32_t number;
    char text[LINE_BYTES];
};

struct parser {
    struct dump *dump;
    uint32_t line;
    bool is_unfinished;     /* the line has no line end */
    uint32_t port_count;    /* in all records */
    struct product product; /* for the next record */
    struct error *error;
};

static struct lines lines_of(const char *bytes, size_t length)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    const bool marked = length >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0;

    return (struct lines){.next = marked ? bytes + mark : bytes, .end = length ? bytes + length : bytes};
}

/* Quotes that an editor made curly: U+2018 to U+201B are single, and the next four double. */
static void straighten_quotes(char *at)
{
    while ((at = strchr(at, '\xe2'))) {
        if (curly_quote_at(at)) {
            *at = (uint8_t)at[2] < 0x9c ? '\'' : '"';
            memmove(at + 1, at + 3, strlen(at + 3) + 1);
        }
        at++;
    }
}

/* Takes LF, CRLF or CR. Tabs and other control characters become spaces. */
static bool next_line(struct lines *lines)
{
    size_t length = 0;

    if (lines->next == lines->end)
        return false;
    for (; lines->next < lines->end && *lines->next != '\n' && *lines->next != '\r'; lines->next++) {
        if (length == LINE_BYTES - 1)
            continue;
        lines->text[length] = *lines->next;
        if ((uint8_t)*lines->next < ' ')
            lines->text[length] = ' ';
        length++;
    }
    lines->text[length] = '\0';
    straighten_quotes(lines->text);
    if (lines->next < lines->end && *lines->next == '\r')
        lines->next++;
    if (lines->next < lines->end && *lines->next == '\n')
        lines->next++;
    lines->number++;
    return true;
}

/* Each take_ function skips spaces, and moves `at` past what it reads. */
static bool take(const char **at, const char *expected)
{
    while (**at == ' ')
        ++*at;
    if ((**at | 0x20) != (*expected | 0x20) || strncasecmp(*at, expected, strlen(expected)) != 0)
        return false;
    *at += strlen(expected);
    return true;
}

static bool take_number(const char **at, uint32_t *number)
{
    *at += strspn(*at, " ");

    const size_t digits = strspn(*at, "0123456789");

    if (digits == 0 || digits > MAX_NUMBER_DIGITS)
        return false;
    *number = (uint32_t)strtoul(*at, NULL, 10);
    *at += digits;
    return true;
}

static bool take_hex(const char **at, uint64_t *number)
{
    (void)take(at, "0x");

    const size_t digits = strspn(*at, "0123456789abcdefABCDEF");

    if (digits == 0 || digits > MAX_GUID_DIGITS)
        return false;
    *number = strtoull(*at, NULL, 16);
    *at += digits;
    return true;
}

static bool take_port(const char **at, uint32_t *number)
{
    return take(at, "[") && take_number(at, number) && take(at, "]");
}

/* "S-0002c90300000010" with its quotes; H is an adapter and R a router, which ends routes as one does. */
static bool take_key(const char **at, struct dump_key *key)
{
    key->kind = take(at, "\"S-") ? DEVICE_SWITCH : DEVICE_ADAPTER;
    return (key->kind == DEVICE_SWITCH || take(at, "\"H-") || take(at, "\"R-")) && take_hex(at, &key->guid) &&
           take(at, "\"");
}

/* "4xNDR" or "4x NDR". The end stays as it was unless both parts are known. */
static bool take_link(const char **at, struct dump_end *end)
{
    char word[WORD_BYTES] = {0};
    uint32_t width = 0;

    if (!take_number(at, &width) || !take(at, "x"))
        return false;
    *at += strspn(*at, " ");
    for (size_t i = 0; i < sizeof word - 1 && isalnum((uint8_t) * *at); i++)
        word[i] = *(*at)++;
    if (!(width == 1 || width == 2 || width == 4 || width == 8 || width == 12) ||
        !link_speed_find(word, &end->speed))
        return false;
    end->width = (uint8_t)width;
    return true;
}

static uint32_t first_lid(const char *text)
{
    const char *at = text ? strcasestr(text, "lid ") : NULL;
    uint32_t lid = 0;

    return at && take(&at, "lid") && take_number(&at, &lid) ? lid : 0;
}

static bool refuse(const struct parser *parser, const char *cause)
{
    return error_set(parser->error, ERROR_INPUT, "%s:%u: %s; " DUMP_CUT_OFF, parser->dump->file_name,
                     parser->line, cause);
}

static bool refuse_size(const struct parser *parser, uint32_t limit, const char *what)
{
    return error_set(parser->error, ERROR_INPUT, "%s:%u: the dump passes the limit of %u %s",
                     parser->dump->file_name, parser->line, limit, what);
}

static bool describe(const struct parser *parser, struct dump_device *device, const char *start,
                     const char *end)
{
    if (end - start >= MAX_NAME_BYTES)
        return error_set(parser->error, ERROR_INPUT, "%s:%u: a description has at most %d bytes",
                         parser->dump->file_name, parser->line, MAX_NAME_BYTES - 1);
    memcpy(device->description, start, (size_t)(end - start));
    return true;
}

static bool add_device(const struct parser *parser, struct dump_device *device)
{
    struct dump *dump = parser->dump;

    if (device->port_count < 1 || device->port_count > MAX_DEVICE_PORTS)
        return error_set(parser->error, ERROR_INPUT, "%s:%u: a device has 1 to %d ports, not %u",
                         dump->file_name, parser->line, MAX_DEVICE_PORTS, device->port_count);
    if (dump->device_count == MAX_DEVICE_LINES)
        return refuse_size(parser, MAX_DEVICE_LINES, dump->is_port_list ? "listed ports" : "devices");
    if (!ARRAY_RESERVE(dump->devices, dump->device_capacity, dump->device_count + 1))
        return error_out_of_memory(parser->error);
    device->line = parser->line;
    dump->devices[dump->device_count++] = *device;
    return true;
}

static bool add_end(const struct parser *parser, struct dump_end *end)
{
    struct dump *dump = parser->dump;

    if (dump->end_count == MAX_CABLE_LINES)
        return refuse_size(parser, MAX_CABLE_LINES, "ends of cables");
    if (!ARRAY_RESERVE(dump->ends, dump->end_capacity, dump->end_count + 1))
        return error_out_of_memory(parser->error);
    end->line = parser->line;
    dump->ends[dump->end_count++] = *end;
    return true;
}

static bool take_record_start(const char **at, struct dump_device *device)
{
    return (take(at, "Switch ") || take(at, "Ca ") || take(at, "Hca ") || take(at, "Rt ")) &&
           take_number(at, &device->port_count) && (*at)[strspn(*at, " ")] == '"';
}

static bool parse_record(struct parser *parser, const char *at, struct dump_device *device)
{
    if (!take_key(&at, &device->key))
        return refuse(parser, "expected a device such as \"S-0002c90300000010\"");

    const char *open = strchr(at, '"');
    const char *close = strrchr(at, '"');

    if (open && open == close)
        return refuse(parser, "the description has no closing quote");
    if (open && !describe(parser, device, open + 1, close))
        return false;
    device->guid = device->key.guid;
    device->lid = first_lid(close);
    device->product = parser->product;
    parser->product = (struct product){0};
    parser->port_count += device->port_count;
    return add_device(parser, device) &&
           (parser->port_count <= MAX_FABRIC_PORTS || refuse_size(parser, MAX_FABRIC_PORTS, "ports"));
}

static bool parse_cable(const struct parser *parser, const char *at, struct dump_end *end)
{
    const struct dump *dump = parser->dump;
    uint32_t chassis_port = 0;

    end->near = dump->devices[dump->device_count - 1].key;
    if ((take(&at, "[ext") && !(take_number(&at, &chassis_port) && take(&at, "]"))) ||
        (take(&at, "(") && !(take_hex(&at, &end->guid) && take(&at, ")"))) || !take_key(&at, &end->far) ||
        !take_port(&at, &end->far_port))
        return refuse(parser, "expected the far end of a cable, such as \"S-0002c90300000010\"[1]");
    end->lid = first_lid(at);

    /* A description may hold anything, so the link is sought after it. */
    const char *close = strrchr(at, '"');

    for (const char *word = strchr(close ? close : at, ' '); word; word = strchr(word + 1, ' ')) {
        at = word;
        if (take_link(&at, end))
            break;
    }
    if (parser->is_unfinished && !end->width && (end->guid || strchr(at, '#')))
        return refuse(parser, "the last line ends before its width and speed");
    return add_end(parser, end);
}

/* A port list's "CA  72  1 0x0002c90300000021". */
struct listed_port {
    struct dump_key key;
    uint32_t lid;
    uint32_t number;
    uint64_t guid;
};

static bool take_listed_port(const char **at, struct listed_port *port)
{
    port->key.kind = take(at, "SW ") ? DEVICE_SWITCH : DEVICE_ADAPTER;
    if (!(port->key.kind == DEVICE_SWITCH || take(at, "CA ") || take(at, "RT ")) ||
        !take_number(at, &port->lid) || !take_number(at, &port->number) || !take_hex(at, &port->guid))
        return false;
    /* The ports of one adapter have consecutive GUIDs. */
    port->key.guid = port->guid - (port->key.kind == DEVICE_ADAPTER ? port->number - 1 : 0);
    return true;
}

/* Each line stands for its whole device; the reader merges those with one key. */
static bool parse_listed_port(const struct parser *parser, const char *at, const struct listed_port *near)
{
    struct dump_device device = {
        .key = near->key, .guid = near->guid, .port_count = near->number, .lid = near->lid};
    struct dump_end end = {
        .near = near->key, .near_port = near->number, .guid = near->guid, .lid = near->lid};
    struct listed_port far = {0};
    const char *open = strchr(at, '\'');
    const char *dash = strchr(at, '-');

    if (!open || open == strrchr(at, '\''))
        return refuse(parser, "expected a description in quotes");
    if (!dash || dash > open)
        return describe(parser, &device, open + 1, strrchr(at, '\'')) && add_device(parser, &device);

    const char *close = strstr(open + 1, "' - '");

    (void)take_link(&at, &end);
    at = dash + 1;
    if (!take_listed_port(&at, &far) || !close)
        return refuse(parser, "expected the far end of a cable, and two descriptions");
    end.far = far.key;
    end.far_port = far.number;
    return describe(parser, &device, open + 1, close) && add_device(parser, &device) && add_end(parser, &end);
}

static void parse_product(struct parser *parser, const char *at)
{
    uint64_t value = 0;

    if (take(&at, "vendid=") && take_hex(&at, &value))
        parser->product.vendor_id = (uint32_t)value;
    else if (take(&at, "devid=") && take_hex(&at, &value))
        parser->product.device_id = (uint32_t)value;
    else if (take(&at, "sysimgguid=") && take_hex(&at, &value))
        parser->product.system_guid = value;
}

static bool parse_line(struct parser *parser, const char *line)
{
    struct dump_device device = {0};
    struct listed_port port = {0};
    struct dump_end end = {0};
    const char *at = line;

    if (take_record_start(&at, &device))
        return parse_record(parser, at, &device);
    at = line;
    if (take_listed_port(&at, &port)) {
        parser->dump->is_port_list = true;
        return parse_listed_port(parser, at, &port);
    }
    at = line;
    /* "[1]+  Done" is the shell's notice of a background job. */
    if (parser->dump->device_count > 0 && take_port(&at, &end.near_port) && *at != '+' && *at != '-')
        return parse_cable(parser, at, &end);
    parse_product(parser, line);
    return true;
}

bool dump_parse(struct dump *dump, const char *bytes, size_t length, struct error *error)
{
    struct parser parser = {.dump = dump, .error = error};
    struct lines lines = lines_of(bytes, length);

    while (next_line(&lines)) {
        parser.line = lines.number;
        parser.is_unfinished = lines.next[-1] != '\n' && lines.next[-1] != '\r';
        if (!parse_line(&parser, lines.text))
            return false;
    }
    return true;
}

static bool starts_with_any(const char *line, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take(&line, starts[i]))
            return true;
    return false;
}

bool ibnetdiscover_sniff(const char *bytes, size_t length)
{
    static const char *const scenario_starts[] = {"fabric:", "jobs:"};
    static const char *const dump_starts[] = {"# Topology file: generated", "vendid=", "DR path slid",
                                              "ibwarn: ["};
    struct lines lines = lines_of(bytes, MIN(length, SNIFFED_BYTES));

    while (next_line(&lines) &&
           !starts_with_any(lines.text, scenario_starts, ARRAY_LENGTH(scenario_starts))) {
        const char *as_record = lines.text;
        const char *as_port = lines.text;
        struct dump_device device;
        struct listed_port port;

        if (starts_with_any(lines.text, dump_starts, ARRAY_LENGTH(dump_starts)) ||
            take_record_start(&as_record, &device) || take_listed_port(&as_port, &port))
            return true;
    }
    return false;
}
