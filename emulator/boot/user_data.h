/*
 * Runs each instance's user data once, when the instance first runs in a testbed that allows it.
 *
 * Each instance has a folder, named by its id, which goes when the instance is deleted. It holds the disk of
 * the instance's private view, and the output and the outcome of its user data.
 */
#ifndef EMULATOR_BOOT_USER_DATA_H
#define EMULATOR_BOOT_USER_DATA_H

#include "emulator/cloud/cloud.h"
#include "emulator/cloud/machine.h"

/* Sets cloud->user_data, before any node starts. `folder` is absolute, and holds the instances' folders. */
bool user_data_open(struct cloud *cloud, const char *folder, bool may_run, struct error *error);
/* Before the cloud is destroyed, whether or not it was opened. The loop must run once more. */
void user_data_close(struct cloud *cloud);

/* {"state", "exit_status", "cause", "output_file"}, each only where there is one. The state is none, not_run,
 * running, done, failed or interrupted. NULL on failure. */
json_t *user_data_describe(const struct cloud *cloud, const struct machine *machine, struct error *error);

#endif
