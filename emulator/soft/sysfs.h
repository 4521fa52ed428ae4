/*
 * The service that keeps each node's InfiniBand and PCI files in /sys, and the speeds of its interfaces, in
 * step with the model. It speaks emulator/inside/protocol/sysfs.h.
 */
#ifndef EMULATOR_SOFT_SYSFS_H
#define EMULATOR_SOFT_SYSFS_H

#include "emulator/node/service.h"

extern const struct service sysfs_service;

/* Brings a node's files up to now. Does nothing for a node that has none yet. */
void sysfs_refresh(void *state, uint32_t node);

#endif
