/*
 * A node's description of its GPUs. The emulator writes it before the node's first program starts, and only
 * when the testbed has GPUs. It never changes.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_GPUS_H
#define EMULATOR_INSIDE_PROTOCOL_GPUS_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "emulator/inside/protocol/sysfs.h"
#include "fabric-model/hardware/hardware.h"

/* In SYSFS_STAGE: a struct node_gpus. */
#define GPUS_FILE "gpus"

enum {
    GPU_UUID_BYTES = 16,
    GPU_NO_NIC = -1,
};

struct node_gpu {
    uint8_t uuid[GPU_UUID_BYTES]; /* follows from the node's name and the GPU's index */
    struct pci_address address;
    uint32_t numa_node;
    int32_t nic; /* the N of the mlx5_N on its PCI switch, or GPU_NO_NIC */
};

struct node_gpus {
    char name[MODEL_NAME_BYTES];
    uint64_t memory_bytes;
    uint32_t count;
    uint32_t nvlinks, multiprocessors, capability; /* of each GPU */
    struct node_gpu gpus[MAX_GPUS_PER_NODE];
};

struct gpu_uuid_text {
    char text[sizeof "GPU-01234567-0123-0123-0123-0123456789ab"];
};

static inline struct gpu_uuid_text node_gpu_uuid(const struct node_gpu *gpu)
{
    struct gpu_uuid_text uuid = {"GPU-"};
    for (size_t i = 0, at = strlen(uuid.text); i < GPU_UUID_BYTES; i++) {
        const bool starts_group = i >= 4 && i <= 10 && i % 2 == 0;
        at += (size_t)snprintf(uuid.text + at, sizeof uuid.text - at, "%s%02x", starts_group ? "-" : "",
                               gpu->uuid[i]);
    }
    return uuid;
}

/* False outside a node, and on a node without GPUs. */
static inline bool node_gpus_read(struct node_gpus *gpus)
{
    const int file = open(SYSFS_STAGE "/" GPUS_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool whole = read(file, gpus, sizeof *gpus) == (ssize_t)sizeof *gpus;
    close(file);
    return whole;
}

#endif
