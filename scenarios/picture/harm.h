/*
 * Which jobs a finding hurt: the one that it is about, or else those whose traffic met its place while the
 * trouble lasted. That is certain for a fault at a job's own NICs, or on the static route of a pair.
 * Elsewhere the way is only a possible one, and a link that is merely full need not slow every job on it. A
 * link that is down counts by the routes that the fabric has with every cable up.
 */
#ifndef SCENARIOS_PICTURE_HARM_H
#define SCENARIOS_PICTURE_HARM_H

#include <jansson.h>

#include "scenarios/picture/recording.h"

/* A copy of the results' findings, each with the lists "hurt" and "maybe_hurt". NULL when memory runs out. */
json_t *harm_name_jobs(const struct recording *recording, const json_t *results);

#endif
