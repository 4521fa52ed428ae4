/* The parts of the holder. Like the agent's, they succeed or exit. */
#ifndef EMULATOR_INSIDE_HOLDER_HOLDER_H
#define EMULATOR_INSIDE_HOLDER_HOLDER_H

#include "emulator/inside/agent/agent.h"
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
/* The folder, or a link to it when LD_LIBRARY_PATH cannot hold its name. */
const char *mounts_listable_folder(const char *folder);
void mounts_set_hosts(const char *hosts);
/* The payload of a MESSAGE_FILES. */
void mounts_write_files(const char *files, uint32_t length);

/* Makes the interface that network_configure() expects in this position. */
int forwarder_open_tap(uint32_t position, const struct agent_interface *interface);
void forwarder_set_carrier(int tap, bool up);
int forwarder_listen(const char *service);
/* Carries frames and clients between the node and the emulator, until `peer_socket` is hung up. */
void forwarder_serve(const struct forwarder *forwarder, int peer_socket);

#endif
