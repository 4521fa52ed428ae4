/* Names of instances in jobs, events and expectations. They mean something only once the steps have run. */
#ifndef SCENARIOS_SECTIONS_INSTANCES_H
#define SCENARIOS_SECTIONS_INSTANCES_H

#include "scenarios/sections/reader.h"

/* Visits the running instances that the field's text, such as "gpu-*" with or without a rail, matches. */
bool field_visit_instances(const struct field *field, hostlist_visitor *visit);

/*
 * Calls `read` before the instances exist, to refuse early what can be. A name that is no node's ends it
 * without an error, and leaves the scenario without jobs, events and expectations.
 */
bool read_before_instances(struct reader *reader, const struct value *root,
                           bool (*read)(struct reader *reader, const struct value *root));

#endif
