/* Counts, for a device's hw_counters/ in sysfs, what only this library sees. Any thread may call these. */
#ifndef RAILYARD_DROPIN_VERBS_HW_COUNTERS_H
#define RAILYARD_DROPIN_VERBS_HW_COUNTERS_H

#include <infiniband/verbs.h>

#include "emulator/inside/protocol/sysfs.h"

/* Call it as a device is opened. The process then waits at its exit until sysfs shows its traffic. */
void hw_counters_open(void);
void hw_count(struct ibv_context *context, enum verbs_counter counter);
/* For a request that needs this one of the IBV_ACCESS_REMOTE_* rights. */
void hw_count_request(struct ibv_context *context, unsigned access);
/* For a completion with any status. */
void hw_count_send(struct ibv_context *context, enum ibv_wc_status status);
void hw_count_receive(struct ibv_context *context, enum ibv_wc_status status);

#endif
