/* The socket over which a node's namespace holder passes the socket of each client that connects to a
 * service. */
#ifndef EMULATOR_SOFT_ACCEPTOR_H
#define EMULATOR_SOFT_ACCEPTOR_H

#include "emulator/node/service.h"

struct acceptor;

/* `service` is an index into the table of services. The holder sends it, so it may be out of range. */
typedef void acceptor_callback(void *context, uint32_t service, const struct service_client *client);

/* The caller closes `far_end`, which is for the holder. */
struct acceptor *acceptor_open(uv_loop_t *loop, uint32_t node, acceptor_callback *admit, void *context,
                               int *far_end, struct error *error);
/* No callback follows. */
void acceptor_close(struct acceptor *acceptor);

#endif
