/*
 * Serves unary gRPC from a libuv loop, with no threads. One port speaks both plain text and TLS, which a
 * connection's first byte tells apart.
 */
#ifndef EMULATOR_GRPC_SERVER_H
#define EMULATOR_GRPC_SERVER_H

#include <uv.h>

#include "emulator/grpc/grpc.h"

struct grpc_server;

/*
 * Takes over `listener`, a listening socket, and copies the rest. `identity` is from tls_issue(), or NULL for
 * plain text alone. The process must ignore SIGPIPE.
 */
struct grpc_server *grpc_server_start(uv_loop_t *loop, int listener, const struct grpc_service *service,
                                      const char *identity, struct error *error);
/* Not from within a call. The loop must run once more. */
void grpc_server_stop(struct grpc_server *server);

#endif
