/*
 * Who may log in to a machine: the image's users with the provider's keys, and what cloud-config's `users`,
 * `user` and `ssh_authorized_keys` add. Only names and plain keys are taken, so nothing here names a program.
 */
#ifndef EMULATOR_CLOUD_MACHINE_LOGINS_H
#define EMULATOR_CLOUD_MACHINE_LOGINS_H

#include "emulator/cloud/machine_boot.h"

/* Appends a line "USER" for each account and "USER KEY" for each of its keys; nothing for a machine with
 * neither keys nor user data. `notes` gets a line for each thing that is left out. */
void machine_write_logins(const struct machine_boot *boot, struct text *logins, struct text *notes);

#endif
