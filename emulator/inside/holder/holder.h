/* The parts of the holder. Like the agent's, they succeed or exit. */
#ifndef EMULATOR_INSIDE_HOLDER_HOLDER_H
#define EMULATOR_INSIDE_HOLDER_HOLDER_H

#include "emulator/inside/agent/agent.h"
#include "emulator/inside/holder/folders.h"
#include "emulator/inside/protocol/holder.h"

/* A node's own, in memory, and writable by its programs. */
#define NODE_SCRATCH "/dev/shm"

struct forwarder {
    int acceptor;
    uint32_t service_count, interface_count;
    int listeners[HOLDER_MAX_SERVICES];
    int taps[AGENT_MAX_INTERFACES];
    int ports[AGENT_MAX_INTERFACES];
};

/* Moves the caller into new namespaces, and its next child into a new PID namespace too. */
void namespaces_enter(void);

/* Gives the node its own /proc, /sys and /dev. For the first process of its PID namespace. */
void mounts_build(const struct agent_setup *setup);
void mounts_set_hosts(const char *hosts);
/* Once the interfaces have their names: shows the node's RDMA devices in /sys. */
void sysfs_mount(void);

/* After mounts_build(): gives every process of the node the software in `folder` that `options` ask for. */
void software_install(const char *folder, uint32_t options);

/* Covers the host's /tmp with the node's own. */
void tmp_make_private(void);
/* If `path` lies in a folder of the host's /tmp, the node's own /tmp shows that folder from now on. */
void tmp_share(const char *path);

/* Makes the interface that network_configure() expects in this position. */
int forwarder_open_tap(uint32_t position, const struct agent_interface *interface);
void forwarder_set_carrier(int tap, bool up);
int forwarder_listen(const char *service);
/* Carries frames and clients between the node and the emulator, until `peer_socket` is hung up. */
void forwarder_serve(const struct forwarder *forwarder, int peer_socket);

#endif
