/* The PCI function of a NIC or a GPU, and the bridges above it (Documentation/ABI/testing/sysfs-bus-pci). */
#include <endian.h>
#include <inttypes.h>
#include <linux/pci_regs.h>
#include <string.h>
#include <unistd.h>

#include "emulator/soft/sysfs_device.h"
#include "fabric-model/base/text.h"

/* From the PCI ID repository. */
enum {
    VENDOR_MELLANOX = 0x15b3,
    VENDOR_NVIDIA = 0x10de,
    DEVICE_CONNECTX_7_BRIDGE = 0x1979,
    CLASS_ETHERNET = 0x0200,
    CLASS_INFINIBAND = 0x0207,
    CLASS_3D_CONTROLLER = 0x0302,
    CLASS_BRIDGE = 0x0604,
};

static const char *const link_speeds[NEWEST_PCIE_GENERATION + 1] = {NULL,   "2.5",  "5.0", "8.0",
                                                                    "16.0", "32.0", "64.0"};

struct function {
    const struct pci_place *place;
    enum pci_hop hop;
    uint16_t vendor_id, device_id, class;
    struct pcie_slot slot;
};

static void put_word(uint8_t *field, uint16_t value)
{
    memcpy(field, &(uint16_t){htole16(value)}, sizeof value);
}

/* The part that Linux shows to an ordinary user. lspci and hwloc take the tree from its bus numbers. */
static void add_configuration(const struct sysfs_folder *folder, const struct function *function)
{
    uint8_t header[PCI_STD_HEADER_SIZEOF] = {[PCI_COMMAND] = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER};
    put_word(&header[PCI_VENDOR_ID], function->vendor_id);
    put_word(&header[PCI_DEVICE_ID], function->device_id);
    put_word(&header[PCI_CLASS_DEVICE], function->class);
    if (function->hop != PCI_ENDPOINT) {
        const struct pci_address *own = &function->place->path[function->hop];
        header[PCI_HEADER_TYPE] = PCI_HEADER_TYPE_BRIDGE;
        header[PCI_PRIMARY_BUS] = own->bus;
        header[PCI_SECONDARY_BUS] = own[1].bus;
        header[PCI_SUBORDINATE_BUS] =
            function->hop == PCI_DOWNSTREAM_PORT ? own[1].bus : function->place->last_bus;
    }
    sysfs_binary(folder, "config", header, sizeof header);
}

/* A node has the host's processors, so each of them is as near as any other. */
static void add_processors(const struct sysfs_folder *folder, uint32_t count)
{
    struct text mask = {0};
    text_print(&mask, "%" PRIx32, UINT32_MAX >> (32 - count % 32) % 32);
    for (uint32_t word = 0; word < (count - 1) / 32; word++)
        text_print(&mask, ",ffffffff");
    sysfs_constant(folder, "local_cpus", "%s", text_string(&mask));
    sysfs_constant(folder, "local_cpulist", count > 1 ? "0-%" PRIu32 : "%" PRIu32, count - 1);
    text_free(&mask);
}

static void add_bus(const struct sysfs_folder *root, const struct sysfs_folder *bridge,
                    struct pci_address member)
{
    const struct sysfs_folder class = sysfs_folder(root, "class/pci_bus");
    struct pci_name name = pci_name_of(member);
    *strrchr(name.text, ':') = '\0';
    sysfs_make_folder(bridge, "pci_bus");
    const struct sysfs_folder bus = sysfs_make_folder(bridge, "pci_bus/%s", name.text);
    sysfs_link(&class, name.text, &bus);
}

static struct sysfs_folder add_function(const struct sysfs_folder *root, const struct sysfs_folder *bridge,
                                        const struct function *function)
{
    const struct pci_address address = function->place->path[function->hop];
    const struct sysfs_folder folder = sysfs_make_folder(bridge, "%s", pci_name_of(address).text);
    const struct sysfs_folder bus = sysfs_folder(root, "bus/pci");
    const struct sysfs_folder devices = sysfs_folder(&bus, "devices");
    sysfs_link(&devices, pci_name_of(address).text, &folder);
    sysfs_link(&folder, "subsystem", &bus);
    sysfs_constant(&folder, "vendor", "0x%04x", function->vendor_id);
    sysfs_constant(&folder, "device", "0x%04x", function->device_id);
    sysfs_constant(&folder, "subsystem_vendor", "0x%04x", function->vendor_id);
    sysfs_constant(&folder, "subsystem_device", "0x0000");
    sysfs_constant(&folder, "class", "0x%04x00", function->class);
    sysfs_constant(&folder, "revision", "0x00");
    sysfs_constant(&folder, "irq", "0");
    sysfs_constant(&folder, "resource", "0x%016x 0x%016x 0x%016x", 0, 0, 0);
    sysfs_constant(&folder, "numa_node", "%u", function->place->numa_node);
    sysfs_constant(&folder, "max_link_speed", "%s GT/s PCIe", link_speeds[function->slot.generation]);
    sysfs_constant(&folder, "max_link_width", "%u", function->slot.width);
    add_configuration(&folder, function);
    return folder;
}

