/*
 * Services: what the drop-in libraries of the soft data path talk to. Each has a name, a row in
 * emulator/soft/soft.c and a protocol of its own. Every node has its own listening socket for each, so a
 * client cannot lie about where it is; nothing else that it sends is trusted.
 *
 * A node's device mlx5_N, with the netdev railN, is its attachment N in the simulation's networks. An
 * instance may have none, or several on one NIC.
 */
#ifndef EMULATOR_NODE_SERVICE_H
#define EMULATOR_NODE_SERVICE_H

#include <assert.h>
#include <stdint.h>
#include <sys/types.h>

#include "emulator/core/pacer.h"
#include "emulator/core/tenancy.h"
#include "fabric-model/network/network.h"

struct services;

struct service_client {
    int socket; /* a unix stream, non-blocking */
    uint32_t node;
    pid_t pid;
};

struct service {
    const char *name; /* as given to dropin_connect() */
    /* Returns its state. Called as the testbed is made, in the order of the table. */
    void *(*create)(const struct services *services, struct error *error);
    /* Takes over the client's socket, even when it cannot serve it. */
    void (*accept)(void *state, const struct service_client *client);
    /* Drops the clients of a vacated node at once. May be NULL; their processes are killed anyway. */
    void (*vacate)(void *state, uint32_t node);
    /* Closes its clients and its handles on the loop. The simulation still exists. */
    void (*stop)(void *state);
    /* Called after the loop has run dry and the simulation is destroyed. */
    void (*destroy)(void *state);
    /* As in struct datapath. May be NULL. */
    bool (*grow)(void *state, const struct fabric *before);
};

/* The services of a data path, and what they are given. */
struct services {
    struct pacer *pacer;
    const struct tenancy *tenancy;
    bool gpus;                          /* the nodes have emulated GPUs */
    const struct service *const *table; /* ends in NULL */
    void **states;                      /* by row of the table */
    uint32_t count;                     /* of those that have been created */
};

/* The state of a service that has been created. One that uses another comes after it in the table. */
static inline void *service_state(const struct services *services, const struct service *service)
{
    uint32_t row = 0;
    while (row < services->count && services->table[row] != service)
        row++;
    assert(row < services->count);
    return services->states[row];
}

#endif
