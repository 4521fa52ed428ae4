/* What the emulator and a holder agree on, beyond the messages that every agent takes. */
#ifndef EMULATOR_INSIDE_PROTOCOL_HOLDER_H
#define EMULATOR_INSIDE_PROTOCOL_HOLDER_H

#include <stdalign.h>
#include <stdint.h>
#include <sys/socket.h>

/* As the first argument: make a node's namespaces, and exit. A second is the disk of a private view. */
#define HOLDER_TRY "--try"
/* Before an address and a port, on a node: join the standard streams to a TCP connection. */
#define HOLDER_CONNECT "--connect"
/* In the folder of the drop-ins: what emulator/inside/holder/hooks.c is built as. */
#define HOLDER_HOOKS "railyard-hooks.so"
/* A file that a node has once its private view is whole. */
#define HOLDER_VIEW_MARK "/dev/.railyard/private-view"
#define TAP_DEVICE "/dev/net/tun"

enum holder_argument {
    HOLDER_HOST_NAME = 1, /* for ps to show */
    HOLDER_LIBRARIES,
    HOLDER_OPTIONS, /* a sum of enum holder_option */
    HOLDER_SOCKETS, /* their numbers, in the order below */
    HOLDER_FIRST_SERVICE,
};

enum holder_option {
    HOLDER_PRIVATE_TMP = 1 << 0,
    HOLDER_GPUS = 1 << 1,
};

enum holder_socket {
    HOLDER_CHANNEL,
    HOLDER_ACCEPTOR,
    HOLDER_FIRST_PORT, /* one for each interface */
};

enum {
    HOLDER_MAX_SERVICES = 16,
    /* From here on, a handover holds the listening socket of an endpoint. */
    HOLDER_FIRST_ENDPOINT = HOLDER_MAX_SERVICES,
    SSH_PORT = 22,
};

/* A packet on the acceptor: a service's place among the arguments, and its new client's socket. */
struct handover {
    struct msghdr message;
    struct iovec part;
    uint32_t service;
    alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
};

static inline void handover_init(struct handover *handover)
{
    *handover = (struct handover){.message = {.msg_iov = &handover->part,
                                              .msg_iovlen = 1,
                                              .msg_control = handover->rights,
                                              .msg_controllen = sizeof handover->rights},
                                  .part = {&handover->service, sizeof handover->service}};
}

#endif
