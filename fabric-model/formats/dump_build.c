/*
 * Turns the lines of a dump into a fabric. Devices are put in the order of their names, so the result does
 * not depend on where the discovery started. A dump lists every cable from both ends and is all one piece, so
 * one that is cut off anywhere leaves an end without its match, and is refused.
 */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric-model/base/text.h"
#include "fabric-model/formats/dump.h"
#include "fabric-model/topology/layers.h"
#include "fabric-model/topology/planes.h"

/* Where a key's device is in the fabric. */
struct entry {
    struct dump_key key;
    uint32_t device;
};

struct reader {
    struct dump *dump;
    struct fabric *fabric;
    struct entry *entries; /* by key */
    uint32_t *end_of_port; /* an index in the dump's ends, or NO_INDEX */
    struct error *error;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* For anything that starts with a key. */
static int compare_keys(const void *left, const void *right)
{
    const struct dump_key *a = left;
    const struct dump_key *b = right;

    return a->kind != b->kind ? compare_numbers(a->kind, b->kind) : compare_numbers(a->guid, b->guid);
}

static int compare_mentions(const void *left, const void *right)
{
    const struct dump_device *a = left;
    const struct dump_device *b = right;
    const int order = compare_keys(a, b);

    return order ? order : compare_numbers(a->line, b->line);
}

/* Natural order: node9 before node10, and within a node mlx5_9 before mlx5_10. GUIDs come last. */
static int compare_names(const void *left, const void *right)
{
    const struct dump_device *a = left;
    const struct dump_device *b = right;
    int order = compare_numbers(a->key.kind, b->key.kind);

    if (order == 0)
        order = compare_numbers(a->is_named_by_guid, b->is_named_by_guid);
    if (order == 0 && a->is_named_by_guid)
        order = compare_numbers(a->guid, b->guid);
    if (order == 0)
        order = strverscmp(a->name, b->name);
    if (order == 0)
        order = strverscmp(a->description, b->description);
    return order ? order : compare_keys(a, b);
}

static bool merge_mentions(struct dump *dump, struct error *error)
{
    uint32_t kept = 1;

    qsort(dump->devices, dump->device_count, sizeof *dump->devices, compare_mentions);
    for (uint32_t i = 1; i < dump->device_count; i++) {
        const struct dump_device *mention = &dump->devices[i];
        struct dump_device *last = &dump->devices[kept - 1];

        if (compare_keys(last, mention) != 0) {
            dump->devices[kept++] = *mention;
            continue;
        }
        if (!dump->is_port_list)
            return error_set(error, ERROR_INPUT,
                             "%s:%u: device 0x%016" PRIx64 " is already on line %u; keep one dump to a file",
                             dump->file_name, mention->line, mention->guid, last->line);
        last->port_count = MAX(mention->port_count, last->port_count);
        last->guid = MIN(mention->guid, last->guid);
    }
    dump->device_count = kept;
    return true;
}

static bool add_device(struct fabric *fabric, const struct dump_device *from, struct error *error)
{
    const uint32_t index = from->key.kind == DEVICE_SWITCH
                               ? fabric_add_switch(fabric, from->name, from->guid, from->port_count, error)
                               : fabric_add_adapter(fabric, from->guid, from->port_count, error);

    if (index == NO_INDEX || !fabric_describe(fabric, index, from->description, error))
        return false;

    struct device *device = &fabric->devices[index];

    device->lid = from->lid;
    for (uint32_t i = 0; i < device->port_count; i++)
        fabric->ports[device->first_port + i].lid = from->lid;
    if (from->product.vendor_id)
        device->product = from->product;
    return true;
}

static bool add_devices(struct reader *reader)
{
    struct dump *dump = reader->dump;

    reader->entries = calloc(dump->device_count, sizeof *reader->entries);
    if (!reader->entries)
        return error_out_of_memory(reader->error);
    qsort(dump->devices, dump->device_count, sizeof *dump->devices, compare_names);
    for (uint32_t i = 0; i < dump->device_count; i++) {
        if (!add_device(reader->fabric, &dump->devices[i], reader->error))
            return error_prefix(reader->error, "%s:%u: ", dump->file_name, dump->devices[i].line);
        reader->entries[i] = (struct entry){dump->devices[i].key, i};
    }
    qsort(reader->entries, dump->device_count, sizeof *reader->entries, compare_keys);
    return true;
}

static bool find_port(const struct reader *reader, struct dump_key key, uint32_t number, uint32_t *port)
{
    const struct entry *entry =
        bsearch(&key, reader->entries, reader->dump->device_count, sizeof *entry, compare_keys);

    if (!entry)
        return error_set(reader->error, ERROR_INPUT,
                         "this cable leads to device 0x%016" PRIx64 ", which is not listed; " DUMP_CUT_OFF,
                         key.guid);

    const struct device *device = &reader->fabric->devices[entry->device];

    if (number < 1 || number > device->port_count)
        return error_set(reader->error, ERROR_INPUT, "device 0x%016" PRIx64 " has no port %u; " DUMP_CUT_OFF,
                         device->guid, number);
    *port = device->first_port + number - 1;
    return true;
}

static bool place_end(struct reader *reader, uint32_t index)
{
    const struct dump_end *end = &reader->dump->ends[index];
    uint32_t port = 0;

    if (!find_port(reader, end->near, end->near_port, &port))
        return false;
    if (reader->end_of_port[port] != NO_INDEX)
        return error_set(reader->error, ERROR_INPUT, "port %u already has a cable, on line %u",
                         end->near_port, reader->dump->ends[reader->end_of_port[port]].line);
    reader->end_of_port[port] = index;
    if (end->near.kind == DEVICE_ADAPTER) {
        struct port *own = &reader->fabric->ports[port];
        struct device *adapter = &reader->fabric->devices[own->device];

        own->lid = end->lid;
        if (end->guid)
            own->guid = end->guid;
        if (!adapter->lid)
            adapter->lid = end->lid;
    }
    return true;
}

static bool connect_end(struct reader *reader, uint32_t index)
{
    const struct dump_end *end = &reader->dump->ends[index];
    uint32_t near = 0;
    uint32_t far = 0;

    if (!find_port(reader, end->near, end->near_port, &near) ||
        !find_port(reader, end->far, end->far_port, &far))
        return false;
    if (near == far)
        return error_set(reader->error, ERROR_INPUT, "port %u is cabled to itself", end->near_port);
    if (reader->end_of_port[far] == NO_INDEX)
        return error_set(reader->error, ERROR_INPUT,
                         "this cable is not listed at its far end, port %u of 0x%016" PRIx64
                         "; " DUMP_CUT_OFF,
                         end->far_port, end->far.guid);

    const struct dump_end *other = &reader->dump->ends[reader->end_of_port[far]];
    const struct dump_end *rated = end->width ? end : other;

    if (compare_keys(&other->far, &end->near) != 0 || other->far_port != end->near_port)
        return error_set(reader->error, ERROR_INPUT, "line %u puts another cable in the far port of this one",
                         other->line);
    if (!rated->width)
        return error_set(reader->error, ERROR_INPUT,
                         "neither end of this cable has a known width and speed, such as 4xNDR (SDR to XDR)");
    if (reader->fabric->ports[near].peer == NO_INDEX)
        fabric_connect(reader->fabric, near, far, rated->speed, rated->width);
    return true;
}

static bool apply_condition(struct reader *reader, uint32_t index)
{
    const struct dump_end *end = &reader->dump->ends[index];
    struct port *ports = reader->fabric->ports;
    uint32_t near = 0;

    if (!end->is_inactive && !end->possible_bps)
        return true;
    if (!find_port(reader, end->near, end->near_port, &near))
        return false;
    ports[near].nominal_bps = MAX(ports[near].nominal_bps, end->possible_bps);
    ports[ports[near].peer].nominal_bps = ports[near].nominal_bps;
    if (end->is_inactive)
        fabric_link_enable(reader->fabric, near, false);
    return true;
}

static bool for_each_end(struct reader *reader, bool (*step)(struct reader *reader, uint32_t index))
{
    for (uint32_t i = 0; i < reader->dump->end_count; i++)
        if (!step(reader, i))
            return error_prefix(reader->error, "%s:%u: ", reader->dump->file_name,
                                reader->dump->ends[i].line);
    return true;
}

static bool add_cables(struct reader *reader)
{
    reader->end_of_port = calloc(reader->fabric->port_count, sizeof *reader->end_of_port);
    if (!reader->end_of_port)
        return error_out_of_memory(reader->error);
    for (uint32_t port = 0; port < reader->fabric->port_count; port++)
        reader->end_of_port[port] = NO_INDEX;
    return for_each_end(reader, place_end) && for_each_end(reader, connect_end);
}

static bool list_cabled_ports(const struct fabric *fabric, const struct device *adapter,
                              struct index_list *ports)
{
    for (uint32_t port = adapter->first_port; port < adapter->first_port + adapter->port_count; port++)
        if (fabric->ports[port].peer != NO_INDEX && !index_list_add(ports, port))
            return false;
    return true;
}

/* The adapters of a node are neighbours by now, in rail order. */
static bool add_nodes(struct reader *reader)
{
    const struct dump *dump = reader->dump;
    struct fabric *fabric = reader->fabric;
    struct index_list ports = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < dump->device_count; i++) {
        const char *name = dump->devices[i].name;

