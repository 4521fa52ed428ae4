/*
 * An update over gRPC. Protobuf does not send a field that holds its default, so the X-ResetMask header names
 * the fields whose absence clears them, as in "metadata.labels,spec.(hostname,secondary_disks.*.device_id)".
 * The rules are those of the README of github.com/nebius/api.
 */
#ifndef EMULATOR_NEBIUS_RESET_MASK_H
#define EMULATOR_NEBIUS_RESET_MASK_H

#include "emulator/nebius/message.h"

/* The resource after a change, in normal form. With a NULL mask the change is the CLI's, and is merged. */
json_t *nebius_updated(const struct nebius_field *fields, json_t *resource, json_t *change, const char *mask,
                       struct nebius_error *error);

#endif
