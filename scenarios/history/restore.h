/* Faults outlast `down`: a testbed that starts takes them from its history. */
#ifndef SCENARIOS_HISTORY_RESTORE_H
#define SCENARIOS_HISTORY_RESTORE_H

#include "emulator/cloud/cloud.h"

/* Leaves the fabric and each link, switch and host as the last of the recorded events does. */
bool restore_faults(struct simulation *simulation, struct store *store, struct error *error);

#endif
