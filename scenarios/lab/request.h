/* The testbed's side of a lab: which lab it was started for, and whether it still withholds the answer. */
#ifndef SCENARIOS_LAB_REQUEST_H
#define SCENARIOS_LAB_REQUEST_H

#include "emulator/store/store.h"
#include "fabric-model/topology/fabric.h"

/* Follows the name of what is withheld. */
#define LAB_CONCEALED                                                                                        \
    " would give the lab's answer away; it opens once `railyard lab check` passes, or after `railyard lab "  \
    "solution`"

/*
 * The lab's record, with `hints_asked`: how many requests, this one included, had `hint` true. With `reveal`
 * true the lab conceals nothing from then on. With `changes` true the answer is changes_describe()'s instead.
 */
json_t *lab_answer(const json_t *snapshot, struct store *store, struct fabric *fabric,
                   const json_t *arguments, struct error *error);

/* Whether the snapshot is of a lab with `conceal` on that has been neither solved nor given up. */
bool lab_conceals(const json_t *snapshot, struct store *store);
/* Refuses `what` while it does. */
bool lab_allows(const json_t *snapshot, struct store *store, const char *what, struct error *error);

#endif
