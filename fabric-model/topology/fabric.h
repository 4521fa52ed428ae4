/*
 * A fabric: switches and adapters, the cables between their ports, and the nodes that own the adapters.
 * Everything is an array, and everything refers to everything else by index (NO_INDEX for none). Sizes run
 * from one node to a few hundred thousand NICs.
 */
#ifndef FABRIC_MODEL_TOPOLOGY_FABRIC_H
#define FABRIC_MODEL_TOPOLOGY_FABRIC_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/array.h"
#include "fabric-model/base/error.h"
#include "fabric-model/base/name_map.h"
#include "fabric-model/base/suggest.h"
#include "fabric-model/base/text.h"
#include "fabric-model/hardware/hardware.h"
#include "fabric-model/topology/link_speed.h"
#include "fabric-model/topology/settings.h"

enum {
    MAX_DEVICE_PORTS = 254,
    MAX_PLANES = 32,
    MAX_FABRIC_PORTS = 8 << 20,
    PORT_NAME_BYTES = 160,
    MAX_NAME_BYTES = 128, /* of a node's or switch's name, or a description, with its NUL */
    FULL_WIDTH = 4,       /* the lanes of an ordinary cable */
};

enum device_kind {
    DEVICE_SWITCH,
    DEVICE_ADAPTER,
};

/* Who made a device, as its NodeInfo says. */
struct product {
    uint32_t vendor_id;
    uint32_t device_id;
    uint64_t system_guid; /* shared by the chips of one chassis */
};

struct device {
    enum device_kind kind;
    char *name;        /* a switch's unique name; NULL for an adapter, which goes by its node */
    char *description; /* as ibnetdiscover shows it; NULL for an adapter described as "NODE mlx5_RAIL" */
    uint64_t guid;
    struct product product;
    uint32_t first_port; /* port number N is ports[first_port + N - 1] */
    uint32_t port_count;
    uint32_t lid;
    uint32_t tier;  /* 0 for an adapter, 1 for a leaf */
    uint32_t pod;   /* of a leaf or spine */
    uint32_t su;    /* of a leaf */
    uint32_t plane; /* of a switch */
    bool up;
};

/* One end of a cable. Both ends always agree on the cable's state. */
struct port {
    uint32_t device;
    uint32_t peer; /* NO_INDEX when uncabled */
    uint32_t nic;  /* NO_INDEX unless the port is a node's */
    enum link_speed speed;
    uint8_t width; /* physical lanes in use: 1, 2, 4, 8 or 12 */
    bool enabled;  /* the cable itself is up */
    bool active;   /* cabled, enabled, and both devices up */
    uint32_t lid;  /* a switch's ports share its LID and GUID; an adapter's have their own */
    uint64_t guid;
    uint64_t rate_bps;
    uint64_t nominal_bps; /* the rate before any fault */
    uint64_t latency_ps;
    double loss;           /* chance that a packet of the fabric's MTU is corrupted on the cable */
    double bit_error_rate; /* above 0 when that chance depends on the packet's size */
};

struct nic {
    uint32_t node;
    uint32_t port;
    uint32_t plane; /* no cables join NICs of different planes */
    struct pcie_slot pcie;
};

/* The GPUs that a cloud sells an instance with. Zero is a node that no instance runs on. */
struct instance_gpus {
    const char *model; /* static, such as "H200"; empty for an instance without GPUs */
    uint32_t count;
};

struct node {
    char *name;
    uint32_t first_nic; /* rail R is nics[first_nic + R] */
    uint32_t nic_count;
    uint32_t pod; /* PODs and SUs are numbered from 0 across the whole fabric */
    uint32_t su;
    struct host host;
    struct instance_gpus instance;
    const struct hardware *hardware; /* borrowed; NULL unless its instance has other GPUs than the fabric */
};

/* Further names for nodes, which the layers above know: those of the instances that run on them. */
struct node_aliases {
    /* False when the name is refused. Otherwise it sets `node`, to NO_INDEX when the name is no alias. */
    bool (*find)(void *context, const char *name, uint32_t *node, struct error *error);
    void (*suggest)(void *context, struct suggestion *suggestion);
    void *context;
};

struct fabric;

/* Lets the layers above follow a simulation's growth, before its engine does. False when memory runs out. */
struct growth_listener {
    bool (*grew)(void *context, const struct fabric *before);
    void *context;
};

struct fabric {
    char *name;
    struct fabric_settings settings;
    struct hardware hardware; /* of a node that has none of its own; set it before the fabric is simulated */
    struct device *devices;
    struct port *ports;
    struct nic *nics;
    struct node *nodes;
    uint32_t device_count, port_count, nic_count, node_count;
    uint32_t device_capacity, port_capacity, nic_capacity, node_capacity;
    uint32_t pod_count, su_count;
    uint32_t plane_count; /* see planes.h */
    struct name_map node_names, switch_names;
    struct node_aliases aliases;     /* zero for none */
    struct growth_listener listener; /* likewise */
    struct hierarchy *hierarchy;  /* what an import calls the PODs and SUs, by their numbers; may be NULL */
    struct fabric_design *design; /* what it was built from; NULL for an import */
    struct text import_notes;     /* a line for each thing that an import assumed or left out */
};

