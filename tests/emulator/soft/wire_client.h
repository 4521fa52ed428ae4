/* A client of the relay that shares its thread, for tests that speak the protocol frame by frame. */
#ifndef TESTS_EMULATOR_SOFT_WIRE_CLIENT_H
#define TESTS_EMULATOR_SOFT_WIRE_CLIENT_H

#include <uv.h>

#include "emulator/inside/protocol/ring.h"

struct wire_client {
    int socket;
    struct wire_rings *rings; /* NULL unless attached */
    struct ring_end to_relay, from_relay;
};

/* Attaches to the first device. False when the relay hangs up. */
bool wire_client_attach(struct wire_client *client, uv_loop_t *loop, int socket);
/* Leaves the socket open. */
void wire_client_detach(struct wire_client *client);
/* False when the ring is full. */
bool wire_client_send(struct wire_client *client, const struct wire_slot *slot);
/* False when there is nothing to read. */
bool wire_client_receive(struct wire_client *client, struct wire_slot *slot);
/* Reads one byte, as recv() does. `descriptor` gets the one that came with it, or -1. */
ssize_t wire_client_read_socket(const struct wire_client *client, int *descriptor);

#endif
