/* Nebius's ids and timestamps. An id is a prefix, a dash, a region code such as e00, and 15 characters. */
#ifndef EMULATOR_NEBIUS_IDS_H
#define EMULATOR_NEBIUS_IDS_H

#include <jansson.h>

#include "emulator/nebius/status.h"

struct nebius_id {
    char text[NEBIUS_ID_BYTES];
};

/* In the region of `project`, an id that has been checked. */
struct nebius_id nebius_id_make(const char *prefix, const char *project, uint64_t number);
bool nebius_id_check(const char *prefix, const char *id, struct nebius_error *error);
uint64_t nebius_hash(const char *text);
/* The 32 hexadecimal digits of a fabric (tier 0), or of one of its PODs (1) or SUs (2). */
struct nebius_id nebius_layer_id(const char *fabric, uint32_t tier, uint32_t index);

json_t *nebius_timestamp(int64_t time_us);

#endif
