/* The data path on which programs run on the host, in namespaces, with drop-ins for rdma-core's libraries. */
#ifndef EMULATOR_SOFT_SOFT_H
#define EMULATOR_SOFT_SOFT_H

#include "emulator/core/datapath.h"

extern const struct datapath soft_datapath;

#endif