        if (dump->devices[i].key.kind != DEVICE_ADAPTER || !name[0])
            continue;
        ok = list_cabled_ports(fabric, &fabric->devices[i], &ports) || error_out_of_memory(reader->error);
        if (ok && ports.count &&
            (i + 1 == dump->device_count || strcmp(name, dump->devices[i + 1].name) != 0)) {
            ok = fabric_add_node(fabric, name, ports.items, ports.count, reader->error) != NO_INDEX;
            ports.count = 0;
        }
    }
    index_list_free(&ports);
    if (ok && fabric->node_count == 0 && !dump->is_partial)
        return error_set(reader->error, ERROR_INPUT, "%s: no node has a cable; " DUMP_CUT_OFF,
                         dump->file_name);
    return ok;
}

static struct fabric *create_named_after(const char *file_name, const struct fabric_settings *settings,
                                         struct error *error)
{
    const char *slash = strrchr(file_name, '/');
    char name[MAX_NAME_BYTES];

    file_name = slash ? slash + 1 : file_name;
    (void)snprintf(name, sizeof name, "%.*s", text_cut(file_name, sizeof name - 1), file_name);

    char *suffix = strrchr(name, '.');

    if (suffix && suffix != name)
        *suffix = '\0';
    return fabric_create(name, settings, error);
}

struct fabric *dump_build(struct dump *dump, const struct fabric_settings *settings, struct error *error)
{
    struct fabric *fabric = create_named_after(dump->file_name, settings, error);
    struct reader reader = {.dump = dump, .fabric = fabric, .error = error};

    assert(dump->device_count > 0);

    const bool ok = fabric && merge_mentions(dump, error) && dump_name_devices(dump, error) &&
                    add_devices(&reader) && add_cables(&reader) && add_nodes(&reader) &&
                    fabric_infer_layers(fabric, error) && fabric_infer_planes(fabric, error) &&
                    for_each_end(&reader, apply_condition) &&
                    (!dump->notes.failed || error_out_of_memory(error));

    free(reader.entries);
    free(reader.end_of_port);
    if (!ok) {
        fabric_destroy(fabric);
        return NULL;
    }
    fabric->import_notes = dump->notes;
    dump->notes = (struct text){0};
    return fabric;
}
