/* How a fabric behaves, apart from its shape. These apply to built and imported fabrics alike. */
#ifndef FABRIC_MODEL_TOPOLOGY_SETTINGS_H
#define FABRIC_MODEL_TOPOLOGY_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/topology/host.h"

enum {
    SERVICE_LEVELS = 16,
    MAX_LANES = 15, /* InfiniBand keeps the sixteenth for management */
};

enum link_layer {
    LINK_LAYER_INFINIBAND,
    LINK_LAYER_ROCE,
};

enum routing {
    ROUTING_STATIC,
    ROUTING_ECMP,
    ROUTING_ADAPTIVE,
    ROUTING_COUNT,
};

struct fabric_settings {
    enum link_layer link_layer;
    uint32_t mtu_bytes;
    uint64_t link_latency_ps;   /* of one cable, with its two transceivers */
    uint64_t switch_latency_ps; /* from a packet's first bit in to its first bit out */
    uint64_t buffer_bytes;      /* of one lane at one switch input; 0 sizes it to keep the link full */
    uint64_t reroute_delay_ps;  /* from a link or switch changing to the new routes */
    uint32_t lane_count;
    uint8_t lane_of_sl[SERVICE_LEVELS];
    uint8_t
        lane_weights[MAX_LANES]; /* at least 1: busy lanes of one priority share a link's bytes by these */
    uint16_t priority_lanes;     /* a bit for each lane that goes before all the others */
    enum routing routing;
    bool congestion_control; /* FECN and BECN on InfiniBand; ECN and DCQCN on RoCE */
    bool lossy;              /* RoCE without PFC: a full buffer drops packets */
    bool sharp;              /* the switches can add up an all-reduce */
    struct host host;        /* what every node and NIC starts with */
    struct pcie_slot pcie;
};

struct fabric_settings fabric_settings_default(enum link_layer link_layer);
/* Service level N rides lane N modulo the count, and all lanes are equal. */
void fabric_settings_use_lanes(struct fabric_settings *settings, uint32_t lane_count);

#endif
