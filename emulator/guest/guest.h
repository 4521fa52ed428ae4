/*
 * A guest: a node as the emulator sees it, with the programs that run there. It is a child process that runs
 * the agent. A launcher makes that process: QEMU (emulator/rxe/qemu.h) or the holder of a set of namespaces
 * (emulator/soft/holder.h).
 *
 * Every call returns at once and reports through callbacks on the loop. No callback is
 * made from inside a call to this interface, and any function here may be called from a callback. Arguments
 * are copied. The caller ignores SIGPIPE and runs the loop on a thread that lives as long as the process: a
 * guest dies with the thread that started it, however that ends.
 */
#ifndef EMULATOR_GUEST_GUEST_H
#define EMULATOR_GUEST_GUEST_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <uv.h>

#include "emulator/inside/protocol/endpoint.h"
#include "emulator/inside/protocol/terminal.h"
#include "fabric-model/base/error.h"

enum {
    GUEST_MAX_INTERFACES = 33,
    GUEST_RAIL_MTU = 4200, /* room for RoCEv2's headers around an active MTU of 4096 */
};

/* Addresses are in host byte order. */
struct guest_interface {
    const char *name;        /* "rail0", "mgmt0" */
    const char *rdma_device; /* "mlx5_0", or NULL for none */
    uint8_t mac[6];
    uint32_t mtu;
    uint32_t address;
    uint8_t prefix_length;
    /* Unless the gateway is 0, route_address/route_prefix_length is reached through it. Whatever is sent from
     * `address` leaves by this interface; a sender with no source address gets the interface on the
     * destination's subnet, or else the first that has a route. */
    uint32_t gateway;
    uint32_t route_address;
    uint8_t route_prefix_length;
    /* One end of a SOCK_STREAM socketpair; each frame on it follows its length in 4 big-endian bytes. The
     * guest gets a copy, so the caller closes this end after the launch. */
    int socket;
};

struct guest_config {
    const char *host_name;
    const char *hosts; /* lines for /etc/hosts; localhost is added */
    /* A line "USER" for each account and "USER KEY" for each of its keys. With none, or NULL, no sshd runs.
     */
    const char *logins;
    const char *disk; /* the folder that takes the writes of a private view of the files; NULL for none */
    const struct node_cloud *cloud; /* NULL for none */
    const struct guest_interface *interfaces;
    uint32_t interface_count;
    /* Every device is up and programs can start. */
    void (*on_ready)(void *context);
    /* The last callback, made exactly once, after every program's on_exit. The guest is freed on return.
     * `failure` is NULL after guest_stop(); otherwise it says why the guest did not boot or died, with the
     * end of its console. */
    void (*on_exit)(void *context, const struct error *failure);
    void *context;
};

struct guest;

/* Sets the carrier of config.interfaces[interface]. Also allowed while the guest boots. */
void guest_set_carrier(struct guest *guest, uint32_t interface, bool up);
/* Replaces config.hosts. Also allowed while the guest boots. */
void guest_set_hosts(struct guest *guest, const char *hosts);
/* Ends the guest at once. May be called more than once before on_exit. */
void guest_stop(struct guest *guest);

enum guest_stream {
    GUEST_STDOUT = 1,
    GUEST_STDERR = 2,
};

struct guest_exit {
    int32_t code;   /* as a shell gives it: 126 cannot run, 127 not found, 128 + signal */
    int32_t signal; /* 0 unless a signal ended it */
    bool lost;      /* the guest ended first; reported as SIGKILL */
};

struct guest_command {
    const char *const *arguments;   /* ends in NULL; the first is looked up on the environment's PATH */
    const char *const *environment; /* NAME=VALUE, ends in NULL */
    /* Absolute. The program starts here, and this is the one folder of the host that it can write to. */
    const char *directory;
    const struct terminal_setup *terminal; /* NULL for pipes */
    /* A signal has stopped a program that is on a terminal. May be NULL. */
    void (*on_stop)(void *context);
    void (*on_output)(void *context, enum guest_stream stream, const uint8_t *bytes, size_t length);
    /* More input is welcome after guest_program_write() returned false. May be NULL. */
    void (*on_drain)(void *context);
    /* The last callback, made exactly once, after all output. The program is freed on return. */
    void (*on_exit)(void *context, const struct guest_exit *exit);
    void *context;
};

struct guest_program;

/* Any number run at once. One asked for while the guest boots starts when it is ready. */
struct guest_program *guest_run(struct guest *guest, const struct guest_command *command,
                                struct error *error);
/* Always takes all the bytes. False asks the caller to hold further input until on_drain. */
bool guest_program_write(struct guest_program *program, const void *bytes, size_t length);
void guest_program_close_input(struct guest_program *program);
/* While paused, at most 256 KiB more output arrives; then the program blocks, and its on_exit waits. */
void guest_program_pause_output(struct guest_program *program, bool paused);
void guest_program_resize(struct guest_program *program, struct terminal_size size);
/* Signals the program's process group. SIGKILL also ends a pause, so that on_exit is sure to follow. */
void guest_program_signal(struct guest_program *program, int32_t signal);

#endif
