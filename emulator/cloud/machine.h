/*
 * Machines: the running instances of every provider, each on a node of the fabric.
 *
 * machine_start(), machine_stop() and machine_rename() write to the store inside the caller's transaction.
 * The live model follows once that commits, and is untouched if it rolls back. A cluster network
 * or a VPC is in the model for as long as a machine runs in it, so providers need not announce them.
 */
#ifndef EMULATOR_CLOUD_MACHINE_H
#define EMULATOR_CLOUD_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/cloud/filter.h"
#include "fabric-model/base/text.h"
#include "fabric-model/network/network.h"
#include "fabric-model/placement/placement.h"

struct cloud_part;
struct machines;
struct nodes;
struct store;

enum {
    MACHINE_MAX_ATTACHMENTS = 32,
    MACHINE_NAME_BYTES = 256, /* of an id or a name, with its NUL */
};

enum machine_provider {
    MACHINE_IBM,
    MACHINE_NEBIUS,
    MACHINE_PROVIDERS,
};

/* An interface whose MAC is all zero gets a generated one. */
struct machine_spec {
    enum machine_provider provider;
    const char *id;
    const char *name;
    const char *host_name; /* NULL to go by its name */
    const char *vpc;       /* an id; machines with the same one reach each other on their VPC interfaces */
    struct machine_interface vpc_interface;
    /* The id of its cluster network or GPU cluster; NULL for a machine with no RDMA. */
    const char *cluster;
    /* Attachment I uses rail I modulo the node's rails. A machine with a cluster and no attachments gets a
     * prefix and an address on each rail by itself. */
    struct ipv4_prefix cluster_prefix;
    const struct machine_interface *attachments;
    uint32_t attachment_count;
    struct instance_gpus gpus;
};

enum machine_outcome {
    MACHINE_STARTED,
    MACHINE_NO_CAPACITY, /* every node is taken; nothing was written, and the error says so */
    MACHINE_FAILED,
};

/* Where a machine sits. fabric_pod_name() and fabric_su_name() give the names. */
struct machine_site {
    const char *fabric; /* the fabric's name */
    uint32_t node;      /* NO_INDEX for an instance that is not running */
    uint32_t pod, su;
};

/* Inside a transaction. Starting a running machine, or stopping or renaming a stopped one, does nothing. */
enum machine_outcome machine_start(struct machines *machines, const struct machine_spec *spec,
                                   struct error *error);
bool machine_stop(struct machines *machines, const char *id, struct error *error);
bool machine_rename(struct machines *machines, const char *id, const char *name, struct error *error);
/* Ends its programs and keeps its node. */
bool machine_reboot(struct machines *machines, const char *id, struct error *error);
/* These two see the transaction's own changes. */
bool machine_locate(struct machines *machines, const char *id, struct machine_site *site,
                    struct error *error);
uint32_t machines_free_node_count(const struct machines *machines);

/* Adds to empty lists the rules on the VPC interface of the instance `id`. It only reads the store.
 */
typedef bool machine_rule_source(void *context, const char *id, struct filter_rules *rules,
                                 struct error *error);
/* The machines of a provider that has no source are not filtered. */
void machines_set_rule_source(struct machines *machines, enum machine_provider provider,
                              machine_rule_source *source, void *context);

/* Puts the stored machines back on their nodes and fills in the nodes' tenancy. */
struct machines *machines_open(struct nodes *nodes, struct store *store, enum placement_policy policy,
                               uint64_t seed, struct error *error);
/* Lets a machine's node take whichever of these has its GPUs. They are copied. Call it once, after the
 * providers have set their boot sources, which say what the restored machines have. */
bool machines_offer_hardware(struct machines *machines, const struct hardware *kinds, uint32_t count,
                             struct error *error);
/* Before testbed_destroy(). */
void machines_close(struct machines *machines);
/* Opens and closes a cloud's machines, by its settings. */
extern const struct cloud_part machines_part;

/* A machine in the live model. */
struct machine {
    enum machine_provider provider;
    char id[MACHINE_NAME_BYTES];
    char name[MACHINE_NAME_BYTES];
    char host_name[MACHINE_NAME_BYTES]; /* empty for none */
    char vpc[MACHINE_NAME_BYTES];
    char cluster[MACHINE_NAME_BYTES]; /* empty for none */
    struct ipv4_prefix cluster_prefix;
    struct machine_interface vpc_interface;
    struct machine_interface attachments[MACHINE_MAX_ATTACHMENTS];
    uint32_t attachment_count;
    uint32_t node;
    struct instance_gpus gpus; /* not stored: its provider knows */
};

/* NULL for a plain node, and when `machines` is NULL. To list machines, ask about each node of the fabric. */
const struct machine *machines_on_node(const struct machines *machines, uint32_t node);

bool machine_is_host_name(const char *name);
/* The first of its host name, its name and its id that is a valid host name. */
const char *machine_host_name(const struct machine *machine);

#endif
