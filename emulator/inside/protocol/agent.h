/*
 * What the host and a guest's agent agree on: the layout of the boot image and the messages on the serial
 * port between them. Both ends come from one build and run on one kind of processor, so structs travel as
 * they are.
 */
#ifndef EMULATOR_INSIDE_PROTOCOL_AGENT_H
#define EMULATOR_INSIDE_PROTOCOL_AGENT_H

#include <limits.h>
#include <stdint.h>

#include "emulator/inside/protocol/endpoint.h"

/* In the boot image. The modules' file names sort in the order they load. */
#define IMAGE_MODULES "modules"
#define IMAGE_SHARED "railyard"
#define IMAGE_VERBS_LIBRARY IMAGE_SHARED "/verbs.so"
/* Where programs find IMAGE_SHARED. */
#define GUEST_SHARED "/run/" IMAGE_SHARED

/* Where the agent of an rxe guest assembles the tree that programs see. */
#define GUEST_ROOT "/guest"

/* What an agent that gives up prints before its reason. */
#define FATAL_PREFIX "railyard: "

/* The 9p tags of the host's root, which is exported twice so that one view can be cached. */
#define EXPORT_LIVE "live"
#define EXPORT_CACHED "cached"

enum {
    AGENT_MAX_INTERFACES = 33,
    AGENT_MAX_GROUPS = 64,
    AGENT_NAME_BYTES = 16,
    AGENT_CHUNK_BYTES = 32 * 1024,   /* of input or output in one message */
    AGENT_WINDOW_BYTES = 256 * 1024, /* of a program's input, or its output, sent but not yet taken */
};

enum message_kind {
    /* To the agent. */
    MESSAGE_SETUP,   /* struct agent_setup, then the text of /etc/hosts */
    MESSAGE_HOSTS,   /* a new text for /etc/hosts */
    MESSAGE_CARRIER, /* for a holder; program: an interface; value: whether its cable is in */
    MESSAGE_RUN,     /* value: the argument count; directory, arguments and environment, each ending in NUL */
    MESSAGE_INPUT,   /* bytes */
    MESSAGE_CLOSE_INPUT,
    MESSAGE_SIGNAL, /* value: the signal */
    /* To the host. */
    MESSAGE_READY,
    MESSAGE_STDOUT, /* bytes */
    MESSAGE_STDERR, /* bytes */
    MESSAGE_EXIT,   /* value: the status from waitpid() */
    /* Either way. */
    MESSAGE_TAKEN, /* value: how many more of the other side's bytes have been consumed */

    /* For programs on a terminal. */
    MESSAGE_RUN_ON_TERMINAL, /* to the agent: a struct terminal_setup, then as MESSAGE_RUN */
    MESSAGE_RESIZE,          /* to the agent: a struct terminal_size */
    MESSAGE_STOPPED,         /* to the host */

    MESSAGE_LOGINS, /* for a holder, next after a setup that has_logins: lines "USER" and "USER KEY" */
};

struct message {
    uint32_t kind;
    uint32_t program;
    uint32_t value;
    uint32_t payload_bytes;
};

/* Addresses are in host byte order. */
struct agent_interface {
    char name[AGENT_NAME_BYTES];
    char rdma_device[AGENT_NAME_BYTES]; /* empty for none */
    uint8_t mac[6];
    uint32_t mtu;
    uint32_t address;
    uint32_t prefix_length;
    uint32_t gateway;
    uint32_t route_address;
    uint32_t route_prefix_length;
};

struct agent_setup {
    char own_folder[PATH_MAX]; /* of the railyard program */
    char disk[PATH_MAX];       /* for a holder: takes the writes of a private view; empty for none */
    char host_name[68];
    uint32_t user;
    uint32_t group;
    uint32_t has_logins;
    uint32_t group_count;
    uint32_t groups[AGENT_MAX_GROUPS];
    struct node_cloud cloud; /* for a holder */
    uint32_t interface_count;
    struct agent_interface interfaces[AGENT_MAX_INTERFACES];
};

/* The agent keeps its struct agent_setup here for the verbs library. */
#define SHARED_SETUP "setup"

static inline uint32_t prefix_length_mask(uint32_t prefix_length)
{
    return prefix_length == 0 ? 0 : UINT32_MAX << (32 - prefix_length);
}

#endif
