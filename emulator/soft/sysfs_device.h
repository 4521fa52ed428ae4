/*
 * One of a node's devices, as Linux shows a ConnectX (Documentation/ABI/stable/sysfs-class-infiniband).
 * sysfs_adapter.c has its InfiniBand classes, sysfs_counters.c its counters, and sysfs_pci.c its PCI
 * function. sysfs_gpus.c has the GPUs beside the devices.
 */
#ifndef EMULATOR_SOFT_SYSFS_DEVICE_H
#define EMULATOR_SOFT_SYSFS_DEVICE_H

#include <net/if.h>

#include "emulator/inside/protocol/mad.h"
#include "emulator/inside/protocol/sysfs.h"
#include "emulator/inside/protocol/verbs.h"
#include "emulator/soft/sysfs_tree.h"
#include "fabric-model/engine/counters.h"
#include "fabric-model/topology/fabric.h"

/* What faults and subnet managers change. */
struct sysfs_state {
    struct wire_device verbs;
    struct mad_adapter management;
    struct pcie_slot slot; /* neither part is 0 */
    uint32_t signalling_mbps;
};

struct sysfs_counts {
    struct port_counters port;      /* since they were cleared */
    struct port_counters transport; /* since the start */
    uint64_t verbs[VERBS_COUNTERS];
};

struct sysfs_device {
    uint32_t number, nic;
    char interface[IF_NAMESIZE];
    struct sysfs_folder function, port;
    struct sysfs_state state; /* as the files have them */
    struct sysfs_counts counts;
};

/* Each "add" writes what never changes, from `device->state`. Each "show" writes the rest. */

/* Sets `device->function`. */
void sysfs_add_function(const struct sysfs_folder *root, struct sysfs_device *device,
                        const struct hardware *hardware, struct pcie_slot designed);
void sysfs_show_function(const struct sysfs_device *device);

/* After the node's `device_count` devices, whose switches the GPUs share. */
void sysfs_add_gpus(const struct sysfs_folder *root, const struct fabric *fabric, uint32_t node_index,
                    uint32_t device_count, struct pcie_slot slot);
void sysfs_add_gpu_function(const struct sysfs_folder *root, const struct hardware *hardware, uint32_t index,
                            bool has_switch, struct pcie_slot slot);

void sysfs_add_classes(const struct sysfs_folder *root);
/* Sets `device->port`. */
void sysfs_add_adapter(const struct sysfs_folder *root, struct sysfs_device *device,
                       const struct nic_model *model, const char *node_name);
void sysfs_show_port(const struct sysfs_device *device);

void sysfs_add_counters(const struct sysfs_device *device);
/* Writes those that differ from `device->counts`, which it then replaces. */
void sysfs_show_counters(struct sysfs_device *device, const struct sysfs_counts *counts);

#endif
