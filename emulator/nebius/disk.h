/* Disks and filesystems. They hold no data; only who may attach and delete them is emulated. */
#ifndef EMULATOR_NEBIUS_DISK_H
#define EMULATOR_NEBIUS_DISK_H

#include "emulator/nebius/resource.h"

/* An instance refers to what it attaches, with the attach mode as the role. */
#define NEBIUS_READ_WRITE "READ_WRITE"
#define NEBIUS_READ_ONLY "READ_ONLY"
/* Besides, of a disk's writers, the one that took it last. The others are stopped. */
#define NEBIUS_ROLE_OWNER "owner"

/* The kind's `configure`, for a managed disk too. */
bool nebius_disk_configure(struct nebius_call *call, struct store_record *disk, const json_t *before,
                           struct nebius_change *change);
bool nebius_check_unprotected(struct nebius_call *call, const struct store_record *record);
bool nebius_refuse_attached(struct nebius_call *call, const struct store_record *record,
                            const char *instance);

#endif
