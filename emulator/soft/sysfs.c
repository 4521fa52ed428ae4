/* Shows each device as the verbs library gets it from the relay. */
#include "emulator/soft/sysfs.h"

#include <inttypes.h>
#include <stdio.h>

#define MELLANOX_PCI_VENDOR "0x15b3"
#define PORT "ports/1/"

struct folder {
    struct text *files;
    const struct wire_device *device;
};

/* Starts a file, and returns where its one line goes. The line before it, if any, is ended first. */
static struct text *file(const struct folder *folder, const char *name)
{
    if (folder->files->length > 0)
        text_append(folder->files, "\n", sizeof "\n");
    text_print(folder->files, "/sys/class/infiniband/%s/%s", folder->device->name, name);
    text_append(folder->files, "", 1);
    return folder->files;
}

static struct text *entry(const struct folder *folder, const char *table, uint32_t index)
{
    char name[64];
    (void)snprintf(name, sizeof name, PORT "%s/%" PRIu32, table, index);
    return file(folder, name);
}

static void print_guid(struct text *line, uint64_t guid)
{
    for (int32_t shift = 48; shift >= 0; shift -= 16)
        text_print(line, "%04" PRIx64 "%s", guid >> shift & UINT16_MAX, shift ? ":" : "");
}

static void print_gid(struct text *line, const uint8_t gid[WIRE_GID_BYTES])
{
    for (uint32_t i = 0; i < WIRE_GID_BYTES; i += 2)
        text_print(line, "%s%02x%02x", i ? ":" : "", gid[i], gid[i + 1]);
}

static void describe_adapter(const struct folder *folder, const char *node_name)
{
    const struct wire_device *device = folder->device;
    text_print(file(folder, "node_type"), "1: CA");
    text_print(file(folder, "node_desc"), "%s %s", node_name, device->name);
    print_guid(file(folder, "node_guid"), device->node_guid);
    print_guid(file(folder, "sys_image_guid"), device->system_guid);
    text_print(file(folder, "hca_type"), "MT%" PRIu32, device->device_id);
    text_print(file(folder, "device/vendor"), MELLANOX_PCI_VENDOR);
    text_print(file(folder, "device/device"), "0x%04" PRIx32, device->device_id);
    text_print(file(folder, "device/numa_node"), "-1");
}

static void describe_port(const struct folder *folder, uint32_t number)
{
    static const char *const states[] = {"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};
    const struct wire_device *device = folder->device;
    text_print(file(folder, PORT "state"), "%u: %s", device->state, states[device->state]);
    text_print(file(folder, PORT "phys_state"), device->state > WIRE_PORT_DOWN ? "5: LinkUp" : "2: Polling");
    text_print(file(folder, PORT "link_layer"), device->roce ? "Ethernet" : "InfiniBand");
    text_print(file(folder, PORT "lid"), "0x%x", device->lid);
    text_print(file(folder, PORT "sm_lid"), "0x%x", device->sm_lid);
    text_print(file(folder, PORT "rate"), "%.3g Gb/sec (%uX %s)",
               (double)(link_speed_lane_bps(device->speed) * device->lanes) / 1e9, device->lanes,
               link_speed_name(device->speed));
    for (uint32_t i = 0; i < device->pkey_count; i++)
        text_print(entry(folder, "pkeys", i), "0x%04x", device->pkeys[i]);
    for (uint32_t i = 0; i < device->gid_count; i++) {
        print_gid(entry(folder, "gids", i), device->gids[i]);
        text_print(entry(folder, "gid_attrs/types", i),
                   device->gid_types[i] == WIRE_GID_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1");
        if (device->roce)
            text_print(entry(folder, "gid_attrs/ndevs", i), "rail%" PRIu32, number);
    }
}

void sysfs_describe(const struct relay *relay, uint32_t node, struct text *files)
{
    struct wire_device device;
    const struct folder folder = {files, &device};
    for (uint32_t number = 0; relay_describe_device(relay, node, number, &device); number++) {
        describe_adapter(&folder, relay->fabric->nodes[node].name);
        describe_port(&folder, number);
    }
    if (files->length > 0)
        text_append(files, "\n", sizeof "\n");
}
