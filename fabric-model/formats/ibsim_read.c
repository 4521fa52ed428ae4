/*
 * A net file has a record for each device, and under it a line for each cable:
 *
 *     Switch 8 "Switch1"
 *     [1] "Hca1"[1] w=2 s=4
 *
 * One end is enough to list a cable. w=, s= and e= are PortInfo's masks of enabled widths, speeds and
 * extended speeds; the lines width=, speed= and extspeed= set them for the records that follow. A link runs
 * at the best that both ends enable. Defaults and GUIDs are those of ibsim's sim_net.c.
 */
#include <stdlib.h>
#include <string.h>

#include "fabric-model/formats/dump.h"
#include "fabric-model/formats/ibsim.h"
#include "fabric-model/formats/scan.h"

enum mask {
    MASK_WIDTH,
    MASK_SPEED,
    MASK_EXTENDED,
    MASK_COUNT,
};

enum {
    FIRST_ADAPTER_GUID = 0x100000,
    FIRST_SWITCH_GUID = 0x200000,
    GUID_DIGITS = 16,
};

static const struct {
    const char *option, *setting;
    uint32_t least, most;
} masks[MASK_COUNT] = {{"w=", "width", 1, 31}, {"s=", "speed", 0, 7}, {"e=", "extspeed", 0, 15}};

static const struct {
    uint8_t lanes, bit;
} widths[] = {{12, 8}, {8, 4}, {4, 2}, {2, 16}, {1, 1}};

static const struct {
    enum link_speed speed;
    enum mask mask;
    uint8_t bit;
} speeds[] = {
    {LINK_NDR, MASK_EXTENDED, 8}, {LINK_HDR, MASK_EXTENDED, 4}, {LINK_EDR, MASK_EXTENDED, 2},
    {LINK_FDR, MASK_EXTENDED, 1}, {LINK_QDR, MASK_SPEED, 4},    {LINK_DDR, MASK_SPEED, 2},
    {LINK_SDR, MASK_SPEED, 1},
};

struct enabled {
    uint32_t masks[MASK_COUNT];
};

/* Beside the dump's device of the same index. */
struct record {
    char *id;
    struct enabled enabled;
    uint32_t first_port;
};

/* Beside the dump's end of the same index. */
struct cable {
    char *far_id;
    uint32_t record;
    struct enabled enabled;
};

struct reader {
    struct dump dump;
    struct record *records;
    struct cable *cables;
    uint32_t record_capacity, cable_capacity, listed_count;
    uint32_t *end_of_port;
    struct name_map ids;
    struct enabled enabled; /* for the next record */
    uint64_t next_guid[DEVICE_ADAPTER + 1];
    uint32_t last_lid;
    uint32_t ignored, first_ignored_line;
    bool has_speeds;
    struct error *error;
};

#define refuse(reader, ...)                                                                                  \
    (error_format((reader)->error, ERROR_INPUT, __VA_ARGS__),                                                \
     error_prefix((reader)->error, "%s:%u: ", (reader)->dump.file_name, (reader)->dump.line))

/* Leaves `at` after the opening quote of an id that has a closing one. */
static bool take_record(const char **at, struct dump_device *device)
{
    device->key.kind = take(at, "Switch ") ? DEVICE_SWITCH : DEVICE_ADAPTER;
    return (device->key.kind == DEVICE_SWITCH || take(at, "Hca ") || take(at, "Ca ") || take(at, "Rt ")) &&
           take_number(at, &device->port_count) && take(at, "\"") && strchr(*at, '"');
}

