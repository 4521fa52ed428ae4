/*
 * The virtual switch of the guests' network interfaces. A port of it is a socket that carries
 * Ethernet frames. A rail's frames cross the packet engine if the data path `sends_frames`; all others go
 * straight to their receivers.
 *
 * What it holds is bounded. A sender is not read while its NIC's queue is full, and a receiver that falls
 * behind has its NIC paused, so that the fabric backs up as it does behind a slow host.
 */
#ifndef EMULATOR_NODE_VSWITCH_H
#define EMULATOR_NODE_VSWITCH_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/core/datapath.h"
#include "fabric-model/network/network.h"

struct vswitch;

/* With `sends_frames` it becomes the simulation's frame listener, and must outlive the simulation. */
struct vswitch *vswitch_create(const struct datapath_context *context, bool sends_frames,
                               struct error *error);
/* Makes room for the NICs that the fabric has gained. False when memory runs out. */
bool vswitch_grow(struct vswitch *vswitch, const struct fabric *before);
void vswitch_destroy(struct vswitch *vswitch);

/* Each returns the guest's end of a new socket, which the caller closes, or -1. An instance's management
 * interface is its VPC interface. */
int vswitch_connect_rail(struct vswitch *vswitch, const struct interface *interface, struct error *error);
int vswitch_connect_management(struct vswitch *vswitch, uint32_t node, struct error *error);
/* Closes whichever of the node's ports are connected. */
void vswitch_disconnect(struct vswitch *vswitch, uint32_t node);

#endif
