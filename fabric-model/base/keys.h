/*
 * Describes the keys of a settings struct: what each is called, holds and means. The layers above read files
 * and write the schema by these tables, so a part of the model owns its keys and knows no file format.
 *
 *     {"depth", KEY_COUNT, KEY_FIELD(struct storage_settings, depth), .least = 1, .most = 65536,
 *      .description = "Commands in flight."},
 */
#ifndef FABRIC_MODEL_BASE_KEYS_H
#define FABRIC_MODEL_BASE_KEYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum key_type {
    KEY_COUNT,        /* an unsigned integer of any width */
    KEY_SIZE,         /* the same, in bytes */
    KEY_SIZE_RANGE,   /* struct size_range */
    KEY_TIME,         /* uint64_t picoseconds */
    KEY_MICROSECONDS, /* a time as a double; its bounds are picoseconds */
    KEY_GBS,          /* a rate as a double, in GB/s */
    KEY_FRACTION,     /* a double from 0 to 1 */
    KEY_ON_OFF,       /* bool */
    KEY_TEXT,         /* char *, which keys_free() frees */
    KEY_NAME,         /* an array of char */
    KEY_CHOICE,       /* an enum, whose values index `choices` */
    KEY_MAP,          /* a struct with `keys` of its own */
    KEY_LIST,         /* struct key_list of such structs */
    KEY_MODEL,        /* struct model_shape, whose `keys` are given or are in a file that is named */
    KEY_TYPES,
};

/* "1KiB..1GiB". For a single size, `last_bytes` is 0. */
struct size_range {
    uint64_t first_bytes, last_bytes;
};

struct key_list {
    void *entries;
    uint32_t count;
};

/* A table ends in a zeroed row. */
struct key_spec {
    const char *name;
    enum key_type type;
    size_t offset, bytes;
    uint64_t least, most; /* of a count, a size or a time; a time may go without */
    bool required;
    const char *description;    /* a sentence, which editors show */
    const char *const *choices; /* ends in NULL */
    const struct key_spec *keys;
    size_t entry_bytes;  /* of a list */
    const char *noun;    /* for messages about a choice, a map or a list's entry: "algorithm" */
    const char *example; /* of a list */
};

#define KEY_FIELD(type, member) .offset = offsetof(type, member), .bytes = sizeof(((type *)0)->member)

/* Frees the texts and lists in the settings, but not the struct itself. */
void keys_free(const struct key_spec *keys, void *settings);

#endif
