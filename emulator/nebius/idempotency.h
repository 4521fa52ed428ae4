/* A change that comes again with its X-Idempotency-Key gets its first operation. Keys are kept in the store.
 */
#ifndef EMULATOR_NEBIUS_IDEMPOTENCY_H
#define EMULATOR_NEBIUS_IDEMPOTENCY_H

#include "emulator/nebius/resource.h"

/* Sets `operation` to the id of the operation that the key began, or to NULL for a new key. */
bool nebius_key_find(struct nebius_call *call, const char *key, const json_t *request,
                     const char **operation);
/* Ties the key to the request and to the operation in the call's reply. */
bool nebius_key_keep(struct nebius_call *call, const char *key, const json_t *request);

#endif
