/*
 * Where the ranks of real NCCL programs meet. The hub forms their communicators, matches their calls in order
 * and runs each on the live fabric as a scenario's job would. It has no socket and no wall clock of its own.
 *
 * Nothing in a request is trusted. The memory for ranks, for calls that wait and for transfers is bounded,
 * and a communicator that would pass a bound fails.
 */
#ifndef EMULATOR_NCCL_HUB_H
#define EMULATOR_NCCL_HUB_H

#include <sys/queue.h>

#include "emulator/inside/protocol/nccl.h"
#include "fabric-model/simulation/simulation.h"

struct nccl_client;

/* These are also called from within the simulation, and may not call the hub. */
struct nccl_listener {
    /* `memory` is a descriptor to pass on, or -1. */
    void (*reply)(struct nccl_client *client, const struct nccl_reply *reply, int memory);
    /* Whether others wait for a call that the client has yet to make. */
    void (*wanted)(struct nccl_client *client, bool is_wanted);
    /* Traffic between two clients starts. If it returns true, landed() follows, before any reply. */
    bool (*launched)(struct nccl_client *from, struct nccl_client *to);
    void (*landed)(void *context);
    /* A descriptor of so much zeroed memory, or -1. */
    int (*create_memory)(uint64_t bytes);
};

/* The caller sets the first three and zeroes the rest. */
struct nccl_hub {
    struct simulation *simulation;
    const struct nccl_listener *listener;
    void *context;

    LIST_HEAD(, comm) comms;
    uint64_t seats, parts, runs; /* in use */
};

/* One rank of one communicator. The caller sets the first two and zeroes the rest. */
struct nccl_client {
    struct nccl_hub *hub;
    uint32_t node;

    uint32_t pending; /* requests with no reply yet */
    bool has_joined;
    struct comm *comm; /* NULL once it is out */
    uint32_t rank;
};

/* False when the request is malformed; the client must then leave. */
bool nccl_hub_request(struct nccl_client *client, const struct nccl_request *request,
                      const struct nccl_part *parts);
/* It gets no more replies. `how` is a constant that follows the rank's name, such as "has exited". */
void nccl_hub_leave(struct nccl_client *client, const char *how);
/* Call it for each second of wall time, while there is a communicator. */
void nccl_hub_tick(struct nccl_hub *hub);
/* After every client has left. */
void nccl_hub_free(struct nccl_hub *hub);

#endif
