/* Who may call: bearer tokens, and their exchange for a service account's JWT (RFC 8693). */
#ifndef EMULATOR_NEBIUS_GRPC_TOKEN_H
#define EMULATOR_NEBIUS_GRPC_TOKEN_H

#include <jansson.h>

#include "emulator/nebius/status.h"

/* `authorization` is the header's value, or NULL. */
bool nebius_token_check(const char *authorization, struct nebius_error *error);
/* From an ExchangeTokenRequest to a CreateTokenResponse. */
json_t *nebius_token_exchange(json_t *request, struct nebius_error *error);

#endif
