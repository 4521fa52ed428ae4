/* An instance's network interfaces and their addresses. */
#ifndef EMULATOR_NEBIUS_INTERFACE_H
#define EMULATOR_NEBIUS_INTERFACE_H

#include "emulator/cloud/machine.h"
#include "emulator/nebius/resource.h"

/*
 * Makes the instance's status, rank and allocations follow its spec. `before` is the old spec, or NULL. A
 * public address that is not static is held only while the instance `runs`.
 */
bool nebius_interfaces_update(struct nebius_call *call, struct store_record *instance, const json_t *before,
                              bool runs);
struct machine_interface nebius_interface_at(uint32_t address);
/* Says that the instance's security groups filter nothing. NULL when it has none. */
const char *nebius_interfaces_caveat(const struct store_record *instance);

#endif
