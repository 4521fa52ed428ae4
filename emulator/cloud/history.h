/* What was done to a testbed, in order, kept in the store. Each entry has the form it has in a scenario. */
#ifndef EMULATOR_CLOUD_HISTORY_H
#define EMULATOR_CLOUD_HISTORY_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "fabric-model/base/error.h"

struct cloud;
struct fault;
struct store;

/*
 * Record a call that succeeded and changed something, inside its own transaction. A replay makes just these
 * calls again, so ids, names and addresses must follow from the seed and the store, never the clock.
 * `target` is the path with its query, as in "/v1/vpcs?version=2026-03-24&generation=2"; `body` may be NULL.
 */
bool history_add_ibm_call(struct cloud *cloud, const char *method, const char *target, const json_t *body,
                          uint32_t status, struct error *error);
/* `words` is the array of strings after "nebius"; `file` is the content of its -f FILE, or NULL. */
bool history_add_nebius_command(struct cloud *cloud, const json_t *words, const json_t *file,
                                struct error *error);

/* Adds an item to a section of a scenario, such as "events", inside a transaction. Takes over the item. */
void history_add(struct cloud *cloud, const char *section, json_t *item);

/*
 * Events and jobs have a clock of their own, which outlasts `down`. It keeps step with the model's while any
 * are under way, so that those which overlap are recorded as they overlapped, and leaves out the idle time
 * between.
 */
uint64_t history_clock_ps(struct cloud *cloud);
/* What comes after `end_ps` begins on a whole millisecond, after routes have had time to settle. Call it in a
 * transaction. */
void history_settle(struct cloud *cloud, uint64_t end_ps);
/* Exact, in the largest unit that allows it. */
json_t *history_time(uint64_t time_ps);

/* A `struct fault_recorder` whose context is the cloud. It makes a transaction of its own. */
bool history_add_link_faults(void *context, const struct fault *faults, uint32_t count, struct error *error);

/* An object with an array for each section that has items. */
json_t *history_read(struct store *store, struct error *error);

#endif
