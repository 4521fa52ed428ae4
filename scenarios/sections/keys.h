/* Reads the keys that a part of the model describes for itself, with a table of struct key_spec. */
#ifndef SCENARIOS_SECTIONS_KEYS_H
#define SCENARIOS_SECTIONS_KEYS_H

#include "fabric-model/base/keys.h"
#include "scenarios/sections/reader.h"

enum {
    MAX_MAP_KEYS = 64,
};

/* A table for reader_read_map(), put together from several. Zero is an empty one. */
struct key_table {
    struct key keys[MAX_MAP_KEYS + 1];
    uint32_t count;
};

/* A row whose name is taken is passed over. */
void key_table_add(struct key_table *table, struct key key);
/* With `read` false the keys are only let through, for reader_read_keys() to read. */
void key_table_add_specs(struct key_table *table, const struct key_spec *specs, bool read);

/* Reads the keys of `specs`. `others` are the further keys that the map may or must have, or NULL. */
bool reader_read_keys(struct reader *reader, const struct value *map, const char *what,
                      const struct key_spec *specs, const struct key *others, void *settings);

#endif
