/*
 * The virtual switch of the guests' network interfaces. A port of it is a socket that carries Ethernet
 * frames. A rail's frames cross the modelled fabric; all others go straight to their receivers.
 *
 * What it holds is bounded. A sender is not read while its NIC's queue is full. A receiver that falls behind
 * loses frames or, where RDMA is in them, has its NIC paused, so that the fabric backs up as it does behind a
 * slow host.
 */
#ifndef EMULATOR_NODE_VSWITCH_H
#define EMULATOR_NODE_VSWITCH_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/core/datapath.h"
#include "fabric-model/network/network.h"

struct vswitch;

struct vswitch_options {
    bool is_lossless; /* it pauses NICs, which needs the packet engine */
    /* Called before a frame is sent to a node that is not connected, and may connect it. May be NULL. */
    void (*wake)(void *context, uint32_t node);
    void *context;
    /* Called for each frame that goes to an instance's sshd, which may start programs. May be NULL. */
    void (*keep)(void *context, uint32_t node);
};

/* It becomes the simulation's frame listener, and must outlive the simulation. */
struct vswitch *vswitch_create(const struct datapath_context *context, const struct vswitch_options *options,
                               struct error *error);
/* Makes room for the NICs that the fabric has gained. False when memory runs out. */
bool vswitch_grow(struct vswitch *vswitch, const struct fabric *before);
void vswitch_destroy(struct vswitch *vswitch);

/* Each returns the guest's end of a new socket, which the caller closes, or -1. An instance's management
 * interface is its VPC interface. */
int vswitch_connect_rail(struct vswitch *vswitch, const struct interface *interface, struct error *error);
int vswitch_connect_management(struct vswitch *vswitch, uint32_t node, struct error *error);
/* Between these two calls, frames for the connected node are kept for it: its interfaces are not yet up. */
void vswitch_defer(struct vswitch *vswitch, uint32_t node);
void vswitch_resume(struct vswitch *vswitch, uint32_t node);
/* Closes whichever of the node's ports are connected. */
void vswitch_disconnect(struct vswitch *vswitch, uint32_t node);

#endif
