/*
 * iblinkinfo prints a header for each device and a row for each port. An adapter's rows start with a GUID:
 *
 *     Switch: 0x0002c90300000010 leaf:
 *         9  4[  ] ==( 1X 25.78125 Gbps Active/  LinkUp)==>  72  1[  ] "host mlx5_0" (Could be 4X )
 *         9  5[  ] ==(                    Down/ Polling)==>       [  ] "" ( )
 *     CA: host mlx5_0:
 *         0x0002c90300000021  72  1[  ] ==( 1X 25.78125 Gbps Active/  LinkUp)==>  9  4[  ] "leaf" ( )
 *
 * With -l there are no headers: a row starts with a GUID and a description, and the far end has a GUID too.
 * Old versions have no colon after "Switch", list no adapters, and give a rate for ports that are down.
 */
#include "fabric-model/formats/iblinkinfo_rows.h"

#include <string.h>

#include "fabric-model/formats/iblinkinfo.h"
#include "fabric-model/formats/scan.h"

#define LINK_START "==("
#define LINK_END "==>"
#define HINT "Could be"

struct parser {
    struct dump *dump;
    struct link_row header; /* what the rows under it share */
    bool has_lid;           /* the header's, from its first row */
    uint32_t unanswered, first_unanswered_line;
    struct error *error;
};

static bool refuse(const struct parser *parser, const char *cause)
{
    return error_set(parser->error, ERROR_INPUT, "%s:%u: %s", parser->dump->file_name, parser->dump->line,
                     cause);
}

static bool refuse_row(const struct parser *parser)
{
    return refuse(parser, "this row of iblinkinfo's output is wrapped, shortened or changed; save it again "
                          "with `iblinkinfo >FILE`");
}

static bool take_guid(const char **at, uint64_t *guid)
{
    const char *start = *at;

    return take(&start, "0x") && take_hex(at, guid);
}

/* "72  1[  ]"; the brackets may hold the port's number on a chassis. */
static bool take_address(const char **at, struct row_port *port)
{
    if (!take_number(at, &port->lid) || !take_number(at, &port->number) || !take(at, "["))
        return false;
    *at += strspn(*at, " 0123456789");
    return take(at, "]") && port->number > 0;
}

static bool describe(const struct parser *parser, struct row_port *port, const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    return dump_describe(parser->dump, port->description, start, end, parser->error);
}

/* The quotes of a mail. */
static const char *skip_margin(const char *line)
{
    return line + strspn(line, "> ");
}

static bool take_header(const char **at, struct link_row *header)
{
    const char *colon = strrchr(*at, ':');

    if (!colon || colon[1 + strspn(colon + 1, " ")] != '\0')
        return false;
    header->is_switch = take(at, "Switch:") || take(at, "Switch ");
    header->is_adapter = !header->is_switch && (take(at, "CA: ") || take(at, "Router: "));
    return (header->is_adapter || (header->is_switch && take_guid(at, &header->near.guid))) && *at <= colon;
}

/* ibqueryerrors prints the same link after "Link info:". */
static bool is_row(const char *line)
{
    const char *at = skip_margin(line);

    return *at != '#' && !strstr(at, "Link info:") && strstr(at, LINK_START) &&
           (strstr(at, "] " LINK_START) || strstr(at, LINK_END));
}

static bool parse_near(struct parser *parser, const char *at, const char *link, struct link_row *row)
{
    const bool has_guid = take_guid(&at, &row->near.guid);

    if (has_guid && take(&at, "\"")) {
        const char *close = at < link ? memrchr(at, '"', (size_t)(link - at)) : NULL;
        const char *address = close ? close + 1 : NULL;

        return address && take_address(&address, &row->near) ? describe(parser, &row->near, at, close)
                                                             : refuse_row(parser);
    }
    if (!take_address(&at, &row->near))
        return refuse_row(parser);
    row->is_adapter = has_guid;
    row->is_switch = !has_guid;

    /* After grep, a row may stand under the header of another device. */
    struct link_row *header = &parser->header;

    if (has_guid ? !header->is_adapter
                 : !header->is_switch || (parser->has_lid && header->near.lid != row->near.lid))
        return true;
    parser->has_lid = true;
    header->near.lid = row->near.lid;
    if (!has_guid)
        row->near.guid = header->near.guid;
    memcpy(row->near.description, header->near.description, MAX_NAME_BYTES);
    return true;
}

