/*
 * Nebius's protobuf messages as JSON, described by tables of fields. A message in normal form has snake_case
 * keys in the table's order, 64-bit integers as strings, enums in capitals and no field that is empty.
 */
#ifndef EMULATOR_NEBIUS_MESSAGE_H
#define EMULATOR_NEBIUS_MESSAGE_H

#include <jansson.h>

#include "emulator/nebius/status.h"

enum {
    NEBIUS_PATH_BYTES = 160,
};

enum nebius_type {
    NEBIUS_STRING,
    NEBIUS_INT64,
    NEBIUS_BOOL,
    NEBIUS_ENUM,
    NEBIUS_LABELS,
    NEBIUS_MESSAGE,
    NEBIUS_IGNORED, /* the service's own, so that what `get` printed can be given back */
};

/* A table of them ends in a zeroed row. */
struct nebius_field {
    const char *name;
    const struct nebius_field *fields; /* of a message */
    const char *const *values;         /* of an enum; ends in NULL */
    const char *oneof;                 /* at most one of the fields that share it may be set */
    enum nebius_type type;
    bool repeated;
    bool required; /* for the members of a oneof, one of them is */
    bool immutable;
    bool output_only; /* it has no flag */
    bool unprefixed;  /* its fields' flags leave out its name */
};

/* Reads `given`, whose keys may be camelCase and whose scalars may be text. Keeps empty fields, for merging.
 */
json_t *nebius_message_read(const struct nebius_field *fields, json_t *given, struct nebius_error *error);
/* `base`, which may be NULL, with what `change` sets, in normal form. NULL when memory runs out. */
json_t *nebius_message_merge(const struct nebius_field *fields, json_t *base, json_t *change);
/* Checks required fields and, unless `before` is NULL, that no immutable one differs from it. */
bool nebius_message_check(const struct nebius_field *fields, const json_t *message, const json_t *before,
                          struct nebius_error *error);
/* The member of the field's oneof that the message sets, or NULL. */
const char *nebius_oneof_member(const struct nebius_field *fields, const struct nebius_field *field,
                                const json_t *message);

/* The value at a dotted path, or NULL. */
json_t *nebius_at(const json_t *message, const char *path);
/* "" and 0 when it is absent. */
const char *nebius_text(const json_t *message, const char *path);
int64_t nebius_number(const json_t *message, const char *path);
/* Makes the messages on the way and takes over `value`. False when memory runs out or `value` is NULL. */
bool nebius_put(json_t *message, const char *path, json_t *value);

#endif
