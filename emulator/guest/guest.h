/*
 * A node as a small QEMU guest with kernel Soft-RoCE devices, and the programs that run in it. The soft data
 * path starts its guests with emulator/soft/holder.h instead, and then uses them in the same way.
 *
 * Everything but vm_image_prepare() returns at once and reports through callbacks on the loop. No callback is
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
#include <stdio.h>

#include <uv.h>

#include "fabric-model/base/error.h"

enum {
    VM_MAX_INTERFACES = 33,
    VM_RAIL_MTU = 4200, /* room for RoCEv2's headers around an active MTU of 4096 */
};

/* What every guest boots from. It owns no memory. */
struct vm_image {
    char qemu[PATH_MAX];
    char kernel[PATH_MAX];
    char initrd[PATH_MAX];
    bool kvm;
};

/* Finds the boot image in the cache or builds it. Blocks, the first time for as long as a kernel takes to
 * download, and says so on `progress` unless that is NULL. May be called on any thread. */
bool vm_image_prepare(struct vm_image *image, FILE *progress, struct error *error);

/* Addresses are in host byte order. */
struct vm_interface {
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
    /* One end of a SOCK_STREAM socketpair; each frame on it follows its length in 4 big-endian bytes. QEMU
     * gets a copy, so the caller closes this end after vm_start(). */
    int socket;
};

struct vm_config {
    const char *host_name;
    const char *hosts; /* lines for /etc/hosts; localhost is added */
    const struct vm_interface *interfaces;
    uint32_t interface_count;
    /* Every device is up and programs can start. */
    void (*on_ready)(void *context);
    /* The last callback, made exactly once, after every program's on_exit. QEMU is gone, and the guest is
     * freed on return. `failure` is NULL after vm_stop(); otherwise it says why the guest did not boot or
     * died, with the end of its console. */
    void (*on_exit)(void *context, const struct error *failure);
    void *context;
};

struct vm;

/* NULL on failure: no callback follows, though the loop must run once more to release what was opened. */
struct vm *vm_start(uv_loop_t *loop, const struct vm_image *image, const struct vm_config *config,
                    struct error *error);
/* Plugs or pulls the cable of config.interfaces[interface]. Also allowed while the guest boots. */
void vm_set_carrier(struct vm *vm, uint32_t interface, bool up);
/* Replaces config.hosts. Also allowed while the guest boots. */
void vm_set_hosts(struct vm *vm, const char *hosts);
/* Ends the guest at once. May be called more than once before on_exit. */
void vm_stop(struct vm *vm);

enum vm_stream {
    VM_STDOUT = 1,
    VM_STDERR = 2,
};

struct vm_exit {
    int32_t code;   /* as a shell gives it: 126 cannot run, 127 not found, 128 + signal */
    int32_t signal; /* 0 unless a signal ended it */
    bool lost;      /* the guest ended first; reported as SIGKILL */
};

struct vm_command {
    const char *const *arguments;   /* ends in NULL; the first is looked up on the environment's PATH */
    const char *const *environment; /* NAME=VALUE, ends in NULL */
    /* Absolute. The program starts here, and this is the one folder of the host that it can write to. */
    const char *directory;
    void (*on_output)(void *context, enum vm_stream stream, const uint8_t *bytes, size_t length);
    /* More input is welcome after vm_program_write() returned false. May be NULL. */
    void (*on_drain)(void *context);
    /* The last callback, made exactly once, after all output. The program is freed on return. */
    void (*on_exit)(void *context, const struct vm_exit *exit);
    void *context;
};

struct vm_program;

/* Any number run at once. One asked for while the guest boots starts when it is ready. */
struct vm_program *vm_run(struct vm *vm, const struct vm_command *command, struct error *error);
/* Always takes all the bytes. False asks the caller to hold further input until on_drain. */
bool vm_program_write(struct vm_program *program, const void *bytes, size_t length);
void vm_program_close_input(struct vm_program *program);
/* While paused, at most 256 KiB more output arrives; then the program blocks, and its on_exit waits. */
void vm_program_pause_output(struct vm_program *program, bool paused);
/* Signals the program's process group. SIGKILL also ends a pause, so that on_exit is sure to follow. */
void vm_program_signal(struct vm_program *program, int32_t signal);

#endif
