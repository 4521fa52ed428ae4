/*
 * Where a testbed serves Nebius's gRPC. It is on loopback whatever `--listen` says. The store keeps its port
 * and certificates, so that what `railyard env` printed stays valid across a restart.
 */
#ifndef SCENARIOS_LIVE_GRPC_ENDPOINT_H
#define SCENARIOS_LIVE_GRPC_ENDPOINT_H

#include "emulator/cloud/cloud.h"
#include "emulator/control/state.h"
#include "emulator/grpc/server.h"
#include "emulator/http/address.h"

struct grpc_endpoint {
    struct grpc_server *server; /* NULL until it is open; the caller stops it */
    struct grpc_service service;
    uint16_t port;
    char address[HTTP_URL_BYTES];
};

/* Outside any transaction. The cloud borrows the address. */
bool grpc_endpoint_open(struct grpc_endpoint *endpoint, uv_loop_t *loop, struct cloud *cloud,
                        const struct state *state, struct error *error);
/* The certificate and key that it serves. They last as long as what the store returns. */
const char *grpc_endpoint_identity(struct store *store);

#endif
