/*
 * Every change is an operation, one at a time for each resource. What it does to the fabric happens at once.
 * One that takes time leaves a pending record, and the first call after it is due writes its final state; so
 * there is no timer, and a restart loses nothing.
 */
#ifndef EMULATOR_NEBIUS_OPERATION_H
#define EMULATOR_NEBIUS_OPERATION_H

#include "emulator/nebius/resource.h"

/* Saves the record, and replies as nebius_operation_reply() does. */
bool nebius_operation_begin(struct nebius_call *call, struct store_record *record,
                            const struct nebius_change *change);
bool nebius_operations_finish(struct nebius_call *call, int64_t due_by_us);
/* Replies with the operation and, once it has finished, with its resource if that still exists. */
bool nebius_operation_reply(struct nebius_call *call, const char *id);
bool nebius_operation_check_idle(struct nebius_call *call, const struct store_record *record);
bool nebius_operation_deletes(struct nebius_call *call, const struct store_record *record);
/* For a reader outside a call, where an operation that is due may not have been finished yet. */
bool nebius_operation_has_time_left(struct store *store, const struct store_record *record);
/* The name of its resource's kind; NULL when there is no such operation. */
const char *nebius_operation_kind(struct store *store, const char *id);

bool nebius_operation_get(struct nebius_call *call);
/* Those of the request's resource or, if it names none, of its project. */
bool nebius_operation_list(struct nebius_call *call);

#endif