/* Adds an endpoint and the bridges on the way to it, of which those above `first_new` exist. */
static struct sysfs_folder add_endpoint(const struct sysfs_folder *root, const struct function *endpoint,
                                        enum pci_hop first_new, const char *driver_name)
{
    const struct pci_address *path = endpoint->place->path;
    const uint32_t processors = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
    struct sysfs_folder folder = sysfs_make_folder(root, "devices/pci%04x:%02x", path->domain, path->bus);
    for (enum pci_hop hop = PCI_ROOT_PORT; hop < PCI_HOPS; hop++) {
        const struct function bridge = {endpoint->place,          hop,          VENDOR_MELLANOX,
                                        DEVICE_CONNECTX_7_BRIDGE, CLASS_BRIDGE, endpoint->slot};
        if (hop < first_new) {
            folder = sysfs_folder(&folder, "%s", pci_name_of(path[hop]).text);
            continue;
        }
        /* A switch's downstream ports share one bus. */
        if (hop == PCI_ROOT_PORT || hop > first_new)
            add_bus(root, &folder, path[hop]);
        folder = add_function(root, &folder, hop == PCI_ENDPOINT ? endpoint : &bridge);
        add_processors(&folder, processors);
    }
    sysfs_constant(&folder, "uevent", "DRIVER=%s\nPCI_CLASS=%X00\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s",
                   driver_name, endpoint->class, endpoint->vendor_id, endpoint->device_id,
                   pci_name_of(path[PCI_ENDPOINT]).text);

    const struct sysfs_folder driver = sysfs_make_folder(root, "bus/pci/drivers/%s", driver_name);
    sysfs_link(&folder, "driver", &driver);
    sysfs_link(&driver, pci_name_of(path[PCI_ENDPOINT]).text, &folder);
    return folder;
}

static void show_link(const struct sysfs_folder *function, struct pcie_slot slot)
{
    sysfs_variable(function, "current_link_speed", "%s GT/s PCIe", link_speeds[slot.generation]);
    sysfs_variable(function, "current_link_width", "%u", slot.width);
}

void sysfs_add_gpu_function(const struct sysfs_folder *root, const struct hardware *hardware, uint32_t index,
                            bool has_switch, struct pcie_slot slot)
{
    const struct pci_place place = pci_place_of(&hardware->pci, PCI_GPU, index);
    const struct function gpu = {
        &place, PCI_ENDPOINT, VENDOR_NVIDIA, (uint16_t)hardware->gpu.device_id, CLASS_3D_CONTROLLER, slot};
    const struct sysfs_folder folder =
        add_endpoint(root, &gpu, has_switch ? PCI_DOWNSTREAM_PORT : PCI_ROOT_PORT, "nvidia");
    show_link(&folder, slot);
}

void sysfs_add_function(const struct sysfs_folder *root, struct sysfs_device *device,
                        const struct hardware *hardware, struct pcie_slot designed)
{
    const struct wire_device *verbs = &device->state.verbs;
    const struct pci_place place = pci_place_of(&hardware->pci, PCI_NIC, device->number);
    const struct function nic = {&place,
                                 PCI_ENDPOINT,
                                 VENDOR_MELLANOX,
                                 (uint16_t)verbs->device_id,
                                 verbs->roce ? CLASS_ETHERNET : CLASS_INFINIBAND,
                                 designed};
    device->function = add_endpoint(root, &nic, PCI_ROOT_PORT, "mlx5_core");

    const struct sysfs_folder interfaces = sysfs_make_folder(&device->function, "net");
    const struct sysfs_folder interface = sysfs_folder(root, "devices/virtual/net/%s", device->interface);
    sysfs_link(&interfaces, device->interface, &interface);
}

void sysfs_show_function(const struct sysfs_device *device)
{
    show_link(&device->function, device->state.slot);
}
