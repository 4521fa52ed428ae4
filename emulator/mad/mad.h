/*
 * The management plane: the fabric as one InfiniBand subnet, and the management datagrams (MADs) that cross
 * it. A MAD takes no model time and moves no counter, but it follows live cables and the forwarding tables,
 * and is lost where they fail. On arrival a response goes to the agent that waits for it. A request goes to
 * the device's own attribute, or to a program's agent on that port, or else to the class's `serve`.
 *
 * MADs are in network byte order; libibmad's mad_get_field() and mad_set_field() know their layouts.
 */
#ifndef EMULATOR_MAD_MAD_H
#define EMULATOR_MAD_MAD_H

#include <infiniband/umad_sm.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "emulator/inside/protocol/mad.h"
#include "emulator/node/service.h"

#define MAD_DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)

enum {
    MAD_UNICAST_LIDS = 0xc000, /* 0 is no LID */
    MAD_PERMISSIVE_LID = 0xffff,
    MAD_NO_ROUTE = 0xff, /* in a forwarding table */
    MAD_LIDS_IN_BLOCK = 64,
    MAD_LANE_ARBITRATION_ENTRIES = 16, /* in each of the two tables */
};

/* PortInfo's PortState. */
enum mad_port_state {
    MAD_PORT_DOWN = 1,
    MAD_PORT_INIT,
    MAD_PORT_ARMED,
    MAD_PORT_ACTIVE,
};

/* SMInfo's SMState. */
enum mad_manager_state {
    MAD_MANAGER_NOT_ACTIVE,
    MAD_MANAGER_DISCOVERING,
    MAD_MANAGER_STANDBY,
    MAD_MANAGER_MASTER,
};

/* What managers have done to a port. Its LID is the fabric's `ports[].lid`. */
struct mad_port {
    uint8_t *written; /* the PortInfo as last set, for the fields that only need keeping; or NULL */
    struct mad_baseline *baseline; /* its counters when they were cleared; or NULL */
    uint16_t manager_lid;          /* 0 for the built-in manager's */
    uint8_t lmc;
    uint8_t state; /* while the cable is live; 0 counts as active */
    uint8_t barred_widths, barred_speeds, barred_extended_speeds; /* supported, but not enabled */
    uint8_t full_width, full_speed;                               /* the cable's before any fault */
    bool disabled;
};

struct mad_switch {
    struct mad_port port_zero;
    uint8_t *ports_toward; /* by device: the port number that leads to this switch; NULL until needed */
    uint64_t ports_toward_faults;
};

struct mad_subnet {
    struct pacer *pacer;
    struct simulation *simulation;
    struct fabric *fabric;
    struct mad_port *ports;      /* by the fabric's port */
    struct mad_switch *switches; /* by device */
    uint32_t *port_of_lid;       /* a switch's LID gives its first port */
    uint16_t top_lid;
    enum mad_manager_state manager_state; /* of the built-in manager */
    uint32_t manager_ports[MAX_PLANES];   /* read it through mad_manager_port() */

    uint32_t manager_activity;

    struct takeover *takeover; /* NULL while the built-in manager is in charge */

    LIST_HEAD(, mad_client) clients;
    uint32_t last_agent_tag;
    struct {
        uint64_t steps, at_ns;
        bool moving;
    } counted;
};

/* Its state is the subnet. */
extern const struct service mad_service;

/* Assigns a LID to each port that has none or a duplicate. */
struct mad_subnet *mad_subnet_create(struct pacer *pacer, struct error *error);
/* Takes in the ports that the fabric has gained. False when memory runs out. */
bool mad_subnet_grow(struct mad_subnet *subnet, const struct fabric *before);
/* Ends its clients too; the loop must run once more. */
void mad_subnet_destroy(struct mad_subnet *subnet);

/* Each is NO_INDEX when there is none. */
uint32_t mad_port_of_lid(const struct mad_subnet *subnet, uint32_t lid);
uint32_t mad_nic_of_lid(const struct mad_subnet *subnet, uint32_t lid);
uint16_t mad_lid_of_nic(const struct mad_subnet *subnet, uint32_t nic);
/* Any port of a switch stands for the switch in these three. */
void mad_assign_lid(struct mad_subnet *subnet, uint32_t port, uint16_t lid, uint8_t lmc);
struct mad_port *mad_end_port(const struct mad_subnet *subnet, uint32_t port);
/* The master's LID, as this port knows it. */
uint16_t mad_manager_lid(struct mad_subnet *subnet, uint32_t port);
/* Where the built-in manager of this port's plane runs: a live switch of the top tier, if there is one. */
uint32_t mad_manager_port(struct mad_subnet *subnet, uint32_t port);
bool mad_hosts_manager(struct mad_subnet *subnet, uint32_t device);
enum mad_port_state mad_port_state(const struct mad_subnet *subnet, uint32_t port);
/* The partition keys of an adapter's port or a switch; unused entries are 0. */
void mad_partition_keys(const struct mad_subnet *subnet, uint32_t port, uint16_t keys[MAD_PARTITION_KEYS]);

