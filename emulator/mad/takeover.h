/*
 * A real subnet manager in charge. While any program runs one, the built-in manager stands down and the model
 * follows what is programmed here. It starts as the built-in manager left it, so traffic never stops.
 */
#ifndef EMULATOR_MAD_TAKEOVER_H
#define EMULATOR_MAD_TAKEOVER_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/mad/mad.h"
#include "fabric-model/network/partition.h"

struct multicast_block {
    uint32_t modifier;
    uint8_t data[UMAD_LEN_SMP_DATA];
};

struct programmed_device {
    struct partition_table partitions; /* of ports that are no node's */
    uint8_t switch_info[UMAD_LEN_SMP_DATA];
    struct multicast_block *multicast;
    uint32_t multicast_count, multicast_capacity;
    bool port_state_changed;
};

struct arbitration_entry {
    uint8_t lane, weight;
};

enum arbitration_table {
    ARBITRATION_LOW,
    ARBITRATION_HIGH,
    ARBITRATION_TABLES,
};

struct lane_arbitration {
    struct arbitration_entry tables[ARBITRATION_TABLES][MAD_LANE_ARBITRATION_ENTRIES];
    uint8_t high_limit;
    bool is_set;
};

struct takeover {
    struct forwarding_tables *tables;
    struct partition_table *partitions; /* by NIC */
    struct programmed_device *devices;
    struct lane_arbitration arbitration;
    struct fabric_settings built_in_settings;

    uint64_t *link_changes; /* by port: how often it had gone down or up when last seen */
    uint64_t trap_count;
    struct subscription subscription;
};

/* Beginning or ending twice does nothing. If memory runs out, the built-in manager stays in charge. */
void takeover_begin(struct mad_subnet *subnet);
/* What the fabric has gained waits, unprogrammed, for the manager. False when memory runs out. */
bool takeover_grow(struct mad_subnet *subnet, const struct fabric *before);
void takeover_end(struct mad_subnet *subnet);
/* The P_Key table of an adapter's port or a switch, during a takeover. */
struct partition_table *takeover_partitions(const struct mad_subnet *subnet, uint32_t port);

#endif
