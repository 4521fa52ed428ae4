#include "fabric-model/formats/dump.h"

#include <stdlib.h>
#include <string.h>

bool dump_refuse_size(const struct dump *dump, uint32_t limit, const char *what, struct error *error)
{
    return error_set(error, ERROR_INPUT, "%s:%u: the dump passes the limit of %u %s", dump->file_name,
                     dump->line, limit, what);
}

bool dump_describe(const struct dump *dump, char description[MAX_NAME_BYTES], const char *start,
                   const char *end, struct error *error)
{
    if (end - start >= MAX_NAME_BYTES)
        return error_set(error, ERROR_INPUT, "%s:%u: a description has at most %d bytes", dump->file_name,
                         dump->line, MAX_NAME_BYTES - 1);
    memcpy(description, start, (size_t)(end - start));
    description[end - start] = '\0';
    return true;
}

bool dump_add_device(struct dump *dump, struct dump_device *device, struct error *error)
{
    if (device->port_count < 1 || device->port_count > MAX_DEVICE_PORTS)
        return error_set(error, ERROR_INPUT, "%s:%u: a device has 1 to %d ports, not %u", dump->file_name,
                         dump->line, MAX_DEVICE_PORTS, device->port_count);
    if (dump->device_count == MAX_DEVICE_LINES)
        return dump_refuse_size(dump, MAX_DEVICE_LINES, dump->is_port_list ? "listed ports" : "devices",
                                error);
    dump->port_count += dump->is_port_list ? 1 : device->port_count;
    if (dump->port_count > MAX_FABRIC_PORTS)
        return dump_refuse_size(dump, MAX_FABRIC_PORTS, "ports", error);
    if (!ARRAY_RESERVE(dump->devices, dump->device_capacity, dump->device_count + 1))
        return error_out_of_memory(error);
    device->line = dump->line;
    dump->devices[dump->device_count++] = *device;
    return true;
}

bool dump_add_end(struct dump *dump, struct dump_end *end, struct error *error)
{
    if (dump->end_count == MAX_CABLE_LINES)
        return dump_refuse_size(dump, MAX_CABLE_LINES, "ends of cables", error);
    if (!ARRAY_RESERVE(dump->ends, dump->end_capacity, dump->end_count + 1))
        return error_out_of_memory(error);
    end->line = dump->line;
    dump->ends[dump->end_count++] = *end;
    return true;
}

void dump_free(struct dump *dump)
{
    free(dump->devices);
    free(dump->ends);
    text_free(&dump->notes);
}
