/* The testbed's one user and one tenant, and its projects as resources. */
#ifndef EMULATOR_NEBIUS_IAM_H
#define EMULATOR_NEBIUS_IAM_H

#include "emulator/nebius/resource.h"

bool nebius_whoami(struct nebius_call *call);

#endif
