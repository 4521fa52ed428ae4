/* What the files behind machine.h share. */
#ifndef EMULATOR_CLOUD_MACHINE_STATE_H
#define EMULATOR_CLOUD_MACHINE_STATE_H

#include <jansson.h>

#include "emulator/cloud/machine_boot.h"
#include "emulator/core/datapath.h"

#define MACHINE_KIND "machine"

/* A machine on its node. */
struct tenant {
    struct machine machine;
    struct filter *filter; /* NULL until a packet needs it */
    struct filter_rules rules;
    uint64_t rules_expire_ms;
};

/* The machines of one cluster, or those of none. It lasts as long as a member or a change refers to it. */
struct cluster {
    char id[MACHINE_NAME_BYTES];
    struct census members;
    uint32_t pending_changes;
    uint32_t slot;
};

struct machines {
    struct nodes *nodes;
    struct fabric *fabric;
    struct networks *networks;
    struct store *store;

    /* These run ahead with the open transaction. */
    enum placement_policy policy;
    struct placer placer;
    struct cluster **clusters;
    uint32_t cluster_count, cluster_capacity;
    struct name_map cluster_slots;

    /* These follow commits. */
    struct tenant **tenant_of_node;
    struct networks *vpcs;
    struct hardware *hardware_kinds;
    uint32_t hardware_count;

    struct {
        machine_rule_source *read;
        void *context;
    } rule_sources[MACHINE_PROVIDERS];
    struct machine_boot_source boot_sources[MACHINE_PROVIDERS];
};

/* Makes it if there is none. */
struct cluster *cluster_with(struct machines *machines, const char *id, struct error *error);
void cluster_remove(struct machines *machines, struct cluster *cluster);

/* NULL when memory runs out. */
json_t *machine_to_json(const struct machine *machine);
bool machine_from_json(json_t *body, struct machine *machine, struct error *error);

/* Each changes the live model. The node of a machine that moves in is in the default network. */
bool tenant_move_in(struct machines *machines, const struct machine *machine, struct error *error);
void tenant_move_out(struct machines *machines, uint32_t node);
/* Gives a node the hardware of an instance's GPUs; zero gives it back the fabric's. */
void tenant_equip(struct machines *machines, uint32_t node, struct instance_gpus gpus);
/* Publishes that a machine has come, gone or been renamed. */
void tenants_announce(const struct machines *machines);
/* All but `grow`. */
struct tenancy tenants_as_tenancy(struct machines *machines);
struct node_aliases tenants_as_aliases(struct machines *machines);

#endif