static bool add_record(struct reader *reader, const char *id, struct dump_device *device)
{
    struct dump *dump = &reader->dump;
    const char *close = strchr(id, '"');
    const char *comment = close + 1;
    const bool is_adapter = device->key.kind == DEVICE_ADAPTER;
    const uint32_t index = dump->device_count;
    const uint32_t first_port = dump->port_count;

    device->is_described_by_name = !(take(&comment, "#") && take(&comment, "\"") && strchr(comment, '"'));

    const char *description = device->is_described_by_name ? id : comment;

    device->guid = device->key.guid = reader->next_guid[device->key.kind];
    reader->next_guid[device->key.kind] += is_adapter ? device->port_count + 1 : 1;
    device->lid = is_adapter ? 0 : ++reader->last_lid;
    if (!ARRAY_RESERVE(reader->records, reader->record_capacity, index + 1))
        return error_out_of_memory(reader->error);
    if (!dump_describe(dump, device->description, description, strchr(description, '"'), reader->error) ||
        !dump_add_device(dump, device, reader->error))
        return false;

    char *copy = strndup(id, (size_t)(close - id));

    reader->records[index] = (struct record){copy, reader->enabled, first_port};
    if (!copy)
        return error_out_of_memory(reader->error);

    const uint32_t other = name_map_get(&reader->ids, copy);

    if (other != NO_INDEX)
        return refuse(reader, "\"%.80s\" is already on line %u; give each device a name of its own", copy,
                      dump->devices[other].line);
    return name_map_put(&reader->ids, copy, index) || error_out_of_memory(reader->error);
}

static bool set_mask(struct reader *reader, const char *at, enum mask mask, struct enabled *enabled)
{
    char *end = NULL;
    const uint64_t value = strtoull(at, &end, 0);

    if (end == at || value < masks[mask].least || value > masks[mask].most)
        return refuse(reader, "a mask for %s is a number from %u to %u", masks[mask].setting,
                      masks[mask].least, masks[mask].most);
    /* ibsim takes a speed of 0 for QDR. */
    enabled->masks[mask] = mask == MASK_SPEED && value == 0 ? 4 : (uint32_t)value;
    reader->has_speeds |= mask != MASK_WIDTH;
    return true;
}

/* Finds a word such as "4xQDR" after the last quote. */
static bool find_link(const char *line, struct dump_end *end)
{
    const char *close = strrchr(line, '"');

    for (const char *word = close ? strchr(close, ' ') : NULL; word; word = strchr(word + 1, ' ')) {
        const char *at = word;

        if (take_link(&at, &end->width, &end->speed))
            return true;
    }
    return false;
}

static bool add_cable(struct reader *reader, const char *line)
{
    struct dump *dump = &reader->dump;
    struct dump_end end = {.far_port = 1};
    const char *open = strchr(line, '"');
    const char *close = open ? strchr(open + 1, '"') : NULL;
    const char *at = close ? close + 1 : NULL;

    if (dump->device_count == 0)
        return refuse(reader, "a cable needs a device above it, such as Switch 8 \"Switch1\"");
    if (!take_port(&line, &end.near_port) || !at ||
        (at[strspn(at, " ")] == '[' && !take_port(&at, &end.far_port)))
        return refuse(reader, "expected a cable such as [1] \"Switch1\"[3]");

    struct cable cable = {.record = dump->device_count - 1,
                          .enabled = reader->records[dump->device_count - 1].enabled};

    for (enum mask mask = MASK_WIDTH; mask < MASK_COUNT; mask++) {
        const char *option = strstr(at, masks[mask].option);

        if (option && !set_mask(reader, option + strlen(masks[mask].option), mask, &cable.enabled))
            return false;
    }
    reader->has_speeds |= find_link(line, &end);
    if (!ARRAY_RESERVE(reader->cables, reader->cable_capacity, reader->listed_count + 1))
        return error_out_of_memory(reader->error);
    cable.far_id = strndup(open + 1, (size_t)(close - open - 1));
    reader->cables[reader->listed_count++] = cable;
    return cable.far_id ? dump_add_end(dump, &end, reader->error) : error_out_of_memory(reader->error);
}

