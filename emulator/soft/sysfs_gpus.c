/* A node's GPUs: their PCI functions, and the description that its programs read. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/inside/protocol/gpus.h"
#include "emulator/soft/sysfs_device.h"
#include "fabric-model/base/random.h"
#include "fabric-model/base/text.h"

enum {
    USUAL_MULTIPROCESSORS = 132, /* an H100's, for a hardware file that says nothing of compute */
};

static void make_uuid(const char *node_name, uint32_t index, uint8_t uuid[GPU_UUID_BYTES])
{
    uint64_t seed = 0;
    for (const char *letter = node_name; *letter; letter++)
        seed = random_mix(seed + (uint8_t)*letter);
    struct random random = random_stream(seed, index);
    for (uint32_t i = 0; i < GPU_UUID_BYTES; i++)
        uuid[i] = (uint8_t)random_next(&random);
}

void sysfs_add_gpus(const struct sysfs_folder *root, const struct fabric *fabric, uint32_t node_index,
                    uint32_t device_count, struct pcie_slot slot)
{
    const struct hardware *hardware = fabric_node_hardware(fabric, node_index);
    const struct instance_gpus instance = fabric->nodes[node_index].instance;
    if (instance.model && instance.count == 0)
        return;
    struct node_gpus node;
    memset(&node, 0, sizeof node);
    memcpy(node.name, hardware->gpu.name, sizeof node.name);
    if (instance.model && !hardware_is_model(hardware, instance.model))
        (void)snprintf(node.name, sizeof node.name, "%.*s in place of %.16s",
                       text_cut(hardware->gpu.name, 32), hardware->gpu.name, instance.model);
    node.memory_bytes = hardware->gpu.memory_bytes;
    node.count = instance.model ? MIN(instance.count, hardware->gpu.per_node) : hardware->gpu.per_node;
    node.multiprocessors =
        hardware->gpu.compute.multiprocessors ? hardware->gpu.compute.multiprocessors : USUAL_MULTIPROCESSORS;
    node.capability = hardware->gpu.capability;
    node.nvlinks = hardware->nvlink.links;
    for (uint32_t index = 0; index < node.count; index++) {
        const struct pci_place place = pci_place_of(&hardware->pci, PCI_GPU, index);
        struct node_gpu *gpu = &node.gpus[index];
        make_uuid(fabric->nodes[node_index].name, index, gpu->uuid);
        gpu->address = place.path[PCI_ENDPOINT];
        gpu->numa_node = place.numa_node;
        gpu->nic = index < device_count ? (int32_t)index : GPU_NO_NIC;
        sysfs_add_gpu_function(root, hardware, index, gpu->nic != GPU_NO_NIC, slot);
    }
    sysfs_binary(root, GPUS_FILE, &node, sizeof node);
}
