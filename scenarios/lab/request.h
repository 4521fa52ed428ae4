/* Says which lab a testbed was started for. */
#ifndef SCENARIOS_LAB_REQUEST_H
#define SCENARIOS_LAB_REQUEST_H

#include "emulator/store/store.h"

/* The lab's record, with `hints_asked`: how many requests, this one included, had `hint` true. */
json_t *lab_answer(const json_t *snapshot, struct store *store, const json_t *arguments, struct error *error);

#endif