static bool parse_line(struct reader *reader, const char *line)
{
    struct dump_device device = {0};
    const char *at = line;

    if (*line == '\0' || *line == '#')
        return true;
    if (*line == '[')
        return add_cable(reader, line);
    if (take_record(&at, &device))
        return add_record(reader, at, &device);
    if (at != line)
        return refuse(reader, "expected a device such as Switch 8 \"Switch1\"");
    if (take(&at, "include") || take(&at, "module") || take(&at, "@"))
        return refuse(reader, "ibsim's includes, modules and aliases are not read; run ibsim on this file, "
                              "and import what `ibnetdiscover` prints there");
    for (enum mask mask = MASK_WIDTH; mask < MASK_COUNT; mask++)
        if (take(&at, masks[mask].setting) && take(&at, "="))
            return set_mask(reader, at, mask, &reader->enabled);
    if (take(&at, "switchguid=") && take_hex(&at, &reader->next_guid[DEVICE_SWITCH]))
        return true;
    if ((take(&at, "caguid=") || take(&at, "hcaguids=")) && take_hex(&at, &reader->next_guid[DEVICE_ADAPTER]))
        return true;
    if (reader->ignored++ == 0)
        reader->first_ignored_line = reader->dump.line;
    return true;
}

static bool find_port(struct reader *reader, uint32_t record, uint32_t number, uint32_t *port)
{
    if (number < 1 || number > reader->dump.devices[record].port_count)
        return refuse(reader, "\"%.80s\" has ports 1 to %u, not %u", reader->records[record].id,
                      reader->dump.devices[record].port_count, number);
    *port = reader->records[record].first_port + number - 1;
    return true;
}

static void address_end(struct reader *reader, struct dump_end *end)
{
    if (end->near.kind != DEVICE_ADAPTER)
        return;
    end->guid = end->near.guid + end->near_port;
    end->lid = ++reader->last_lid;
}

static bool place_end(struct reader *reader, uint32_t index)
{
    struct dump_end *end = &reader->dump.ends[index];
    uint32_t port = 0;

    reader->dump.line = end->line;
    if (!find_port(reader, reader->cables[index].record, end->near_port, &port))
        return false;
    /* The builder refuses a port that has two cables. */
    reader->end_of_port[port] = index;
    end->near = reader->dump.devices[reader->cables[index].record].key;
    address_end(reader, end);
    return true;
}

static bool negotiate(struct reader *reader, const struct enabled *near, const struct enabled *far,
                      struct dump_end *end)
{
    size_t width = 0;
    size_t speed = 0;

    while (width < ARRAY_LENGTH(widths) &&
           !(near->masks[MASK_WIDTH] & far->masks[MASK_WIDTH] & widths[width].bit))
        width++;
    while (speed < ARRAY_LENGTH(speeds) &&
           !(near->masks[speeds[speed].mask] & far->masks[speeds[speed].mask] & speeds[speed].bit))
        speed++;
    if (width == ARRAY_LENGTH(widths) || speed == ARRAY_LENGTH(speeds))
        return refuse(
            reader, "the ends of this cable enable no common width and speed; give both the same w= and s=");
    end->width = widths[width].lanes;
    end->speed = speeds[speed].speed;
    return true;
}

static bool connect_end(struct reader *reader, uint32_t index)
{
    struct dump *dump = &reader->dump;
    struct dump_end *end = &dump->ends[index];
    const struct cable *cable = &reader->cables[index];
    const uint32_t far = name_map_get(&reader->ids, cable->far_id);
    uint32_t port = 0;

    dump->line = end->line;
    if (far == NO_INDEX)
        return refuse(reader, "this cable leads to \"%.80s\", which has no record; add one, or mend the name",
                      cable->far_id);
    if (!find_port(reader, far, end->far_port, &port))
        return false;
    end->far = dump->devices[far].key;

    const uint32_t other = reader->end_of_port[port];

    if (other != NO_INDEX)
        return end->width || dump->ends[other].width ||
               negotiate(reader, &cable->enabled, &reader->cables[other].enabled, end);
    if (!end->width && !negotiate(reader, &cable->enabled, &reader->records[far].enabled, end))
        return false;

    struct dump_end mirror = {
        .near = end->far, .far = end->near, .near_port = end->far_port, .far_port = end->near_port};

    address_end(reader, &mirror);
    return dump_add_end(dump, &mirror, reader->error);
}

