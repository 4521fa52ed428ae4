/*
 * Reads a map of keys into a struct, by a table with a row for each key. To add a key, add a row:
 *
 *     {"sl", read_count, FIELD(struct job_spec, sl), .most = SERVICE_LEVELS - 1},
 *
 * A function that fails leaves the cause in the error and blames the value at fault. The innermost blame
 * stands, and the place is put in front of the message once, at the end.
 */
#ifndef SCENARIOS_SECTIONS_READER_H
#define SCENARIOS_SECTIONS_READER_H

#include <stddef.h>

#include "fabric-model/base/hostlist.h"
#include "fabric-model/base/keys.h"
#include "fabric-model/placement/placement.h"
#include "scenarios/input/document.h"
#include "scenarios/input/name.h"
#include "scenarios/spec/scenario.h"

struct reader {
    struct scenario *scenario;
    struct document document;
    struct error *error;
    const struct value *blamed;
    bool placed; /* the message names a place of its own, in another file */
    struct name_map job_names;
    const struct networks *live_networks; /* may be NULL */
    struct fabric *planned; /* the fabric at its largest, for the networks to name; may be NULL */
    struct fabric *present; /* see growth.h */
    struct placer placer;
    const struct machines *machines; /* NULL until there is a cloud */
    bool missed_instance;            /* a name was no node's, and may be an instance's */
    uint32_t names_read;             /* from all hostlists so far */
};

/* One key's value on its way to its field. */
struct field {
    struct reader *reader;
    const struct key *key;
    const struct value *value;
    void *target;
};

struct key {
    const char *name;
    /* NULL for a key that the section reads by itself. */
    bool (*read)(const struct field *field, struct error *error);
    size_t offset, bytes;        /* with neither, the target is the whole struct */
    uint64_t least, most;        /* of a count, a size or a time; a time may go without */
    uint32_t flags;              /* the section's own */
    const struct key_spec *spec; /* the model's row that it was made from, if any */
    bool required;               /* for reader_read_keys() */
    bool compound;               /* it may be a list or a map, and not only a text */
};

#define FIELD KEY_FIELD

/* These yield false. */
#define reader_blame(reader, value) (reader_note_blame(reader, value), error_false())
#define reader_refuse(reader, value, ...)                                                                    \
    (error_format((reader)->error, ERROR_INPUT, __VA_ARGS__), reader_blame(reader, value))
void reader_note_blame(struct reader *reader, const struct value *value);

/* Tables end in a zeroed row. */
const struct key *key_find(const struct key *keys, const char *name);
/* A size within the key's bounds. */
bool key_parse_size(const struct key *key, const char *text, uint64_t *bytes, struct error *error);
/* Refuses unknown keys, then reads those present in the table's order. `what` is "fabric" or "a job". */
bool reader_read_map(struct reader *reader, const struct value *map, const char *what, const struct key *keys,
                     void *target);
bool reader_require(struct reader *reader, const struct value *map, const char *what, const char *key);
/* Whether the section is a list, or empty. `example` is an entry of it. */
bool reader_expect_list(struct reader *reader, const struct value *section, const char *example);

/* Into an unsigned integer of any width. */
bool read_count(const struct field *field, struct error *error);
bool read_size(const struct field *field, struct error *error);
bool read_mtu(const struct field *field, struct error *error);
bool read_time(const struct field *field, struct error *error);
/* From 0 to 1, into a double. */
bool read_fraction(const struct field *field, struct error *error);
/* "400Gb/s", "2xNDR", "NDR200", or a generation such as "NDR" at its usual four lanes. */
bool read_rate(const struct field *field, struct error *error);
/* Into a bool. */
bool read_on_off(const struct field *field, struct error *error);
/* Into a `char *` that the scenario frees. */
bool read_text(const struct field *field, struct error *error);
/* Hostlists, or lists of them, into a struct index_list. Rows that use these are compound. */
bool read_nodes(const struct field *field, struct error *error);
bool read_nics(const struct field *field, struct error *error);

/* Visits each name of a hostlist, or of a list of hostlists, with the field as its context. */
bool field_visit_names(const struct field *field, hostlist_visitor *visit);
/* Adds what a lookup found to the list that is the target. NO_INDEX fails, with the error the lookup left. */
bool field_add_index(const struct field *field, uint32_t index);
/* The index of the field's text among names that end in NULL, or NO_INDEX. */
uint32_t field_choose(const struct field *field, const char *const *names);

#endif
