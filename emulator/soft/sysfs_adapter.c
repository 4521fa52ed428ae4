/* A device's entries in the classes infiniband, infiniband_mad and infiniband_verbs. */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "emulator/soft/sysfs_device.h"

/* From Linux's ib_user_mad.h, ib_user_verbs.h and mlx5-abi.h, and its list of device numbers. */
enum {
    UMAD_ABI = 5,
    UVERBS_ABI = 6,
    MLX5_ABI = 1,
    INFINIBAND_MAJOR = 231,
    FIRST_UMAD_MINOR = 0,
    FIRST_ISSM_MINOR = 64,
    FIRST_UVERBS_MINOR = 192,
};

struct word {
    char text[sizeof "0000:0000:0000:0000"];
};

static struct word guid_text(uint64_t guid)
{
    struct word word;
    (void)snprintf(word.text, sizeof word.text, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
                   (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
    return word;
}

static struct word index_text(uint32_t index)
{
    struct word word;
    (void)snprintf(word.text, sizeof word.text, "%" PRIu32, index);
    return word;
}

void sysfs_add_classes(const struct sysfs_folder *root)
{
    const struct sysfs_folder mad = sysfs_make_folder(root, "class/infiniband_mad");
    const struct sysfs_folder verbs = sysfs_make_folder(root, "class/infiniband_verbs");
    sysfs_make_folder(root, "class/infiniband");
    sysfs_constant(&mad, "abi_version", "%d", UMAD_ABI);
    sysfs_constant(&verbs, "abi_version", "%d", UVERBS_ABI);
}

/* Its folder lies below the PCI function, and the class links to it. */
static struct sysfs_folder add_member(const struct sysfs_folder *root, const struct sysfs_device *device,
                                      const char *class_name, const char *name)
{
    const struct sysfs_folder class = sysfs_folder(root, "class/%s", class_name);
    const struct sysfs_folder members = sysfs_make_folder(&device->function, "%s", class_name);
    const struct sysfs_folder member = sysfs_make_folder(&members, "%s", name);
    sysfs_link(&class, name, &member);
    sysfs_link(&member, "device", &device->function);
    sysfs_link(&member, "subsystem", &class);
    return member;
}

static struct sysfs_folder add_character_device(const struct sysfs_folder *root,
                                                const struct sysfs_device *device, const char *class_name,
                                                const char *stem, uint32_t first_minor)
{
    char name[WIRE_NAME_BYTES];
    (void)snprintf(name, sizeof name, "%s%" PRIu32, stem, device->number);
    const struct sysfs_folder member = add_member(root, device, class_name, name);
    sysfs_constant(&member, "ibdev", "%s", device->state.verbs.name);
    sysfs_constant(&member, "dev", "%d:%" PRIu32, INFINIBAND_MAJOR, first_minor + device->number);
    return member;
}

static void add_character_devices(const struct sysfs_folder *root, const struct sysfs_device *device)
{
    struct sysfs_folder member =
        add_character_device(root, device, "infiniband_verbs", "uverbs", FIRST_UVERBS_MINOR);
    sysfs_constant(&member, "abi_version", "%d", MLX5_ABI);
    member = add_character_device(root, device, "infiniband_mad", "umad", FIRST_UMAD_MINOR);
    sysfs_constant(&member, "port", "1");
    if (device->state.verbs.roce)
        return;
    member = add_character_device(root, device, "infiniband_mad", "issm", FIRST_ISSM_MINOR);
    sysfs_constant(&member, "port", "1");
}

static void add_port(const struct sysfs_device *device)
{
    const struct wire_device *verbs = &device->state.verbs;
    sysfs_constant(&device->port, "link_layer", verbs->roce ? "Ethernet" : "InfiniBand");
    sysfs_constant(&device->port, "has_smi", "%d", !verbs->roce);
    sysfs_make_folder(&device->port, "gids");
    sysfs_make_folder(&device->port, "pkeys");
    sysfs_make_folder(&device->port, "gid_attrs");
    const struct sysfs_folder types = sysfs_make_folder(&device->port, "gid_attrs/types");
    const struct sysfs_folder interfaces = sysfs_make_folder(&device->port, "gid_attrs/ndevs");
    for (uint32_t i = 0; i < verbs->gid_count; i++) {
        sysfs_constant(&types, index_text(i).text,
                       verbs->gid_types[i] == WIRE_GID_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1");
        if (verbs->roce)
            sysfs_constant(&interfaces, index_text(i).text, "%s", device->interface);
    }
}

void sysfs_add_adapter(const struct sysfs_folder *root, struct sysfs_device *device,
                       const struct nic_model *model, const char *node_name)
{
    const struct wire_device *verbs = &device->state.verbs;
    const struct sysfs_folder adapter = add_member(root, device, "infiniband", verbs->name);
    sysfs_constant(&adapter, "node_type", "1: CA");
    sysfs_constant(&adapter, "node_desc", "%s %s", node_name, verbs->name);
    sysfs_constant(&adapter, "node_guid", "%s", guid_text(verbs->node_guid).text);
    sysfs_constant(&adapter, "sys_image_guid", "%s", guid_text(verbs->system_guid).text);
    sysfs_constant(&adapter, "hca_type", "MT%" PRIu32, verbs->device_id);
    sysfs_constant(&adapter, "hw_rev", "0");
    sysfs_constant(&adapter, "board_id", "%s", model->board_id);
    sysfs_constant(&adapter, "fw_ver", "%s", model->firmware);
    sysfs_constant(&adapter, "fw_pages", "0");
    sysfs_constant(&adapter, "reg_pages", "0");
    sysfs_constant(&adapter, "uevent", "NAME=%s", verbs->name);
    sysfs_make_folder(&adapter, "ports");
    device->port = sysfs_make_folder(&adapter, "ports/1");
    add_port(device);
    add_character_devices(root, device);
}

void sysfs_show_port(const struct sysfs_device *device)
{
    static const char *const states[] = {"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};
    static const char *const physical_states[] = {
        "<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp"};
    const struct wire_device *verbs = &device->state.verbs;
    const struct mad_adapter *management = &device->state.management;
    const struct sysfs_folder *port = &device->port;
    sysfs_variable(port, "state", "%u: %s", verbs->state, states[verbs->state]);
    sysfs_variable(port, "phys_state", "%u: %s", management->physical_state,
                   physical_states[management->physical_state]);
    sysfs_variable(port, "rate", "%g Gb/sec (%uX %s)", device->state.signalling_mbps / 1e3, verbs->lanes,
                   link_speed_name(verbs->speed));
    sysfs_variable(port, "lid", "0x%x", verbs->lid);
    sysfs_variable(port, "lid_mask_count", "%u", management->lmc);
    sysfs_variable(port, "sm_lid", "0x%x", verbs->sm_lid);
    sysfs_variable(port, "sm_sl", "%u", management->manager_sl);
    sysfs_variable(port, "cap_mask", "0x%08" PRIx32, management->capabilities);
    const struct sysfs_folder pkeys = sysfs_folder(port, "pkeys");
    for (uint32_t i = 0; i < verbs->pkey_count; i++)
        sysfs_variable(&pkeys, index_text(i).text, "0x%04x", verbs->pkeys[i]);
    const struct sysfs_folder gids = sysfs_folder(port, "gids");
    for (uint32_t i = 0; i < verbs->gid_count; i++) {
        uint64_t halves[2];
        memcpy(halves, verbs->gids[i], sizeof halves);
        sysfs_variable(&gids, index_text(i).text, "%s:%s", guid_text(be64toh(halves[0])).text,
                       guid_text(be64toh(halves[1])).text);
    }
}
