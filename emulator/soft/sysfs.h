/* The files under /sys/class/infiniband, as Linux's sysfs-class-infiniband ABI document has them. */
#ifndef EMULATOR_SOFT_SYSFS_H
#define EMULATOR_SOFT_SYSFS_H

#include "emulator/soft/relay.h"

/* Appends a node's files as in MESSAGE_FILES. */
void sysfs_describe(const struct relay *relay, uint32_t node, struct text *files);

#endif
