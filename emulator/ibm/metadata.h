/* IBM's metadata service, which tells an instance about itself. */
#ifndef EMULATOR_IBM_METADATA_H
#define EMULATOR_IBM_METADATA_H

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"

#define IBM_METADATA_HOST "api.metadata.cloud.ibm.com"

/* Answers a request that came from the machine's node. */
void ibm_metadata_serve(struct cloud *cloud, const struct machine *machine,
                        const struct http_request *request, struct http_response *response);

#endif
