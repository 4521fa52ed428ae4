/* A port of the virtual switch, and the frames that wait there for its guest. */
#ifndef EMULATOR_NODE_VPORT_H
#define EMULATOR_NODE_VPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "emulator/core/conduit.h"
#include "fabric-model/base/text.h"
#include "fabric-model/network/network.h"

struct vport {
    struct vswitch *vswitch;
    struct conduit *conduit;
    struct interface interface; /* of a rail or a VPC */
    uint32_t node;
    bool defers;
    struct text deferred; /* frames, each after its length */
    LIST_ENTRY(vport) link;
};

LIST_HEAD(vport_list, vport);

/* Adds a copy of `pattern` to the list. Returns the guest's end of its socket, or -1. */
int vport_connect(uv_loop_t *loop, const struct vport *pattern, struct vport_list *list,
                  const struct conduit_listener *listener, struct error *error);
void vport_disconnect(struct vport *vport);
/* NULL when the interface is not connected. */
struct vport *vport_find(const struct vport_list *list, const struct interface *interface);

bool vport_is_behind(const struct vport *vport);
/* Drops the frame if the port is NULL or behind, as any Ethernet switch does when a queue is full. */
void vport_offer(struct vport *vport, const uint8_t *bytes, uint32_t length);
void vport_defer(struct vport *vport);
void vport_resume(struct vport *vport);

#endif
