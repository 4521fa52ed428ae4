/* The parts of the holder. Like the agent's, they succeed or exit. */
#ifndef EMULATOR_INSIDE_HOLDER_HOLDER_H
#define EMULATOR_INSIDE_HOLDER_HOLDER_H

#include <sys/stat.h>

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

/* Before mounts_build(): makes a copy-on-write view of the host's files the root. `disk` takes its writes. */
void view_enter(const char *disk);
/* Gives the root of a view a /dev, /proc and /sys that lead to nothing of the host's. */
void confine_mount_kernel(const char *root);
/* Once the node is set up: its programs can neither change the kernel's settings nor mount. */
void confine_programs(void);
void mount_protect(const char *target, bool with_those_beneath);

enum {
    MOST_COPIED_BYTES = 1 << 20,
};

/* Each leaves a target that exists as it is, and two say whether they made it. What cannot be read is left
 * out. */
bool copy_bytes(int source, const char *target, mode_t mode);
void copy_file(const char *file, const struct stat *status, const char *target);
bool copy_folder(const char *folder, const struct stat *status, const char *target);
/* For an ordinary user: fills the new upper layer of `folder` with what the user could not otherwise change.
 */
void copy_system_folders(const char *folder, const char *upper);
/* Whether it is "." or "..". */
bool is_dot(const char *name);

/* Once loopback is up: listens where the setup says that the cloud is, and trusts its certificate. */
void endpoints_open(const struct agent_setup *setup, int acceptor);

/* Covers the host's /tmp with the node's own. */
void tmp_make_private(void);
/* If `path` lies in a folder of the host's /tmp, the node's own /tmp shows that folder from now on. */
void tmp_share(const char *path);

/* Makes the interface that network_configure() expects in this position. */
int forwarder_open_tap(uint32_t position, const struct agent_interface *interface);
void forwarder_set_carrier(int tap, bool up);
int forwarder_listen(const char *service);
/* Sends the socket to the emulator, and closes it. */
void forwarder_hand_over(int acceptor, uint32_t service, int socket);
/* Carries frames and clients between the node and the emulator, until `peer_socket` is hung up. */
void forwarder_serve(const struct forwarder *forwarder, int peer_socket);

#endif
