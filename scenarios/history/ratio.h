/* Early releases took an oversubscription of "1:2" for 0.5, which is twice the uplinks; it now means 2:1. */
#ifndef SCENARIOS_HISTORY_RATIO_H
#define SCENARIOS_HISTORY_RATIO_H

#include <jansson.h>
#include <stdbool.h>

#include "fabric-model/base/error.h"

/*
 * Each takes what such a release stored, and gives that ratio as the plain number it stood for, so that the
 * testbed keeps the switches and cables that its history names.
 */
bool ratio_migrate_snapshot(json_t *snapshot, struct error *error);
/* Fails only for want of memory. */
bool ratio_migrate_setting(json_t *setting);

#endif