struct fabric *fabric_create(const char *name, const struct fabric_settings *settings, struct error *error);
void fabric_destroy(struct fabric *fabric);

/* Building by hand. Strings are copied. Each returns the new index, or NO_INDEX with the error filled. */
uint32_t fabric_add_switch(struct fabric *fabric, const char *name, uint64_t guid, uint32_t port_count,
                           struct error *error);
uint32_t fabric_add_adapter(struct fabric *fabric, uint64_t guid, uint32_t port_count, struct error *error);
/* The adapter ports become the node's NICs, in rail order. */
uint32_t fabric_add_node(struct fabric *fabric, const char *name, const uint32_t *ports, uint32_t port_count,
                         struct error *error);
void fabric_connect(struct fabric *fabric, uint32_t port, uint32_t peer, enum link_speed speed,
                    uint8_t width);
bool fabric_describe(struct fabric *fabric, uint32_t device, const char *description, struct error *error);

/* Changes to a cable, named by either end, or to a switch. */
void fabric_link_enable(struct fabric *fabric, uint32_t port, bool enabled);
/* Scales the rate with the width. */
void fabric_link_set_width(struct fabric *fabric, uint32_t port, uint8_t width);
void fabric_link_set_rate(struct fabric *fabric, uint32_t port, uint64_t rate_bps);
/* Each of these two replaces the other. */
void fabric_link_set_loss(struct fabric *fabric, uint32_t port, double loss);
void fabric_link_set_bit_errors(struct fabric *fabric, uint32_t port, double bit_error_rate);
void fabric_link_set_latency(struct fabric *fabric, uint32_t port, uint64_t latency_ps);
void fabric_switch_enable(struct fabric *fabric, uint32_t device, bool up);

/*
 * Lookups by the names users type: in any letter case, by GUID, or by a switch's description. Each returns
 * NO_INDEX with an error that suggests a near name.
 */
uint32_t fabric_find_node(const struct fabric *fabric, const char *name, struct error *error);
uint32_t fabric_find_switch(const struct fabric *fabric, const char *name, struct error *error);
/* "node0007/3", or "node0007" for rail 0. */
uint32_t fabric_find_nic(const struct fabric *fabric, const char *name, struct error *error);
/* A NIC's name or "SWITCH/17"; the port must be cabled. */
uint32_t fabric_find_port(const struct fabric *fabric, const char *name, struct error *error);
/* Writes the name that fabric_find_port() reads, and returns `name`. */
const char *fabric_port_name(const struct fabric *fabric, uint32_t port, char name[PORT_NAME_BYTES]);
/* "pod01" and "su001" for number 0; each returns `name`. */
const char *fabric_pod_name(uint32_t pod, char name[MAX_NAME_BYTES]);
const char *fabric_su_name(uint32_t su, char name[MAX_NAME_BYTES]);
/* What ibnetdiscover shows for a device; the result may or may not be `buffer`. */
const char *fabric_description(const struct fabric *fabric, uint32_t device, char buffer[PORT_NAME_BYTES]);

/* The chance that the cable corrupts a packet of this size. */
double fabric_packet_loss(const struct fabric *fabric, uint32_t port, uint32_t bytes);

/* A node's own hardware has the fabric's number of GPUs, and neither has racks. */
static inline const struct hardware *fabric_node_hardware(const struct fabric *fabric, uint32_t node)
{
    return fabric->nodes[node].hardware ? fabric->nodes[node].hardware : &fabric->hardware;
}

/* As printed on the device: from 1. */
static inline uint32_t fabric_port_number(const struct fabric *fabric, uint32_t port)
{
    return port - fabric->devices[fabric->ports[port].device].first_port + 1;
}

/* The switch at the far end of a port's cable; NO_INDEX when there is an adapter or nothing. */
static inline uint32_t fabric_peer_switch(const struct fabric *fabric, uint32_t port)
{
    const uint32_t peer = fabric->ports[port].peer;

    if (peer == NO_INDEX || fabric->devices[fabric->ports[peer].device].kind != DEVICE_SWITCH)
        return NO_INDEX;
    return fabric->ports[peer].device;
}

/* True at exactly one end of each cable. */
static inline bool fabric_port_leads_cable(const struct fabric *fabric, uint32_t port)
{
    return fabric->ports[port].peer != NO_INDEX && fabric->ports[port].peer < port;
}

#endif
