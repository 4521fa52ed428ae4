/* QEMU's command line. */
#ifndef EMULATOR_RXE_QEMU_H
#define EMULATOR_RXE_QEMU_H

#include <sys/types.h>

#include "emulator/guest/guest.h"

/* The id of an interface's network device, from its index. */
#define QEMU_NIC_ID "nic%u"

enum qemu_socket {
    QEMU_CONSOLE, /* the guest's, and QEMU's own messages */
    QEMU_AGENT,
    QEMU_MONITOR,
    QEMU_SOCKETS,
};

/* Takes QEMU's ends of the sockets, which the caller still closes. Returns -1 on failure. */
pid_t qemu_spawn(const struct vm_image *image, const struct vm_config *config,
                 const int sockets[QEMU_SOCKETS], struct error *error);

#endif