/* One port's since they were last cleared, as of the last simulation_counters(). */
void mad_port_counters(const struct mad_subnet *subnet, uint32_t port, struct port_counters *values);
/* Fills in every port's counters since they were last cleared. Returns the longest time that any has counted
 * traffic for. */
uint64_t mad_read_counters(const struct mad_subnet *subnet, struct port_counters *values);

static inline bool mad_on_switch(const struct fabric *fabric, uint32_t port)
{
    return fabric->devices[fabric->ports[port].device].kind == DEVICE_SWITCH;
}

/* The far end of a device's port; NO_INDEX unless its cable is live. */
uint32_t mad_cross(const struct fabric *fabric, uint32_t device, uint32_t number);
/* A switch's linear forwarding table: a port number, 0 for the switch itself, or MAD_NO_ROUTE. */
uint8_t mad_forwarding_entry(struct mad_subnet *subnet, uint32_t device, uint32_t lid);
/* The port by which a packet from `port` (of a switch: from the switch itself) arrives; NO_INDEX if lost. */
uint32_t mad_route(struct mad_subnet *subnet, uint32_t port, uint32_t lid);

/* A MAD on its way. A message of the multi-packet protocol (RMPP) travels whole: one header, then all its
 * data. */
struct mad {
    struct mad_subnet *subnet;
    uint8_t *bytes; /* at least MAD_BYTES, zero beyond `length`; aligned for struct umad_hdr */
    uint32_t length;
    uint32_t from_port;
    uint32_t port, device; /* where it arrived; mad_transmit() sets them */
    uint16_t to_lid;       /* ignored on a directed route */
    uint8_t sl;
};

static inline struct umad_hdr *mad_header(const struct mad *mad)
{
    return (struct umad_hdr *)(void *)mad->bytes;
}

static inline bool mad_is_response(const struct mad *mad)
{
    return mad_header(mad)->method & UMAD_METHOD_RESP_MASK ||
           mad_header(mad)->method == UMAD_METHOD_TRAP_REPRESS;
}

static inline bool mad_class_manages_subnet(uint8_t class_id)
{
    return class_id == UMAD_CLASS_SUBN_LID_ROUTED || class_id == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

/* Carries a MAD, such as a trap, from `from_port` and delivers it. False when it is lost or no one takes it.
 */
bool mad_transmit(struct mad *mad);
/* Sends a whole response, header and all, back to where the request came from. */
void mad_reply(const struct mad *request, uint8_t *bytes, uint32_t length);
/* Whether a program on an adapter's port takes subnet-management requests: PortInfo's IsSM. */
bool mad_port_runs_manager(const struct mad_subnet *subnet, uint32_t port);

/*
 * An attribute that every device answers for itself. `data` is the attribute's place in the MAD; `get` finds
 * it zeroed, and follows a `set`. Both return a UMAD_STATUS_*.
 */
struct mad_attribute {
    uint16_t id;
    uint16_t (*get)(const struct mad *request, uint32_t modifier, uint8_t *data);
    uint16_t (*set)(const struct mad *request, uint32_t modifier, uint8_t *data); /* may be NULL */
};

/* The list of classes is in transmit.c. */
struct mad_class {
    uint8_t id;
    const struct mad_attribute *attributes;
    uint32_t attribute_count;
    /* Takes any other request, and answers it with mad_reply(); false for one not meant for it. May be NULL.
     */
    bool (*serve)(const struct mad *request);
};

/* NULL when the class, which may itself be NULL, has none such. */
const struct mad_attribute *mad_find_attribute(const struct mad_class *class, uint16_t id);
/* Answers a Get or Set with the attribute, as for those of the table. */
void mad_answer(const struct mad *request, const struct mad_attribute *attribute);

/* The subnet-management attributes, for the administrator's records too. `port` is the one asked through. */
void mad_describe_node(const struct mad_subnet *subnet, uint32_t device, uint8_t data[UMAD_LEN_SMP_DATA]);
void mad_node_info(const struct mad_subnet *subnet, uint32_t port, uint8_t data[UMAD_LEN_SMP_DATA]);
void mad_switch_info(const struct mad_subnet *subnet, uint32_t device, uint8_t data[UMAD_LEN_SMP_DATA]);
void mad_port_info(struct mad_subnet *subnet, uint32_t port, uint32_t number,
                   uint8_t data[UMAD_LEN_SMP_DATA]);
void mad_manager_info(struct mad_subnet *subnet, uint32_t port, uint8_t data[UMAD_LEN_SMP_DATA]);

#endif
