/* Nebius's metadata service, which tells an instance about itself. */
#ifndef EMULATOR_NEBIUS_METADATA_H
#define EMULATOR_NEBIUS_METADATA_H

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"

#define NEBIUS_METADATA_HOST "metadata.nebius.internal"

/* Answers a request that came from the machine's node. */
void nebius_metadata_serve(struct cloud *cloud, const struct machine *machine,
                           const struct http_request *request, struct http_response *response);

#endif
