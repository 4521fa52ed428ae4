/* A diagnosis under way: what the checks share, and how they write a finding. */
#ifndef FABRIC_MODEL_DIAGNOSIS_INQUIRY_H
#define FABRIC_MODEL_DIAGNOSIS_INQUIRY_H

#include "fabric-model/diagnosis/diagnosis.h"

struct inquiry {
    const struct observation *seen;
    const struct fabric *fabric;
    struct findings *findings;
    bool *blamed;   /* by port: a finding already accounts for what is slow here */
    bool disturbed; /* a fault has moved or delayed traffic, so collisions between switches prove nothing */

    /* What the surveys have found. */
    struct uplinks *uplinks; /* by device */
    struct inflow *inflows;  /* by NIC */
    bool traffic_known;      /* the jobs account for all traffic */
    struct root *roots;      /* the busiest first */
    uint32_t root_count, root_capacity;

    struct finding spare; /* written to in place of one for which there was no memory */
    bool out_of_memory;
};

/* The checks. Each may rely on what those before it have blamed. */
void check_links_down(struct inquiry *inquiry);
void check_degraded_links(struct inquiry *inquiry);
void check_lossy_links(struct inquiry *inquiry);
void check_cabling(struct inquiry *inquiry);
void check_hosts(struct inquiry *inquiry);
void check_job_settings(struct inquiry *inquiry);
void check_hot_spots(struct inquiry *inquiry);
void check_victims(struct inquiry *inquiry);
void check_placement(struct inquiry *inquiry);
void check_oversubscription(struct inquiry *inquiry);
void check_uplink_counts(struct inquiry *inquiry);
void check_collisions(struct inquiry *inquiry);

/* Zeroed; NULL, with the inquiry marked, when memory runs out. Release it with free(). */
void *inquiry_array(struct inquiry *inquiry, uint32_t count, size_t item_bytes);
/* All zero when no counters were read. */
const struct port_counters *inquiry_counters(const struct inquiry *inquiry, uint32_t port);
/* Also decides whether the fault has disturbed traffic. */
void inquiry_blame_cable(struct inquiry *inquiry, uint32_t port);

static inline bool inquiry_on_roce(const struct inquiry *inquiry)
{
    return inquiry->fabric->settings.link_layer == LINK_LAYER_ROCE;
}

/* Never NULL. The pointer is valid until the next finding is added. */
struct finding *inquiry_add(struct inquiry *inquiry, enum finding_kind kind);
void finding_add_place(struct inquiry *inquiry, struct finding *finding, enum place_kind kind,
                       uint32_t index);
/* Adds both ends of a cable as places, `port` first. */
void finding_add_link(struct inquiry *inquiry, struct finding *finding, uint32_t port);
void finding_add_remedy(struct finding *finding, enum remedy_kind kind, uint64_t value);
void finding_free(struct finding *finding);

/* Returned by value, so that a call can stand in an argument list. */
struct port_label {
    char text[PORT_NAME_BYTES];
};

struct port_label port_label(const struct fabric *fabric, uint32_t port);

static inline const struct device *port_device(const struct fabric *fabric, uint32_t port)
{
    return &fabric->devices[fabric->ports[port].device];
}

static inline bool port_joins_switches(const struct fabric *fabric, uint32_t port)
{
    return port_device(fabric, port)->kind == DEVICE_SWITCH && fabric_peer_switch(fabric, port) != NO_INDEX;
}

static inline const char *port_switch_name(const struct fabric *fabric, uint32_t port)
{
    return port_device(fabric, port)->name;
}

#endif