static bool read_net(struct reader *reader, const char *bytes, size_t length)
{
    struct dump *dump = &reader->dump;
    struct lines lines = lines_of(bytes, length);
    bool ok = true;

    while (ok && lines_next(&lines)) {
        dump->line = lines.number;
        ok = parse_line(reader, lines.text + strspn(lines.text, " "));
    }
    if (!ok)
        return false;
    if (reader->listed_count == 0)
        return error_set(reader->error, ERROR_INPUT, "%s: this net file lists no cable", dump->file_name);
    reader->end_of_port = indices_create(dump->port_count);
    ok = reader->end_of_port || error_out_of_memory(reader->error);
    for (uint32_t i = 0; ok && i < reader->listed_count; i++)
        ok = place_end(reader, i);
    for (uint32_t i = 0; ok && i < reader->listed_count; i++)
        ok = connect_end(reader, i);
    if (reader->ignored)
        text_print(&dump->notes,
                   "%s:%u: passed over %u line%s from here on, not being a device, a cable or a rate\n",
                   dump->file_name, reader->first_ignored_line, reader->ignored, plural(reader->ignored));
    if (!reader->has_speeds)
        text_print(&dump->notes,
                   "%s: gives no speed, so its links are SDR, as in ibsim; a first line of extspeed=8 makes "
                   "them NDR\n",
                   dump->file_name);
    return ok;
}

struct fabric *ibsim_read(const char *bytes, size_t length, const char *file_name,
                          const struct fabric_settings *settings, struct error *error)
{
    struct reader reader = {
        .dump = {.file_name = file_name},
        .enabled = {{[MASK_WIDTH] = 2, [MASK_SPEED] = 1}}, /* 4x SDR */
        .next_guid = {[DEVICE_SWITCH] = FIRST_SWITCH_GUID, [DEVICE_ADAPTER] = FIRST_ADAPTER_GUID},
        .error = error,
    };
    struct fabric *fabric =
        read_net(&reader, bytes, length) ? dump_build(&reader.dump, settings, error) : NULL;

    for (uint32_t i = 0; i < reader.dump.device_count; i++)
        free(reader.records[i].id);
    for (uint32_t i = 0; i < reader.listed_count; i++)
        free(reader.cables[i].far_id);
    free(reader.records);
    free(reader.cables);
    free(reader.end_of_port);
    name_map_free(&reader.ids);
    dump_free(&reader.dump);
    return fabric;
}

/* Of an id such as "S-0002c90300000010", from after its quote; 0 for any other. */
static size_t guid_digits(const char *id)
{
    const size_t digits =
        take(&id, "S-") || take(&id, "H-") || take(&id, "R-") ? strspn(id, "0123456789abcdefABCDEFx") : 0;

    return id[digits] == '"' ? digits : 0;
}

static bool is_record_with_guid(const char *line)
{
    struct dump_device device;

    return take_record(&line, &device) && guid_digits(line) >= GUID_DIGITS;
}

static bool is_record_with_name(const char *line)
{
    struct dump_device device;

    return take_record(&line, &device) && guid_digits(line) == 0;
}

static bool is_hca(const char *line)
{
    const char *at = line;
    struct dump_device device;

    return take(&at, "Hca ") && take_record(&line, &device);
}

static bool has_link(const char *line)
{
    struct dump_end end;

    return find_link(line, &end);
}

/* A short id such as "H-1" may be either, but ibnetdiscover gives every link's rate. */
bool ibsim_sniff(const char *bytes, size_t length)
{
    return !lines_sniff(bytes, length, is_record_with_guid) &&
           (lines_sniff(bytes, length, is_record_with_name) ||
            (lines_sniff(bytes, length, is_hca) && !lines_sniff(bytes, length, has_link)));
}
