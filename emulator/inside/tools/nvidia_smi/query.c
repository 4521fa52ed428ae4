/* --query-gpu: a row of CSV for each GPU. */
#include "emulator/inside/tools/nvidia_smi/smi.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric-model/base/array.h"

#define NOT_AVAILABLE "[N/A]"

enum {
    MOST_FIELDS = 256,
};

struct field {
    const char *name;
    struct word (*read)(const struct node_gpus *node, const struct node_gpu *gpu, const char *argument);
    const char *argument, *unit, *alias;
};

struct format {
    bool has_header, has_units;
};

#define READER(name)                                                                                         \
    static struct word name(__attribute__((unused)) const struct node_gpus *node,                            \
                            __attribute__((unused)) const struct node_gpu *gpu,                              \
                            __attribute__((unused)) const char *argument)

READER(constant)
{
    return word_of("%s", argument);
}
READER(timestamp)
{
    return now_as("%Y/%m/%d %T.000");
}
READER(count)
{
    return word_of("%" PRIu32, node->count);
}
READER(position)
{
    return word_of("%td", gpu - node->gpus);
}
READER(name)
{
    return word_of("%s", node->name);
}
READER(uuid)
{
    return word_of("%s", node_gpu_uuid(gpu).text);
}
READER(bus_id)
{
    return gpu_bus_id(gpu);
}
READER(domain)
{
    return word_of("0x%04X", gpu->address.domain);
}
READER(bus)
{
    return word_of("0x%02X", gpu->address.bus);
}
READER(device)
{
    return word_of("0x%02X", gpu->address.device);
}
READER(memory_mib)
{
    return word_of("%" PRIu64, node->memory_bytes >> 20);
}
READER(capability)
{
    return word_of("%" PRIu32 ".0", node->capability);
}
READER(sysfs_file)
{
    return sysfs_word(gpu_folder(gpu), argument);
}

READER(device_id)
{
    return word_of("0x%04lX%04lX", strtoul(sysfs_word(gpu_folder(gpu), "device").text, NULL, 16),
                   strtoul(sysfs_word(gpu_folder(gpu), "vendor").text, NULL, 16));
}

/* Generations 1 to 3 signal at 2.5, 5 and 8 GT/s, and each later one at twice the last. */
READER(generation)
{
    const double rate_gts = strtod(sysfs_word(gpu_folder(gpu), argument).text, NULL);
    return word_of("%d", ilogb(rate_gts));
}

static const struct field fields[] = {
    {.name = "timestamp", timestamp},
    {.name = "driver_version", constant, DRIVER_VERSION},
    {.name = "count", count},
    {.name = "index", position},
    {.name = "name", name, .alias = "gpu_name"},
    {.name = "uuid", uuid, .alias = "gpu_uuid"},
    {.name = "pci.bus_id", bus_id, .alias = "gpu_bus_id"},
    {.name = "pci.domain", domain},
    {.name = "pci.bus", bus},
    {.name = "pci.device", device},
    {.name = "pci.device_id", device_id},
    {.name = "pcie.link.gen.current", generation, "current_link_speed"},
    {.name = "pcie.link.gen.gpucurrent", generation, "current_link_speed"},
    {.name = "pcie.link.gen.max", generation, "max_link_speed"},
    {.name = "pcie.link.width.current", sysfs_file, "current_link_width"},
    {.name = "pcie.link.width.max", sysfs_file, "max_link_width"},
    {.name = "memory.total", memory_mib, .unit = "MiB"},
    {.name = "compute_cap", capability},
    {.name = "compute_mode", constant, "Default"},
    {.name = "persistence_mode", constant, "Enabled"},
    {.name = "mig.mode.current", constant, "Disabled"},
    /* Nothing measures these. A real GPU gives the same word for a sensor that it lacks. */
    {.name = "serial", .alias = "gpu_serial"},
    {.name = "vbios_version"},
    {.name = "pstate"},
    {.name = "memory.used", .unit = "MiB"},
    {.name = "memory.free", .unit = "MiB"},
    {.name = "utilization.gpu", .unit = "%"},
    {.name = "utilization.memory", .unit = "%"},
    {.name = "temperature.gpu"},
    {.name = "temperature.memory"},
    {.name = "fan.speed", .unit = "%"},
    {.name = "power.draw", .unit = "W"},
    {.name = "power.limit", .unit = "W"},
    {.name = "clocks.current.sm", .unit = "MHz", .alias = "clocks.sm"},
    {.name = "clocks.current.memory", .unit = "MHz", .alias = "clocks.mem"},
    {.name = "ecc.errors.corrected.volatile.total"},
    {.name = "ecc.errors.uncorrected.volatile.total"},
};

static const struct field *find_field(const char *wanted)
{
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++)
        if (strcasecmp(wanted, field->name) == 0 || (field->alias && strcasecmp(wanted, field->alias) == 0))
            return field;
    smi_fail(SMI_BAD_ARGUMENT, "emulated GPUs have no field \"%s\"; --help-query-gpu lists theirs", wanted);
}

static struct format read_format(char *list)
{
    struct format format = {true, true};
    bool is_csv = false;
    for (const char *item; (item = strtok_r(list, ", ", &list));) {
        if (strcmp(item, "csv") == 0)
            is_csv = true;
        else if (strcmp(item, "noheader") == 0)
            format.has_header = false;
        else if (strcmp(item, "nounits") == 0)
            format.has_units = false;
        else
            smi_fail(SMI_BAD_ARGUMENT, "--format has no \"%s\"; it takes csv, noheader and nounits", item);
    }
    if (!is_csv)
        smi_fail(SMI_BAD_ARGUMENT, "--query-gpu needs --format=csv");
    return format;
}

static struct word heading_of(const struct field *field)
{
    return field->unit ? word_of("%s [%s]", field->name, field->unit) : word_of("%s", field->name);
}

static struct word value_of(const struct field *field, const struct node_gpus *node, uint32_t index,
                            bool has_units)
{
    if (!field->read)
        return word_of(NOT_AVAILABLE);
    const struct word value = field->read(node, &node->gpus[index], field->argument);
    return field->unit && has_units ? word_of("%s %s", value.text, field->unit) : value;
}

void print_query(const struct selection *selection, char *field_list, char *format_list)
{
    const struct field *columns[MOST_FIELDS];
    uint32_t width = 0;
    for (const char *item; (item = strtok_r(field_list, ", ", &field_list));) {
        if (width == MOST_FIELDS)
            smi_fail(SMI_BAD_ARGUMENT, "--query-gpu takes at most %d fields", MOST_FIELDS);
        columns[width++] = find_field(item);
    }
    if (width == 0)
        smi_fail(SMI_BAD_ARGUMENT, "--query-gpu names no field; --help-query-gpu lists them");
    const struct format format = read_format(format_list);
    for (uint32_t i = 0; format.has_header && i < width; i++)
        printf("%s%s", heading_of(columns[i]).text, i + 1 < width ? ", " : "\n");
    for (uint32_t row = 0; row < selection->count; row++)
        for (uint32_t i = 0; i < width; i++)
            printf("%s%s",
                   value_of(columns[i], &selection->node, selection->indexes[row], format.has_units).text,
                   i + 1 < width ? ", " : "\n");
}

void print_fields(void)
{
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++) {
        printf("\"%s\"", field->name);
        if (field->alias)
            printf(" or \"%s\"", field->alias);
        puts(field->read ? "" : ": always " NOT_AVAILABLE);
    }
}
