/* The `write_files` and `runcmd` of cloud-init's cloud-config, as steps of a boot script. */
#ifndef EMULATOR_BOOT_CLOUD_CONFIG_H
#define EMULATOR_BOOT_CLOUD_CONFIG_H

#include "emulator/cloud/machine_boot.h"

/* Every key that is not carried out gets a step that says so. An error names the line. */
bool cloud_config_write_steps(const struct machine_boot *boot, struct text *script, struct error *error);

#endif
