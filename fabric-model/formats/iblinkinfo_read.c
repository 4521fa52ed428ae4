/*
 * From iblinkinfo's rows to a dump. Only -l gives the far end's GUID, and LIDs repeat between subnets and are
 * missing without a subnet manager, so a row is paired with the one that says the same from the other side.
 * A row without such a mirror gets one made for it: that is in order for the adapters of --switches-only, and
 * otherwise shows that the output is partial.
 */
#include <stdlib.h>
#include <string.h>

#include "fabric-model/formats/iblinkinfo.h"
#include "fabric-model/formats/iblinkinfo_rows.h"

/* Made-up GUIDs have the EUI-64 bit for local administration, which no vendor's has. */
#define MADE_UP_GUID UINT64_C(0x0200000000000000)

enum {
    MAX_ADAPTER_PORTS = 4,
    NO_LID = 0xffff, /* as is 0 */
};

struct reader {
    struct dump dump;
    struct link_rows rows;
    uint32_t partial_line; /* the first that shows the output to be partial; 0 for none */
    uint32_t made_up_guids;
    bool skips_ports;
    struct error *error;
};

bool iblinkinfo_made_up(uint64_t guid)
{
    return guid >> 32 == MADE_UP_GUID >> 32;
}

static int order_of(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_addresses(const struct row_port *a, const struct row_port *b)
{
    return a->lid != b->lid ? order_of(a->lid, b->lid) : strcmp(a->description, b->description);
}

static int compare_ports(const struct row_port *a, const struct row_port *b)
{
    return a->number != b->number ? order_of(a->number, b->number) : compare_addresses(a, b);
}

static int compare_links(const void *left, const void *right)
{
    const struct link_row *a = left;
    const struct link_row *b = right;
    int order = order_of(a->far.guid, b->far.guid);

    if (order == 0 && a->far.guid)
        order = order_of(a->near.guid, b->near.guid);
    if (order == 0)
        order = compare_ports(&a->near, &b->near);
    return order ? order : compare_ports(&a->far, &b->far);
}

/* Of the rows at one address, those with a GUID come first. */
static int compare_devices(const void *left, const void *right)
{
    const struct link_row *a = left;
    const struct link_row *b = right;
    int order = compare_addresses(&a->near, &b->near);

    if (order == 0)
        order = order_of(b->near.guid, a->near.guid);
    if (order == 0)
        order = order_of(a->near.number, b->near.number);
    return order ? order : order_of(a->end.line, b->end.line);
}

static struct link_row mirror_of(const struct link_row *row)
{
    struct link_row mirror = {.near = row->far, .far = row->near, .end = row->end};

    if (!row->far.guid)
        mirror.far.guid = 0;
    return mirror;
}

static struct link_row *find_mirror(const struct link_row *row, struct link_row *rows, uint32_t count)
{
    const struct link_row mirror = mirror_of(row);

    return bsearch(&mirror, rows, count, sizeof *rows, compare_links);
}

static void mark_partial(struct reader *reader, uint32_t line)
{
    if (!reader->partial_line || line < reader->partial_line)
        reader->partial_line = line;
}

static bool check_repeats(const struct reader *reader)
{
    for (uint32_t i = 1; i < reader->rows.count; i++) {
        const struct link_row *a = &reader->rows.items[i - 1];
        const struct link_row *b = a + 1;

        if (a->far.number && compare_links(a, b) == 0)
            return error_set(reader->error, ERROR_INPUT, "%s:%u: line %u has the same link; %s",
                             reader->dump.file_name, b->end.line, a->end.line,
                             a->near.guid == b->near.guid
                                 ? "keep one run of iblinkinfo to a file"
                                 : "run `iblinkinfo -l`, which tells them apart by GUID");
    }
    return true;
}

/* Leaves the rows that were listed in order, and the new ones after them. */
static bool add_mirrors(struct reader *reader)
{
    const uint32_t listed = reader->rows.count;

    qsort(reader->rows.items, listed, sizeof *reader->rows.items, compare_links);
    if (!check_repeats(reader))
        return false;
    for (uint32_t i = 0; i < listed; i++) {
        const struct link_row *row = &reader->rows.items[i];
        struct link_row mirror = mirror_of(row);

        mirror.is_implied = true;
        if (row->far.number && !find_mirror(row, reader->rows.items, listed) &&
            !link_rows_add(&reader->rows, &mirror, &reader->dump, reader->error))
            return false;
    }
    return true;
}

static bool is_same_device(const struct row_port *first, const struct row_port *port)
{
    return compare_addresses(first, port) == 0 &&
           (port->guid ? port->guid == first->guid : port->lid && port->lid != NO_LID);
}

/* A far end that has no rows is taken for a switch that was cut off, unless its description says otherwise.
 */
static bool is_described_as_adapter(const char *description)
{
    static const char *const words[] = {"mlx",  "HCA",  "Connect", "InfiniHost", "Aggregation Node",
                                        " qib", " ibp", " ibs"};

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (strcasestr(description, words[i]))
            return true;
    return false;
}

/* Each of an adapter's ports has a GUID and a LID to itself, and is listed only when it is cabled. */
static void identify_device(struct reader *reader, struct link_row *rows, uint32_t count)
{
    const uint64_t guid =
        rows[0].near.guid ? rows[0].near.guid : MADE_UP_GUID + ((uint64_t)++reader->made_up_guids << 8);
    bool is_switch = rows[0].near.number != rows[count - 1].near.number ||
                     strncmp(rows[0].near.description, "MF0;", 4) == 0;
    bool is_listed = false;
    bool is_adapter = false;

    for (uint32_t i = 0; i < count; i++) {
        is_switch |= rows[i].is_switch || rows[i].near.number > MAX_ADAPTER_PORTS || !rows[i].far.number;
        is_adapter |= rows[i].is_adapter;
        is_listed |= !rows[i].is_implied;
    }
    is_switch |= !is_listed && !is_described_as_adapter(rows[0].near.description);
    for (uint32_t i = 0; i < count; i++) {
        const bool is_whole = rows[i].is_implied ? !is_switch : rows[i].near.guid != 0;

        if (!is_whole)
            mark_partial(reader, rows[i].end.line);
        rows[i].end.guid = guid;
        rows[i].end.near = is_switch && !is_adapter
                               ? (struct dump_key){DEVICE_SWITCH, guid}
                               : (struct dump_key){DEVICE_ADAPTER, guid - (rows[i].near.number - 1)};
        /* A switch lists all its ports. */
        if (rows[i].end.near.kind == DEVICE_SWITCH && rows[i].near.number > i + 1)
            reader->skips_ports = true;
    }
}

static void identify_devices(struct reader *reader)
{
    struct link_row *rows = reader->rows.items;

    qsort(rows, reader->rows.count, sizeof *rows, compare_devices);
    for (uint32_t first = 0, next = 1; first < reader->rows.count; first = next++) {
        while (next < reader->rows.count && is_same_device(&rows[first].near, &rows[next].near))
            next++;
        identify_device(reader, &rows[first], next - first);
    }
}

/* Adapters are all listed or all implied, and only switches that skip no port can be trusted to imply them
 * all. */
static void check_adapters(struct reader *reader)
{
    bool is_any_listed = false;
    uint32_t implied = 0;

    for (uint32_t i = 0; i < reader->rows.count; i++)
        is_any_listed |=
            reader->rows.items[i].end.near.kind == DEVICE_ADAPTER && !reader->rows.items[i].is_implied;
    for (uint32_t i = 0; i < reader->rows.count; i++) {
        implied += reader->rows.items[i].is_implied;
        if (reader->rows.items[i].is_implied && (is_any_listed || reader->skips_ports))
            mark_partial(reader, reader->rows.items[i].end.line);
    }
    if (implied && !reader->partial_line)
        text_print(&reader->dump.notes,
                   "%s: lists only switches, so its %u adapter port%s come from their rows, and rows lost at "
                   "its end would not show%s\n",
                   reader->dump.file_name, implied, plural(implied),
                   reader->made_up_guids ? "; the adapters' GUIDs are made up" : "");
}

/* Discovery starts at a host, which is listed last. Without it, a switch's last rows can be lost unseen. */
static void note_open_end(struct reader *reader)
{
    const struct link_row *last = NULL;

    for (uint32_t i = 0; i < reader->rows.count; i++) {
        const struct link_row *row = &reader->rows.items[i];

        if (row->is_implied)
            return;
        if (!last || row->end.line > last->end.line)
            last = row;
    }
    if (last && last->end.near.kind == DEVICE_SWITCH)
        text_print(&reader->dump.notes,
                   "%s:%u: ends with a switch; unless iblinkinfo ran on one or was sorted, rows after this "
                   "are lost\n",
                   reader->dump.file_name, last->end.line);
}

static bool fill_dump(struct reader *reader)
{
    struct dump *dump = &reader->dump;
    struct link_row *rows = reader->rows.items;
    uint32_t inactive = 0;

    qsort(rows, reader->rows.count, sizeof *rows, compare_links);
    for (uint32_t i = 0; i < reader->rows.count; i++) {
        struct dump_end end = rows[i].end;
        struct dump_device device = {
            .key = end.near, .guid = end.guid, .port_count = rows[i].near.number, .lid = rows[i].near.lid};

        dump->line = end.line;
        memcpy(device.description, rows[i].near.description, sizeof device.description);
        if (!dump_add_device(dump, &device, reader->error))
            return false;
        if (!rows[i].far.number)
            continue;

        const struct link_row *mirror = find_mirror(&rows[i], rows, reader->rows.count);

        if (!mirror)
            return error_set(reader->error, ERROR_INPUT, "%s:%u: this row lacks its GUID; " DUMP_CUT_OFF,
                             dump->file_name, end.line);
        inactive += mirror > &rows[i] && (end.is_inactive || mirror->end.is_inactive);
        end.near_port = rows[i].near.number;
        end.lid = rows[i].near.lid;
        end.far = mirror->end.near;
        end.far_port = mirror->near.number;
        if (!dump_add_end(dump, &end, reader->error))
            return false;
    }
    if (inactive)
        text_print(&dump->notes,
                   "%s: took %u link%s as down, being trained but not Active; check the subnet manager with "
                   "`sminfo`\n",
                   dump->file_name, inactive, plural(inactive));
    return true;
}

static bool read_rows(struct reader *reader, const char *bytes, size_t length)
{
    bool has_cable = false;

    if (!link_rows_parse(&reader->rows, &reader->dump, bytes, length, reader->error))
        return false;
    for (uint32_t i = 0; i < reader->rows.count; i++)
        has_cable |= reader->rows.items[i].far.number > 0;
    if (!has_cable)
        return error_set(
            reader->error, ERROR_INPUT,
            "%s: this output of iblinkinfo shows no link that is up; run it without --down or a filter",
            reader->dump.file_name);
    if (!add_mirrors(reader))
        return false;
    identify_devices(reader);
    check_adapters(reader);
    note_open_end(reader);
    reader->dump.is_partial = reader->partial_line > 0;
    return fill_dump(reader);
}

struct fabric *iblinkinfo_read_part(const char *bytes, size_t length, const char *file_name,
                                    const struct fabric_settings *settings, bool *is_partial,
                                    struct error *error)
{
    struct reader reader = {.dump = {.file_name = file_name, .is_port_list = true}, .error = error};
    bool ok = read_rows(&reader, bytes, length);

    if (is_partial)
        *is_partial = reader.dump.is_partial;
    else if (ok && reader.dump.is_partial)
        ok = error_set(
            error, ERROR_INPUT,
            "%s:%u: this output of iblinkinfo is partial, as this link is not listed in full from both ends; "
            "for a fabric, save all that `iblinkinfo` prints with no options",
            file_name, reader.partial_line);
    free(reader.rows.items);

    struct fabric *fabric = ok ? dump_build(&reader.dump, settings, error) : NULL;

    dump_free(&reader.dump);
    return fabric;
}

struct fabric *iblinkinfo_read(const char *bytes, size_t length, const char *file_name,
                               const struct fabric_settings *settings, struct error *error)
{
    return iblinkinfo_read_part(bytes, length, file_name, settings, NULL, error);
}
