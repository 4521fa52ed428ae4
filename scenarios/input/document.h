/*
 * A tree of maps, lists and texts, in which every value knows where it was written. One document can hold
 * values from several origins (a scenario, its preset, the command line), so a message always points at the
 * right one. Scalars stay text: what "off" or "1e3" means is for the key that reads it to say.
 */
#ifndef SCENARIOS_INPUT_DOCUMENT_H
#define SCENARIOS_INPUT_DOCUMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

/* A key that starts so is left alone, to give YAML anchors a home. */
#define EXTENSION_PREFIX "x-"

enum {
    MAX_DOCUMENT_MIB = 16, /* of YAML, and again of text once aliases are expanded */
    MAX_DOCUMENT_VALUES = 2000000,
    MAX_DOCUMENT_DEPTH = 32,
};

struct place {
    const char *origin; /* a file's name, or an option as it was typed */
    const char *folder; /* what paths written here are relative to */
    uint32_t line;      /* from 1; 0 where lines mean nothing */
    uint32_t column;
};

enum value_kind {
    VALUE_NOTHING,
    VALUE_TEXT,
    VALUE_LIST,
    VALUE_MAP,
};

struct member {
    const struct value *key; /* a text; NULL in a list */
    struct value *value;
};

struct value {
    enum value_kind kind;
    bool quoted; /* a text that was not written plain */
    struct place place;
    struct member *members;
    uint32_t count, capacity;
    struct value *older; /* the document's chain of all its values */
    char text[];
};

/* Owns the values. Zero is a valid empty document. */
struct document {
    struct value *newest;
    uint32_t value_count;
    uint64_t text_bytes;
};

/* Reads one YAML or JSON document with its aliases and merge keys expanded. The place's strings are borrowed.
 */
struct value *document_parse(struct document *document, const char *yaml, struct place start,
                             struct error *error);
/* Sets the key at a dotted path such as "jobs.train.size"; an empty text removes it. A step of "+" adds
 * an entry to a list. */
bool document_set(struct document *document, struct value *root, const char *path, const char *text,
                  struct place place, struct error *error);
/* Turns the short form of a map into the map: `oversubscription: 2` into {leaf: 2}. Anything else stays. */
bool document_spell_out(struct document *document, struct member *member, struct error *error);
struct value *document_add(struct document *document, enum value_kind kind, const char *text,
                           struct place place, struct error *error);
/* A copy of the text that lasts as long as the document. */
const char *document_keep(struct document *document, const char *text, struct error *error);
void document_free(struct document *document);

bool value_append(struct value *parent, const struct value *key, struct value *value, struct error *error);
/* Gives a map those members of another whose keys it lacks. */
bool value_inherit(struct value *map, const struct value *defaults, struct error *error);
/* NULL when the key is absent, or the value is not a map. */
struct member *value_member(const struct value *map, const char *key);
struct value *value_get(const struct value *map, const char *key);
/* "a list", for messages. */
const char *value_kind_name(const struct value *value);

/* Puts "FILE:LINE:COLUMN: " in front of the error. */
void place_prefix(struct place place, struct error *error);
#define place_refuse(place, error, ...)                                                                      \
    (error_format(error, ERROR_INPUT, __VA_ARGS__), place_prefix(place, error), error_false())

#endif
