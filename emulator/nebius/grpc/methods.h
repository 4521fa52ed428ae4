/* Nebius's gRPC methods. Each does what the CLI's command of the same name does. */
#ifndef EMULATOR_NEBIUS_GRPC_METHODS_H
#define EMULATOR_NEBIUS_GRPC_METHODS_H

#include "emulator/grpc/grpc.h"

/* For a struct grpc_service whose context is the cloud. */
void nebius_grpc_serve(void *cloud, const struct grpc_request *request, struct grpc_response *response);

#endif
