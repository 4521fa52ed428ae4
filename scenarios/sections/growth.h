/* Reading ahead of `grow` events, so that a scenario can name what its fabric does not have yet. */
#ifndef SCENARIOS_SECTIONS_GROWTH_H
#define SCENARIOS_SECTIONS_GROWTH_H

#include "scenarios/sections/reader.h"

/* Sets the reader's `planned` to the fabric at its `grow_to` or its largest `grow`, if that is larger. */
bool plan_for_growth(struct reader *reader, const struct value *root);

/* Calls `read` with the scenario's fabric as its events will leave it, which stays as its `grown`. */
bool read_on_grown_fabric(struct reader *reader, const struct value *root,
                          bool (*read)(struct reader *reader, const struct value *root));

/* The fabric before the scenario's events. */
static inline struct fabric *reader_present_fabric(const struct reader *reader)
{
    return reader->present ? reader->present : reader->scenario->fabric;
}

#endif
