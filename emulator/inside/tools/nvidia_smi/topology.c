/* `topo -m`: what lies between each two of a node's GPUs and NICs, read from their places in sysfs. */
#include "emulator/inside/tools/nvidia_smi/smi.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct device {
    bool is_gpu;
    struct word label, folder, numa_node;
    struct word host_bridge; /* each has one PCI switch below it */
};

static struct device device_at(bool is_gpu, uint32_t number, struct word folder)
{
    char *path = realpath(folder.text, NULL);
    if (!path)
        smi_fail(SMI_OTHER_FAILURE, "cannot follow %s: %s", folder.text, strerror(errno));
    const char *bridge = path + strlen(SYSFS_STAGE "/devices/");
    const struct device device = {is_gpu, word_of("%s%" PRIu32, is_gpu ? "GPU" : "NIC", number), folder,
                                  sysfs_word(folder, "numa_node"),
                                  word_of("%.*s", (int)strcspn(bridge, "/"), bridge)};
    free(path);
    return device;
}

static struct word path_between(const struct device *one, const struct device *other, uint32_t nvlinks)
{
    if (one == other)
        return word_of(" X ");
    if (one->is_gpu && other->is_gpu)
        return word_of("NV%" PRIu32, nvlinks);
    if (strcmp(one->host_bridge.text, other->host_bridge.text) == 0)
        return word_of("PIX");
    return word_of(strcmp(one->numa_node.text, other->numa_node.text) == 0 ? "NODE" : "SYS");
}

void print_topology(const struct node_gpus *node)
{
    static struct device devices[MAX_GPUS_PER_NODE + SYSFS_MAX_DEVICES];
    struct device *end = devices;
    for (uint32_t index = 0; index < node->count; index++)
        *end++ = device_at(true, index, gpu_folder(&node->gpus[index]));
    uint32_t nics = 0;
    for (; nics < SYSFS_MAX_DEVICES; nics++) {
        const struct word folder = word_of(SYSFS_STAGE "/class/infiniband/mlx5_%" PRIu32 "/device", nics);
        if (access(folder.text, F_OK) != 0)
            break;
        *end++ = device_at(false, nics, folder);
    }

    for (const struct device *column = devices; column < end; column++)
        printf("\t%s", column->label.text);
    puts("\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID");
    for (const struct device *row = devices; row < end; row++) {
        printf("%s", row->label.text);
        for (const struct device *column = devices; column < end; column++)
            printf("\t%s", path_between(row, column, node->nvlinks).text);
        if (row->is_gpu)
            printf("\t%s\t%s\t\tN/A", sysfs_word(row->folder, "local_cpulist").text, row->numa_node.text);
        putchar('\n');
    }
    puts("\nLegend:\n\n"
         "  X    = Self\n"
         "  SYS  = Over PCIe, and from one NUMA node to another\n"
         "  NODE = Over PCIe, between host bridges of one NUMA node\n"
         "  PIX  = Through one PCIe switch\n"
         "  NV#  = Over # NVLinks\n\n"
         "  " EMULATED);
    if (nics > 0)
        puts("\nNIC Legend:\n");
    for (uint32_t nic = 0; nic < nics; nic++)
        printf("  NIC%" PRIu32 ": mlx5_%" PRIu32 "\n", nic, nic);
}
