/* The service that libnccl talks to: the sockets and the clock around emulator/nccl/hub.h. */
#ifndef EMULATOR_SOFT_NCCL_H
#define EMULATOR_SOFT_NCCL_H

#include "emulator/node/service.h"

extern const struct service nccl_service;

#endif
