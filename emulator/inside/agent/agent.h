/*
 * The parts of the agent, a guest's first process; the holder (emulator/inside/holder/) shares most. It has
 * nobody to return an error to: must() prints the cause on the console and exits, which stops the guest, and
 * the host shows the console.
 */
#ifndef EMULATOR_INSIDE_AGENT_AGENT_H
#define EMULATOR_INSIDE_AGENT_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "emulator/inside/protocol/agent.h"
#include "fabric-model/base/error.h"

/* The status with which a shell reports a command that it found but could not run. */
enum {
    EXIT_CANNOT_RUN = 126
};

/* Prints "cannot ACTION: " and what errno says. */
_Noreturn void die(const char *action_format, ...) PRINTF_LIKE(1);
#define must(condition, ...) ((condition) ? (void)0 : die(__VA_ARGS__))

/* What the loop needs to know of the kind of guest that it runs in. */
struct agent {
    int channel;
    struct agent_setup setup;
    const char *root; /* of the tree that programs see; NULL when it is the agent's own */
    /* Sees every message, and acts on those that are about the node. */
    void (*on_message)(const struct agent *agent, const struct message *message, const char *payload);
    /* Before a program's process is made. May be NULL. */
    void (*prepare)(const char *directory);
    /* In that process, once it has the user's environment. */
    void (*enter)(const struct agent *agent, const char *directory);
};

struct path {
    char text[PATH_MAX];
};

struct path path_join(const char *folder, const char *name);
void make_folders(const char *path);
/* In place, so that a mount of the file shows it too. */
void file_write(const char *path, const void *bytes, size_t length);
/* For the kernel's own files. False sets errno. */
bool setting_write(const char *path, const char *value);
/* For lists such as PATH. Either part may be NULL. */
void variable_join(const char *name, const char *first, const char *second);
void variable_append(const char *name, const char *item);

int channel_open(void);
void channel_send(int channel, struct message message, const void *payload);
/* Waits for a message. The caller frees the payload, which is followed by a NUL. */
char *channel_receive(int channel, struct message *message);
/* Waits for the first message. The caller frees the result, which is the text of /etc/hosts. */
char *channel_receive_setup(int channel, struct agent_setup *setup);

void files_mount_kernel(void);
/* Assembles the tree that programs see. */
void files_build_root(const struct agent_setup *setup, const char *hosts);
void files_set_hosts(const char *hosts);
/* Brings that tree up to date for a program that will work in `directory`. */
void files_refresh(const char *directory);
/* Moves the calling process into its own copy of the tree, in which `directory` is writable. */
void files_enter(const char *directory);

/* Names the host, and sets up the interfaces that the kernel calls eth0, eth1 and so on. */
void network_configure(const struct agent_setup *setup);
void network_add_rdma_devices(const struct agent_setup *setup);

/* Tells the host that the node is ready. */
_Noreturn void programs_serve(const struct agent *agent);

#endif
