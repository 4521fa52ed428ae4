/*
 * Messages over a stream socket, each after its length in 4 big-endian bytes. QEMU frames Ethernet this way,
 * and the control socket does the same. Nothing here bounds what waits to be sent: the owner watches the
 * backlog and pushes back on its source.
 */
#ifndef EMULATOR_CORE_CONDUIT_H
#define EMULATOR_CORE_CONDUIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <uv.h>

#include "fabric-model/base/error.h"

struct conduit_listener {
    /* The bytes last until the call returns, and may be changed. */
    void (*received)(void *context, uint8_t *bytes, uint32_t length);
    /* The backlog has shrunk. May be NULL. */
    void (*sent)(void *context);
    /* The peer has gone, sent too long a message, or memory ran out. The owner still closes the conduit. */
    void (*ended)(void *context);
};

struct conduit;

/* Takes over the socket, even on failure. */
struct conduit *conduit_open(uv_loop_t *loop, int socket, uint32_t max_message_bytes,
                             const struct conduit_listener *listener, void *context, struct error *error);
/* Sends `head` and `body` as one message; either may be empty. False when it is lost. */
bool conduit_send(struct conduit *conduit, const void *head, size_t head_bytes, const void *body,
                  size_t body_bytes);
/* What the socket has not taken yet. */
size_t conduit_backlog_bytes(const struct conduit *conduit);
/* While held, the socket is not read. Messages that were already read are still delivered. */
void conduit_hold(struct conduit *conduit, bool held);
/* Drops the backlog. No callback follows. */
void conduit_close(struct conduit *conduit);

#endif
