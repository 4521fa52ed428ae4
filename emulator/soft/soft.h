/* The data path on which programs run on the host, in namespaces, with drop-ins for rdma-core's libraries. */
#ifndef EMULATOR_SOFT_SOFT_H
#define EMULATOR_SOFT_SOFT_H

#include "emulator/core/datapath.h"

struct service;

extern const struct datapath soft_datapath;

/* The state of one of its services, from its own. */
void *soft_service_state(const void *state, const struct service *service);

#endif
