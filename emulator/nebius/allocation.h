/*
 * Allocations: blocks of private or public addresses. Each claims its addresses, and its rank is the first.
 * One that an interface made for itself is its instance's child in the store.
 */
#ifndef EMULATOR_NEBIUS_ALLOCATION_H
#define EMULATOR_NEBIUS_ALLOCATION_H

#include "emulator/nebius/resource.h"

/* An instance refers to its allocations in this role. */
#define NEBIUS_ROLE_ADDRESS "address"
/* The scope of the claims on public addresses. A private one is claimed in its subnet. */
#define NEBIUS_PUBLIC_CLAIMS "nebius.public"

/* One address that goes with the instance. It draws no random number, so a history's later ids stay the same.
 */
struct store_record *nebius_allocate(struct nebius_call *call, const struct store_record *instance,
                                     const char *subnet, bool is_public);
bool nebius_allocation_list_by_subnet(struct nebius_call *call);

#endif
