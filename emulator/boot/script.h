/* Turns user data into the shell script that does in an instance what cloud-init would. */
#ifndef EMULATOR_BOOT_SCRIPT_H
#define EMULATOR_BOOT_SCRIPT_H

#include "emulator/cloud/machine_boot.h"

/* Appends a script for `sh` to read from its standard input. It exits with the status of the last step that
 * failed. User data that cannot be run as a whole is refused. */
bool boot_script_write(const struct machine_boot *boot, struct text *script, struct error *error);

#endif
