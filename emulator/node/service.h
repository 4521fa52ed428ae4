/*
 * Services: what the drop-in libraries of the soft data path talk to. Each has a name, a row in service.c and
 * a protocol of its own. Every node has its own listening socket for each, so a client cannot lie about where
 * it is; all that it sends is to be distrusted.
 */
#ifndef EMULATOR_NODE_SERVICE_H
#define EMULATOR_NODE_SERVICE_H

#include <stdint.h>
#include <sys/types.h>

#include "emulator/testbed.h"
#include "fabric-model/network/network.h"

struct service_client {
    int socket; /* a unix stream, non-blocking */
    uint32_t node;
    pid_t pid;
};

struct service {
    const char *name; /* as given to dropin_connect() */
    /* Returns its state. Called as the testbed is made, in the order of the table. */
    void *(*create)(struct testbed *testbed, struct error *error);
    /* Takes over the client's socket, even when it cannot serve it. */
    void (*accept)(void *state, const struct service_client *client);
    /* The node changes hands: drops its clients at once. May be NULL; their processes are killed anyway. */
    void (*vacate)(void *state, uint32_t node);
    /* Closes its clients and its handles on the loop. The simulation still exists. */
    void (*stop)(void *state);
    /* Called after the loop has run dry and the simulation is destroyed. */
    void (*destroy)(void *state);
    /* As in struct datapath. May be NULL. */
    bool (*grow)(void *state, const struct fabric *before);
};

/* Ends in NULL. */
extern const struct service *const services[];

/* For a service that uses another, at any time after its own create() has returned. */
void *service_state(const struct testbed *testbed, const struct service *service);

/*
 * The interface behind a node's device mlx5_NUMBER, or NULL past its last; its netdev is railNUMBER. It names
 * the NIC, the network and the address. An instance has one device for each attachment, so it may have none,
 * or several on one NIC. The pointer lasts until the networks next change.
 */
static inline const struct interface *service_device(const struct testbed *testbed, uint32_t node,
                                                     uint32_t number)
{
    return networks_attachment(testbed->networks, node, number);
}

#endif
