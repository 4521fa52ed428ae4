/*
 * Where a node's NICs and GPUs sit on PCI Express. NIC N and GPU N share switch N, which has a host bridge
 * and a root port to itself. Whatever shows a node's devices asks pci_place_of(), so that all of them agree.
 */
#ifndef FABRIC_MODEL_HARDWARE_PCI_H
#define FABRIC_MODEL_HARDWARE_PCI_H

#include "fabric-model/base/error.h"
#include "fabric-model/base/keys.h"

enum {
    PCI_LIST_BYTES = 1024,
};

/* Each is a list, divided by spaces, with an entry for each switch. All three may be empty. */
struct pci_layout {
    char nic_addresses[PCI_LIST_BYTES];
    char gpu_addresses[PCI_LIST_BYTES];
    char numa_nodes[PCI_LIST_BYTES];
};

enum pci_endpoint {
    PCI_NIC,
    PCI_GPU,
};

/* From the processor outward. */
enum pci_hop {
    PCI_ROOT_PORT,
    PCI_UPSTREAM_PORT,
    PCI_DOWNSTREAM_PORT,
    PCI_ENDPOINT,
    PCI_HOPS,
};

/* Its function is 0. */
struct pci_address {
    uint16_t domain;
    uint8_t bus, device;
};

struct pci_place {
    struct pci_address path[PCI_HOPS];
    uint8_t last_bus; /* the highest below the switch */
    uint8_t numa_node;
};

struct pci_name {
    char text[sizeof "0000:00:00.0"];
};

extern const struct key_spec pci_keys[];

bool pci_check(const struct pci_layout *layout, struct error *error);
/* For a layout that has passed pci_check(). A switch beyond its lists gets a domain of its own, on NUMA node
 * 0. */
struct pci_place pci_place_of(const struct pci_layout *layout, enum pci_endpoint endpoint, uint32_t number);
/* As Linux writes it: "0000:18:00.0". */
struct pci_name pci_name_of(struct pci_address address);

#endif
