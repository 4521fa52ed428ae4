/* The socket over which a node's keeper hands in each client that connects to a service there. */
#ifndef EMULATOR_SOFT_ACCEPTOR_H
#define EMULATOR_SOFT_ACCEPTOR_H

#include "emulator/node/service.h"

struct door;

/* `service` is what the keeper gives as its place in the table. */
typedef void door_callback(void *context, uint32_t service, const struct service_client *client);

/* The caller closes `far_end`, which is for the keeper. */
struct door *door_open(uv_loop_t *loop, uint32_t node, door_callback *admit, void *context, int *far_end,
                       struct error *error);
/* No callback follows. */
void door_close(struct door *door);

#endif
