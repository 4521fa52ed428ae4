/* What the drop-in libraries and the holder ask of a node's /sys. */
#ifndef EMULATOR_INSIDE_DROPIN_COMMON_SYSFS_H
#define EMULATOR_INSIDE_DROPIN_COMMON_SYSFS_H

#include <stdbool.h>
#include <stddef.h>

/* Waits until the files show all that has happened. False sets errno. */
bool dropin_refresh_sysfs(void);
/* An empty string when there is no such device. */
void dropin_read_firmware(const char *device_name, char *version, size_t size);

#endif