static void parse_hints(const struct parser *parser, const char *at, struct dump_end *end)
{
    enum link_speed speed = end->speed;
    uint8_t width = end->width;

    while ((at = strstr(at, HINT))) {
        at += strlen(HINT);
        if (!take_width(&at, &width) && !take_speed(&at, &speed))
            text_print(&parser->dump->notes,
                       "%s:%u: this link could be faster, but its hint names no known width or speed\n",
                       parser->dump->file_name, parser->dump->line);
    }
    end->possible_bps = link_speed_lane_bps(speed) * width;
}

static bool parse_far(struct parser *parser, const char *at, struct link_row *row)
{
    if (take(&at, "[") || take(&at, "\"Port not available\"")) {
        if (parser->unanswered++ == 0)
            parser->first_unanswered_line = parser->dump->line;
        return true;
    }
    (void)take_guid(&at, &row->far.guid);

    const char *close = strrchr(at, '"');

    if (!take_address(&at, &row->far) || !take(&at, "\"") || close < at ||
        (strchr(close, '(') && !strchr(close, ')')))
        return refuse_row(parser);
    parse_hints(parser, close, &row->end);
    return describe(parser, &row->far, at, close);
}

static bool parse_row(struct parser *parser, const char *line, struct link_row *row)
{
    const char *link = strstr(line, LINK_START);
    const char *arrow = strstr(link, LINK_END);
    const char *slash = strchr(link, '/');
    const char *down = strstr(link, "Down");
    const char *at = link + strlen(LINK_START);

    if (!arrow || !slash || slash > arrow)
        return refuse_row(parser);
    if (!parse_near(parser, line, link, row))
        return false;
    row->is_down = down && down < slash;
    if (row->is_down)
        return true;
    if (!take_width(&at, &row->end.width) || !take_speed(&at, &row->end.speed))
        return refuse(
            parser,
            "expected a link's width and the speed of one lane, from \"1X 2.5 Gbps\" to \"12X 212.5 Gbps\"; "
            "if iblinkinfo is older than the link, run a newer one");
    row->end.is_inactive = !take(&at, "Active");
    return parse_far(parser, arrow + strlen(LINK_END), row);
}

bool link_rows_add(struct link_rows *rows, const struct link_row *row, const struct dump *dump,
                   struct error *error)
{
    if (rows->count == MAX_DEVICE_LINES)
        return dump_refuse_size(dump, MAX_DEVICE_LINES, "listed ports", error);
    if (!ARRAY_RESERVE(rows->items, rows->capacity, rows->count + 1))
        return error_out_of_memory(error);
    rows->items[rows->count++] = *row;
    return true;
}

bool link_rows_parse(struct link_rows *rows, struct dump *dump, const char *bytes, size_t length,
                     struct error *error)
{
    struct parser parser = {.dump = dump, .error = error};
    struct lines lines = lines_of(bytes, length);

    while (lines_next(&lines)) {
        const char *at = skip_margin(lines.text);
        struct link_row row = {.end.line = lines.number};

        dump->line = lines.number;
        if (is_row(at)) {
            if (!parse_row(&parser, at, &row) || !link_rows_add(rows, &row, dump, error))
                return false;
        } else if (take_header(&at, &row)) {
            parser.header = row;
            parser.has_lid = false;
            if (!describe(&parser, &parser.header.near, at, strrchr(at, ':')))
                return false;
        }
    }
    if (parser.unanswered)
        text_print(
            &dump->notes, "%s:%u: this port is up, but its far end did not answer; left out %u such link%s\n",
            dump->file_name, parser.first_unanswered_line, parser.unanswered, plural(parser.unanswered));
    return true;
}

bool iblinkinfo_is_line(const char *line)
{
    const char *at = skip_margin(line);
    struct link_row header = {0};

    return is_row(line) || take_header(&at, &header);
}

bool iblinkinfo_sniff(const char *bytes, size_t length)
{
    return lines_sniff(bytes, length, is_row);
}
