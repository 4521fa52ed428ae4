/* Faults outlast `down`: a testbed that starts takes them from its history. */
#ifndef SCENARIOS_HISTORY_RESTORE_H
#define SCENARIOS_HISTORY_RESTORE_H

#include "emulator/cloud/cloud.h"

/* Leaves the fabric and each link, switch and host as the last of the recorded events does. */
bool restore_faults(struct simulation *simulation, struct store *store, struct error *error);

typedef void fault_visitor(void *context, const struct fault *fault);

/* Shows what each recorded event came to, in the order in which they were recorded. */
bool restore_visit_faults(struct fabric *fabric, struct store *store, fault_visitor *visit, void *context,
                          struct error *error);

#endif
