/*
 * Between packed protobuf messages and the service's JSON, by protobuf-c's descriptors. Fields keep their
 * names, enums are names, maps are objects and timestamps are RFC 3339's text. A field that one
 * side has and the other lacks is an error.
 */
#ifndef EMULATOR_NEBIUS_GRPC_MAPPING_H
#define EMULATOR_NEBIUS_GRPC_MAPPING_H

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

#include "emulator/nebius/status.h"
#include "fabric-model/base/text.h"

/* Leaves out the fields that hold their defaults. */
json_t *nebius_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t length,
                      struct nebius_error *error);
/* Appends to `packed`. Integers may be strings, and a string stands for bytes too. */
bool nebius_pack(const ProtobufCMessageDescriptor *type, json_t *message, struct text *packed,
                 struct nebius_error *error);

#endif
