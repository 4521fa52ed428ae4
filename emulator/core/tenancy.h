/*
 * What a data path asks about the nodes that run instances. A cloud supplies the answers; without one, every
 * member is zero and every node is plain. An instance's RDMA interfaces are in the simulation's networks.
 */
#ifndef EMULATOR_CORE_TENANCY_H
#define EMULATOR_CORE_TENANCY_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/inside/protocol/endpoint.h"
#include "fabric-model/base/text.h"
#include "fabric-model/network/network.h"

/* How the programs of an instance reach its cloud. */
struct cloud_endpoints {
    struct node_cloud setup;
    const char *hosts; /* lines for /etc/hosts */
    /* Takes over the socket that the node has opened for one of the setup's endpoints. */
    void (*take_listener)(void *context, uint32_t node, uint32_t endpoint, int listener);
    void *context;
};

struct tenancy {
    void *context;
    /* Each VPC is a network of this set, in which an instance has one interface, on its node's first NIC. */
    const struct networks *vpcs;
    /* Counts the times that an instance has come, gone or been renamed. */
    uint64_t revision;
    /* Unless NULL, each instance has a private view of the files, whose disk is FOLDER/ID/disk. */
    const char *folder;
    const struct cloud_endpoints *endpoints; /* NULL where instances cannot reach their cloud */

    /* NULL for a plain node. The next four are only for nodes that have one. */
    const struct machine_interface *(*vpc_interface)(void *context, uint32_t node);
    const char *(*instance_id)(void *context, uint32_t node);
    const char *(*host_name)(void *context, uint32_t node);
    /* Appends the node's /etc/hosts. */
    void (*write_hosts)(void *context, uint32_t node, struct text *hosts);
    /* Appends who may log in, as struct guest_config has it, and a line of `notes` for each thing left out.
     */
    bool (*write_logins)(void *context, uint32_t node, struct text *logins, struct text *notes,
                         struct error *error);
    /* Whether the rules of two instances let an IPv4 packet go from one's VPC interface to the other's. */
    bool (*admit)(void *context, uint32_t from_node, uint32_t to_node, const uint8_t *packet, uint32_t length,
                  uint64_t now_ms);
    /* Takes in the nodes that the fabric has gained. False when memory runs out. */
    bool (*grow)(void *context, const struct fabric *before);
};

/* NULL for a plain node. */
static inline const struct machine_interface *tenancy_vpc_interface(const struct tenancy *tenancy,
                                                                    uint32_t node)
{
    return tenancy->vpc_interface ? tenancy->vpc_interface(tenancy->context, node) : NULL;
}

#endif
