/* An instance's disks and filesystems, as AttachedDiskSpec and DiskStatus of nebius/compute/v1 describe them.
 */
#ifndef EMULATOR_NEBIUS_ATTACHMENT_H
#define EMULATOR_NEBIUS_ATTACHMENT_H

#include "emulator/nebius/resource.h"

/* Makes them follow its spec, creating and deleting its managed disks. `before` is the old spec, or NULL. */
bool nebius_attachments_update(struct nebius_call *call, struct store_record *instance, const json_t *before);
/* Takes the disks that a starting instance writes to from their other writers, which must be stopped. */
bool nebius_attachments_take(struct nebius_call *call, const struct store_record *instance);
/* Refuses to let a protected managed disk go with its instance. */
bool nebius_attachments_check_deletion(struct nebius_call *call, const struct store_record *instance);

#endif
