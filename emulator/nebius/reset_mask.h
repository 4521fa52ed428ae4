/*
 * An update over gRPC. Protobuf does not send a field that holds its default, so the X-ResetMask header names
 * the fields whose absence clears them, as in "metadata.labels,spec.(hostname,secondary_disks.*.device_id)".
 * The rules are those of the README of github.com/nebius/api.
 */
#ifndef EMULATOR_NEBIUS_RESET_MASK_H
#define EMULATOR_NEBIUS_RESET_MASK_H

#include "emulator/nebius/message.h"

/* `base` after the update. `change` has only the fields that were sent. */
json_t *nebius_reset_mask_apply(const char *mask, const struct nebius_field *fields, json_t *base,
                                json_t *change, struct nebius_error *error);

#endif
