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
#include "fabric-model/formats/ibnetdiscover.h"

#include <string.h>

#include "fabric-model/formats/dump.h"
#include "fabric-model/formats/scan.h"

struct parser {
    struct dump *dump;
    bool is_unfinished;     /* the line has no line end */
    struct product product; /* for the next record */
    struct error *error;
};

/* "S-0002c90300000010" with its quotes; H is an adapter and R a router, which ends routes as one does. */
static bool take_key(const char **at, struct dump_key *key)
{
    key->kind = take(at, "\"S-") ? DEVICE_SWITCH : DEVICE_ADAPTER;
    return (key->kind == DEVICE_SWITCH || take(at, "\"H-") || take(at, "\"R-")) && take_hex(at, &key->guid) &&
           take(at, "\"");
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
                     parser->dump->line, cause);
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
    if (open && !dump_describe(parser->dump, device->description, open + 1, close, parser->error))
        return false;
    device->guid = device->key.guid;
    device->lid = first_lid(close);
    device->product = parser->product;
    parser->product = (struct product){0};
    return dump_add_device(parser->dump, device, parser->error);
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
        if (take_link(&at, &end->width, &end->speed))
            break;
    }
    if (parser->is_unfinished && !end->width && (end->guid || strchr(at, '#')))
        return refuse(parser, "the last line ends before its width and speed");
    return dump_add_end(parser->dump, end, parser->error);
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
        return dump_describe(parser->dump, device.description, open + 1, strrchr(at, '\''), parser->error) &&
               dump_add_device(parser->dump, &device, parser->error);

    const char *close = strstr(open + 1, "' - '");

    (void)take_link(&at, &end.width, &end.speed);
    at = dash + 1;
    if (!take_listed_port(&at, &far) || !close)
        return refuse(parser, "expected the far end of a cable, and two descriptions");
    end.far = far.key;
    end.far_port = far.number;
    return dump_describe(parser->dump, device.description, open + 1, close, parser->error) &&
           dump_add_device(parser->dump, &device, parser->error) &&
           dump_add_end(parser->dump, &end, parser->error);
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

static bool parse(struct dump *dump, const char *bytes, size_t length, struct error *error)
{
    struct parser parser = {.dump = dump, .error = error};
    struct lines lines = lines_of(bytes, length);

    while (lines_next(&lines)) {
        dump->line = lines.number;
        parser.is_unfinished = lines.next[-1] != '\n' && lines.next[-1] != '\r';
        if (!parse_line(&parser, lines.text))
            return false;
    }
    return true;
}

struct fabric *ibnetdiscover_read(const char *bytes, size_t length, const char *file_name,
                                  const struct fabric_settings *settings, struct error *error)
{
    struct dump dump = {.file_name = file_name};
    const bool ok =
        parse(&dump, bytes, length, error) &&
        (dump.device_count > 0 ||
         error_set(error, ERROR_INPUT,
                   "%s: lists no switch or adapter; it is cut off, or not the output of ibnetdiscover",
                   file_name));
    struct fabric *fabric = ok ? dump_build(&dump, settings, error) : NULL;

    dump_free(&dump);
    return fabric;
}

static bool is_device(const char *line)
{
    const char *as_record = line;
    struct dump_device device;
    struct listed_port port;

    return take_record_start(&as_record, &device) || take_listed_port(&line, &port);
}

static bool is_device_or_preamble(const char *line)
{
    return take(&line, "# Topology file: generated") || take(&line, "vendid=") ||
           take(&line, "DR path slid") || take(&line, "ibwarn: [") || is_device(line);
}

bool ibnetdiscover_sniff(const char *bytes, size_t length)
{
    return lines_sniff(bytes, length, is_device_or_preamble);
}

bool ibnetdiscover_lists_devices(const char *bytes, size_t length)
{
    return lines_sniff(bytes, length, is_device);
}
