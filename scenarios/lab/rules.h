/* A lab's rules say how its goal may be met, so that changing everything, or anything at random, fails. */
#ifndef SCENARIOS_LAB_RULES_H
#define SCENARIOS_LAB_RULES_H

#include <jansson.h>

#include "scenarios/lab/lab.h"

/*
 * A verdict for each rule, shaped like those on expectations. `changes` is from changes_describe(), and the
 * student's settings must have been read.
 */
json_t *rules_judge(const struct lab *lab, const json_t *changes, struct error *error);

#endif
