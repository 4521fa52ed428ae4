/* What the emulator and a keeper agree on, beyond the messages that every agent takes. */
#ifndef EMULATOR_INSIDE_PROTOCOL_HOLDER_H
#define EMULATOR_INSIDE_PROTOCOL_HOLDER_H

#include <stdalign.h>
#include <stdint.h>
#include <sys/socket.h>

/* As the only argument: make a node's namespaces, and exit. */
#define KEEPER_TRY "--try"
#define TAP_DEVICE "/dev/net/tun"

enum keeper_argument {
    KEEPER_HOST_NAME = 1, /* for ps to show */
    KEEPER_LIBRARIES,
    KEEPER_SOCKETS, /* their numbers, in the order below */
    KEEPER_FIRST_SERVICE,
};

enum keeper_socket {
    KEEPER_CHANNEL,
    KEEPER_DOOR,
    KEEPER_FIRST_PLUG, /* one for each interface */
};

enum {
    KEEPER_MAX_SERVICES = 16,
};

/* A packet on the door: a service's place among the arguments, and its new client's socket. */
struct arrival {
    struct msghdr message;
    struct iovec part;
    uint32_t service;
    alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
};

static inline void arrival_init(struct arrival *arrival)
{
    *arrival = (struct arrival){.message = {.msg_iov = &arrival->part,
                                            .msg_iovlen = 1,
                                            .msg_control = arrival->rights,
                                            .msg_controllen = sizeof arrival->rights},
                                .part = {&arrival->service, sizeof arrival->service}};
}

#endif
