/*
 * The built-in manager's subnet administrator (IBA volume 1, chapter 15). It keeps no database: a query walks
 * the ports that the manager can reach, and each kind of record offers what it has for that port.
 */
#ifndef EMULATOR_MAD_ADMINISTRATOR_H
#define EMULATOR_MAD_ADMINISTRATOR_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/mad/mad.h"

enum {
    MAX_RECORD_BYTES = 176 /* a ServiceRecord */
};

struct record_query {
    struct mad_subnet *subnet;
    uint32_t manager_port; /* of the plane that was asked */
    const struct record_kind *kind;
    uint8_t *wanted; /* the record that was sent */
    uint64_t mask;   /* a bit for each of its components that must match */
    uint32_t modifier;

    uint8_t *reply;
    uint32_t length, capacity;
    bool overflowed;
};

struct record_kind {
    uint16_t id;
    uint16_t bytes;                 /* a multiple of 8 */
    const uint16_t *component_bits; /* the width of each in order, ending in 0 */
    uint8_t lid_component;          /* the one that names the port whose record it is */
    /* Calls record_offer() for an adapter's port, or for a switch by its first. NULL when there are none. */
    void (*list)(struct record_query *query, uint32_t port);
};

extern const struct mad_class mad_administration_class;

/* NULL for an attribute that is no record of ours. */
const struct record_kind *record_kind_find(uint16_t id);
extern const struct record_kind path_record_kind;

static inline bool record_asks(const struct record_query *query, uint32_t component)
{
    return query->mask >> component & 1;
}

/* These two are for components of at most 64 bits. */
uint64_t record_get(const struct record_kind *kind, const uint8_t *record, uint32_t component);
void record_set(const struct record_kind *kind, uint8_t *record, uint32_t component, uint64_t value);
/* Adds the record to the reply if it matches, leaving out the components that the caller has judged. */
void record_offer(struct record_query *query, const uint8_t *record, uint64_t judged_mask);

#endif
