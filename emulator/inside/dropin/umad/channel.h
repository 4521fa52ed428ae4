/* Messages to and from the emulator's management plane. Each call returns 0 or an errno, unless it says not.
 */
#ifndef EMULATOR_INSIDE_DROPIN_UMAD_CHANNEL_H
#define EMULATOR_INSIDE_DROPIN_UMAD_CHANNEL_H

#include <errno.h>
#include <stddef.h>

#include "emulator/inside/protocol/mad.h"

int channel_send(int socket, const struct mad_message *message, const void *body, size_t body_bytes);
/*
 * Takes the next message, and sets `body_bytes` from the room for its body to its length. With too little
 * room it gives ENOSPC, and leaves the message to be taken again.
 */
int channel_receive(int socket, struct mad_message *message, void *body, size_t *body_bytes);
/* Asks a question on a connection of its own. If `kept` is not NULL, it gets that connection on success. */
int channel_ask(struct mad_message question, const struct mad_registration *registration,
                struct mad_adapter *adapter, int *kept);

/* The device that a name and a port number stand for; NULL and 0 leave the choice open. */
int adapter_find(const char *name, int port_number, uint32_t *rail, struct mad_adapter *adapter);

/* How libibumad's calls end. */
static inline int umad_result(int failure)
{
    if (failure)
        errno = failure;
    return -failure;
}

#endif
